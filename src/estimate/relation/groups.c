/*
 * groups.c
 *    Turns the samples of some rows into samples of the groups that they form.
 *
 * A sample of rows favors large groups.  Those that it has more than once would
 * be in most other samples too, so each stands for itself alone.  Those that it
 * has once stand for all that it missed.  The two kinds become two strata.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/hashfn.h"

#include "datum/ops.h"
#include "estimate/relation/groups.h"
#include "estimate/table/shrinkage.h"

/* One or two sampled rows say nothing about the groups of the many that they stand for. */
#define MIN_GROUPED_ROWS 3

/* As in sample_index.c. */
#define MAX_SMOOTHED_HITS 6
#define MIN_SMOOTHED_GROUPS 20

/* A weight within this factor of one counts as one. */
#define ABOUT_ONE 1.25

typedef struct Grouping
{
	StatsxGroups *groups;
	const List *keys;
	StatsxOrder order;
	StatsxOps *order_ops;
	uint32 *slots; /* a group's number plus one, or 0 */
	uint32 mask;
	uint64 *hashes;							/* by group */
	double weights[STATSX_MAX_REL_SAMPLES]; /* of a sampled row, before residual clauses */
	double rows;							/* that the sampled ones stand for, likewise */
} Grouping;

/* Codes identify values within one sample; across samples only hashes do. */
static uint64 *
hash_keys(const Grouping *grouping, int stratum, const uint16 *rows, int count)
{
	const StatsxSamples *input = grouping->groups->input;
	uint64 *hashes = palloc0(count * sizeof(uint64));
	ListCell *cell;

	foreach(cell, grouping->keys)
	{
		const StatsxSampleColumn *column = input->strata[stratum].columns[lfirst_int(cell)];
		StatsxOps *ops = input->nstrata > 1 ? statsx_ops_create(&column->type) : NULL;

		for (int i = 0; i < count; i++)
		{
			int code = column->codes[rows[i]];
			uint64 hash = code == column->nvalues ? PG_UINT32_MAX :
						  ops != NULL			  ? ops->hash(ops, column->values[code]) :
													(uint64) code;

			hashes[i] = (hashes[i] + hash + 1) * UINT64CONST(0x9E3779B97F4A7C15);
			hashes[i] ^= hashes[i] >> 29;
		}
	}
	return hashes;
}

/* NULLs are taken to come last. */
static bool
precedes(const Grouping *grouping, StatsxRowId a, StatsxRowId b)
{
	const StatsxRelSample *strata = grouping->groups->input->strata;
	const StatsxSampleColumn *first =
		strata[STATSX_ROW_SAMPLE_NO(a)].columns[grouping->order.column];
	const StatsxSampleColumn *second =
		strata[STATSX_ROW_SAMPLE_NO(b)].columns[grouping->order.column];
	int code = first->codes[STATSX_ROW_NUMBER(a)];
	int other = second->codes[STATSX_ROW_NUMBER(b)];
	int order;

	if (code == first->nvalues || other == second->nvalues)
		return code != first->nvalues;
	order = first == second ? code - other :
							  grouping->order_ops->compare(grouping->order_ops, first->values[code],
														   second->values[other]);
	return grouping->order.descending ? order > 0 : order < 0;
}

static void
add_row(Grouping *grouping, StatsxRowId row, uint64 hash)
{
	StatsxGroups *groups = grouping->groups;
	uint32 at = (uint32) (hash >> 32) & grouping->mask;
	StatsxSampledGroup *group;

	while (grouping->slots[at] != 0 && grouping->hashes[grouping->slots[at] - 1] != hash)
		at = (at + 1) & grouping->mask;
	if (grouping->slots[at] == 0)
	{
		grouping->hashes[groups->count] = hash;
		groups->items[groups->count] = (StatsxSampledGroup){.row = row, .weight = 1};
		grouping->slots[at] = ++groups->count;
	}
	group = &groups->items[grouping->slots[at] - 1];
	group->size += grouping->weights[STATSX_ROW_SAMPLE_NO(row)];
	if (group->hits++ == 0)
		return;
	groups->repeats++;
	if (grouping->order_ops != NULL && precedes(grouping, row, group->row))
		group->row = row;
}

static void
add_stratum(Grouping *grouping, int s)
{
	const StatsxRelSample *stratum = &grouping->groups->input->strata[s];
	uint16 *rows = palloc(stratum->hits * sizeof(uint16));
	int count =
		statsx_rowset_list(statsx_samples_passing(grouping->groups->input, s), stratum->hits, rows);
	uint64 *hashes = hash_keys(grouping, s, rows, count);

	grouping->weights[s] = Max(stratum->rows * stratum->selectivity / Max(count, 1), 1);
	grouping->rows += grouping->weights[s] * count;
	for (int i = 0; i < count; i++)
		add_row(grouping, STATSX_ROW_ID(s, rows[i]), hashes[i]);
	pfree(hashes);
	pfree(rows);
}

/* Shares the groups that were missed among those that were seen once. */
static void
weigh_singletons(const Grouping *grouping, double total)
{
	StatsxGroups *groups = grouping->groups;
	StatsxRepeats repeats[STATSX_MAX_REL_SAMPLES] = {0};
	double unseen[STATSX_MAX_REL_SAMPLES] = {0};
	double all_unseen = 0;
	double factor = 1;

	for (const StatsxSampledGroup *group = groups->items; group < groups->items + groups->count;
		 group++)
	{
		StatsxRepeats *seen = &repeats[STATSX_ROW_SAMPLE_NO(group->row)];

		seen->rows += group->hits;
		seen->values++;
		seen->once += group->hits == 1;
		seen->twice += group->hits == 2;
	}
	for (int s = 0; s < groups->input->nstrata; s++)
	{
		if (grouping->weights[s] > 1)
			unseen[s] = statsx_unseen_values(&repeats[s], 1 / grouping->weights[s]);
		all_unseen += unseen[s];
	}
	if (total > 0 && all_unseen > 0)
		factor = Max(total - groups->count, 0) / all_unseen;
	for (StatsxSampledGroup *group = groups->items; group < groups->items + groups->count; group++)
	{
		int s = STATSX_ROW_SAMPLE_NO(group->row);

		if (group->hits == 1)
			group->weight += factor * unseen[s] / repeats[s].once;
	}
}

/* Sizes of at least one with this mean, as chance would spread them: geometrically. */
static double
spread_size(double mean, int number)
{
	double quantile = (murmurhash32(number) + 0.5) / (PG_UINT32_MAX + 1.0);

	return mean < 1.001 ? 1 : 1 + floor(log(quantile) / log1p(-1 / mean));
}

/*
 * A group that was seen a few times is mostly a small one that was lucky.  Good
 * and Turing's rule corrects for that, and the singletons get the rows that are left.
 */
static void
estimate_sizes(const Grouping *grouping)
{
	StatsxGroups *groups = grouping->groups;
	double seen[MAX_SMOOTHED_HITS + 2] = {0};
	double left = grouping->rows;
	double singletons = 0;

	for (int g = 0; g < groups->count; g++)
		if (groups->items[g].hits <= MAX_SMOOTHED_HITS + 1)
			seen[groups->items[g].hits]++;
	for (StatsxSampledGroup *group = groups->items; group < groups->items + groups->count; group++)
	{
		int n = group->hits;

		if (n > 1 && n <= MAX_SMOOTHED_HITS && seen[n] >= MIN_SMOOTHED_GROUPS)
			group->size = n + (group->size - n) * (n + 1) * seen[n + 1] / (seen[n] * n);
		if (n == 1 && group->size > 1)
			singletons += group->weight;
		else
			left -= group->size;
	}
	for (int g = 0; g < groups->count; g++)
		if (groups->items[g].hits == 1 && groups->items[g].size > 1)
			groups->items[g].size = spread_size(left / singletons, g);
}

/* Clauses that were not evaluated, and joins, thin out or multiply the rows of all groups. */
static void
apply_residual(StatsxGroups *groups, double factor)
{
	for (int g = 0; g < groups->count && fabs(factor - 1) > 0.01; g++)
	{
		StatsxSampledGroup *group = &groups->items[g];
		double remains = factor < 1 ? -expm1(group->size * log1p(-factor)) : 1;

		group->size *= group->size == 1 && factor > 1 ? spread_size(factor, g) : factor / remains;
		group->weight *= remains;
	}
}

static bool
has_keys(const StatsxSamples *input, const List *keys)
{
	ListCell *cell;

	foreach(cell, keys)
		if (!statsx_samples_have(input, lfirst_int(cell)))
			return false;
	return true;
}

static void
group_rows(Grouping *grouping)
{
	StatsxGroups *groups = grouping->groups;
	const StatsxSamples *input = groups->input;
	int column = grouping->order.column;
	int hits = 0;

	for (int s = 0; s < input->nstrata; s++)
		hits += input->strata[s].hits;
	if (column != 0 && statsx_samples_have(input, column) &&
		input->strata[0].columns[column]->sorted)
		grouping->order_ops = statsx_ops_create(&input->strata[0].columns[column]->type);
	groups->items = palloc(hits * sizeof(StatsxSampledGroup));
	grouping->hashes = palloc(hits * sizeof(uint64));
	grouping->mask = pg_nextpower2_32(2 * hits + 2) - 1;
	grouping->slots = palloc0((grouping->mask + 1) * sizeof(uint32));
	for (int s = 0; s < input->nstrata; s++)
		add_stratum(grouping, s);
	pfree(grouping->slots);
	pfree(grouping->hashes);
}

StatsxGroups *
statsx_find_groups(const StatsxSamples *input, const List *keys, StatsxOrder order, double total)
{
	StatsxGroups *groups = palloc0(sizeof(StatsxGroups));
	Grouping grouping = {groups, keys, .order = order};
	double residual;
	int hits;

	if (input == NULL || !has_keys(input, keys))
		return NULL;
	groups->input = input;
	group_rows(&grouping);
	hits = groups->count + groups->repeats;
	if (hits == 0 || (hits < MIN_GROUPED_ROWS && 2 * hits < statsx_samples_rows(input)))
		return NULL;

	residual = statsx_samples_rows(input) / grouping.rows;
	weigh_singletons(&grouping, residual * ABOUT_ONE > 1 ? total : -1);
	estimate_sizes(&grouping);
	apply_residual(groups, residual);
	for (int g = 0; g < groups->count; g++)
		groups->total += groups->items[g].weight;
	for (int g = 0; g < groups->count && total > 0; g++)
		groups->items[g].weight *= total / groups->total;
	groups->total = total > 0 ? total : groups->total;
	return groups;
}

double
statsx_groups_first_rows(const StatsxGroups *groups, double k)
{
	double rows = 0;

	for (int g = 0; g < groups->count; g++)
		rows += groups->items[g].weight * Min(groups->items[g].size, k);
	return Min(rows, statsx_samples_rows(groups->input));
}

static bool
stands_alone(const StatsxSampledGroup *group, double min_size)
{
	return group->size >= min_size && group->weight < ABOUT_ONE && group->weight * ABOUT_ONE > 1;
}

/* The size from which on the groups that stand for themselves fit into a sample. */
static double
least_kept_size(const StatsxGroups *groups)
{
	for (int doublings = 0;; doublings++)
	{
		double size = ldexp(1, doublings);
		int count = 0;

		for (int g = 0; g < groups->count; g++)
			count += stands_alone(&groups->items[g], size);
		if (count <= STATSX_MAX_TRANSIENT_ROWS)
			return size;
	}
}

/* Adds a stratum of the groups that stand alone, or of the others, drawn by their weight. */
static void
add_groups(StatsxSamples *samples, const StatsxGroups *groups, const List *size_columns,
		   double min_size, bool alone)
{
	StatsxRowId *rows = palloc(STATSX_MAX_TRANSIENT_ROWS * sizeof(StatsxRowId));
	StatsxColumnValues sizes =
		statsx_column_values(statsx_type(INT8OID, InvalidOid), STATSX_MAX_TRANSIENT_ROWS);
	StatsxColumnValues *columns;
	double total = 0;
	double passed = 0;
	double step = 0;
	int count = 0;
	ListCell *cell;

	for (const StatsxSampledGroup *group = groups->items; group < groups->items + groups->count;
		 group++)
		if (stands_alone(group, min_size) == alone)
		{
			total += group->weight;
			step = Max(step, group->weight);
		}
	step = alone ? 0 : Max(step, total / STATSX_MAX_TRANSIENT_ROWS);
	for (int g = 0; g < groups->count && count < STATSX_MAX_TRANSIENT_ROWS; g++)
	{
		if (stands_alone(&groups->items[g], min_size) != alone ||
			(passed += groups->items[g].weight) < (count + 0.5) * step)
			continue;
		rows[count] = groups->items[g].row;
		sizes.values[count++] = Int64GetDatum((int64) rint(Min(groups->items[g].size, 1e18)));
	}
	columns = statsx_samples_at(groups->input, rows, count);
	foreach(cell, size_columns)
		columns[lfirst_int(cell)] = sizes;
	statsx_samples_add(samples, columns, count, total, groups->input->strata[0].relid);
}

StatsxSamples *
statsx_groups_samples(const StatsxGroups *groups, const List *size_columns)
{
	StatsxSamples *samples;
	double min_size;

	if (groups == NULL)
		return NULL;
	samples = statsx_samples_create(groups->input->ncolumns);
	min_size = least_kept_size(groups);
	add_groups(samples, groups, size_columns, min_size, true);
	add_groups(samples, groups, size_columns, min_size, false);
	if (samples->nstrata == 2)
		samples->strata[1].other_groups = samples->strata[0].version;
	return samples->nstrata > 0 ? samples : NULL;
}
