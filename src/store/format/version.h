/*
 * version.h
 *    A version: one table's statistics as one collection saw them.
 *
 * A version is a header and a set of parts: one column's statistics, one
 * column of the row sample, one group, and so on (parts.h).  A stored version
 * reads each at its first use.  Parts change only to lose values that have left
 * the table (erasure.c, sample_stamp.h).
 */
#ifndef STATSX_STORE_FORMAT_VERSION_H
#define STATSX_STORE_FORMAT_VERSION_H

#include "access/attnum.h"
#include "nodes/pg_list.h"
#include "store/catalog/header.h"

#include "store/format/codec.h"

#define STATSX_RECENT_COLUMNS 16

typedef struct StatsxVersion
{
	StatsxHeader header;
	MemoryContext context; /* holds this struct and every part */
	List *parts;		   /* StatsxPart, as put or read so far */
	struct StatsxPartIndex_hash *index;
	List *derived;			/* for estimate/table/derived.c; allocate in context */
	bool nowait;			/* the planner's, so reading a part must not wait for a lock */
	bool damaged;			/* a part could not be used, and that has been logged */
	TimestampTz sampled_at; /* of the sample parts that have been read, or 0 */
	StatsxScope scope;		/* if its parts, and what is made of them, are shared */
	const struct StatsxListing *listing; /* of a shared version's parts, once read */

	/* Parts that one plan asks for dozens of times, until the next is put. */
	const struct StatsxResidence *residence;
	struct StatsxColumn *recent_columns[STATSX_RECENT_COLUMNS];
} StatsxVersion;

/*
 * Makes a version in a context of its own below the current one.  With a
 * stored header it reads that version's parts on demand; with id 0 it is empty.
 */
extern StatsxVersion *statsx_version_open(const StatsxHeader *header);
extern void statsx_version_close(StatsxVersion *version);

/* The part, or NULL if it is absent, damaged, or was made for other column types. */
extern void *statsx_version_get(StatsxVersion *version, const StatsxPartKind *kind, int64 key);

/* The object of every part of one kind, in key order; version->parts then has their keys. */
extern List *statsx_version_get_all(StatsxVersion *version, const StatsxPartKind *kind);

/* A part that has been put or looked for; reads nothing. */
extern StatsxPart *statsx_version_find(const StatsxVersion *version, char kind, int64 key);

/*
 * Adds or replaces a part, which must outlive the version or lie in its context.
 * A NULL object keeps statsx_store_add() from carrying that part forward.
 */
extern void statsx_version_put(StatsxVersion *version, const StatsxPartKind *kind, int64 key,
							   const Bitmapset *attnums, void *object);

#endif
