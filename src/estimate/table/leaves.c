/*
 * leaves.c
 *    Divides a plan's page budget among the partitions or children of a table.
 *
 * A few leaves are sampled one by one. With more, each would get too few pages
 * and need statistics of its own, so they share a pooled block sample, which is
 * cached with the parent. It covers only the leaves that were not pruned. Its
 * selectivities may be wrong for any one of them, but are right for their sum.
 */
#include "postgres.h"

#include "estimate/table/choose_sample.h"
#include "estimate/table/leaves.h"

#define FEW_LEAVES 4

/* From this share on, a part of the rows or changes is treated as all of them. */
#define NEARLY_ALL 0.8

bool
statsx_column_of_parent(const PlannerInfo *root, Index *varno, AttrNumber *attnum)
{
	const AppendRelInfo *appinfo = root->append_rel_array ? root->append_rel_array[*varno] : NULL;

	if (appinfo == NULL || *attnum <= 0 || *attnum > appinfo->num_child_cols ||
		appinfo->parent_colnos[*attnum - 1] == 0)
		return false;
	*attnum = appinfo->parent_colnos[*attnum - 1];
	*varno = appinfo->parent_relid;
	return true;
}

Index
statsx_named_ancestor(const PlannerInfo *root, Index varno)
{
	Index ancestor = 0;

	while (root->append_rel_array != NULL && root->append_rel_array[varno] != NULL)
	{
		varno = root->append_rel_array[varno]->parent_relid;
		if (root->simple_rte_array[varno]->rtekind != RTE_RELATION)
			break;
		ancestor = varno;
	}
	return ancestor;
}

bool
statsx_leaf_may_show(const StatsxRelStats *rel_stats, const PlannerInfo *root, Index varno)
{
	Index ancestor;

	if (rel_stats->leaf == NULL || (rel_stats->leaf->pooled == NULL && rel_stats->max_pages > 0))
		return true;
	ancestor = statsx_named_ancestor(root, varno);
	return ancestor != 0 &&
		   root->simple_rte_array[ancestor]->relid == rel_stats->leaf->parent->table->relid;
}

bool
statsx_leaf_is_one_of_many(const StatsxRelStats *rel_stats)
{
	return rel_stats->leaf != NULL && rel_stats->leaf->siblings > FEW_LEAVES;
}

AttrNumber
statsx_leaf_column(const StatsxLeaf *leaf, AttrNumber attnum)
{
	for (Index varno = leaf->varno; varno != leaf->parent_varno;)
		if (!statsx_column_of_parent(leaf->root, &varno, &attnum))
			return InvalidAttrNumber;
	return attnum;
}

void
statsx_leaves_add(StatsxRelStats *parent, StatsxRelStats *rel_stats, const StatsxLeaf *leaf)
{
	if (parent->leaves == NULL)
		parent->leaves = palloc0(sizeof(StatsxLeaves));
	if (rel_stats == NULL || (rel_stats->leaf != NULL && rel_stats->leaf->parent != parent))
		parent->leaves->incomplete = true;
	else if (rel_stats->leaf == NULL)
	{
		rel_stats->leaf = memcpy(palloc(sizeof(StatsxLeaf)), leaf, sizeof(StatsxLeaf));
		parent->leaves->all_rel_stats = lappend(parent->leaves->all_rel_stats, rel_stats);
		parent->leaves->any_rows |= rel_stats->pages > 0;
		parent->changes.fetched = parent->whole.fetched = false;
	}
}

static double
changed_rows(StatsxRelStats *rel_stats)
{
	return statsx_wants_extrapolation(rel_stats) ?
			   statsx_sampled_rel_changed_rows(statsx_rel_stats_sampled_rel(rel_stats)) :
			   0;
}

static int
by_descending_change(const ListCell *a, const ListCell *b)
{
	double first = changed_rows(lfirst(a));
	double second = changed_rows(lfirst(b));

	return (first < second) - (first > second);
}

static void
use_pooled_sample(const List *all_rel_stats, StatsxCachedSample *cached)
{
	ListCell *cell;

	foreach(cell, all_rel_stats)
		((StatsxRelStats *) lfirst(cell))->leaf->pooled = cached;
}

/* Pools leaves without statistics if they are many.  Returns those to be sampled alone. */
static List *
pool_unanalyzed(StatsxRelStats *parent, List *unanalyzed)
{
	StatsxCachedSample *pool;

	if (list_length(unanalyzed) <= FEW_LEAVES)
		return unanalyzed;
	pool = statsx_cached_sample(parent->table, NULL, statsx_whole_sampled_rels(unanalyzed),
								parent->max_pages, parent->pages_left);
	if (pool != NULL && statsx_cached_block_sample(pool)->new_sample != NULL)
		use_pooled_sample(unanalyzed, pool);
	return NIL;
}

/*
 * The same for leaves that have changed.  The parent's extrapolated statistics
 * describe all its rows, so they can replace the leaves' only if the plan reads
 * nearly all of them.  Otherwise just the most changed leaves are sampled.
 */
static List *
pool_changed(StatsxRelStats *parent, List *collected, List **unanalyzed)
{
	List *changed = NIL;
	double rows = 0;
	double changes = 0;
	double top_changes = 0;
	ListCell *cell;

	foreach(cell, collected)
	{
		StatsxRelStats *rel_stats = lfirst(cell);

		rows += rel_stats->version->header.rows;
		if (changed_rows(rel_stats) > 0)
			changed = lappend(changed, rel_stats);
	}
	if (list_length(changed) <= FEW_LEAVES)
		return changed;

	list_sort(changed, by_descending_change);
	foreach(cell, changed)
	{
		changes += changed_rows(lfirst(cell));
		if (foreach_current_index(cell) < FEW_LEAVES)
			top_changes = changes;
	}
	if (top_changes >= NEARLY_ALL * changes || !statsx_wants_extrapolation(parent) ||
		rows < NEARLY_ALL * parent->version->header.rows)
		return list_truncate(changed, FEW_LEAVES);
	if (statsx_rel_stats_changes(parent) == NULL)
		return NIL;

	/* That sample covers the unanalyzed leaves too, whose rows must not count twice. */
	use_pooled_sample(collected, parent->changes.cached);
	use_pooled_sample(*unanalyzed, parent->changes.cached);
	*unanalyzed = NIL;
	return NIL;
}

static double
total_pages(const List *all_rel_stats)
{
	double pages = 0;
	ListCell *cell;

	foreach(cell, all_rel_stats)
		pages += ((const StatsxRelStats *) lfirst(cell))->pages;
	return pages;
}

/* A leaf has one set of statistics per plan, so the scan with the fewest leaves decides. */
void
statsx_leaves_plan_sampling(StatsxRelStats *parent, const List *scanned)
{
	int nleaves = list_length(scanned);
	List *unanalyzed = NIL;
	List *collected = NIL;
	List *alone;
	ListCell *cell;

	foreach(cell, scanned)
	{
		StatsxRelStats *rel_stats = lfirst(cell);

		if (rel_stats->leaf->siblings > 0 && rel_stats->leaf->siblings <= nleaves)
			continue;
		rel_stats->leaf->siblings = nleaves;
		rel_stats->leaf->pooled = NULL;
		rel_stats->changes.fetched = rel_stats->whole.fetched = false;
		rel_stats->max_pages = nleaves <= FEW_LEAVES ? parent->max_pages / nleaves : 0;
		if (statsx_wants_extrapolation(rel_stats))
			collected = lappend(collected, rel_stats);
		else if (statsx_wants_sampled_column(rel_stats, 1))
			unanalyzed = lappend(unanalyzed, rel_stats);
	}
	parent->leaves->unanalyzed |= unanalyzed != NIL;

	/* The parent's pg_statistic rows survive when its partitions are truncated and reloaded. */
	if (parent->version == NULL && list_length(unanalyzed) > FEW_LEAVES &&
		total_pages(unanalyzed) >= NEARLY_ALL * total_pages(parent->leaves->all_rel_stats))
		parent->unsound = true;
	alone = pool_changed(parent, collected, &unanalyzed);
	alone = list_concat(alone, pool_unanalyzed(parent, unanalyzed));
	foreach(cell, alone)
		((StatsxRelStats *) lfirst(cell))->max_pages =
			Max(parent->max_pages / list_length(alone), STATSX_MIN_SAMPLE_PAGES);
}
