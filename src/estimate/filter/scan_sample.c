/*
 * scan_sample.c
 *    Gets the row samples of a scan, and applies its filter to them.
 */
#include "postgres.h"

#include "common/columns.h"
#include "common/settings.h"
#include "estimate/filter/scan_sample.h"
#include "estimate/table/shrinkage.h"

/* Keeps a selectivity safe to divide by. */
#define MIN_SELECTIVITY 1e-30

static bool
load_columns(StatsxRelSample *rel_sample, const Bitmapset *attnums)
{
	int attnum = -1;

	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
	{
		if (rel_sample->columns[attnum] == NULL)
			rel_sample->columns[attnum] = statsx_version_sample(rel_sample->version, attnum);
		if (rel_sample->columns[attnum] == NULL || rel_sample->columns[attnum]->nrows == 0)
			return false;
	}
	return true;
}

static bool
apply_predicate(StatsxTableScan *scan, StatsxClause *clause)
{
	for (int i = 0; i < scan->nsamples; i++)
	{
		clause->passing[i] = statsx_predicate_rows(clause->predicate, &scan->rel_samples[i]);
		if (clause->passing[i] == NULL)
			return false;
	}
	for (int i = 0; i < scan->nsamples; i++)
		statsx_rowset_intersect(scan->rel_samples[i].passing, clause->passing[i]);
	return true;
}

static bool
apply_expression(StatsxTableScan *scan, StatsxClause *clause)
{
	StatsxRowSet *passing[STATSX_MAX_STRATA];
	int nsamples = scan->nsamples;

	for (int i = 0; i < nsamples; i++)
	{
		passing[i] = statsx_rowset_copy(scan->rel_samples[i].passing);
		if (!statsx_expression_run(clause->expression, &scan->rel_samples[i], passing[i],
								   scan->budget, NULL))
		{
			clause->expression = NULL;
			return false;
		}
	}
	for (int i = 0; i < nsamples; i++)
		scan->rel_samples[i].passing = passing[i];
	return true;
}

static int
compare_costs(const ListCell *a, const ListCell *b)
{
	double first = ((StatsxClause *) lfirst(a))->expression->cost;
	double second = ((StatsxClause *) lfirst(b))->expression->cost;

	return (first > second) - (first < second);
}

/* As in the executor, an expression sees only the rows that passed the cheaper clauses. */
static void
apply_clauses(StatsxTableScan *scan)
{
	List *expressions = NIL;
	ListCell *cell;

	foreach(cell, scan->clauses)
	{
		StatsxClause *clause = lfirst(cell);

		clause->sampled = clause->policy_qual != NULL ||
						  (clause->predicate != NULL && apply_predicate(scan, clause));
		for (int i = 0; i < scan->nsamples && clause->policy_qual != NULL; i++)
			clause->passing[i] =
				statsx_rowset_full(scan->rel_samples[i].version->header.sample_rows);
		if (clause->expression != NULL)
			expressions = lappend(expressions, clause);
	}
	list_sort(expressions, compare_costs);
	foreach(cell, expressions)
		((StatsxClause *) lfirst(cell))->sampled = apply_expression(scan, lfirst(cell));
	for (int i = 0; i < scan->nsamples; i++)
		scan->rel_samples[i].hits = statsx_rowset_count(scan->rel_samples[i].passing);
}

static Bitmapset *
evaluable_columns(const StatsxTableScan *scan)
{
	Bitmapset *attnums = scan->policy != NULL ? bms_copy(scan->policy->attnums) : NULL;
	ListCell *cell;

	foreach(cell, scan->clauses)
	{
		const StatsxClause *clause = lfirst(cell);

		if (clause->predicate != NULL || clause->expression != NULL)
			attnums = bms_add_members(attnums, clause->attnums);
	}
	return attnums;
}

static bool
has_strata(const StatsxTableScan *scan, const StatsxStratum *strata, int nstrata)
{
	for (int i = 0; i < nstrata && i < scan->nsamples; i++)
		if (scan->rel_samples[i].version != strata[i].version)
			return false;
	return nstrata == scan->nsamples;
}

bool
statsx_scan_read_samples(StatsxTableScan *scan, const Bitmapset *more_attnums)
{
	StatsxStratum strata[STATSX_MAX_STRATA];
	Bitmapset *attnums = bms_add_members(evaluable_columns(scan), more_attnums);
	int nstrata = 0;
	bool filtered;

	if (statsx_settings.enable_row_estimates && attnums != NULL)
		nstrata = statsx_rel_stats_strata(scan->rel_stats, attnums, strata);
	if (nstrata == 0)
		return false;

	/* A version that is not extrapolated, as under a lock, is still scaled to the table's size. */
	if (nstrata == 1 && strata[0].version == scan->rel_stats->version &&
		strata[0].rows == strata[0].version->header.rows && scan->collected_tuples > 0)
		strata[0].rows *= scan->tuples / scan->collected_tuples;
	if (scan->policy != NULL)
		nstrata = statsx_policy_restrict(scan->policy, attnums, strata, nstrata);

	filtered = has_strata(scan, strata, nstrata);
	scan->nsamples = 0;
	for (int i = 0; i < nstrata; i++)
	{
		StatsxRelSample *rel_sample = &scan->rel_samples[i];

		if (!filtered)
			*rel_sample = (StatsxRelSample){
				.relid = statsx_scan_table(scan),
				.under_policy = scan->policy != NULL,
				.version = strata[i].version,
				.rows = strata[i].rows,
				.columns = palloc0((scan->rel->max_attr + 1) * sizeof(StatsxSampleColumn *)),
				.passing = statsx_rowset_full(strata[i].version->header.sample_rows)};
		if (!load_columns(rel_sample, attnums) || rel_sample->passing->nrows == 0)
			return false;
	}
	scan->nsamples = nstrata;
	if (!filtered && nstrata > 0)
		apply_clauses(scan);
	return nstrata > 0;
}

/* In a block sample, a filter on a clustered column hits whole pages, which adds variance. */
static double
hits_per_draw(const StatsxRelSample *rel_sample, const List *clauses)
{
	double redundancy = 0;
	ListCell *cell;

	foreach(cell, clauses)
	{
		const StatsxClause *clause = lfirst(cell);

		for (int attnum = -1;
			 clause->sampled && (attnum = bms_next_member(clause->attnums, attnum)) >= 0;)
			if (rel_sample->columns[attnum] != NULL)
				redundancy = Max(redundancy, rel_sample->columns[attnum]->redundancy);
	}
	return 1 + redundancy;
}

StatsxSampleEstimate
statsx_scan_count_sampled(const StatsxTableScan *scan, const List *clauses)
{
	StatsxSampleEstimate seen = {.dense = true};
	double variance = 0;
	double mean = 0;

	for (int i = 0; i < scan->nsamples; i++)
	{
		const StatsxRelSample *rel_sample = &scan->rel_samples[i];
		int hits = rel_sample->hits;
		int nrows = rel_sample->passing->nrows;
		double weight;

		if (clauses != NIL)
		{
			StatsxRowSet *rows =
				statsx_rowset_copy(((StatsxClause *) linitial(clauses))->passing[i]);
			ListCell *cell;

			for_each_from(cell, clauses, 1)
				statsx_rowset_intersect(rows, ((StatsxClause *) lfirst(cell))->passing[i]);
			hits = statsx_rowset_count(rows);
			nrows = rows->nrows;
			pfree(rows);
		}
		weight = rel_sample->rows / nrows;
		seen.rows += hits * weight;
		seen.hits += hits;
		seen.dense &= weight < 2;

		/* A stratum without a hit is uncertain too. */
		mean += (hits + 0.25) * weight;
		variance += (hits + 0.25) * weight * Max(weight - 1, 0) *
					hits_per_draw(rel_sample, clauses != NIL ? clauses : scan->clauses);
	}
	seen.dispersion = mean > 0 ? variance / mean : 0;
	return seen;
}

const StatsxClause *
statsx_find_rare_values(const StatsxTableScan *scan, const List *clauses, int passing)
{
	StatsxClause *rarest = NULL;
	Selectivity least = 1;
	ListCell *cell;

	foreach(cell, clauses)
	{
		StatsxClause *clause = lfirst(cell);
		Selectivity selectivity = statsx_clause_names_values(clause) ?
									  statsx_core_selectivity(scan->root, list_make1(clause)) :
									  1;

		if (selectivity < least)
		{
			rarest = clause;
			least = selectivity;
		}
	}
	if (rarest == NULL || statsx_scan_count_sampled(scan, list_make1(rarest)).hits != passing)
		return NULL;
	return rarest;
}

List *
statsx_select_sampled(const List *clauses, bool sampled)
{
	List *selected = NIL;
	ListCell *cell;

	foreach(cell, clauses)
		if (((StatsxClause *) lfirst(cell))->sampled == sampled)
			selected = lappend(selected, lfirst(cell));
	return selected;
}

Selectivity
statsx_unsampled_selectivity(const StatsxTableScan *scan, const List *clauses)
{
	return Max(statsx_core_selectivity(scan->root, statsx_select_sampled(clauses, false)),
			   MIN_SELECTIVITY);
}

/* Spreads the scan's row count over its relation samples, in proportion to their hits. */
static void
set_sample_selectivities(StatsxTableScan *scan)
{
	Selectivity residual_selectivity = statsx_unsampled_selectivity(scan, scan->clauses);
	double shares[STATSX_MAX_STRATA];
	double rows = scan->rel->rows / residual_selectivity;
	double total = 0;

	if (scan->method != STATSX_BY_SAMPLE && scan->method != STATSX_BY_PROBE)
	{
		StatsxSampleEstimate seen = statsx_scan_count_sampled(scan, NIL);

		if (seen.hits > 0 || seen.dense ||
			statsx_find_rare_values(scan, statsx_select_sampled(scan->clauses, true), 0) == NULL)
			rows = Max(statsx_reconcile(rows, seen.rows, seen.dispersion), Min(rows, 1));
	}
	for (int i = 0; i < scan->nsamples; i++)
	{
		const StatsxRelSample *rel_sample = &scan->rel_samples[i];

		shares[i] = (rel_sample->hits + 0.01) * rel_sample->rows / rel_sample->passing->nrows;
		total += shares[i];
	}
	for (int i = 0; i < scan->nsamples; i++)
	{
		StatsxRelSample *rel_sample = &scan->rel_samples[i];

		rel_sample->selectivity =
			total > 0 && rel_sample->rows > 0 ? rows * shares[i] / total / rel_sample->rows : 1;
		rel_sample->selectivity = Min(rel_sample->selectivity, 1);
		rel_sample->residual_selectivity = residual_selectivity;
	}
}

/* Appends a partition's relation samples, with their columns under the parent's numbers. */
static int
add_leaf_rel_samples(const StatsxTableScan *scan, StatsxTableScan *leaf, const Bitmapset *attnums,
					 StatsxRelSample *rel_samples)
{
	AttrNumber *map = palloc0((scan->rel->max_attr + 1) * sizeof(AttrNumber));
	StatsxRelSample own[STATSX_MAX_REL_SAMPLES];
	Bitmapset *leaf_attnums = NULL;
	int attnum = -1;
	int count;

	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
	{
		map[attnum] = statsx_map_column(statsx_scan_table(scan), attnum, statsx_scan_table(leaf));
		if (map[attnum] == InvalidAttrNumber)
			return 0;
		leaf_attnums = bms_add_member(leaf_attnums, map[attnum]);
	}
	count = statsx_scan_rel_samples(leaf, leaf_attnums, own);
	for (int i = 0; i < count; i++)
	{
		rel_samples[i] = own[i];
		rel_samples[i].columns = palloc0((scan->rel->max_attr + 1) * sizeof(StatsxSampleColumn *));
		for (attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
			rel_samples[i].columns[attnum] = own[i].columns[map[attnum]];
	}
	return count;
}

/* None unless every partition that has rows has a sample. */
static int
leaf_rel_samples(const StatsxTableScan *scan, const Bitmapset *attnums,
				 StatsxRelSample *rel_samples)
{
	int total = 0;
	ListCell *cell;

	foreach(cell, scan->leaves)
	{
		StatsxTableScan *leaf = lfirst(cell);
		int count = add_leaf_rel_samples(scan, leaf, attnums, rel_samples + total);

		if (count == 0 && leaf->tuples > 0)
			return 0;
		total += count;
	}
	return total;
}

int
statsx_scan_rel_samples(StatsxTableScan *scan, const Bitmapset *attnums,
						StatsxRelSample rel_samples[STATSX_MAX_REL_SAMPLES])
{
	int count = leaf_rel_samples(scan, attnums, rel_samples);

	if (count > 0)
		return count;
	if (!statsx_settings.enable_row_estimates || !statsx_scan_has_statistics(scan, attnums) ||
		!statsx_scan_may_sample(scan, attnums) || !statsx_scan_read_samples(scan, attnums))
		return 0;
	set_sample_selectivities(scan);
	memcpy(rel_samples, scan->rel_samples, scan->nsamples * sizeof(StatsxRelSample));
	return scan->nsamples;
}
