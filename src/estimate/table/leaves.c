/*
 * leaves.c
 *    The partitions or children that a plan reads through their parent.
 *
 * A few leaves are surveyed one by one.  More would leave each with too few
 * pages and cost a set of statistics apiece, so they share one survey, which
 * the parent keeps.  It covers just the leaves that the plan has not pruned:
 * its selectivities may be wrong for any one of them, but are right for their sum.
 */
#include "postgres.h"

#include "estimate/table/choose_sample.h"
#include "estimate/table/leaves.h"

#define FEW_LEAVES 4

/* A share that is as good as the whole, of a parent's rows or of its leaves' changes. */
#define MOST 0.8

bool
statsx_column_of_parent(const PlannerInfo *root, Index *varno, AttrNumber *attnum)
{
	const AppendRelInfo *link = root->append_rel_array ? root->append_rel_array[*varno] : NULL;

	if (link == NULL || *attnum <= 0 || *attnum > link->num_child_cols ||
		link->parent_colnos[*attnum - 1] == 0)
		return false;
	*attnum = link->parent_colnos[*attnum - 1];
	*varno = link->parent_relid;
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
statsx_leaf_may_show(const StatsxSource *source, const PlannerInfo *root, Index varno)
{
	Index ancestor;

	if (source->leaf == NULL || (source->leaf->lender == NULL && source->max_pages > 0))
		return true;
	ancestor = statsx_named_ancestor(root, varno);
	return ancestor != 0 &&
		   root->simple_rte_array[ancestor]->relid == source->leaf->parent->table->relid;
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
statsx_leaves_add(StatsxSource *parent, StatsxSource *source, const StatsxLeaf *leaf)
{
	if (parent->leaves == NULL)
		parent->leaves = palloc0(sizeof(StatsxLeaves));
	if (source == NULL || (source->leaf != NULL && source->leaf->parent != parent))
		parent->leaves->incomplete = true;
	else if (source->leaf == NULL)
	{
		source->leaf = memcpy(palloc(sizeof(StatsxLeaf)), leaf, sizeof(StatsxLeaf));
		parent->leaves->sources = lappend(parent->leaves->sources, source);
		parent->leaves->any_rows |= source->pages > 0;
		parent->changes.fetched = parent->whole.fetched = false;
	}
}

static List *
whole_segments(const List *sources)
{
	List *segments = NIL;
	ListCell *cell;

	foreach(cell, sources)
	{
		StatsxSource *source = lfirst(cell);

		if (source->pages > 0)
			segments = lappend(segments, statsx_segment_afresh(statsx_source_segment(source)));
	}
	return segments;
}

List *
statsx_leaves_whole(StatsxSource *parent)
{
	const StatsxLeaves *leaves = parent->leaves;

	return leaves != NULL && !leaves->incomplete ? whole_segments(leaves->sources) : NIL;
}

/* A merge takes in the leaves' versions of its time, and those of the leaves that have one. */
List *
statsx_leaves_changed(StatsxSource *parent)
{
	const StatsxHeader *merge = &parent->version->header;
	List *segments = NIL;
	ListCell *cell;

	foreach(cell, parent->leaves != NULL ? parent->leaves->sources : NIL)
	{
		StatsxSource *source = lfirst(cell);
		StatsxSegment *segment = source->pages > 0 ? statsx_source_segment(source) : NULL;

		if (segment == NULL || (source->version != NULL && segment->since == NULL))
			continue;
		if (segment->since != NULL && segment->since->id > merge->id)
			segment = statsx_segment_since_merge(segment, merge);
		if (statsx_segment_changed_rows(segment) > 0)
			segments = lappend(segments, segment);
	}
	return segments;
}

static double
changed_rows(StatsxSource *source)
{
	return statsx_wants_extrapolation(source) ?
			   statsx_segment_changed_rows(statsx_source_segment(source)) :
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
lend(const List *sources, StatsxDrift *drift)
{
	ListCell *cell;

	foreach(cell, sources)
		((StatsxSource *) lfirst(cell))->leaf->lender = drift;
}

/* Both return the leaves that are left to be surveyed alone. */
static List *
pool_unanalyzed(StatsxSource *parent, List *unanalyzed)
{
	StatsxDrift *pool;

	if (list_length(unanalyzed) <= FEW_LEAVES)
		return unanalyzed;
	pool = statsx_drift(parent->table, NULL, whole_segments(unanalyzed), parent->max_pages,
						parent->pages_left);
	if (pool != NULL && statsx_drift_survey(pool)->new_sample != NULL)
		lend(unanalyzed, pool);
	return NIL;
}

/*
 * The parent's corrected statistics are of all its rows, so they can stand in
 * only if the plan reads about all of them.  Else the most changed leaves win.
 */
static List *
pool_changed(StatsxSource *parent, List *collected, List **unanalyzed)
{
	List *changed = NIL;
	double rows = 0;
	double changes = 0;
	double in_the_few = 0;
	ListCell *cell;

	foreach(cell, collected)
	{
		StatsxSource *source = lfirst(cell);

		rows += source->version->header.rows;
		if (changed_rows(source) > 0)
			changed = lappend(changed, source);
	}
	if (list_length(changed) <= FEW_LEAVES)
		return changed;

	list_sort(changed, by_descending_change);
	foreach(cell, changed)
	{
		changes += changed_rows(lfirst(cell));
		if (foreach_current_index(cell) < FEW_LEAVES)
			in_the_few = changes;
	}
	if (in_the_few >= MOST * changes || !statsx_wants_extrapolation(parent) ||
		rows < MOST * parent->version->header.rows)
		return list_truncate(changed, FEW_LEAVES);
	if (statsx_source_changes(parent) == NULL)
		return NIL;

	/* They include the rows of the leaves that have none, which must not count again. */
	lend(collected, parent->changes.drift);
	lend(*unanalyzed, parent->changes.drift);
	*unanalyzed = NIL;
	return NIL;
}

static double
total_pages(const List *sources)
{
	double pages = 0;
	ListCell *cell;

	foreach(cell, sources)
		pages += ((const StatsxSource *) lfirst(cell))->pages;
	return pages;
}

/* A leaf has one set of statistics in a plan, so the scan that prunes the most has its way. */
void
statsx_leaves_share_out(StatsxSource *parent, const List *scanned)
{
	int nleaves = list_length(scanned);
	List *unanalyzed = NIL;
	List *collected = NIL;
	List *alone;
	ListCell *cell;

	foreach(cell, scanned)
	{
		StatsxSource *source = lfirst(cell);

		if (source->leaf->siblings > 0 && source->leaf->siblings <= nleaves)
			continue;
		source->leaf->siblings = nleaves;
		source->leaf->lender = NULL;
		source->changes.fetched = source->whole.fetched = false;
		source->max_pages = nleaves <= FEW_LEAVES ? parent->max_pages / nleaves : 0;
		if (statsx_wants_extrapolation(source))
			collected = lappend(collected, source);
		else if (statsx_wants_sampled_column(source, 1))
			unanalyzed = lappend(unanalyzed, source);
	}
	parent->leaves->unanalyzed |= unanalyzed != NIL;

	/* Stock keeps a parent's statistics when its partitions are truncated and loaded again. */
	if (parent->version == NULL && list_length(unanalyzed) > FEW_LEAVES &&
		total_pages(unanalyzed) >= MOST * total_pages(parent->leaves->sources))
		parent->unsound = true;
	alone = pool_changed(parent, collected, &unanalyzed);
	alone = list_concat(alone, pool_unanalyzed(parent, unanalyzed));
	foreach(cell, alone)
		((StatsxSource *) lfirst(cell))->max_pages =
			Max(parent->max_pages / list_length(alone), STATSX_MIN_SURVEY_PAGES);
}
