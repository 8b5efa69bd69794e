/*
 * selectivity.c
 *    Estimates how many rows of one table pass its filter.
 *
 * Column statistics and column groups give an expected count. The clauses are
 * then evaluated together on the row sample, and shrinkage.c combines the two.
 * Clauses that cannot be evaluated keep core's selectivity, as if independent.
 */
#include "postgres.h"

#include <math.h>

#include "optimizer/optimizer.h"

#include "estimate/filter/column_group.h"
#include "estimate/filter/dependency.h"
#include "estimate/filter/range.h"
#include "estimate/filter/scan_sample.h"
#include "estimate/filter/selectivity.h"
#include "estimate/filter/visible_rows.h"
#include "estimate/table/lookup.h"
#include "estimate/table/shrinkage.h"

/* A range over a larger share of a table spans enough buckets for its ends not to matter. */
#define NARROW_RANGE_SHARE 0.05

/* A sample misses this many expected hits one time in twenty. */
#define MAX_MISSED_HITS 3

/* The column of an inequality; InvalidAttrNumber for any other clause. */
static AttrNumber
inequality_column(const StatsxClause *clause)
{
	if (clause->predicate == NULL || !statsx_predicate_is_inequality(clause->predicate))
		return InvalidAttrNumber;
	return (AttrNumber) bms_singleton_member(clause->attnums);
}

static bool
bound_same_column(const StatsxClause *a, const StatsxClause *b)
{
	return inequality_column(a) != InvalidAttrNumber &&
		   inequality_column(a) == inequality_column(b);
}

/*
 * Are the clauses one comparison of a column with constants, or the ends of one
 * range?  Its frequent values and histogram then know more than the sample.
 * Core multiplies any other clauses as if independent, even on the same column.
 * Clauses on no column at all, or on system columns, are beyond the sample anyway.
 */
static bool
are_one_comparison(const List *clauses)
{
	const StatsxClause *previous = NULL;
	ListCell *cell;

	foreach(cell, clauses)
	{
		const StatsxClause *clause = lfirst(cell);

		if (clause->attnums == NULL)
			continue;
		if (clause->predicate == NULL ||
			statsx_predicate_shape(clause->predicate) == STATSX_COMPOUND ||
			(previous != NULL && !bound_same_column(previous, clause)))
			return false;
		previous = clause;
	}
	return true;
}

/* The statistics of a column that range.c can read; else NULL. */
static const StatsxColumn *
string_like_column(const StatsxTableScan *scan, AttrNumber attnum)
{
	const StatsxColumn *column;

	/* A parent's histogram is coarser than those of its partitions, which core has used. */
	if (statsx_scan_is_parent(scan))
		return NULL;
	column = statsx_rel_stats_column(scan->rel_stats, attnum);
	return column != NULL && column->nbounds > 1 && statsx_is_string_like(column) ? column : NULL;
}

/*
 * Within a bucket of the histogram, core takes values to be spread evenly.  That
 * fails for strings and the like, and for any type where new rows leave a gap.
 */
static bool
needs_range_check(const StatsxTableScan *scan, const List *clauses, double expected)
{
	AttrNumber attnum = clauses != NIL ? inequality_column(linitial(clauses)) : InvalidAttrNumber;

	return attnum != InvalidAttrNumber && expected <= NARROW_RANGE_SHARE * scan->tuples &&
		   (statsx_rel_stats_has_new_values(scan->rel_stats, attnum) ||
			string_like_column(scan, attnum) != NULL);
}

/* Uses the histogram, unless the sample differs significantly from it. */
static double
range_rows(StatsxTableScan *scan, const List *clauses, double expected,
		   StatsxEstimateMethod *method)
{
	const StatsxColumn *column = string_like_column(scan, inequality_column(linitial(clauses)));
	Selectivity selectivity;
	StatsxSampleEstimate seen;
	double rows;

	if (column != NULL && (selectivity = statsx_range_selectivity(column, clauses)) >= 0)
	{
		*method = STATSX_BY_HISTOGRAM;
		expected = selectivity * scan->tuples;
	}
	if ((scan->nsamples == 0 && !statsx_scan_read_samples(scan, NULL)) ||
		statsx_select_sampled(clauses, false) != NIL)
		return expected;
	seen = statsx_scan_count_sampled(scan, clauses);

	/* Core may have found rows in an index that are newer than the block sample. */
	if ((seen.hits == 0 && !statsx_scan_is_current(scan)) ||
		fabs(seen.rows - expected) <= 2 * seen.dispersion)
		return expected;
	rows = statsx_confirm(expected, seen.rows, seen.dispersion);
	if (rows != expected)
		*method = STATSX_BY_SAMPLE;
	return rows;
}

/* The most selective equality or IN list on a column whose values were counted exactly. */
static StatsxClause *
find_anchor(const StatsxTableScan *scan, const List *clauses, Selectivity *least)
{
	StatsxClause *anchor = NULL;
	ListCell *cell;

	*least = 1;
	foreach(cell, clauses)
	{
		StatsxClause *clause = lfirst(cell);
		const StatsxColumn *column;
		Selectivity selectivity;

		if (!statsx_clause_names_values(clause))
			continue;
		column = statsx_rel_stats_column(scan->rel_stats, bms_singleton_member(clause->attnums));
		selectivity = clause_selectivity(scan->root, (Node *) clause->rinfo, 0, JOIN_INNER, NULL);
		if (column != NULL && column->method == STATSX_FULL && selectivity < *least)
		{
			anchor = clause;
			*least = selectivity;
		}
	}
	return anchor;
}

/*
 * If one clause's rows are known exactly, the sample need only tell which share
 * of them passes the others.  This ratio estimator has far less variance.
 */
static double
combine_with_sample(const StatsxTableScan *scan, const List *clauses, bool whole_filter,
					double expected)
{
	StatsxSampleEstimate seen = statsx_scan_count_sampled(scan, whole_filter ? NIL : clauses);
	StatsxClause *anchor = NULL;
	Selectivity selectivity;
	StatsxSampleEstimate anchored;
	double ceiling;

	if (seen.hits <= 1 && !seen.dense)
	{
		List *deciding = statsx_without_implied(scan, clauses, seen.hits);

		if (list_length(deciding) < list_length(clauses))
			return Min(statsx_core_selectivity(scan->root, deciding) * scan->tuples,
					   Max(expected, MAX_MISSED_HITS * seen.dispersion));
		if (statsx_find_rare_values(scan, clauses, 0) != NULL)
			return expected;
	}
	if (!seen.dense && !statsx_scan_is_parent(scan) && statsx_scan_is_current(scan))
		anchor = find_anchor(scan, clauses, &selectivity);
	if (anchor == NULL)
		return statsx_reconcile(expected, seen.rows, seen.dispersion);

	ceiling = selectivity * scan->tuples;
	anchored = statsx_scan_count_sampled(scan, list_make1(anchor));
	if (anchored.hits > 1)
	{
		double scale = ceiling / anchored.rows;
		double share = Min(seen.rows / anchored.rows, 1);

		seen.rows *= scale;
		seen.dispersion *= scale * (1 - share * anchored.hits / (anchored.hits + 1));
	}
	return Min(statsx_reconcile(expected, seen.rows, seen.dispersion), ceiling);
}

static bool
includes_expression(const List *clauses)
{
	ListCell *cell;

	foreach(cell, clauses)
		if (((StatsxClause *) lfirst(cell))->predicate == NULL)
			return true;
	return false;
}

/* The rows that pass some of the scan's clauses, of which core expects that many. */
static double
passing_rows(StatsxTableScan *scan, const List *clauses, double expected,
			 StatsxEstimateMethod *method)
{
	bool one_comparison = are_one_comparison(clauses);
	StatsxGroupEstimate by_group;
	List *sampled;
	bool whole_filter;
	Selectivity rest;

	*method = STATSX_BY_COLUMNS;
	if (one_comparison && !needs_range_check(scan, clauses, expected))
		return expected;
	statsx_scan_bind(scan);
	if (scan->policy != NULL)
		return statsx_visible_rows(scan, clauses, expected, method);
	if (one_comparison)
		return range_rows(scan, clauses, expected, method);

	if (statsx_estimate_by_groups(scan, clauses, &by_group))
	{
		*method = STATSX_BY_GROUP;
		expected = by_group.selectivity * statsx_scan_counted_rows(scan);
		if (by_group.exact)
			return expected;
	}
	if (scan->nsamples == 0 && !statsx_scan_read_samples(scan, NULL))
		return expected;

	/* An expression's result is known only together with all the other clauses. */
	sampled = statsx_select_sampled(clauses, true);
	whole_filter = list_length(sampled) == list_length(statsx_select_sampled(scan->clauses, true));
	if (are_one_comparison(sampled) || (!whole_filter && includes_expression(sampled)))
		return expected;

	*method = STATSX_BY_SAMPLE;
	rest = statsx_unsampled_selectivity(scan, clauses);
	return rest *
		   combine_with_sample(scan, sampled, whole_filter, Min(expected / rest, scan->tuples));
}

double
statsx_scan_rows(StatsxTableScan *scan)
{
	double expected = scan->rel->rows;
	double rows;

	if (scan->rel->baserestrictinfo == NIL || statsx_is_unique_lookup(scan->rel))
		return -1;
	statsx_scan_parse(scan);
	if ((are_one_comparison(scan->clauses) && !needs_range_check(scan, scan->clauses, expected)) ||
		!statsx_scan_has_statistics(scan, statsx_scan_filter_columns(scan)))
		return -1;

	/* rel->rows was rounded up to one, which would hide how little core expects. */
	if (expected <= 1 && !statsx_scan_is_parent(scan))
		expected = scan->tuples * statsx_core_selectivity(scan->root, scan->clauses);
	rows = passing_rows(scan, scan->clauses, expected, &scan->method);
	return scan->method == STATSX_BY_COLUMNS ? -1 : Min(rows, scan->tuples);
}

Selectivity
statsx_scan_selectivity(StatsxTableScan *scan, const List *rinfos)
{
	List *clauses = NIL;
	Selectivity selectivity;
	StatsxEstimateMethod method;
	ListCell *cell;

	if (scan->method == STATSX_BY_COLUMNS)
		return clauselist_selectivity(scan->root, unconstify(List *, rinfos), 0, JOIN_INNER, NULL);
	statsx_scan_parse(scan);
	foreach(cell, scan->clauses)
		if (list_member_ptr(rinfos, ((StatsxClause *) lfirst(cell))->rinfo))
			clauses = lappend(clauses, lfirst(cell));
	selectivity = statsx_core_selectivity(scan->root, clauses);
	if (scan->tuples <= 0 ||
		(scan->policy != NULL && !statsx_policy_is_stated(scan->policy, rinfos)))
		return selectivity;
	return Min(passing_rows(scan, clauses, selectivity * scan->tuples, &method) / scan->tuples, 1);
}
