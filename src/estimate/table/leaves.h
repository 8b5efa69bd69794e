/*
 * leaves.h
 *    Divides a plan's page budget among the partitions or children of a table.
 */
#ifndef STATSX_ESTIMATE_TABLE_LEAVES_H
#define STATSX_ESTIMATE_TABLE_LEAVES_H

#include "estimate/table/rel_stats_types.h"

/* Steps from a child relation's column to its parent's.  False at the top, or if it has none. */
extern bool statsx_column_of_parent(const PlannerInfo *root, Index *varno, AttrNumber *attnum);

/* The table that the query names, if this relation is one of its partitions or children; else 0. */
extern Index statsx_named_ancestor(const PlannerInfo *root, Index varno);

/*
 * Do the privileges checked for this range table entry cover the values in the
 * table's statistics?  A pooled sample holds values of the leaf's siblings,
 * which a query that names the leaf directly must not see.
 */
extern bool statsx_leaf_may_show(const StatsxRelStats *rel_stats, const PlannerInfo *root,
								 Index varno);

/* Adds a leaf; NULL stands for one that cannot be sampled. */
extern void statsx_leaves_add(StatsxRelStats *parent, StatsxRelStats *rel_stats,
							  const StatsxLeaf *leaf);

/* Decides which of the leaves that one scan reads are sampled alone, and which are pooled. */
extern void statsx_leaves_plan_sampling(StatsxRelStats *parent, const List *scanned);

/* The parent's column that a leaf's stands for, or InvalidAttrNumber. */
extern AttrNumber statsx_leaf_column(const StatsxLeaf *leaf, AttrNumber attnum);

/* Is it a partition or child of which only the sum with its siblings matters? */
extern bool statsx_leaf_is_one_of_many(const StatsxRelStats *rel_stats);

#endif
