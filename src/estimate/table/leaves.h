/*
 * leaves.h
 *    The partitions or children that a plan reads through their parent.
 */
#ifndef STATSX_ESTIMATE_TABLE_LEAVES_H
#define STATSX_ESTIMATE_TABLE_LEAVES_H

#include "estimate/dynamic/block_sample_cache.h"
#include "estimate/table/rel_stats.h"

typedef struct StatsxLeaves
{
	List *all_rel_stats; /* StatsxRelStats that may be sampled */
	bool incomplete;	 /* there are others too, such as foreign tables */
	bool unanalyzed;	 /* some have no statistics at all */
	bool any_rows;		 /* some have pages */
} StatsxLeaves;

typedef struct StatsxLeaf
{
	StatsxRelStats *parent;
	PlannerInfo *root;
	Index varno;
	Index parent_varno;
	int siblings;				/* in the narrowest scan of the parent that reads it; 0 at first */
	StatsxCachedSample *lender; /* the parent's block sample, if it stands in for the leaf's own */
} StatsxLeaf;

/* Steps from a child relation's column to its parent's.  False at the top, or if it has none. */
extern bool statsx_column_of_parent(const PlannerInfo *root, Index *varno, AttrNumber *attnum);

/* The table that the query names, if this relation is one of its partitions or children; else 0. */
extern Index statsx_named_ancestor(const PlannerInfo *root, Index varno);

/*
 * Do the rights on this use of a table cover the values in its statistics?  A
 * leaf may borrow its siblings' values, and a query may also name it directly.
 */
extern bool statsx_leaf_may_show(const StatsxRelStats *rel_stats, const PlannerInfo *root,
								 Index varno);

/* Adds a leaf; NULL stands for one that cannot be sampled. */
extern void statsx_leaves_add(StatsxRelStats *parent, StatsxRelStats *rel_stats,
							  const StatsxLeaf *leaf);

/* Decides which of the leaves that one scan reads are surveyed alone, and which together. */
extern void statsx_leaves_share_out(StatsxRelStats *parent, const List *scanned);

/* The parent's column that a leaf's stands for, or InvalidAttrNumber. */
extern AttrNumber statsx_leaf_column(const StatsxLeaf *leaf, AttrNumber attnum);

/* StatsxSampledRel for the parent's block sample of changes, and for that of all rows. */
extern List *statsx_leaves_changed(StatsxRelStats *parent);
extern List *statsx_leaves_whole(StatsxRelStats *parent);

#endif
