/*
 * visible_rows.c
 *    Estimates how many rows pass a filter that includes a policy.
 *
 * As in selectivity.c, an expected count is weighed against the sample.  But it
 * comes from the statistics of single columns alone: column groups and
 * dependencies would tell how values go together in hidden rows.
 */
#include "postgres.h"

#include "estimate/filter/scan_sample.h"
#include "estimate/filter/visible_rows.h"
#include "estimate/table/shrinkage.h"

/* With more sampled rows than this that pass, the expected count hardly matters. */
#define FEW_HITS 2

/* Core's selectivity for some clauses, among the rows that pass those of the policy. */
static Selectivity
selectivity_if_visible(const StatsxTableScan *scan, const List *clauses, const List *of_policy)
{
	Selectivity given = statsx_core_selectivity(scan->root, of_policy);

	if (given <= 0)
		return statsx_core_selectivity(scan->root, list_difference_ptr(clauses, of_policy));
	return Min(statsx_core_selectivity(scan->root, clauses) / given, 1);
}

/* The chance that two of the table's rows have the same value. */
static double
chance_of_equality(const StatsxColumn *column)
{
	double tail = statsx_column_tail_rows(column);
	double squares = tail * tail / Max(column->ndv - column->nmcv, 1);

	for (int i = 0; i < column->nmcv; i++)
		squares += column->counts[i] * column->counts[i];
	return squares / (column->rows * column->rows);
}

static double
equal_pairs(const StatsxSampleColumn *column)
{
	uint16 *counts = palloc0((column->nvalues + 1) * sizeof(uint16));
	double pairs = 0;

	for (int row = 0; row < column->nrows; row++)
		if (column->codes[row] < column->nvalues)
			pairs += counts[column->codes[row]]++;
	pfree(counts);
	return pairs;
}

/*
 * A tenant's projects and users occur in no other tenant's rows, and a query
 * usually names one of its own.  Such values are more frequent among the visible
 * rows than in the table, by as much as visible rows agree more often than any two.
 */
static double
concentration(const StatsxTableScan *scan, const StatsxClause *clause)
{
	AttrNumber attnum = (AttrNumber) bms_singleton_member(clause->attnums);
	const StatsxColumn *column = statsx_rel_stats_column(scan->rel_stats, attnum);
	const StatsxSampleColumn *sample = scan->rel_samples[0].columns[attnum];
	double expected;

	if (column == NULL || column->rows <= 0 || sample->redundancy > 0)
		return 1;
	expected = chance_of_equality(column) * sample->nrows * (sample->nrows - 1) / 2;
	if (expected <= 0)
		return 1;
	return Max(Min(statsx_confirm(expected, equal_pairs(sample), 1) / expected,
				   statsx_scan_counted_rows(scan) / Max(scan->policy->rows, 1)),
			   1);
}

static double
combine_with_sample(const StatsxTableScan *scan, const List *sampled, bool whole_filter,
					double expected)
{
	StatsxSampleEstimate seen = statsx_scan_count_sampled(scan, whole_filter ? NIL : sampled);
	const StatsxClause *rare = seen.hits <= FEW_HITS && !seen.dense ?
								   statsx_find_rare_values(scan, sampled, seen.hits) :
								   NULL;

	if (rare != NULL)
		expected *= concentration(scan, rare);
	return statsx_reconcile(Min(expected, scan->policy->rows), seen.rows, seen.dispersion);
}

double
statsx_visible_rows(StatsxTableScan *scan, const List *clauses, double expected,
					StatsxEstimateMethod *method)
{
	bool has_samples = scan->nsamples > 0 || statsx_scan_read_samples(scan, NULL);
	bool whole_filter = true;
	bool has_expression = false;
	List *of_policy = NIL;
	List *sampled = NIL;
	Selectivity rest;
	ListCell *cell;

	if (scan->policy->rows < 0)
		return expected;
	foreach(cell, scan->clauses)
	{
		StatsxClause *clause = lfirst(cell);

		if (!list_member_ptr(clauses, clause))
			whole_filter &= !clause->sampled || clause->policy_qual != NULL;
		else if (clause->policy_qual != NULL)
			of_policy = lappend(of_policy, clause);
		else if (clause->sampled)
		{
			sampled = lappend(sampled, clause);
			has_expression |= clause->predicate == NULL;
		}
	}
	expected = scan->policy->rows * selectivity_if_visible(scan, clauses, of_policy);
	*method = scan->policy->sampled ? STATSX_BY_SAMPLE : STATSX_BY_HISTOGRAM;

	/* An expression's result is known only together with all the other clauses. */
	if (!has_samples || sampled == NIL || (has_expression && !whole_filter))
		return expected;
	*method = STATSX_BY_SAMPLE;
	rest = statsx_unsampled_selectivity(scan, clauses);
	return rest * combine_with_sample(scan, sampled, whole_filter, expected / rest);
}
