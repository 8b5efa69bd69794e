/*
 * order.c
 *    Places sampled rows in the order in which a scan meets them.
 *
 * A dictionary is sorted, so within one sample a code is a rank.  Only the
 * matches are sorted.  The rows that precede one are counted as ranges of codes,
 * for which its values are looked up in the dictionaries of the other samples.
 */
#include "postgres.h"

#include "access/table.h"
#include "utils/rel.h"

#include "compat.h"
#include "estimate/dynamic/cdf.h"
#include "estimate/walk/order.h"

/* Whether an order follows the heap is told from this many sampled rows, and at least so many steps. */
#define MAX_ORDER_ROWS 4096
#define MIN_ORDER_STEPS 16

void
statsx_walk_sample_truncate(StatsxWalkSample *sample, int nrows)
{
	statsx_rowset_truncate(sample->visited, Min(nrows, sample->matches->nrows));
	statsx_rowset_truncate(sample->matches, sample->visited->nrows);
}

void
statsx_find_code(const StatsxSampleColumn *column, StatsxOps *ops, Datum value, int *low, int *high)
{
	*low = statsx_seek_code(column, ops, 0, value);
	*high = *low + (*low < column->nvalues && ops->compare(ops, column->values[*low], value) == 0);
}

const StatsxSampleColumn *
statsx_sampled_blocks(const StatsxRelSample *rel_sample)
{
	const StatsxSampleBlocks *blocks =
		statsx_version_get(rel_sample->version, &statsx_sample_blocks_part, 0);
	Relation rel;
	bool moved;

	if (blocks == NULL)
		return NULL;
	rel = table_open(rel_sample->relid, NoLock);
	moved = statsx_relation_filenode(rel) != blocks->filenode;
	table_close(rel, NoLock);
	return moved ? NULL : blocks->column;
}

/*
 * A column such as updated_at follows the heap so well that its correlation is all
 * but 1, and yet neighbours are pages apart.  Then half of all steps go backwards.
 */
double
statsx_page_changes(const StatsxWalkSample *sample, AttrNumber attnum)
{
	const StatsxSampleColumn *blocks = statsx_sampled_blocks(&sample->rel_sample);
	const StatsxSampleColumn *column = sample->rel_sample.columns[attnum];
	uint16 *places; /* by code: that of one row's block, plus one */
	int nrows;
	int previous = 0;
	int steps = 0;
	int forward = 0;
	int backward = 0;

	if (blocks == NULL || column == NULL || !column->sorted)
		return 0;
	nrows = Min(Min(blocks->nrows, column->nrows), Min(sample->visited->nrows, MAX_ORDER_ROWS));
	places = palloc0((column->nvalues + 1) * sizeof(uint16));
	for (int row = 0; row < nrows; row++)
		if (statsx_rowset_has(sample->visited, row))
			places[column->codes[row]] = blocks->codes[row] + 1;
	for (int code = 0; code < column->nvalues; code++)
	{
		if (places[code] == 0)
			continue;
		steps++;
		forward += places[code] > previous;
		backward += places[code] < previous;
		previous = places[code];
	}
	pfree(places);
	return steps < MIN_ORDER_STEPS ? 0 : 2.0 * Min(forward, backward) / steps;
}

static bool
load_key(StatsxOrderedMatches *ordered, StatsxWalkSamples *samples, int k, AttrNumber attnum)
{
	for (int s = 0; s < samples->count; s++)
	{
		const StatsxRelSample *rel_sample = &samples->items[s].rel_sample;
		const StatsxSampleColumn *column = attnum == STATSX_HEAP_ORDER ?
											   statsx_sampled_blocks(rel_sample) :
											   rel_sample->columns[attnum];

		if (column == NULL || column->nrows == 0 || (!column->sorted && column->nvalues > 1))
			return false;
		ordered->columns[s][k] = column;
		statsx_walk_sample_truncate(&samples->items[s], column->nrows);
	}
	if (samples->count == 1)
		return true;
	ordered->ops[k] = statsx_ops_create(&ordered->columns[0][k]->type);
	return ordered->ops[k]->compare != NULL;
}

static inline int
compare_key(const StatsxOrderedMatches *ordered, int k, const StatsxSampledMatch *a,
			const StatsxSampledMatch *b)
{
	const StatsxSortKey *key = &ordered->order.keys[k];
	const StatsxSampleColumn *first = ordered->columns[a->sample][k];
	const StatsxSampleColumn *second = ordered->columns[b->sample][k];
	int x = first->codes[a->row];
	int y = second->codes[b->row];
	int nulls = (x == first->nvalues) - (y == second->nvalues);
	int result;

	if (x == first->nvalues || y == second->nvalues)
		return key->nulls_first ? -nulls : nulls;
	if (first == second)
		result = x - y;
	else
		result = ordered->ops[k]->compare(ordered->ops[k], first->values[x], second->values[y]);
	if (key->descending)
		INVERT_COMPARE_RESULT(result);
	return result;
}

static inline int
compare_matches(const StatsxSampledMatch *a, const StatsxSampledMatch *b,
				const StatsxOrderedMatches *ordered)
{
	int result = 0;

	for (int k = 0; k < ordered->order.nkeys && result == 0; k++)
		result = compare_key(ordered, k, a, b);
	return result;
}

#define ST_SORT sort_matches
#define ST_ELEMENT_TYPE StatsxSampledMatch
#define ST_COMPARE(a, b, ordered) compare_matches(a, b, ordered)
#define ST_COMPARE_ARG_TYPE const StatsxOrderedMatches
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static void
list_matches(StatsxOrderedMatches *ordered)
{
	const StatsxWalkSamples *samples = ordered->samples;
	int total = 0;
	uint16 *rows;

	for (int s = 0; s < samples->count; s++)
		total += statsx_rowset_count(samples->items[s].matches);
	rows = palloc(total * sizeof(uint16));
	ordered->matches = palloc(total * sizeof(StatsxSampledMatch));
	for (int s = 0; s < samples->count; s++)
	{
		int count = statsx_rowset_list(samples->items[s].matches, total, rows);

		for (int i = 0; i < count; i++)
			ordered->matches[ordered->count++] = (StatsxSampledMatch){s, rows[i]};
	}
	pfree(rows);
}

StatsxOrderedMatches *
statsx_order_matches(const StatsxScanOrder *order, StatsxWalkSamples *samples)
{
	StatsxOrderedMatches *ordered = palloc0(sizeof(StatsxOrderedMatches));
	int nkeys = 0;

	while (nkeys < order->nkeys && load_key(ordered, samples, nkeys, order->keys[nkeys].attnum))
		nkeys++;
	if (nkeys == 0)
		return NULL;
	ordered->samples = samples;
	ordered->order = *order;
	ordered->order.nkeys = nkeys;
	list_matches(ordered);
	sort_matches(ordered->matches, ordered->count, ordered);
	return ordered;
}

/* The members of a set whose code is at least low and below high. */
static StatsxRowSet *
rows_between(const StatsxRowSet *set, const StatsxSampleColumn *column, int low, int high)
{
	StatsxSampleColumn prefix = *column;
	StatsxRowSet *rows;

	prefix.nrows = set->nrows;
	rows = statsx_rowset_of_range(&prefix, low, high);
	statsx_rowset_intersect(rows, set);
	return rows;
}

static int
count_between(const StatsxRowSet *set, const StatsxSampleColumn *column, int low, int high)
{
	StatsxRowSet *rows = rows_between(set, column, low, high);
	int count = statsx_rowset_count(rows);

	pfree(rows);
	return count;
}

/* Counts the rows of *tied that one key puts before the match, and leaves those that it does not tell from it. */
static int
count_before(const StatsxOrderedMatches *ordered, int k, const StatsxSampledMatch *match,
			 int sample, const StatsxRowSet **tied)
{
	const StatsxSortKey *key = &ordered->order.keys[k];
	const StatsxSampleColumn *own = ordered->columns[match->sample][k];
	const StatsxSampleColumn *column = ordered->columns[sample][k];
	const StatsxRowSet *rows = *tied;
	int null = column->nvalues;
	int low = own->codes[match->row];
	int high = low + 1;

	if (low == own->nvalues)
	{
		*tied = rows_between(rows, column, null, null + 1);
		return key->nulls_first ? 0 : count_between(rows, column, 0, null);
	}
	if (column != own)
		statsx_find_code(column, ordered->ops[k], own->values[low], &low, &high);
	*tied = rows_between(rows, column, low, high);
	return (key->nulls_first ? count_between(rows, column, null, null + 1) : 0) +
		   count_between(rows, column, key->descending ? high : 0, key->descending ? null : low);
}

StatsxWalkPosition
statsx_visible_position(const StatsxOrderedMatches *ordered, int match)
{
	StatsxWalkPosition position = {0};

	for (int s = 0; s < ordered->samples->count; s++)
	{
		const StatsxWalkSample *sample = &ordered->samples->items[s];
		const StatsxRowSet *tied = sample->visited;
		int before = 0;

		for (int k = 0; k < ordered->order.nkeys; k++)
			before += count_before(ordered, k, &ordered->matches[match], s, &tied);
		position.sampled += before;
		position.rows += before * statsx_walk_sample_weight(sample);
	}
	return position;
}
