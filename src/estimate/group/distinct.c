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
#include "estimate/table/shrinkage.h"

/* Expressions first run on this many rows, which is enough if few groups are missed. */
#define TRIAL_ROWS 2000
#define NEGLIGIBLE_UNSEEN 0.03

/* So few groups come from a selective query, which a pass over the whole sample would slow. */
#define MIN_CALIBRATED_GROUPS 20

/* As with filters, one or two sampled rows do not overturn core's estimate. */
#define MIN_GROUPED_ROWS 3

typedef struct Grouping
{
	StatsxTableScan *scan;
	Bitmapset *columns; /* that are grouped as they are */
	List *expressions;	/* StatsxExpression */
	Bitmapset *attnums; /* that either needs */
	int nslices;
	StatsxRelSample rel_samples[STATSX_MAX_REL_SAMPLES];
} Grouping;

typedef struct Count
{
	double rows; /* in which the groups were counted */
	double seen;
	double once;
	double unseen;
} Count;

double
statsx_thinned_distinct(double distinct, double rows, double share)
{
	if (share >= 1 || distinct <= 0)
		return distinct;
	return distinct * -expm1(Max(rows / distinct, 1) * log1p(-share));
}

/* What counts of the whole table say about the groups that some columns form in it. */
typedef struct Known
{
	double distinct; /* at most; negative if unknown */
	bool exact;
	bool by_group;
} Known;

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

static Known
known_distinct(const StatsxTableScan *scan, const Bitmapset *attnums, double tuples)
{
	List *groups = bms_num_members(attnums) > 1 ? statsx_scan_groups(scan) : NIL;
	Bitmapset *remaining = bms_copy(attnums);
	Known known = {.distinct = 1};
	const StatsxGroup *group;
	int factors = 0;
	ListCell *cell;

	for (; (group = widest_group_within(groups, remaining)) != NULL; factors++)
	{
		known.distinct *= statsx_group_distinct(group, tuples);
		known.by_group = true;
		remaining = bms_del_members(remaining, statsx_group_attnums(group));
	}
	for (int attnum = -1; (attnum = bms_next_member(remaining, attnum)) >= 0; factors++)
	{
		double distinct = statsx_column_distinct(scan, attnum, tuples);

		if (distinct < 0)
			return (Known){.distinct = -1};
		known.distinct *= distinct;
	}
	known.exact = factors == 1;
	foreach(cell, groups)
	{
		double wider = statsx_group_distinct(lfirst(cell), tuples);

		if (!known.exact && wider < known.distinct &&
			bms_is_subset(attnums, statsx_group_attnums(lfirst(cell))))
			known = (Known){.distinct = wider, .by_group = true};
	}
	known.distinct = Min(known.distinct, tuples);
	return known;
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
mix(uint32 signature, uint32 value)
{
	return murmurhash32(signature + 0x9E3779B9U) ^ value;
}

/* The rows of one relation sample that are counted, each with a hash of its group. */
typedef struct Members
{
	int count;
	int examined; /* rows of the sample, whether they passed or not */
	uint32 *signatures;
} Members;

static bool
sign_rows(const Grouping *grouping, const StatsxRelSample *rel_sample, StatsxRowSet *rows,
		  Members *members)
{
	List *results = NIL;
	uint16 *list;
	ListCell *cell;

	for (int attnum = -1; (attnum = bms_next_member(grouping->attnums, attnum)) >= 0;)
		statsx_rowset_truncate(rows, rel_sample->columns[attnum]->nrows);
	foreach(cell, grouping->expressions)
	{
		results = lappend(results, palloc(rows->nrows * sizeof(uint32)));
		if (!statsx_expression_hash(lfirst(cell), rel_sample, rows, grouping->scan->budget,
									llast(results)))
			return false;
	}

	list = palloc(rows->nrows * sizeof(uint16));
	members->examined = rows->nrows;
	members->count = statsx_rowset_list(rows, rows->nrows, list);
	members->signatures = palloc0(members->count * sizeof(uint32));
	foreach(cell, results)
		for (int i = 0; i < members->count; i++)
			members->signatures[i] =
				mix(members->signatures[i], ((uint32 *) lfirst(cell))[list[i]]);
	for (int attnum = -1; (attnum = bms_next_member(grouping->columns, attnum)) >= 0;)
	{
		const StatsxSampleColumn *column = rel_sample->columns[attnum];
		uint32 *hashes = grouping->nslices > 1 ? value_hashes(column) : NULL;

		for (int i = 0; i < members->count; i++)
		{
			int code = column->codes[list[i]];

			members->signatures[i] =
				mix(members->signatures[i], hashes ? hashes[code] : (uint32) code);
		}
	}
	list_free_deep(results);
	pfree(list);
	return true;
}

typedef struct Tally
{
	uint32 signature;
	uint16 rel_sample; /* where it was first seen */
	uint16 count;	   /* stops at three; zero marks a free entry */
} Tally;

/* Credits each group to the first relation sample that has it. */
static void
tally_groups(const Members *members, int nslices, StatsxRepeats *hits)
{
	uint32 size = 16;
	Tally *table;

	for (int s = 0; s < nslices; s++)
		size += members[s].count + members[s].count / 2;
	size = pg_nextpower2_32(size);
	table = palloc0(size * sizeof(Tally));
	for (int s = 0; s < nslices; s++)
	{
		hits[s].rows = members[s].count;
		for (int i = 0; i < members[s].count; i++)
		{
			uint32 signature = members[s].signatures[i];
			uint32 position = murmurhash32(signature) & (size - 1);
			Tally *tally;

			while (table[position].count != 0 && table[position].signature != signature)
				position = (position + 1) & (size - 1);
			tally = &table[position];
			if (tally->count == 3)
				continue;
			if (tally->count++ == 0)
				*tally = (Tally){signature, s, 1};
			hits[tally->rel_sample].values += tally->count == 1;
			hits[tally->rel_sample].once += (tally->count == 1) - (tally->count == 2);
			hits[tally->rel_sample].twice += (tally->count == 2) - (tally->count == 3);
		}
	}
	pfree(table);
}

/* Counts groups among the first rows of each sample, with or without the filter. */
static bool
count_groups(const Grouping *grouping, int limit, bool filtered, Count *count)
{
	StatsxRepeats hits[STATSX_MAX_REL_SAMPLES] = {0};
	Members members[STATSX_MAX_REL_SAMPLES];
	int nslices = grouping->nslices;

	for (int s = 0; s < nslices; s++)
	{
		const StatsxRelSample *rel_sample = &grouping->rel_samples[s];
		StatsxRowSet *rows = filtered ? statsx_rowset_copy(rel_sample->passing) :
										statsx_rowset_full(rel_sample->version->header.sample_rows);

		statsx_rowset_truncate(rows, limit);
		if (!sign_rows(grouping, rel_sample, rows, &members[s]))
			return false;
	}
	tally_groups(members, nslices, hits);

	*count = (Count){0};
	for (int s = 0; s < nslices; s++)
	{
		const StatsxRelSample *rel_sample = &grouping->rel_samples[s];
		double rows = filtered ? rel_sample->rows * rel_sample->selectivity : rel_sample->rows;

		count->rows += members[s].count;
		count->seen += hits[s].values;
		count->once += hits[s].once;
		if (members[s].examined < rel_sample->rows && rows > 0)
			count->unseen += statsx_unseen_values(&hits[s], members[s].count / rows);
		pfree(members[s].signatures);
	}
	return true;
}

static bool
count_filtered_groups(const Grouping *grouping, Count *count)
{
	Count longer;

	if (grouping->expressions == NIL)
		return count_groups(grouping, PG_INT32_MAX, true, count);
	if (!count_groups(grouping, TRIAL_ROWS, true, count))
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
calibrated_count(const Grouping *grouping, const Count *count, double known)
{
	Count whole;

	if (count->unseen <= NEGLIGIBLE_UNSEEN * count->seen || count->seen < MIN_CALIBRATED_GROUPS ||
		grouping->scan->leaves != NIL || !count_groups(grouping, PG_INT32_MAX, false, &whole) ||
		whole.unseen <= 0)
		return count->seen + count->unseen;
	return count->seen + Max(known - whole.seen, 0) *
							 Max(count->unseen / whole.unseen, Min(count->once / whole.once, 1));
}

/* Several columns form at least as many groups as the one that has most values. */
static double
widest_column_count(const Grouping *grouping, double tuples)
{
	Grouping single = *grouping;
	double most = 0;
	Count count;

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

/* Two rows of one group do not rule out that the many they stand for are in a hundred. */
static bool
is_conclusive(const Grouping *grouping, const Count *count)
{
	double passing = 0;

	for (int s = 0; s < grouping->nslices; s++)
		passing += grouping->rel_samples[s].rows * grouping->rel_samples[s].selectivity;
	return count->rows >= MIN_GROUPED_ROWS || (count->rows > 0 && 2 * count->rows >= passing);
}

/* Negative if the sample has too few rows to show. */
static double
sampled_distinct(const Grouping *grouping, const Known *known, double tuples)
{
	double passing = 0;
	double output = 0;
	double distinct;
	Count count;

	if (grouping->nslices == 0 || !count_filtered_groups(grouping, &count) ||
		!is_conclusive(grouping, &count))
		return -1;
	distinct = count.seen + count.unseen;
	if (known->exact)
		distinct = calibrated_count(grouping, &count, known->distinct);
	else if (count.unseen > count.seen)
		distinct = Max(distinct, widest_column_count(grouping, tuples));

	for (int s = 0; s < grouping->nslices; s++)
	{
		passing += grouping->rel_samples[s].rows * grouping->rel_samples[s].selectivity;
		output += statsx_rel_sample_output(&grouping->rel_samples[s]);
	}
	if (known->distinct > 0)
		distinct = Min(distinct, Max(count.seen, statsx_thinned_distinct(known->distinct, tuples,
																		 passing / tuples)));
	return passing > 0 ? statsx_thinned_distinct(distinct, passing, output / passing) : -1;
}

/*
 * A value that is stored in a run is seen with its neighbours or not at all, so
 * its repeats do not tell how many were missed.  But the values seen are a fair
 * share of the column's, and the groups seen are the same share of all groups.
 */
static double
lumpy_distinct(const Grouping *grouping)
{
	const StatsxRelSample *rel_sample = &grouping->rel_samples[0];
	double share = 1;
	double groups;
	Count count;

	if (grouping->nslices > 1 || !count_groups(grouping, PG_INT32_MAX, true, &count) ||
		!is_conclusive(grouping, &count))
		return -1;
	for (int attnum = -1; (attnum = bms_next_member(grouping->columns, attnum)) >= 0;)
		if (rel_sample->columns[attnum]->coverage > 0)
			share = Min(share, rel_sample->columns[attnum]->coverage);
	groups = count.seen / share;
	return statsx_thinned_distinct(groups, rel_sample->rows * rel_sample->selectivity,
								   rel_sample->thinning);
}

/* False if the role may not read its columns, or it cannot be run on sampled rows. */
static bool
add_expression(Grouping *grouping, Node *expr, bool *plain)
{
	StatsxTableScan *scan = grouping->scan;
	const Var *column = statsx_column_of(expr, scan->rel->relid);
	Bitmapset *attnums = statsx_columns_in(expr, scan->rel->relid);
	StatsxExpression *expression;

	if (attnums == NULL || !scan->may_read(scan->root, scan->rel->relid, attnums))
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

double
statsx_scan_distinct(StatsxTableScan *scan, const List *exprs, StatsxEstimateMethod *method)
{
	Grouping grouping = {.scan = scan};
	double tuples = statsx_scan_counted_rows(scan);
	bool plain = true;
	double distinct;
	Known known;
	ListCell *cell;

	if (statsx_is_unique_lookup(scan->rel) || statsx_is_index_lookup(scan->root, scan->rel) ||
		!statsx_scan_may_know(scan, statsx_columns_in((Node *) list_copy(exprs), scan->rel->relid)))
		return -1;
	foreach(cell, exprs)
		if (!add_expression(&grouping, lfirst(cell), &plain))
			return -1;
	known = known_distinct(scan, grouping.attnums, tuples);
	known.exact &= plain;

	*method = known.by_group ? STATSX_BY_GROUP : STATSX_BY_COLUMNS;
	if (known.exact && scan->rel->baserestrictinfo == NIL &&
		(!known.by_group || statsx_scan_is_current(scan)))
		return known.distinct;

	/* A group's count may have been outgrown; the columns' counts are extrapolated. */
	grouping.nslices = statsx_scan_rel_samples(scan, grouping.attnums, grouping.rel_samples);
	if (statsx_rel_samples_are_lumpy(grouping.rel_samples, grouping.nslices, grouping.columns))
		distinct = lumpy_distinct(&grouping);
	else if (known.by_group && grouping.nslices > 1 && scan->leaves == NIL)
		distinct = Max(sampled_distinct(&grouping, &(Known){.distinct = -1}, tuples),
					   known.exact && scan->rel->baserestrictinfo == NIL ? known.distinct : -1);
	else
		distinct = sampled_distinct(&grouping, &known, tuples);
	if (distinct > 0)
	{
		*method = STATSX_BY_SAMPLE;
		return Min(distinct, scan->rel->rows);
	}
	if (!known.by_group || !plain)
		return -1;
	return statsx_thinned_distinct(known.distinct, tuples, scan->rel->rows / tuples);
}
