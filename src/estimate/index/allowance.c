/*
 * allowance.c
 *    Decides how many pages the probes of one query level may read.
 *
 * They get a small share of the work that the level is expected to take.  That
 * must be known before there is any path, so it is reckoned roughly: each table
 * is read whole, through its best index, or for the rows of the most selective
 * other relation, whichever is cheapest.
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"

#include "common/settings.h"
#include "estimate/index/allowance.h"
#include "estimate/index/index_bounds.h"
#include "estimate/table/rel_stats.h"

/* Three in four of a probe's pages are an index's, and cached: so it costs a few percent. */
#define WORK_PER_PAGE 8

/* A recursion multiplies any error in its seed, whose own cost says nothing of the rounds. */
#define RECURSION_WORK 10000

typedef struct Terms
{
	Cost min_work; /* that the level must be expected to take */
	bool needs_whole_run;
	int max_pages;
} Terms;

/* A value takes as long as ten rows through an index, the others as some hundreds. */
static const Terms terms_by_purpose[] = {
	[STATSX_PROBE_SUBQUERY_VALUE] = {1000, false, 200},
	[STATSX_PROBE_RARE_FILTER] = {10000, true, 1000},
	[STATSX_PROBE_JOIN_KEYS] = {10000, true, STATSX_PLAN_PROBE_PAGES},
	[STATSX_PROBE_RECURSION] = {0, false, 1000}};

/* A base relation, with all its partitions. */
typedef struct Table
{
	double tuples;
	double rows;
	Cost work;
	bool indexed;
} Table;

static bool
gives_query_order(PlannerInfo *root, IndexOptInfo *index)
{
	return pathkeys_contained_in(root->query_pathkeys,
								 build_index_pathkeys(root, index, ForwardScanDirection)) ||
		   pathkeys_contained_in(root->query_pathkeys,
								 build_index_pathkeys(root, index, BackwardScanDirection));
}

/* Might the filter be served by another kind of index, or by several B-trees together? */
static bool
may_have_other_path(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->indexlist)
		if (((IndexOptInfo *) lfirst(cell))->relam != BTREE_AM_OID)
			return true;
	foreach(cell, rel->baserestrictinfo)
		if (restriction_is_or_clause(lfirst(cell)))
			return rel->indexlist != NIL;
	return false;
}

static Cost
scan_work(PlannerInfo *root, const RelOptInfo *rel)
{
	Cost work = rel->pages * seq_page_cost + rel->tuples * cpu_tuple_cost;
	ListCell *cell;

	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);
		const List *bounds = statsx_index_bounds(index, rel->baserestrictinfo);
		double rows;

		if (index->indpred != NIL ? !index->predOK : bounds == NIL)
			continue;
		rows = statsx_rows_within(root, index, bounds);
		if (root->limit_tuples > 0 && gives_query_order(root, index))
			rows *= Min(root->limit_tuples / rel->rows, 1);
		work = Min(work, rows * random_page_cost);
	}
	return may_have_other_path(rel) ? Min(work, rel->rows * random_page_cost) : work;
}

/* By range table index. */
static Table *
measure_tables(PlannerInfo *root)
{
	Table *tables = palloc0(root->simple_rel_array_size * sizeof(Table));

	for (int rti = 1; rti < root->simple_rel_array_size; rti++)
	{
		RelOptInfo *rel = root->simple_rel_array[rti];
		int top = rti;

		if (rel == NULL || !IS_SIMPLE_REL(rel) || root->simple_rte_array[rti]->inh ||
			IS_DUMMY_REL(rel))
			continue;
		bms_get_singleton_member(rel->top_parent_relids, &top);
		tables[top].rows += rel->rows;
		if (rel->rtekind != RTE_RELATION)
			continue;
		tables[top].tuples += rel->tuples;
		tables[top].work += scan_work(root, rel);
		tables[top].indexed |= rel->indexlist != NIL;
	}
	return tables;
}

/* A share of one table's rows is taken to join with the same share of another's. */
static double
joined_rows(const Table *table, const Table *other)
{
	return other->tuples > 0 ? table->tuples * other->rows / other->tuples : other->rows;
}

static Cost
level_work(PlannerInfo *root)
{
	Table *tables = measure_tables(root);
	Cost total = 0;

	for (int rti = -1; (rti = bms_next_member(root->all_baserels, rti)) >= 0;)
	{
		Cost work = tables[rti].work;

		for (int other = -1;
			 tables[rti].indexed && (other = bms_next_member(root->all_baserels, other)) >= 0;)
			if (other != rti)
				work = Min(work, joined_rows(&tables[rti], &tables[other]) * random_page_cost);
		total += work;
	}
	pfree(tables);
	if (root->parent_root != NULL && root->parent_root->hasRecursion)
		return Max(total, RECURSION_WORK);
	return total;
}

/* Under a lock on statistics, or as a canary's control, a plan must not follow today's rows. */
static bool
may_read_pages(const StatsxAllowance *allowance)
{
	ListCell *cell;

	foreach(cell, *allowance->all_rel_stats)
		if (!statsx_rel_stats_may_read_pages(lfirst(cell)))
			return false;
	return statsx_settings.enabled && statsx_settings.enable_row_estimates &&
		   statsx_settings.enable_dynamic_sampling;
}

int
statsx_allowed_pages(StatsxAllowance *allowance, StatsxProbePurpose purpose)
{
	const Terms *terms = &terms_by_purpose[purpose];
	int most = Min(terms->max_pages, *allowance->plan_pages);

	if (terms->needs_whole_run && statsx_may_be_cut_short(allowance->root))
		return 0;
	if (!allowance->measured && may_read_pages(allowance))
		allowance->work = level_work(allowance->root);
	allowance->measured = true;
	if (allowance->work < terms->min_work)
		return 0;
	return (int) Max(Min(allowance->work / WORK_PER_PAGE - allowance->spent, most), 0);
}

void
statsx_spend_pages(StatsxAllowance *allowance, int pages)
{
	allowance->spent += pages;
	*allowance->plan_pages -= pages;
}

bool
statsx_may_be_cut_short(const PlannerInfo *root)
{
	return root->tuple_fraction > 0 && (!root->parse->hasAggs || root->parse->groupClause != NIL);
}
