/*
 * diff.c
 *    diff_stats(): what differs between two versions of a table.
 *
 * Every change is on one scale from 0 to 1, so that they can be ranked.  For a
 * count it is the difference over the larger count.  For a position, such as
 * the maximum, it is the share of the rows that has moved past it.
 */
#include "postgres.h"

#include <math.h>

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "api/args.h"
#include "common/family.h"
#include "datum/ops.h"
#include "store/access.h"
#include "store/format/parts.h"
#include "store/history.h"
#include "store/store.h"

/* A count of rows that stays below this share of the table is no large change. */
#define SMALL_SHARE 0.01

/* The frequent values that are looked at in each version. */
#define MCVS_COMPARED 5

enum
{
	OLD,
	NEW,
	SIDES
};

typedef struct ColumnDiff
{
	FunctionCallInfo fcinfo;
	const char *name; /* of a column or group; NULL for the table itself */
	StatsxOps *ops;
	const StatsxColumn *columns[SIDES];

	/* All values, ascending, each weighing the share of the rows up to it. */
	StatsxPoint *points[SIDES];
	int npoints[SIDES];
} ColumnDiff;

PG_FUNCTION_INFO_V1(statsx_version_differences);

static void
emit(const ColumnDiff *diff, const char *statistic, const char *old, const char *new, double change)
{
	StatsxRow row = {0};

	if (old != NULL && new != NULL && strcmp(old, new) == 0)
		return;
	statsx_row_add_text(&row, diff->name);
	statsx_row_add_text(&row, statistic);
	statsx_row_add_text(&row, old);
	statsx_row_add_text(&row, new);
	statsx_row_add(&row, Float8GetDatum(rint(change * 10000) / 10000));
	statsx_row_emit(&row, diff->fcinfo);
}

static void
diff_counts(const ColumnDiff *diff, const char *statistic, double old, double new, double least)
{
	emit(diff, statistic, psprintf("%.0f", old), psprintf("%.0f", new),
		 fabs(new - old) / fmax(fmax(old, new), fmax(least, 1)));
}

static double
few_rows(const ColumnDiff *diff)
{
	return SMALL_SHARE * fmax(diff->columns[OLD]->rows, diff->columns[NEW]->rows);
}

static int
find_mcv(const ColumnDiff *diff, int side, Datum value)
{
	const StatsxColumn *column = diff->columns[side];
	StatsxOps *ops = diff->ops;
	uint64 hash = ops->hash(ops, value);

	for (int i = 0; i < column->nmcv; i++)
		if (ops->hash(ops, column->mcv[i]) == hash &&
			statsx_ops_confirm(ops, column->mcv[i], value))
			return i;
	return -1;
}

/* A value that is not listed is taken for an average one of the rest. */
static double
rows_of(const ColumnDiff *diff, int side, Datum value)
{
	const StatsxColumn *column = diff->columns[side];
	int position = find_mcv(diff, side, value);

	if (position >= 0)
		return column->counts[position];
	return statsx_column_tail_rows(column) / fmax(column->ndv - column->nmcv, 1);
}

static void
diff_mcvs(const ColumnDiff *diff)
{
	for (int side = OLD; side < SIDES; side++)
		for (int i = 0; i < Min(diff->columns[side]->nmcv, MCVS_COMPARED); i++)
		{
			Datum value = diff->columns[side]->mcv[i];
			int before = side == NEW ? find_mcv(diff, OLD, value) : -1;

			if (before < 0 || before >= MCVS_COMPARED)
				diff_counts(diff,
							psprintf("rows of %s", statsx_value_text(&diff->ops->type, value)),
							rows_of(diff, OLD, value), rows_of(diff, NEW, value), few_rows(diff));
		}
}

static void
accumulate(ColumnDiff *diff, int side)
{
	const StatsxColumn *column = diff->columns[side];
	StatsxPoint *points = palloc((column->nmcv + column->nbounds) * sizeof(StatsxPoint));
	double tail = statsx_column_tail_rows(column);
	double sum = 0;
	int count = 0;

	for (int i = 0; i < column->nmcv; i++)
		points[count++] = (StatsxPoint){column->mcv[i], column->counts[i]};
	for (int i = 0; i < column->nbounds; i++)
		points[count++] = (StatsxPoint){column->bounds[i], tail / column->nbounds};
	statsx_sort_points(diff->ops, points, count);
	for (int i = 0; i < count; i++)
	{
		sum += points[i].weight;
		points[i].weight = sum / fmax(column->rows - column->nulls, 1);
	}
	diff->points[side] = points;
	diff->npoints[side] = count;
}

/* The share of the rows below the value, or with inclusive up to it. */
static double
share_before(const ColumnDiff *diff, int side, Datum value, bool inclusive)
{
	double share = 0;

	for (int i = 0; i < diff->npoints[side] &&
					diff->ops->compare(diff->ops, diff->points[side][i].value, value) < inclusive;
		 i++)
		share = diff->points[side][i].weight;
	return share;
}

static void
diff_positions(const ColumnDiff *diff, const char *statistic, Datum old, Datum new)
{
	bool rose = diff->ops->compare(diff->ops, old, new) < 0;
	double moved =
		fmax(fabs(share_before(diff, NEW, old, rose) - share_before(diff, OLD, old, rose)),
			 fabs(share_before(diff, NEW, new, !rose) - share_before(diff, OLD, new, !rose)));

	emit(diff, statistic, statsx_value_text(&diff->ops->type, old),
		 statsx_value_text(&diff->ops->type, new), fmin(moved, 1));
}

static Datum
median(const ColumnDiff *diff, int side)
{
	int i = 0;

	while (i < diff->npoints[side] - 1 && diff->points[side][i].weight < 0.5)
		i++;
	return diff->points[side][i].value;
}

static void
diff_order(ColumnDiff *diff, const StatsxDetail *old, const StatsxDetail *new)
{
	accumulate(diff, OLD);
	accumulate(diff, NEW);
	if (diff->npoints[OLD] > 0 && diff->npoints[NEW] > 0)
		diff_positions(diff, "median", median(diff, OLD), median(diff, NEW));
	if (old != NULL && new != NULL && old->has_range &&new->has_range)
	{
		diff_positions(diff, "min", old->min, new->min);
		diff_positions(diff, "max", old->max, new->max);
	}
}

static void
diff_column(FunctionCallInfo fcinfo, StatsxVersion *const versions[SIDES], AttrNumber attnum,
			bool with_values)
{
	const StatsxColumn *old = statsx_version_column(versions[OLD], attnum);
	const StatsxColumn *new = statsx_version_column(versions[NEW], attnum);
	ColumnDiff diff = {.fcinfo = fcinfo, .columns = {old, new}};

	if (old == NULL && new == NULL)
		return;
	diff.name = get_attname(versions[NEW]->header.relid, attnum, false);
	if (old == NULL || new == NULL)
	{
		emit(&diff, "ndv", old ? psprintf("%.0f", old->ndv) : NULL,
			 new ? psprintf("%.0f", new->ndv) : NULL, 1);
		return;
	}
	diff.ops = statsx_ops_create(&new->type);
	diff_counts(&diff, "ndv", old->ndv, new->ndv, 0);
	diff_counts(&diff, "null_count", old->nulls, new->nulls, few_rows(&diff));
	diff_counts(&diff, "avg_width", old->width, new->width, 0);
	if (old->has_correlation && new->has_correlation)
		emit(&diff, "correlation", psprintf("%.2f", old->correlation),
			 psprintf("%.2f", new->correlation), fabs(new->correlation - old->correlation) / 2);
	if (!with_values)
		return;
	diff_mcvs(&diff);
	if (diff.ops->compare != NULL)
		diff_order(&diff, statsx_version_detail(versions[OLD], attnum),
				   statsx_version_detail(versions[NEW], attnum));
}

static char *
group_name(Oid relid, const StatsxGroup *group)
{
	StringInfo name = makeStringInfo();

	for (int i = 0; i < group->ncolumns; i++)
		appendStringInfo(name, "%s%s", i > 0 ? ", " : "",
						 quote_identifier(get_attname(relid, group->attnums[i], false)));
	return name->data;
}

static void
diff_groups(FunctionCallInfo fcinfo, StatsxVersion *const versions[SIDES])
{
	Oid relid = versions[NEW]->header.relid;
	ListCell *cell;

	for (int side = OLD; side < SIDES; side++)
		foreach(cell, statsx_version_get_all(versions[side], &statsx_group_part))
		{
			const Bitmapset *attnums = statsx_group_attnums(lfirst(cell));
			const StatsxGroup *old = statsx_version_group(versions[OLD], attnums);
			const StatsxGroup *new = statsx_version_group(versions[NEW], attnums);
			ColumnDiff diff = {.fcinfo = fcinfo};

			if ((side == NEW && old != NULL) || !statsx_may_see_columns(relid, attnums))
				continue;
			diff.name = group_name(relid, lfirst(cell));
			if (old != NULL && new != NULL)
				diff_counts(&diff, "group ndv", old->ndv, new->ndv, 0);
			else
				emit(&diff, "group ndv", old ? psprintf("%.0f", old->ndv) : NULL,
					 new ? psprintf("%.0f", new->ndv) : NULL, 1);
		}
}

static void
diff_parts(FunctionCallInfo fcinfo, StatsxVersion *const versions[SIDES])
{
	Oid relid = versions[NEW]->header.relid;
	bool with_values = statsx_may_see_values(&versions[OLD]->header) &&
					   statsx_may_see_values(&versions[NEW]->header);

	for (int attnum = 1; get_attname(relid, (AttrNumber) attnum, true) != NULL; attnum++)
	{
		CHECK_FOR_INTERRUPTS();
		if (statsx_may_see_column(relid, (AttrNumber) attnum))
			diff_column(fcinfo, versions, (AttrNumber) attnum, with_values);
	}
	diff_groups(fcinfo, versions);
}

/* The version with the highest id below limit. */
static const StatsxHeader *
version_before(Oid relid, bool inherited, int64 limit)
{
	const StatsxHeader *found = NULL;
	ListCell *cell;

	foreach(cell, statsx_store_headers(relid, inherited))
	{
		const StatsxHeader *header = lfirst(cell);

		if (header->id < limit && (found == NULL || header->id > found->id))
			found = header;
	}
	if (found == NULL)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("table \"%s\" has no earlier statistics version to compare with",
							   get_rel_name(relid))));
	return found;
}

Datum
statsx_version_differences(PG_FUNCTION_ARGS)
{
	Oid relid = statsx_arg_table(fcinfo);
	const ColumnDiff table = {.fcinfo = fcinfo};
	const StatsxHeader *old;
	const StatsxHeader *new;
	StatsxVersion *versions[SIDES];

	if (!statsx_may_see_status(relid))
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(relid));
	new = PG_ARGISNULL(2) ? version_before(relid, statsx_is_parent(relid), PG_INT64_MAX) :
							statsx_version_by_id(relid, PG_GETARG_INT64(2));
	old = PG_ARGISNULL(1) ? version_before(relid, new->inherited, new->id) :
							statsx_version_by_id(relid, PG_GETARG_INT64(1));
	versions[OLD] = statsx_version_open(old);
	versions[NEW] = statsx_version_open(new);

	InitMaterializedSRF(fcinfo, 0);
	diff_counts(&table, "row_count", old->rows, new->rows, 0);
	if (statsx_may_see_version(versions[OLD]) && statsx_may_see_version(versions[NEW]))
		diff_parts(fcinfo, versions);
	statsx_version_close(versions[OLD]);
	statsx_version_close(versions[NEW]);
	PG_RETURN_VOID();
}
