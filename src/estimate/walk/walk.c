/*
 * walk.c
 *    Estimates how far a scan must go before the query has the rows that it needs.
 *
 * This finds the sampled rows that the scan visits and those that match, and
 * spread.c tests where they lie.  Old and new rows have a sample each, so rows
 * written since the version take their place in the order.  Clauses that cannot
 * be evaluated are taken to be independent of the order.
 */
#include "postgres.h"

#include "estimate/filter/row_security.h"
#include "estimate/filter/scan_sample.h"
#include "estimate/table/shrinkage.h"
#include "estimate/walk/hidden_rows.h"
#include "estimate/walk/semijoin.h"
#include "estimate/walk/walk.h"

/* A gap of about six matches goes unnoticed.  One match per this much cost keeps that cheap. */
#define COST_PER_HIT 50
#define MIN_HITS 128
#define MAX_HITS 1024

/* A value that is not known yet is replaced by this many of its column's. */
#define TRIED_VALUES 3

/* That takes longer than a walk of this cost can lose. */
#define MIN_COST_TO_TRY 500

/* An estimate under way. */
typedef struct Walking
{
	const StatsxWalk *walk;
	StatsxScanOrder order;	/* as far as the role may read its columns */
	AttrNumber open_column; /* one that must equal a value which only the executor knows */
	int max_hits;
	double fraction; /* of the matches that is needed */
	StatsxWalkSamples samples;
} Walking;

static const StatsxWalkEstimate no_estimate = {.spread = STATSX_SPREAD_EVEN};

static bool
may_read(StatsxTableScan *scan, AttrNumber attnum)
{
	return statsx_scan_may_sample(scan, bms_make_singleton(attnum));
}

/* The order of the heap is no secret: any sequential scan shows it. */
static Walking
begin_walking(const StatsxWalk *walk)
{
	Walking walking = {.walk = walk,
					   .max_hits =
						   (int) Min(Max(walk->run_cost / COST_PER_HIT, MIN_HITS), MAX_HITS)};

	for (int k = 0; k < walk->order.nkeys; k++)
	{
		const StatsxSortKey *key = &walk->order.keys[k];

		if (key->attnum != STATSX_HEAP_ORDER && !may_read(walk->scan, key->attnum))
			break;
		walking.order.keys[walking.order.nkeys++] = *key;
	}
	return walking;
}

/* Loads these columns and those of the order.  The matches are the rows that pass the filter. */
static bool
read_samples(Walking *walking, Bitmapset *attnums)
{
	StatsxRelSample rel_samples[STATSX_MAX_REL_SAMPLES];

	for (int k = 0; k < walking->order.nkeys; k++)
		if (walking->order.keys[k].attnum != STATSX_HEAP_ORDER)
			attnums = bms_add_member(attnums, walking->order.keys[k].attnum);
	if (walking->open_column != InvalidAttrNumber)
		attnums = bms_add_member(attnums, walking->open_column);
	if (attnums == NULL && walking->walk->scan->policy == NULL)
		return false;
	walking->samples.count = statsx_scan_rel_samples(walking->walk->scan, attnums, rel_samples);
	for (int s = 0; s < walking->samples.count; s++)
		walking->samples.items[s] =
			(StatsxWalkSample){rel_samples[s], statsx_rowset_copy(rel_samples[s].passing),
							   statsx_rowset_copy(rel_samples[s].passing)};
	return walking->samples.count > 0;
}

static StatsxWalkSamples
copy_samples(const StatsxWalkSamples *samples)
{
	StatsxWalkSamples copy = *samples;

	for (int s = 0; s < copy.count; s++)
	{
		copy.items[s].visited = statsx_rowset_copy(copy.items[s].visited);
		copy.items[s].matches = statsx_rowset_copy(copy.items[s].matches);
	}
	return copy;
}

/* Leaves the matches that have the open column's value in one row of the first sample. */
static void
assume_value(const Walking *walking, int row, StatsxWalkSamples *samples)
{
	const StatsxSampleColumn *source = samples->items[0].rel_sample.columns[walking->open_column];
	StatsxOps *ops = statsx_ops_create(&source->type);

	for (int s = 0; s < samples->count; s++)
	{
		StatsxWalkSample *sample = &samples->items[s];
		const StatsxSampleColumn *column = sample->rel_sample.columns[walking->open_column];
		int low = source->codes[row];
		int high = low + 1;

		if (s > 0)
			statsx_find_code(column, ops, source->values[low], &low, &high);
		statsx_walk_sample_truncate(sample, column->nrows);
		statsx_rowset_intersect(sample->matches, statsx_rowset_of_range(column, low, high));
	}
}

static int
compare_shares(const void *a, const void *b)
{
	double first = ((const StatsxWalkEstimate *) a)->share;
	double second = ((const StatsxWalkEstimate *) b)->share;

	return (first > second) - (first < second);
}

/* With an open column, this is the median over the values that the first matches have in it. */
static StatsxWalkEstimate
test_spread(const Walking *walking, StatsxWalkSamples *samples)
{
	const StatsxWalkSample *first = &samples->items[0];
	const StatsxSampleColumn *column = first->rel_sample.columns[walking->open_column];
	int nrows = column != NULL && column->sorted ? Min(column->nrows, first->matches->nrows) : 0;
	StatsxWalkEstimate estimates[TRIED_VALUES];
	int count = 0;

	for (int row = 0; row < nrows && count < TRIED_VALUES; row++)
		if (statsx_rowset_has(first->matches, row) && column->codes[row] < column->nvalues)
		{
			StatsxWalkSamples assumed = copy_samples(samples);

			assume_value(walking, row, &assumed);
			estimates[count++] =
				statsx_test_spread(&walking->order, &assumed, walking->fraction, walking->max_hits);
		}
	if (count == 0)
		return statsx_test_spread(&walking->order, samples, walking->fraction, walking->max_hits);
	qsort(estimates, count, sizeof(StatsxWalkEstimate), compare_shares);
	return estimates[count / 2];
}

/* The scan's own clause, or else one that an index has derived from such a clause. */
static const StatsxClause *
clause_of(StatsxTableScan *scan, RestrictInfo *rinfo)
{
	StatsxClause *clause;
	ListCell *cell;

	foreach(cell, scan->clauses)
		if (((StatsxClause *) lfirst(cell))->rinfo == rinfo)
			return lfirst(cell);
	clause = statsx_clause_parse(rinfo, scan->rel->relid);
	if (clause->predicate != NULL)
		statsx_scan_bind_clause(scan, clause);
	return clause;
}

/*
 * Returns the bounds as StatsxPredicate, and adds their columns to *attnums.  An
 * unknown value only picks one of many like parts of an index.  Any other bound
 * that cannot be evaluated hides where the scan starts, and so its order.
 */
static List *
bind_bounds(Walking *walking, Bitmapset **attnums)
{
	List *predicates = NIL;
	ListCell *cell;

	foreach(cell, walking->walk->bounds)
	{
		const StatsxClause *clause = clause_of(walking->walk->scan, lfirst(cell));

		if (clause->predicate != NULL)
			predicates = lappend(predicates, clause->predicate);
		else if (clause->policy_qual == NULL &&
				 !(clause->one_value && (clause->readable || clause->visible)))
			walking->order.nkeys = 0;
		if (clause->readable || clause->visible)
			*attnums = bms_add_members(*attnums, clause->attnums);
	}
	return predicates;
}

static bool
apply_bounds(StatsxWalkSample *sample, const List *predicates)
{
	ListCell *cell;

	sample->visited = statsx_rowset_full(sample->matches->nrows);
	foreach(cell, predicates)
	{
		const StatsxRowSet *rows = statsx_predicate_rows(lfirst(cell), &sample->rel_sample);

		if (rows == NULL)
			return false;
		statsx_rowset_intersect(sample->visited, rows);
	}
	statsx_rowset_unite(sample->visited, sample->matches);
	statsx_walk_sample_truncate(sample, sample->visited->nrows);
	return true;
}

/* Adds the columns of the clauses that can be evaluated, and looks for an open one among the rest. */
static void
inspect_filter(Walking *walking, Bitmapset **attnums)
{
	const Bitmapset *bounded = bms_copy(*attnums);
	ListCell *cell;

	foreach(cell, walking->walk->scan->clauses)
	{
		const StatsxClause *clause = lfirst(cell);

		if (clause->predicate != NULL || clause->expression != NULL)
			*attnums = bms_add_members(*attnums, clause->attnums);
		else if (clause->one_value && (clause->readable || clause->visible) &&
				 !bms_overlap(clause->attnums, bounded))
			walking->open_column = (AttrNumber) bms_singleton_member(clause->attnums);
	}
}

/*
 * A row count makes do with a short prefix of the sample where clauses are costly
 * to run.  If that held too few matches, they are worth a share of the cost at stake.
 */
static void
look_further(const Walking *walking, StatsxWalkSample *sample, int number)
{
	const StatsxTableScan *scan = walking->walk->scan;
	StatsxRowSet *rows = statsx_rowset_full(sample->rel_sample.version->header.sample_rows);
	List *expressions = NIL;
	ListCell *cell;

	if (sample->rel_sample.hits >= STATSX_FEW_MATCHES || sample->matches->nrows == rows->nrows)
		return;
	foreach(cell, statsx_select_sampled(scan->clauses, true))
	{
		const StatsxClause *clause = lfirst(cell);

		if (clause->predicate != NULL)
			statsx_rowset_intersect(rows, clause->passing[number]);
		else if (clause->expression != NULL)
			expressions = lappend(expressions, clause->expression);
	}
	foreach(cell, expressions)
	{
		StatsxExpression expression = *(StatsxExpression *) lfirst(cell);
		double limit = Min(walking->walk->bounded_cost, STATSX_EXPRESSION_BUDGET);

		if (limit < 2 * expression.limit && list_length(expressions) == 1)
			return;
		expression.limit = limit;
		expression.enough_hits =
			lnext(expressions, cell) != NULL ? PG_INT32_MAX : 2 * STATSX_FEW_MATCHES;
		if (!statsx_expression_run(&expression, &sample->rel_sample, rows, scan->budget, NULL))
			return;
	}
	if (rows->nrows > sample->matches->nrows)
		sample->matches = rows;
}

/* The share of a sample's pages that hold a match, those that it missed included. */
static double
share_of_pages(const StatsxWalkSample *sample, const StatsxSampleColumn *blocks)
{
	uint16 *counts = palloc0((blocks->nvalues + 1) * sizeof(uint16));
	StatsxRepeats seen = {0};

	for (int row = 0; row < Min(sample->matches->nrows, blocks->nrows); row++)
		if (statsx_rowset_has(sample->matches, row))
		{
			int count = ++counts[blocks->codes[row]];

			seen.rows++;
			seen.values += count == 1;
			seen.once += (count == 1) - (count == 2);
			seen.twice += (count == 2) - (count == 3);
		}
	pfree(counts);
	return Min((seen.values + statsx_unseen_values(&seen, 1 / statsx_walk_sample_weight(sample))) /
				   Max(blocks->nvalues, 1),
			   1);
}

static double
pages_with_matches(const Walking *walking)
{
	const StatsxTableScan *scan = walking->walk->scan;
	double pages = 0;

	for (int s = 0; s < walking->samples.count; s++)
	{
		const StatsxWalkSample *sample = &walking->samples.items[s];
		const StatsxSampleColumn *blocks = statsx_sampled_blocks(&sample->rel_sample);

		if (blocks == NULL)
			return 0;
		pages += share_of_pages(sample, blocks) * scan->rel->pages * sample->rel_sample.rows /
				 Max(scan->policy != NULL ? scan->policy->rows : scan->tuples, 1);
	}
	return pages;
}

/* To count on early matches, the sample must be of today's rows and cover the whole filter. */
static bool
may_trust_early_matches(const StatsxTableScan *scan)
{
	ListCell *cell;

	/* A one-time filter, as core makes of a restated policy, stops the scan before it begins. */
	foreach(cell, statsx_select_sampled(scan->clauses, false))
		if (!((StatsxClause *) lfirst(cell))->rinfo->pseudoconstant)
			return false;
	return statsx_scan_is_current(scan) ||
		   statsx_rel_stats_origin(scan->rel_stats) == STATSX_FROM_EXTRAPOLATION;
}

StatsxWalkEstimate
statsx_estimate_walk(const StatsxWalk *walk)
{
	Walking walking = begin_walking(walk);
	Bitmapset *attnums = NULL;
	StatsxWalkEstimate estimate;
	const List *bounds;
	double rows = 0;

	statsx_scan_bind(walk->scan);
	bounds = bind_bounds(&walking, &attnums);
	inspect_filter(&walking, &attnums);
	if (attnums == NULL && walking.open_column == InvalidAttrNumber && walk->scan->policy == NULL)
		return no_estimate;
	if (walking.open_column != InvalidAttrNumber && walk->run_cost < MIN_COST_TO_TRY)
		return no_estimate;
	if (!read_samples(&walking, attnums))
		return statsx_policy_hides_sample(walk->scan->policy) ?
				   statsx_unknown_spread(Min(walk->needed / walk->scan->rel->rows, 1)) :
				   no_estimate;
	for (int s = 0; s < walking.samples.count; s++)
	{
		StatsxWalkSample *sample = &walking.samples.items[s];

		look_further(&walking, sample, s);
		if (!apply_bounds(sample, bounds))
			return no_estimate;
		rows += statsx_rel_sample_output(&sample->rel_sample);
	}
	walking.fraction = Min(walk->needed / Max(rows, 1), 1);
	walking.samples.hidden =
		statsx_hidden_rows(walk->scan, &walking.order, walk->bounds, &walking.samples);
	estimate = test_spread(&walking, &walking.samples);
	if (estimate.spread == STATSX_SPREAD_EARLY && !may_trust_early_matches(walk->scan))
		return no_estimate;
	if (estimate.spread == STATSX_SPREAD_LATE && estimate.hits >= STATSX_FEW_MATCHES &&
		walking.open_column == InvalidAttrNumber)
		estimate.pages = pages_with_matches(&walking);
	if ((estimate.spread == STATSX_SPREAD_LATE || estimate.spread == STATSX_SPREAD_UNKNOWN) &&
		walking.order.nkeys > 0 && walking.order.keys[0].attnum != STATSX_HEAP_ORDER)
		estimate.page_changes =
			statsx_page_changes(&walking.samples.items[0], walking.order.keys[0].attnum);
	return estimate;
}

static bool
is_unsampled_single_row(PlannerInfo *root, const StatsxJoinGraph *graph, const Bitmapset *relids)
{
	int relid;

	return bms_get_singleton_member(relids, &relid) && root->simple_rel_array[relid] != NULL &&
		   root->simple_rel_array[relid]->rows <= 1 && statsx_graph_table_number(graph, relid) < 0;
}

/* A column that is joined to one row of which the samples know nothing, as after a lookup by key. */
static AttrNumber
column_joined_to_one_row(StatsxTableScan *scan, const StatsxJoinGraph *graph)
{
	ListCell *class;
	ListCell *cell;

	foreach(class, scan->root->eq_classes)
	{
		const Var *column = NULL;
		bool joined = false;

		if (((EquivalenceClass *) lfirst(class))->ec_has_const)
			continue;
		foreach(cell, ((EquivalenceClass *) lfirst(class))->ec_members)
		{
			const EquivalenceMember *member = lfirst(cell);

			if (bms_is_member((int) scan->rel->relid, member->em_relids))
				column = statsx_column_of((Node *) member->em_expr, scan->rel->relid);
			else if (!member->em_is_child)
				joined |= is_unsampled_single_row(scan->root, graph, member->em_relids);
		}
		if (column != NULL && joined && may_read(scan, column->varattno))
			return column->varattno;
	}
	return InvalidAttrNumber;
}

/* False, and nothing changes, unless the rows known to have no partner make up much of the join's. */
static bool
apply_anti_joins(Walking *walking, const List *joins, double rows)
{
	StatsxWalkSamples survivors = copy_samples(&walking->samples);

	if (statsx_antijoin(joins, &survivors) < rows / 2)
		return false;
	walking->samples = survivors;
	return true;
}

StatsxWalkEstimate
statsx_estimate_join_walk(const StatsxWalk *walk, StatsxJoinGraph *graph, double rows)
{
	int table = statsx_graph_table_number(graph, (int) walk->scan->rel->relid);
	const List *joins = table >= 0 ? statsx_restricting_joins(graph, table) : NIL;
	const List *anti_joins = table >= 0 ? statsx_anti_joins(graph, table) : NIL;
	Walking walking = begin_walking(walk);
	StatsxWalkSamples survivors;
	StatsxWalkEstimate by_rows;
	StatsxWalkEstimate by_range;
	bool restricted;

	walking.open_column = column_joined_to_one_row(walk->scan, graph);
	walking.fraction = Min(walk->needed / rows, 1);
	restricted = joins != NIL || walking.open_column != InvalidAttrNumber;
	if ((!restricted && anti_joins == NIL) ||
		!read_samples(&walking, statsx_semijoin_columns(list_concat_copy(joins, anti_joins))))
		return no_estimate;
	if (anti_joins != NIL)
		restricted |= apply_anti_joins(&walking, anti_joins, rows);
	if (!restricted)
		return no_estimate;

	survivors = copy_samples(&walking.samples);
	if (joins != NIL)
		statsx_semijoin_by_rows(joins, &survivors, MIN_HITS);
	by_rows = test_spread(&walking, &survivors);
	if (by_rows.spread != STATSX_SPREAD_UNKNOWN || joins == NIL)
		return by_rows;

	/* The range holds more rows than survive, so it can only show that they lie further off. */
	statsx_semijoin_by_range(joins, &walking.samples);
	by_range = test_spread(&walking, &walking.samples);
	return by_range.spread == STATSX_SPREAD_LATE && by_range.share > by_rows.share ? by_range :
																					 by_rows;
}

double
statsx_proven_rows(StatsxTableScan *scan)
{
	StatsxRelSample rel_samples[STATSX_MAX_REL_SAMPLES];
	const Bitmapset *attnums;
	int count;

	if (scan->has_proven_rows)
		return scan->proven_rows;
	statsx_scan_parse(scan);
	attnums = statsx_scan_filter_columns(scan);
	count = attnums != NULL ? statsx_scan_rel_samples(scan, attnums, rel_samples) : 0;
	scan->proven_rows =
		count == 0 && !statsx_policy_hides_sample(scan->policy) ? scan->rel->rows : 0;
	for (int s = 0; s < count; s++)
		if (rel_samples[s].hits > 0)
			scan->proven_rows += statsx_rel_sample_output(&rel_samples[s]);
	scan->has_proven_rows = true;
	return scan->proven_rows;
}
