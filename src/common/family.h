/*
 * family.h
 *    A table's place in a tree of partitions or inheritance children.
 */
#ifndef STATSX_COMMON_FAMILY_H
#define STATSX_COMMON_FAMILY_H

#include "access/attnum.h"
#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"

/* OIDs of its parents, then theirs, and so on.  Takes no lock. */
extern List *statsx_ancestors(Oid relid);

/* The topmost ancestors of a table; the table itself if it has no parent. */
extern List *statsx_roots(Oid relid);

/* OIDs of the table and all below it, each after its parent.  Unlocked, so any may be gone. */
extern List *statsx_tree_of(Oid relid);

/* Is it partitioned, or has it children?  Views then show its inherited statistics. */
extern bool statsx_is_parent(Oid relid);

/* False too for a table that no longer exists. */
extern bool statsx_is_temporary(Oid relid);

/* The number in "to" of the column of that name in "from", or InvalidAttrNumber. */
extern AttrNumber statsx_map_column(Oid from, AttrNumber attnum, Oid to);

/* The same for a set; NULL if one of the columns is missing. */
extern Bitmapset *statsx_map_columns(Oid from, const Bitmapset *attnums, Oid to);

/* Is the set of columns in this list of Bitmapset? */
extern bool statsx_has_column_set(const List *sets, const Bitmapset *attnums);

/* The names of those columns that still exist, as text[]. */
extern Datum statsx_column_names(Oid relid, const Bitmapset *attnums);

#endif
