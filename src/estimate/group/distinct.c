/*
 * distinct.c
 *    Estimates how many groups the filtered rows of one table form.
 *
 * The groups are counted among the sampled rows that pass the filter, and those
 * seen once or twice tell how many were missed.  Distinct counts of columns and
 * column groups bound the result from above, and correct it under skew.
 */
#include "postgres.h"

#include <math.h>

#include "common/hashfn.h"
#include "nodes/nodeFuncs.h"

#include "datum/ops.h"
#include "estimate/filter/column_group.h"
#include "estimate/filter/scan_sample.h"
#include "estimate/group/distinct.h"
#include "estimate/table/derived.h"
#include "estimate/table/lookup.h"
#include "estimate/table/shrinkage.h"

/* Expressions first run on this many rows, which is enough if few groups are missed. */
#define PILOT_ROWS 2000
#define NEGLIGIBLE_UNSEEN 0.03

/* Fewer groups suggest a selective, fast query, for which calibration would cost too much. */
#define MIN_CALIBRATED_GROUPS 20

/* As with filters, one or two sampled rows do not overturn core's estimate. */
#define MIN_GROUPED_ROWS 3

typedef struct Grouping
{
	StatsxTableScan *scan;
	Bitmapset *columns; /* that are grouped as they are */
	List *expressions;	/* StatsxExpression */
	Bitmapset *attnums; /* that either needs */
	int nsamples;
	StatsxRelSample rel_samples[STATSX_MAX_REL_SAMPLES];
	double passing; /* rows that pass the clauses evaluated on the samples */
	double output;	/* rows that pass the whole filter */
} Grouping;

typedef struct GroupCount
{
	double rows; /* in which the groups were counted */
	double seen;
	double once;
	double unseen;
} GroupCount;

double
statsx_distinct_after_filter(double distinct, double rows, double share)
{
	if (share >= 1 || distinct <= 0)
		return distinct;
	return distinct * -expm1(Max(rows / distinct, 1) * log1p(-share));
}

/* An upper bound on the groups of some columns, from the whole table's distinct counts. */
typedef struct DistinctBound
{
	double distinct; /* negative if unknown */
	bool exact;
	bool by_group;
} DistinctBound;

static const StatsxGroup *
widest_group_within(const List *groups, const Bitmapset *attnums)
{
	const StatsxGroup *widest = NULL;
	ListCell *cell;

	foreach(cell, groups)
	{
		const StatsxGroup *group = lfirst(cell);

		if ((widest == NULL || group->ncolumns > widest->ncolumns) &&
			bms_is_subset(statsx_group_attnums(group), attnums))
			widest = group;
	}
	return widest;
}

static DistinctBound
distinct_bound(const StatsxTableScan *scan, const Bitmapset *attnums, double tuples)
{
	List *groups = bms_num_members(attnums) > 1 ? statsx_scan_groups(scan) : NIL;
	Bitmapset *remaining = bms_copy(attnums);
	DistinctBound bound = {.distinct = 1};
	const StatsxGroup *group;
	int factors = 0;
	ListCell *cell;

	for (; (group = widest_group_within(groups, remaining)) != NULL; factors++)
	{
		bound.distinct *= statsx_group_distinct(group, tuples);
		bound.by_group = true;
		remaining = bms_del_members(remaining, statsx_group_attnums(group));
	}
	for (int attnum = -1; (attnum = bms_next_member(remaining, attnum)) >= 0; factors++)
	{
		double distinct = statsx_column_distinct(scan, attnum, tuples);

		if (distinct < 0)
			return (DistinctBound){.distinct = -1};
		bound.distinct *= distinct;
	}
	bound.exact = factors == 1;
	foreach(cell, groups)
	{
		double wider = statsx_group_distinct(lfirst(cell), tuples);

		if (!bound.exact && wider < bound.distinct &&
			bms_is_subset(attnums, statsx_group_attnums(lfirst(cell))))
			bound = (DistinctBound){.distinct = wider, .by_group = true};
	}
	bound.distinct = Min(bound.distinct, tuples);
	return bound;
}

/* Codes identify values within one sample; across samples only hashes do. */
static uint32 *
value_hashes(const StatsxSampleColumn *column)
{
	StatsxOps *ops = statsx_ops_create(&column->type);
	uint32 *hashes = palloc((column->nvalues + 1) * sizeof(uint32));

	for (int code = 0; code < column->nvalues; code++)
		hashes[code] = (uint32) ops->hash(ops, column->values[code]);
	hashes[column->nvalues] = 0;
	return hashes;
}

static inline uint32
mix(uint32 hash, uint32 value)
{
	return murmurhash32(hash + 0x9E3779B9U) ^ value;
}

/* The rows of one relation sample that are counted, each with a hash of its group. */
typedef struct GroupedRows
{
	int count;
	int examined; /* rows of the sample, whether they passed or not */
	uint32 *group_hashes;
} GroupedRows;

static bool
hash_groups(const Grouping *grouping, const StatsxRelSample *rel_sample, StatsxRowSet *rows,
			GroupedRows *grouped)
{
	List *results = NIL;
	uint16 *list;
	ListCell *cell;

	for (int attnum = -1; (attnum = bms_next_member(grouping->attnums, attnum)) >= 0;)
		statsx_rowset_truncate(rows, rel_sample->columns[attnum]->nrows);
	foreach(cell, grouping->expressions)
	{
		results = lappend(results, palloc(rows->nrows * sizeof(uint32)));
		if (!statsx_expression_run(lfirst(cell), rel_sample, rows, grouping->scan->budget,
								   llast(results)))
			return false;
	}

	list = palloc(rows->nrows * sizeof(uint16));
	grouped->examined = rows->nrows;
	grouped->count = statsx_rowset_list(rows, rows->nrows, list);
	grouped->group_hashes = palloc0(grouped->count * sizeof(uint32));
	foreach(cell, results)
		for (int i = 0; i < grouped->count; i++)
			grouped->group_hashes[i] =
				mix(grouped->group_hashes[i], ((uint32 *) lfirst(cell))[list[i]]);
	for (int attnum = -1; (attnum = bms_next_member(grouping->columns, attnum)) >= 0;)
	{
		const StatsxSampleColumn *column = rel_sample->columns[attnum];
		uint32 *hashes = grouping->nsamples > 1 ? value_hashes(column) : NULL;

		for (int i = 0; i < grouped->count; i++)
		{
			int code = column->codes[list[i]];

			grouped->group_hashes[i] =
				mix(grouped->group_hashes[i], hashes ? hashes[code] : (uint32) code);
		}
	}
	list_free_deep(results);
	pfree(list);
	return true;
}

typedef struct GroupEntry
{
	uint32 hash;
	uint16 rel_sample; /* where it was first seen */
	uint16 count;	   /* stops at three; zero marks a free entry */
} GroupEntry;

/* Counts the groups seen once, twice and at all, each under the first sample that has it. */
static void
count_repeats(const GroupedRows *grouped, int nsamples, StatsxRepeats *repeats)
{
	uint32 size = 16;
	GroupEntry *table;

	for (int s = 0; s < nsamples; s++)
		size += grouped[s].count + grouped[s].count / 2;
	size = pg_nextpower2_32(size);
	table = palloc0(size * sizeof(GroupEntry));
	for (int s = 0; s < nsamples; s++)
	{
		repeats[s].rows = grouped[s].count;
		for (int i = 0; i < grouped[s].count; i++)
		{
			uint32 hash = grouped[s].group_hashes[i];
			uint32 position = murmurhash32(hash) & (size - 1);
			GroupEntry *entry;

			while (table[position].count != 0 && table[position].hash != hash)
				position = (position + 1) & (size - 1);
			entry = &table[position];
			if (entry->count == 3)
				continue;
			if (entry->count++ == 0)
				*entry = (GroupEntry){hash, s, 1};
			repeats[entry->rel_sample].values += entry->count == 1;
			repeats[entry->rel_sample].once += (entry->count == 1) - (entry->count == 2);
			repeats[entry->rel_sample].twice += (entry->count == 2) - (entry->count == 3);
		}
	}
	pfree(table);
}

/* What the groups of each sample's first rows show, and how many rows were looked at. */
typedef struct Counted
{
	StatsxRepeats repeats[STATSX_MAX_REL_SAMPLES];
	int examined[STATSX_MAX_REL_SAMPLES];
} Counted;

static bool
count_in_samples(const Grouping *grouping, int limit, bool filtered, Counted *counted)
{
	GroupedRows grouped[STATSX_MAX_REL_SAMPLES];

	for (int s = 0; s < grouping->nsamples; s++)
	{
		const StatsxRelSample *rel_sample = &grouping->rel_samples[s];
		StatsxRowSet *rows = filtered ? statsx_rowset_copy(rel_sample->passing) :
										statsx_rowset_full(rel_sample->version->header.sample_rows);

		statsx_rowset_truncate(rows, limit);
		if (!hash_groups(grouping, rel_sample, rows, &grouped[s]))
			return false;
		counted->examined[s] = grouped[s].examined;
	}
	count_repeats(grouped, grouping->nsamples, counted->repeats);
	for (int s = 0; s < grouping->nsamples; s++)
		pfree(grouped[s].group_hashes);
	return true;
}

/* The groups of plain columns in a whole sample are the same for every query, and so are kept. */
static Counted **
kept_count(const Grouping *grouping, int limit, bool filtered)
{
	const StatsxTableScan *scan = grouping->scan;
	AttrNumber attnums[STATSX_MAX_GROUP_COLUMNS];
	int count = 0;

	if (grouping->nsamples != 1 || grouping->expressions != NIL || limit != PG_INT32_MAX ||
		(filtered && scan->rel->baserestrictinfo != NIL) || scan->leaves != NIL ||
		scan->policy != NULL || bms_num_members(grouping->columns) > (int) lengthof(attnums))
		return NULL;
	for (int attnum = -1; (attnum = bms_next_member(grouping->columns, attnum)) >= 0;)
		attnums[count++] = (AttrNumber) attnum;
	return (Counted **) statsx_derived(grouping->rel_samples[0].version, STATSX_DERIVED_GROUPS,
									   count, attnums);
}

/* Counts groups among the first rows of each sample, with or without the filter. */
static bool
count_groups(const Grouping *grouping, int limit, bool filtered, GroupCount *count)
{
	Counted **kept = kept_count(grouping, limit, filtered);
	Counted counted = {0};

	if (kept != NULL && *kept != NULL)
		counted = **kept;
	else if (!count_in_samples(grouping, limit, filtered, &counted))
		return false;
	else if (kept != NULL)
		*kept =
			memcpy(MemoryContextAlloc(grouping->rel_samples[0].version->context, sizeof(Counted)),
				   &counted, sizeof(Counted));

	*count = (GroupCount){0};
	for (int s = 0; s < grouping->nsamples; s++)
	{
		const StatsxRelSample *rel_sample = &grouping->rel_samples[s];
		const StatsxRepeats *repeats = &counted.repeats[s];
		double rows = filtered ? rel_sample->rows * rel_sample->selectivity : rel_sample->rows;

		count->rows += repeats->rows;
		count->seen += repeats->values;
		count->once += repeats->once;
		if (counted.examined[s] < rel_sample->rows && rows > 0)
			count->unseen += statsx_unseen_values(repeats, repeats->rows / rows);
	}
	return true;
}

static bool
count_filtered_groups(const Grouping *grouping, GroupCount *count)
{
	GroupCount longer;

	if (grouping->expressions == NIL)
		return count_groups(grouping, PG_INT32_MAX, true, count);
	if (!count_groups(grouping, PILOT_ROWS, true, count))
		return false;
	if ((count->unseen > NEGLIGIBLE_UNSEEN * count->seen || count->seen == 0 ||
		 grouping->scan->rel->rows < grouping->scan->tuples / 10) &&
		count_groups(grouping, PG_INT32_MAX, true, &longer) && longer.seen >= count->seen)
		*count = longer;
	return true;
}

/*
 * Under skew a sample understates how many values it missed.  Where the whole
 * table's count is known, the unfiltered sample shows by which factor.  The
 * filter keeps at least that share of the missed values which it keeps of those
 * seen once.
 */
static double
calibrated_count(const Grouping *grouping, const GroupCount *count, double bound)
{
	GroupCount whole;

	if (count->unseen <= NEGLIGIBLE_UNSEEN * count->seen || count->seen < MIN_CALIBRATED_GROUPS ||
		grouping->scan->leaves != NIL || grouping->scan->policy != NULL ||
		!count_groups(grouping, PG_INT32_MAX, false, &whole) || whole.unseen <= 0)
		return count->seen + count->unseen;
	return count->seen + Max(bound - whole.seen, 0) *
							 Max(count->unseen / whole.unseen, Min(count->once / whole.once, 1));
}

/* Several columns form at least as many groups as the one that has most values. */
static double
widest_column_count(const Grouping *grouping, double tuples)
{
	Grouping single = *grouping;
	double most = 0;
	GroupCount count;

	for (int attnum = -1; (attnum = bms_next_member(grouping->columns, attnum)) >= 0;)
	{
		double distinct = statsx_column_distinct(grouping->scan, attnum, tuples);

		if (distinct > most)
		{
			most = distinct;
			single.columns = single.attnums = bms_make_singleton(attnum);
		}
	}
	single.expressions = NIL;
	if (most == 0 || grouping->scan->rel->baserestrictinfo == NIL)
		return most;
	return count_filtered_groups(&single, &count) ? calibrated_count(&single, &count, most) : 0;
}

/* One or two sampled rows say nothing about the groups of the many that they stand for. */
static bool
is_conclusive(const Grouping *grouping, const GroupCount *count)
{
	return count->rows >= MIN_GROUPED_ROWS ||
		   (count->rows > 0 && 2 * count->rows >= grouping->passing);
}

/* Negative if the sample has too few rows to show. */
static double
sampled_distinct(const Grouping *grouping, const DistinctBound *bound, double tuples)
{
	double passing = grouping->passing;
	double distinct;
	GroupCount count;

	if (grouping->nsamples == 0 || !count_filtered_groups(grouping, &count) ||
		!is_conclusive(grouping, &count))
		return -1;
	distinct = count.seen + count.unseen;
	if (bound->exact)
		distinct = calibrated_count(grouping, &count, bound->distinct);
	else if (count.unseen > count.seen)
		distinct = Max(distinct, widest_column_count(grouping, tuples));

	if (bound->distinct > 0)
		distinct = Min(distinct, Max(count.seen, statsx_distinct_after_filter(
													 bound->distinct, tuples, passing / tuples)));
	return passing > 0 ?
			   statsx_distinct_after_filter(distinct, passing, grouping->output / passing) :
			   -1;
}

/* Of the grouping columns that are stored in runs, the least share of values seen; 0 if none is. */
static double
least_coverage(const Grouping *grouping, const StatsxRelSample *rel_sample)
{
	double least = 0;

	for (int attnum = -1; (attnum = bms_next_member(grouping->columns, attnum)) >= 0;)
	{
		double coverage = rel_sample->columns[attnum]->coverage;

		if (coverage > 0 && (least == 0 || coverage < least))
			least = coverage;
	}
	return least;
}

/* Do most rows come from block samples in which a grouping column is stored in runs? */
static bool
is_clustered(const Grouping *grouping)
{
	double output = 0;

	for (int s = 0; s < grouping->nsamples; s++)
	{
		const StatsxRelSample *rel_sample = &grouping->rel_samples[s];

		if (least_coverage(grouping, rel_sample) > 0)
			output += statsx_rel_sample_output(rel_sample);
	}
	return output > grouping->output / 2;
}

/*
 * A block sample sees a run of equal values whole or not at all, so repeats do
 * not tell how many values it missed.  But the share of the column's values
 * that it saw is known, and the groups that it saw are the same share of all.
 */
static double
clustered_distinct(const Grouping *grouping)
{
	const StatsxRelSample *rel_sample = &grouping->rel_samples[0];
	GroupCount count;

	if (grouping->nsamples > 1 || !count_groups(grouping, PG_INT32_MAX, true, &count) ||
		!is_conclusive(grouping, &count))
		return -1;
	return statsx_distinct_after_filter(count.seen / Min(least_coverage(grouping, rel_sample), 1),
										grouping->passing, rel_sample->residual_selectivity);
}

/* False if the role may not read its columns, or it cannot be run on sampled rows. */
static bool
add_expression(Grouping *grouping, Node *expr, bool *plain)
{
	StatsxTableScan *scan = grouping->scan;
	const Var *column = statsx_column_of(expr, scan->rel->relid);
	Bitmapset *attnums = statsx_columns_in(expr, scan->rel->relid);
	StatsxExpression *expression;

	if (attnums == NULL || !statsx_scan_may_sample(scan, attnums))
		return false;
	if (column != NULL && column->varcollid == exprCollation(expr))
		grouping->columns = bms_add_members(grouping->columns, attnums);
	else
	{
		expression =
			statsx_expression_prepare(scan->root, (Expr *) expr, scan->rel->relid, scan->budget);
		if (expression == NULL)
			return false;
		grouping->expressions = lappend(grouping->expressions, expression);
		*plain = false;
	}
	grouping->attnums = bms_add_members(grouping->attnums, attnums);
	return true;
}

static void
read_samples(Grouping *grouping)
{
	grouping->nsamples =
		statsx_scan_rel_samples(grouping->scan, grouping->attnums, grouping->rel_samples);
	for (int s = 0; s < grouping->nsamples; s++)
	{
		grouping->passing += grouping->rel_samples[s].rows * grouping->rel_samples[s].selectivity;
		grouping->output += statsx_rel_sample_output(&grouping->rel_samples[s]);
	}
}

double
statsx_scan_distinct(StatsxTableScan *scan, const List *exprs, StatsxEstimateMethod *method)
{
	Grouping grouping = {.scan = scan};
	double tuples = statsx_scan_counted_rows(scan);
	bool plain = true;
	double distinct;
	DistinctBound bound;
	ListCell *cell;

	if (statsx_is_unique_lookup(scan->rel) ||
		!statsx_scan_has_statistics(scan,
									statsx_columns_in((Node *) list_copy(exprs), scan->rel->relid)))
		return -1;
	foreach(cell, exprs)
		if (!add_expression(&grouping, lfirst(cell), &plain))
			return -1;
	bound = distinct_bound(scan, grouping.attnums, tuples);
	bound.exact &= plain;

	*method = bound.by_group ? STATSX_BY_GROUP : STATSX_BY_COLUMNS;
	if (bound.exact && scan->rel->baserestrictinfo == NIL &&
		(!bound.by_group || statsx_scan_is_current(scan)))
		return bound.distinct;

	/* A column group's distinct count is not extrapolated, so it may be too low by now. */
	read_samples(&grouping);
	if (is_clustered(&grouping))
		distinct = clustered_distinct(&grouping);
	else if (bound.by_group && grouping.nsamples > 1 && scan->leaves == NIL)
		distinct = Max(sampled_distinct(&grouping, &(DistinctBound){.distinct = -1}, tuples),
					   bound.exact && scan->rel->baserestrictinfo == NIL ? bound.distinct : -1);
	else
		distinct = sampled_distinct(&grouping, &bound, tuples);
	if (distinct > 0)
	{
		*method = STATSX_BY_SAMPLE;
		return Min(distinct, scan->rel->rows);
	}
	if (!bound.by_group || !plain)
		return -1;
	return statsx_distinct_after_filter(bound.distinct, tuples, scan->rel->rows / tuples);
}
