/*
 * column_group.c
 *    Estimates from the joint statistics of column groups.  They need no row sample.
 *
 * A group's frequent combinations are coded like a row sample, so that the same
 * code evaluates clauses on both.  The remaining rows are estimated apart.
 */
#include "postgres.h"

#include <math.h>

#include "common/settings.h"
#include "datum/sample.h"
#include "estimate/filter/column_group.h"
#include "estimate/table/derived.h"

/* As in ANALYZE: with more distinct values than this share of rows, they grow with the table. */
#define GROWING_DISTINCT_SHARE 0.1

List *
statsx_scan_groups(const StatsxTableScan *scan)
{
	StatsxVersion *version = scan->policy == NULL ? scan->rel_stats->version : NULL;
	List *usable = NIL;
	ListCell *cell;
	List *all = version ? statsx_version_get_all(version, &statsx_group_part) : NIL;

	foreach(cell, all)
	{
		StatsxGroup *group = lfirst(cell);

		if (group->rows > 0 && (group->declared || statsx_settings.enable_row_estimates))
			usable = lappend(usable, group);
	}
	return usable;
}

double
statsx_group_distinct(const StatsxGroup *group, double tuples)
{
	if (group->ndv > GROWING_DISTINCT_SHARE * group->rows)
		return Max(group->ndv * tuples / group->rows, 1);
	return Max(group->ndv, 1);
}

double
statsx_column_distinct(const StatsxTableScan *scan, AttrNumber attnum, double tuples)
{
	const StatsxColumn *column = statsx_rel_stats_column(scan->rel_stats, attnum);

	if (column == NULL || (column->stadistinct == 0 && column->nulls == 0))
		return -1;
	return (column->stadistinct < 0 ? -column->stadistinct * tuples : column->stadistinct) +
		   (column->nulls > 0);
}

static StatsxSampleColumn **
code_combinations(StatsxVersion *version, const StatsxGroup *group)
{
	int count = Min(group->nmcv, STATSX_MAX_STORED_SAMPLE_ROWS);
	StatsxSampleColumn **columns = MemoryContextAllocZero(
		version->context, (group->attnums[group->ncolumns - 1] + 1) * sizeof(StatsxSampleColumn *));

	for (int c = 0; c < group->ncolumns; c++)
	{
		StatsxOps *ops = statsx_ops_create(&group->types[c]);
		MemoryContext caller = MemoryContextSwitchTo(version->context);

		columns[group->attnums[c]] =
			statsx_sample_build(group->attnums[c], ops, group->mcv[c], group->isnull[c], count);
		MemoryContextSwitchTo(caller);
	}
	return columns;
}

/* The frequent combinations as the rows of a relation sample.  There must be some. */
static StatsxRelSample
combinations(const StatsxTableScan *scan, const StatsxGroup *group)
{
	StatsxVersion *version = scan->rel_stats->version;
	void **slot =
		statsx_derived(version, STATSX_DERIVED_COMBINATIONS, group->ncolumns, group->attnums);

	if (*slot == NULL)
		*slot = code_combinations(version, group);
	return (StatsxRelSample){
		.relid = version->header.relid,
		.columns = *slot,
		.passing = statsx_rowset_full(Min(group->nmcv, STATSX_MAX_STORED_SAMPLE_ROWS))};
}

/* The share of the table that some of the frequent combinations make up. */
static double
share_of(const StatsxGroup *group, const StatsxRowSet *members)
{
	uint16 *indexes = palloc(members->nrows * sizeof(uint16));
	int count = statsx_rowset_list(members, members->nrows, indexes);
	double rows = 0;

	for (int i = 0; i < count; i++)
		rows += group->counts[indexes[i]];
	pfree(indexes);
	return Min(rows / group->rows, 1);
}

/* NULL if the clause could not be evaluated on all combinations. */
static StatsxRowSet *
passing_combinations(StatsxTableScan *scan, const StatsxClause *clause,
					 const StatsxRelSample *rel_sample)
{
	StatsxRowSet *rows;
	StatsxExpression exhaustive;

	if (clause->predicate != NULL)
		return statsx_predicate_rows(clause->predicate, rel_sample);
	if (clause->expression == NULL)
		return NULL;
	rows = statsx_rowset_copy(rel_sample->passing);
	exhaustive = *clause->expression;
	exhaustive.enough_hits = PG_INT32_MAX;
	if (!statsx_expression_run(&exhaustive, rel_sample, rows, scan->budget, NULL) ||
		rows->nrows < rel_sample->passing->nrows)
		return NULL;
	return rows;
}

/* Do the clauses fix every column of the group to one value? */
static bool
fix_all_columns(const StatsxGroup *group, const List *clauses)
{
	Bitmapset *fixed = NULL;
	ListCell *cell;

	foreach(cell, clauses)
	{
		const StatsxClause *clause = lfirst(cell);

		if (!clause->one_value)
			return false;
		fixed = bms_add_members(fixed, clause->attnums);
	}
	return bms_num_members(fixed) == group->ncolumns;
}

/* The clauses on the same columns as the first one. */
static List *
on_same_columns(const List *clauses)
{
	List *same = NIL;
	ListCell *cell;

	foreach(cell, clauses)
		if (bms_equal(((StatsxClause *) lfirst(cell))->attnums,
					  ((StatsxClause *) linitial(clauses))->attnums))
			same = lappend(same, lfirst(cell));
	return same;
}

/* What evaluating the clauses on the frequent combinations shows, in shares of the table. */
typedef struct Evaluation
{
	double matched;		/* frequent rows that pass */
	double tail;		/* all other rows */
	double tail_passed; /* those that pass, if columns are independent among them */
	double tail_bound;	/* the least share that passes any one column's clauses */
} Evaluation;

static bool
evaluate_group(StatsxTableScan *scan, const StatsxGroup *group, const List *clauses,
			   Evaluation *result)
{
	StatsxRelSample rel_sample = {.passing = statsx_rowset_empty(0)};
	List *remaining = list_copy(clauses);
	StatsxRowSet *matched;

	if (group->nmcv > 0)
		rel_sample = combinations(scan, group);
	matched = statsx_rowset_copy(rel_sample.passing);
	result->tail = result->tail_passed = result->tail_bound = 1 - share_of(group, matched);
	while (remaining != NIL)
	{
		List *same = on_same_columns(remaining);
		StatsxRowSet *passing = statsx_rowset_copy(rel_sample.passing);
		ListCell *cell;

		foreach(cell, same)
		{
			StatsxRowSet *rows =
				group->nmcv > 0 ? passing_combinations(scan, lfirst(cell), &rel_sample) : passing;

			if (rows == NULL)
				return false;
			statsx_rowset_intersect(passing, rows);
		}
		if (result->tail * group->rows >= 0.5)
		{
			double share = statsx_core_selectivity(scan->root, same) - share_of(group, passing);

			share = Min(Max(share, 0), result->tail);
			result->tail_passed *= share / result->tail;
			result->tail_bound = Min(result->tail_bound, share);
		}
		statsx_rowset_intersect(matched, passing);
		remaining = list_difference_ptr(remaining, same);
	}
	result->matched = share_of(group, matched);
	return true;
}

/* A combination that is not listed is an average one of the others. */
static Selectivity
rare_combination(const StatsxGroup *group, const Evaluation *found)
{
	double average = found->tail / Max(group->ndv - group->nmcv, 1);
	double share = Max(Min(average, found->tail_bound), found->tail_passed);

	if (group->nmcv > 0)
		share = Min(share, group->counts[group->nmcv - 1] / group->rows);
	return share;
}

/*
 * For values that are not known yet, assume a combination that exists.  Core's
 * estimate is multiplied by the combinations that independent columns would
 * form, over those that there are.  That keeps what core knows of the constants
 * among the values.
 */
static bool
estimate_unknown_combination(const StatsxTableScan *scan, const StatsxGroup *group,
							 const List *clauses, StatsxGroupEstimate *estimate)
{
	double independent = 1;
	Selectivity share;
	ListCell *cell;

	for (int c = 0; c < group->ncolumns; c++)
	{
		double distinct = statsx_column_distinct(scan, group->attnums[c], scan->tuples);

		if (distinct < 0)
			return false;
		independent *= distinct;
	}
	share = statsx_core_selectivity(scan->root, clauses) *
			Max(independent / statsx_group_distinct(group, scan->tuples), 1);
	foreach(cell, clauses)
		share = Min(share, statsx_core_selectivity(scan->root, list_make1(lfirst(cell))));
	*estimate = (StatsxGroupEstimate){.selectivity = share};
	return true;
}

static bool
estimate_group(StatsxTableScan *scan, const StatsxGroup *group, const List *clauses,
			   StatsxGroupEstimate *estimate)
{
	bool one_combination = fix_all_columns(group, clauses);
	Evaluation found;
	ListCell *cell;

	foreach(cell, clauses)
	{
		const StatsxClause *clause = lfirst(cell);

		if (clause->predicate == NULL && clause->expression == NULL)
			return one_combination && estimate_unknown_combination(scan, group, clauses, estimate);
	}
	if (!evaluate_group(scan, group, clauses, &found))
		return false;

	estimate->exact = found.tail * group->rows < 0.5 || (one_combination && found.matched > 0);
	estimate->selectivity = found.matched;
	if (!estimate->exact)
		estimate->selectivity +=
			one_combination ? rare_combination(group, &found) : found.tail_passed;
	estimate->exact &= group->method == STATSX_FULL;
	return true;
}

/*
 * A group knows nothing of rows written since it was counted, so those are
 * left to the column statistics, which may have been extrapolated.
 */
static void
allow_for_change(const StatsxTableScan *scan, const StatsxGroup *group, const List *clauses,
				 StatsxGroupEstimate *estimate)
{
	if (statsx_scan_is_current(scan) && fabs(group->rows - scan->tuples) < 1)
		return;
	estimate->exact = false;
	if (estimate->selectivity <= 0)
		estimate->selectivity = statsx_core_selectivity(scan->root, clauses) *
								Max(1 - group->rows / Max(scan->tuples, 1), 0);
}

/* The clauses that the group can estimate.  Those on unreadable columns are left to core. */
static List *
covered_clauses(const StatsxGroup *group, const List *clauses, int *ncolumns)
{
	Bitmapset *attnums = statsx_group_attnums(group);
	Bitmapset *used = NULL;
	List *covered = NIL;
	ListCell *cell;

	foreach(cell, clauses)
	{
		StatsxClause *clause = lfirst(cell);

		if (clause->readable &&
			(clause->one_value || clause->predicate != NULL || clause->expression != NULL) &&
			bms_is_subset(clause->attnums, attnums))
		{
			covered = lappend(covered, clause);
			used = bms_add_members(used, clause->attnums);
		}
	}
	*ncolumns = bms_num_members(used);
	return covered;
}

/* The group that covers most columns of the clauses, and has the fewest others. */
static StatsxGroup *
best_group(const List *groups, const List *clauses, List **covered)
{
	StatsxGroup *best = NULL;
	int best_ncolumns = 1;
	ListCell *cell;

	foreach(cell, groups)
	{
		StatsxGroup *group = lfirst(cell);
		int ncolumns;
		List *own = covered_clauses(group, clauses, &ncolumns);

		/* Without frequent combinations, only the distinct count is of use. */
		if (group->nmcv == 0 && !fix_all_columns(group, own))
			continue;
		if (ncolumns > best_ncolumns ||
			(ncolumns == best_ncolumns && best != NULL && group->ncolumns < best->ncolumns))
		{
			best = group;
			best_ncolumns = ncolumns;
			*covered = own;
		}
	}
	return best;
}

bool
statsx_estimate_by_groups(StatsxTableScan *scan, const List *clauses, StatsxGroupEstimate *estimate)
{
	List *groups = statsx_scan_groups(scan);
	List *remaining = list_copy(clauses);
	List *covered = NIL;
	StatsxGroup *group;
	bool used = false;

	*estimate = (StatsxGroupEstimate){.selectivity = 1};
	while ((group = best_group(groups, remaining, &covered)) != NULL)
	{
		StatsxGroupEstimate part;

		groups = list_delete_ptr(groups, group);
		if (!estimate_group(scan, group, covered, &part))
			continue;
		allow_for_change(scan, group, covered, &part);
		remaining = list_difference_ptr(remaining, covered);
		estimate->selectivity *= part.selectivity;
		estimate->exact = part.exact && !used && remaining == NIL;
		used = true;
	}
	if (used)
		estimate->selectivity *= statsx_core_selectivity(scan->root, remaining);
	return used;
}
