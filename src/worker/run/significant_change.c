/*
 * significant_change.c
 *    Compares a fresh collection with the current version.
 *
 * A table that is updated in place all day keeps its distribution.  Storing a
 * version each time would flush its history and replan its queries for nothing.
 */
#include "postgres.h"

#include <math.h>

#include "utils/timestamp.h"

#include "collect/resample.h"
#include "datum/ops.h"
#include "store/format/parts.h"
#include "store/format/residence.h"
#include "worker/run/significant_change.h"
#include "worker/schedule/sample_renewal.h"

/* Ratios that no plan turns on, and that sampling noise stays below. */
#define ROWS_TOLERANCE 1.05
#define COUNT_TOLERANCE 1.2

/* Shares of the table: a count that is too small to compare, and how far a histogram may shift. */
#define NEGLIGIBLE_SHARE 0.001
#define SHIFT_TOLERANCE 0.03

#define CORRELATION_TOLERANCE 0.2

static bool
differ(double a, double b, double tolerance, double slack)
{
	return fabs(a - b) > slack && Max(a, b) > tolerance * Min(a, b);
}

/* Every value is in the list, so the planner takes any other to be absent. */
static bool
is_exhaustive(const StatsxColumn *column)
{
	return statsx_column_tail_rows(column) < 1;
}

/* Does "other" take one of the column's most frequent values for much rarer or commoner? */
static bool
misestimates_mcvs(StatsxOps *ops, const StatsxColumn *column, const StatsxColumn *other)
{
	uint64 *hashes = palloc((other->nmcv + 1) * sizeof(uint64));
	double unlisted = statsx_column_tail_rows(other) / Max(other->ndv - other->nmcv, 1);
	int compared = is_exhaustive(other) ? column->nmcv : column->njoin_mcv;

	for (int j = 0; j < other->nmcv; j++)
		hashes[j] = ops->hash(ops, other->mcv[j]);
	for (int i = 0; i < compared; i++)
	{
		uint64 hash = ops->hash(ops, column->mcv[i]);
		int j = 0;

		while (j < other->nmcv && hashes[j] != hash)
			j++;
		if (j == other->nmcv && is_exhaustive(other))
			return true;
		if (differ(column->counts[i], j < other->nmcv ? other->counts[j] : unlisted,
				   COUNT_TOLERANCE, NEGLIGIBLE_SHARE * column->rows))
			return true;
	}
	return false;
}

/* Does a bound of one histogram fall where the other has a different share of rows below it? */
static bool
histogram_shifted(StatsxOps *ops, const StatsxColumn *a, const StatsxColumn *b)
{
	int below = 0;	 /* bounds of b that are less than the bound of a */
	int through = 0; /* ... or equal */

	if (a->nbounds < 2 || b->nbounds < 2 || ops->compare == NULL)
		return (a->nbounds < 2) != (b->nbounds < 2);
	for (int i = 0; i < a->nbounds; i++)
	{
		double share = (double) i / (a->nbounds - 1);

		while (below < b->nbounds && ops->compare(ops, b->bounds[below], a->bounds[i]) < 0)
			below++;
		while (through < b->nbounds && ops->compare(ops, b->bounds[through], a->bounds[i]) <= 0)
			through++;
		if (share < (below - 1.0) / (b->nbounds - 1) - SHIFT_TOLERANCE ||
			share > (double) through / (b->nbounds - 1) + SHIFT_TOLERANCE)
			return true;
	}
	return false;
}

static bool
column_differs(const StatsxColumn *old, const StatsxColumn *fresh)
{
	StatsxOps *ops;

	/* The slots of arrays, ranges and the like cannot be compared. */
	if (old == NULL || fresh->nslots > 0 ||
		(fresh->method == STATSX_FULL && old->method != STATSX_FULL))
		return true;
	if ((old->nulls == 0) != (fresh->nulls == 0) ||
		differ(old->nulls, fresh->nulls, COUNT_TOLERANCE, NEGLIGIBLE_SHARE * fresh->rows) ||
		differ(old->ndv, fresh->ndv, COUNT_TOLERANCE, 0) ||
		differ(old->width, fresh->width, COUNT_TOLERANCE, 1) ||
		fabs(old->correlation - fresh->correlation) > CORRELATION_TOLERANCE)
		return true;
	ops = statsx_ops_create(&fresh->type);
	return misestimates_mcvs(ops, fresh, old) || misestimates_mcvs(ops, old, fresh) ||
		   histogram_shifted(ops, fresh, old);
}

static bool
group_differs(const StatsxGroup *old, const StatsxGroup *fresh)
{
	if (old == NULL || differ(old->ndv, fresh->ndv, COUNT_TOLERANCE, 0))
		return true;
	for (int i = 0; i < Min(old->nmcv, fresh->nmcv); i++)
		if (differ(old->counts[i], fresh->counts[i], COUNT_TOLERANCE,
				   NEGLIGIBLE_SHARE * fresh->rows))
			return true;
	return false;
}

static bool
is_cached(const StatsxResidence *residence)
{
	return residence != NULL &&
		   statsx_table_residence(residence) > (1 + STATSX_ASSUMED_RESIDENCE) / 2;
}

static bool
part_differs(StatsxVersion *current, const StatsxPart *part)
{
	const StatsxPartKind *kind = part->kind;

	if (part->object == NULL)
		return false;
	if (kind == &statsx_column_part || kind == &statsx_histogram_part ||
		kind == &statsx_expression_part)
		return column_differs(statsx_version_get(current, kind, part->key), part->object);
	if (kind == &statsx_residence_part)
		return is_cached(statsx_version_residence(current)) != is_cached(part->object);
	if (kind == &statsx_group_part)
		return group_differs(statsx_version_get(current, kind, part->key), part->object);
	return false;
}

/* A merge is made only when something below has changed, and may hold what was erased there. */
static bool
must_be_replaced(const StatsxHeader *header)
{
	TimestampTz now = GetCurrentTimestamp();

	return header->inherited || header->spec == STATSX_ERASED_SPEC ||
		   statsx_values_are_old(header, now) ||
		   (!statsx_sample_is_renewable(header) && statsx_sample_is_ageing(header, now));
}

bool
statsx_is_significant_change(StatsxVersion *current, StatsxVersion *fresh)
{
	const StatsxHeader *old = &current->header;
	ListCell *cell;

	/* Rows are estimated by their density. */
	if (differ(old->rows, fresh->header.rows, ROWS_TOLERANCE, 0) ||
		old->baseline.filenode != fresh->header.baseline.filenode || must_be_replaced(old))
		return true;
	foreach(cell, fresh->parts)
	{
		if (part_differs(current, lfirst(cell)))
			return true;
	}
	return false;
}
