/*
 * origin.h
 *    Through whose user mappings a version's values were read.
 */
#ifndef STATSX_STORE_FORMAT_ORIGIN_H
#define STATSX_STORE_FORMAT_ORIGIN_H

#include "store/format/version.h"

/* One foreign table, as it was read. */
typedef struct StatsxOrigin
{
	Oid relid;
	Oid reader;

	/* If it connected as any role without a mapping would: a hash of where to and as whom; else 0. */
	uint64 public_route;
} StatsxOrigin;

/* StatsxOrigin of the foreign tables covered, if their owners were to read them now. */
extern List *statsx_current_origins(Oid relid, bool inherited);

/* Those that the version's values came from.  NIL if all are from local tables. */
extern List *statsx_version_origins(StatsxVersion *version);
extern void statsx_version_put_origins(StatsxVersion *version, const List *origins);

extern bool statsx_origins_equal(const List *a, const List *b);

/* Would each of those tables have shown the role the same rows? */
extern bool statsx_origins_admit(const List *origins, Oid role);

extern const StatsxPartKind statsx_origin_part;

#endif
