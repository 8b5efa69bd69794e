/*
 * chart.c
 *    The bars that report() draws for each column.
 *
 * An equi-height histogram drawn as it is stored would be flat.  So a column of
 * numbers or times is recut into bins of equal width, frequent values included.
 * Any other column, and one of few values, shows its most frequent ones.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"

#include "api/args.h"
#include "common/family.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "store/format/parts.h"
#include "store/store.h"

#define BINS 40
#define MAX_VALUE_BARS 6

typedef struct Axis
{
	Oid base_type;
	double low;
	double high;
	Datum ends[2];
	double rows[BINS];
} Axis;

PG_FUNCTION_INFO_V1(statsx_column_bars);

/* Where a value lies on an axis; not finite if it has no place there. */
static double
position_of(const Axis *axis, Datum value)
{
	switch (axis->base_type)
	{
		case INT2OID:
			return DatumGetInt16(value);
		case INT4OID:
			return DatumGetInt32(value);
		case INT8OID:
		case TIMEOID:
			return (double) DatumGetInt64(value);
		case FLOAT4OID:
			return DatumGetFloat4(value);
		case FLOAT8OID:
			return DatumGetFloat8(value);
		case NUMERICOID:
			return DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, value));
		case DATEOID:
			return DATE_NOT_FINITE(DatumGetDateADT(value)) ? NAN : (double) DatumGetDateADT(value);
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return TIMESTAMP_NOT_FINITE(DatumGetInt64(value)) ? NAN : (double) DatumGetInt64(value);
		default:
			return NAN;
	}
}

static void
stretch(Axis *axis, const Datum *values, int count)
{
	for (int i = 0; i < count; i++)
	{
		double position = position_of(axis, values[i]);

		if (isfinite(position) && position < axis->low)
		{
			axis->low = position;
			axis->ends[0] = values[i];
		}
		if (isfinite(position) && position > axis->high)
		{
			axis->high = position;
			axis->ends[1] = values[i];
		}
	}
}

/* Spreads rows evenly between two values, which may be the same. */
static void
spread(Axis *axis, Datum from, Datum to, double rows)
{
	double start = (position_of(axis, from) - axis->low) / (axis->high - axis->low) * BINS;
	double end = (position_of(axis, to) - axis->low) / (axis->high - axis->low) * BINS;

	if (!isfinite(start) || !isfinite(end))
		return;
	if (end <= start)
		axis->rows[Min((int) start, BINS - 1)] += rows;
	else
		for (int bin = (int) start; bin < end; bin++)
			axis->rows[bin] += rows * (fmin(end, bin + 1) - fmax(start, bin)) / (end - start);
}

static void
emit_bar(FunctionCallInfo fcinfo, const StatsxRow *start, bool binned, int bar, const char *label,
		 double share)
{
	StatsxRow row = *start;

	statsx_row_add(&row, BoolGetDatum(binned));
	statsx_row_add(&row, Int32GetDatum(bar));
	statsx_row_add_text(&row, label);
	statsx_row_add(&row, Float8GetDatum(share));
	statsx_row_emit(&row, fcinfo);
}

/* Returns false if the column's values span no stretch of an axis. */
static bool
emit_bins(FunctionCallInfo fcinfo, const StatsxRow *start, const StatsxColumn *column)
{
	Axis axis = {.base_type = getBaseType(column->type.typid), .low = INFINITY, .high = -INFINITY};
	double tail = statsx_column_tail_rows(column);

	stretch(&axis, column->mcv, column->nmcv);
	stretch(&axis, column->bounds, column->nbounds);
	if (!isfinite(axis.high - axis.low) || axis.high <= axis.low)
		return false;
	for (int i = 0; i < column->nmcv; i++)
		spread(&axis, column->mcv[i], column->mcv[i], column->counts[i]);
	for (int i = 1; i < column->nbounds; i++)
		spread(&axis, column->bounds[i - 1], column->bounds[i], tail / (column->nbounds - 1));

	for (int bin = 0; bin < BINS; bin++)
		emit_bar(fcinfo, start, true, bin,
				 bin == 0 || bin == BINS - 1 ?
					 statsx_value_text(&column->type, axis.ends[bin > 0]) :
					 NULL,
				 axis.rows[bin] / fmax(column->rows, 1));
	return true;
}

static void
emit_column(FunctionCallInfo fcinfo, Oid relid, const StatsxColumn *column)
{
	int nbars = Min(column->nmcv, MAX_VALUE_BARS);
	double rows = fmax(column->rows, 1);
	double rest = column->rows - column->nulls;
	StatsxRow start = {0};

	statsx_row_add(&start, Int16GetDatum(column->attnum));
	statsx_row_add_text(&start, get_attname(relid, column->attnum, false));
	statsx_row_add_count(&start, column->ndv);
	statsx_row_add(&start, Float8GetDatum(column->nulls / rows));
	if (column->ndv > MAX_VALUE_BARS && emit_bins(fcinfo, &start, column))
		return;
	for (int i = 0; i < nbars; i++)
	{
		emit_bar(fcinfo, &start, false, i, statsx_value_text(&column->type, column->mcv[i]),
				 column->counts[i] / rows);
		rest -= column->counts[i];
	}
	if (rest >= 1 || nbars == 0)
		emit_bar(fcinfo, &start, false, nbars, NULL, rest / rows);
}

/* A table that is dropped while a report is being written has no bars. */
Datum
statsx_column_bars(PG_FUNCTION_ARGS)
{
	Oid relid = DatumGetObjectId(statsx_arg(fcinfo, 0, "rel"));
	const StatsxHeader *header;
	StatsxVersion *version;

	statsx_require_available();
	InitMaterializedSRF(fcinfo, 0);
	LockRelationOid(relid, AccessShareLock);
	if (get_rel_name(relid) == NULL)
		PG_RETURN_VOID();
	statsx_require_table(relid);
	header = statsx_store_newest(relid, statsx_is_parent(relid));
	if (header == NULL)
		PG_RETURN_VOID();
	version = statsx_version_open(header);
	for (int attnum = 1; get_attname(relid, (AttrNumber) attnum, true) != NULL; attnum++)
	{
		const StatsxColumn *column = statsx_may_see_column(relid, (AttrNumber) attnum) ?
										 statsx_version_column(version, (AttrNumber) attnum) :
										 NULL;

		CHECK_FOR_INTERRUPTS();
		if (column != NULL)
			emit_column(fcinfo, relid, column);
	}
	statsx_version_close(version);
	PG_RETURN_VOID();
}
