/*
 * extent.h
 *    The size of a table or an index on the server that a version came from.
 *    The planner reads these from the files, which an empty copy lacks.
 */
#ifndef STATSX_STORE_FORMAT_EXTENT_H
#define STATSX_STORE_FORMAT_EXTENT_H

#include "store/format/version.h"

/* Far above what a B-tree can reach. */
#define STATSX_MAX_TREE_HEIGHT 100

typedef struct StatsxExtent
{
	BlockNumber pages;
	double rows;
	double all_visible; /* the share of a table's pages */
	int height;			/* of a B-tree; else -1 */
} StatsxExtent;

/* The key is the table's OID, or statsx_index_key(). */
extern const StatsxPartKind statsx_extent_part;

/* Equal for indexes of equal definition.  An OID would change at REINDEX CONCURRENTLY. */
extern int64 statsx_index_key(Oid index);

/* That of the version's table, or of one of its indexes, which is locked.  NULL if it has none. */
extern const StatsxExtent *statsx_version_extent(StatsxVersion *version, Oid relid);

/* Does the version stand for another server's table, whatever this one holds? */
extern bool statsx_is_locked_import(const StatsxHeader *header, Oid locked_by);

#endif
