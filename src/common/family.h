/*
 * family.h
 *    A table's place in a tree of partitions or inheritance children.
 */
#ifndef STATSX_COMMON_FAMILY_H
#define STATSX_COMMON_FAMILY_H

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

#endif
