/*
 * value_rows.c
 *    How many rows a value or a range selects, quickly enough to ask at every execution.
 *
 * The answers only decide whether the planner is asked, so they can be coarse.
 * Frequent values are known by their hashes alone, and a histogram's bounds as
 * floating-point numbers.  No operator is ever called.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "port/pg_bitutils.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"

#include "planner/cached/value_rows.h"

/* These keep each struct within a few kilobytes, which is less than a plan takes. */
#define MAX_VALUES 500
#define MAX_BOUNDS 101

static uint32
find_slot(const StatsxValueRows *rows, uint32 hash)
{
	uint32 slot = hash & (rows->nslots - 1);

	while (rows->slots[slot].rows > 0 && rows->slots[slot].hash != hash)
		slot = (slot + 1) & (rows->nslots - 1);
	return slot;
}

static Datum
as_text(Datum value, Oid type)
{
	Oid output;
	bool varlena;

	getTypeOutputInfo(type, &output, &varlena);
	return CStringGetTextDatum(OidOutputFunctionCall(output, value));
}

static void
add_frequent_values(StatsxValueRows *rows, const StatsxColumn *column, int nvalues, double scale,
					const StatsxEquality *equality)
{
	FmgrInfo column_hash;

	fmgr_info(equality->column_hash, &column_hash);
	for (int i = 0; i < nvalues; i++)
	{
		Datum value =
			equality->as_text ? as_text(column->mcv[i], column->type.typid) : column->mcv[i];
		uint32 hash = DatumGetUInt32(FunctionCall1Coll(&column_hash, equality->collation, value));
		uint32 slot = find_slot(rows, hash);

		rows->slots[slot].hash = hash;
		rows->slots[slot].rows += (float4) (column->counts[i] * scale);
		rows->most = Max(rows->most, rows->slots[slot].rows);
	}
}

StatsxValueRows *
statsx_value_rows_create(const StatsxColumn *column, double tuples, const StatsxEquality *equality,
						 MemoryContext context)
{
	double scale = tuples / Max(column->rows, 1);
	double others = column->rows - column->nulls;
	int nvalues = 0;
	uint32 nslots;
	StatsxValueRows *rows;

	while (nvalues < Min(column->nmcv, MAX_VALUES) &&
		   column->counts[nvalues] * scale > STATSX_FEW_ROWS)
		others -= column->counts[nvalues++];
	nslots = pg_nextpower2_32(2 * nvalues + 1);
	rows =
		MemoryContextAllocZero(context, sizeof(StatsxValueRows) + nslots * sizeof(rows->slots[0]));
	rows->average = (column->rows - column->nulls) * scale / Max(column->ndv, 1);
	rows->most = rows->rest = Max(others, 0) * scale / Max(column->ndv - nvalues, 1);
	rows->collation = equality->collation;
	rows->nslots = nslots;
	fmgr_info_cxt(equality->value_hash, &rows->hash, context);
	add_frequent_values(rows, column, nvalues, scale, equality);
	return rows;
}

uint32
statsx_value_hash(StatsxValueRows *rows, Datum value)
{
	return DatumGetUInt32(FunctionCall1Coll(&rows->hash, rows->collation, value));
}

double
statsx_value_rows(const StatsxValueRows *rows, uint32 hash)
{
	double found = rows->slots[find_slot(rows, hash)].rows;

	return found > 0 ? found : rows->rest;
}

static bool
is_number(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID || type == FLOAT4OID ||
		   type == FLOAT8OID || type == NUMERICOID;
}

static bool
is_time(Oid type)
{
	return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

bool
statsx_on_one_scale(Oid type, Oid other)
{
	return (is_number(type) && is_number(other)) || (is_time(type) && is_time(other));
}

/* Time zones are ignored. */
static double
on_scale(Datum value, Oid type)
{
	switch (type)
	{
		case INT2OID:
			return DatumGetInt16(value);
		case INT4OID:
			return DatumGetInt32(value);
		case FLOAT4OID:
			return DatumGetFloat4(value);
		case FLOAT8OID:
			return DatumGetFloat8(value);
		case NUMERICOID:
			return DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, value));
		case DATEOID:
			return date2timestamp_no_overflow(DatumGetDateADT(value));
		default:
			return (double) DatumGetInt64(value);
	}
}

StatsxRangeRows *
statsx_range_rows_create(const StatsxColumn *column, MemoryContext context)
{
	int nbounds = Min(column->nbounds, MAX_BOUNDS);
	StatsxRangeRows *rows;

	if (nbounds < 2)
		return NULL;
	rows = MemoryContextAlloc(context, sizeof(StatsxRangeRows) + nbounds * sizeof(double));
	rows->nbounds = nbounds;
	for (int i = 0; i < nbounds; i++)
		rows->bounds[i] =
			on_scale(column->bounds[i * (column->nbounds - 1) / (nbounds - 1)], column->type.typid);
	return rows;
}

double
statsx_share_below(const StatsxRangeRows *rows, Datum value, Oid type)
{
	double point = on_scale(value, type);
	int low = 0;
	int high = rows->nbounds - 1;
	double within;

	if (point <= rows->bounds[low])
		return 0;
	if (point >= rows->bounds[high] || isnan(point))
		return 1;
	while (high - low > 1)
	{
		int middle = (low + high) / 2;

		if (rows->bounds[middle] <= point)
			low = middle;
		else
			high = middle;
	}
	within = (point - rows->bounds[low]) / (rows->bounds[high] - rows->bounds[low]);
	return (low + (isnan(within) ? 0.5 : within)) / (rows->nbounds - 1);
}
