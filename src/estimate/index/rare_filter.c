/*
 * rare_filter.c
 *    Counts the rows of a filter that are too few for the statistics to tell.
 *
 * Below what a few sampled rows stand for, an estimate is an average, and may be
 * off a hundredfold.  That matters where those rows drive a join or a recursion.
 * If an index finds them, they are counted.
 */
#include "postgres.h"

#include "estimate/filter/scan_sample.h"
#include "estimate/budget/index_bounds.h"
#include "estimate/index/index_probe.h"
#include "estimate/index/rare_filter.h"
#include "estimate/index/single_use.h"
#include "estimate/table/lookup.h"

/* With this many sampled rows, an estimate is within a factor of two. */
#define ENOUGH_HITS 10

#define MAX_ROWS 10000

/* A count within this factor of the estimate is not worth planning each execution for. */
#define NEGLIGIBLE_FACTOR 2

static bool
has_thin_sample(const StatsxTableScan *scan)
{
	const StatsxVersion *version = scan->rel_stats->version;

	return version != NULL && version->header.sample_rows < scan->tuples / 2;
}

/* A value that is no MCV is given the average's rows, but the sample may show that it has fewer. */
static bool
is_rare(StatsxTableScan *scan)
{
	StatsxRelSample rel_samples[STATSX_MAX_REL_SAMPLES];

	if (scan->rel->rows * scan->rel_stats->version->header.sample_rows < ENOUGH_HITS * scan->tuples)
		return true;
	statsx_scan_parse(scan);
	return scan->rel->rows < MAX_ROWS &&
		   statsx_scan_rel_samples(scan, statsx_scan_filter_columns(scan), rel_samples) > 0 &&
		   statsx_scan_count_sampled(scan, NIL).hits < ENOUGH_HITS;
}

/* Is there an index that leads to the rows within that many pages? */
static bool
is_within_reach(const StatsxTableScan *scan, int pages)
{
	const RelOptInfo *rel = scan->rel;
	ListCell *cell;

	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);
		const List *bounds = statsx_index_bounds(index, rel->baserestrictinfo);

		if (index->indpred != NIL ? !index->predOK : bounds == NIL)
			continue;
		if (list_length(bounds) == list_length(rel->baserestrictinfo) ||
			statsx_rows_within(scan->root, index, bounds) < pages)
			return true;
	}
	return false;
}

static List *
known_clauses(StatsxTableScan *scan)
{
	List *clauses = NIL;
	ListCell *cell;

	statsx_scan_parse(scan);
	foreach(cell, scan->clauses)
		clauses = lappend(clauses, ((StatsxClause *) lfirst(cell))->expr);
	return clauses;
}

double
statsx_count_rare_rows(StatsxTableScan *scan, StatsxBudget *budget)
{
	PlannerInfo *root = scan->root;
	RelOptInfo *rel = scan->rel;
	StatsxIndexProbe probe = {.root = root, .rel = rel, .max_rows = MAX_ROWS};
	bool probed;

	if (rel->baserestrictinfo == NIL || rel->indexlist == NIL ||
		(root->parent_root == NULL && bms_membership(root->all_baserels) == BMS_SINGLETON) ||
		!has_thin_sample(scan) || statsx_is_unique_lookup(rel))
		return -1;
	probe.max_pages = statsx_allowed_pages(budget, STATSX_PROBE_RARE_FILTER);
	if (probe.max_pages == 0 || !is_within_reach(scan, probe.max_pages) || !is_rare(scan))
		return -1;

	probe.clauses = known_clauses(scan);
	probed = statsx_index_probe(&probe);
	statsx_spend_pages(budget, probe.pages);
	if (!probed || (probe.nrows < rel->rows * NEGLIGIBLE_FACTOR &&
					(!probe.complete || Max(probe.nrows, 1) > rel->rows / NEGLIGIBLE_FACTOR)))
		return -1;
	statsx_plan_for_single_use(root);
	if (probe.complete)
		scan->method = STATSX_BY_PROBE;
	return probe.nrows;
}
