/*
 * args.c
 *    Reads the arguments of SQL-callable functions, and builds their rows.
 */
#include "postgres.h"

#include <math.h>

#include "nodes/execnodes.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "api/args.h"
#include "store/access.h"
#include "store/catalog/catalog.h"

/* Far below where adding a window to a timestamp overflows. */
#define MAX_WINDOW_YEARS 100

Datum
statsx_arg(FunctionCallInfo fcinfo, int n, const char *name)
{
	if (PG_ARGISNULL(n))
		ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
						errmsg("argument \"%s\" must not be null", name)));
	return PG_GETARG_DATUM(n);
}

Oid
statsx_arg_table(FunctionCallInfo fcinfo)
{
	Oid relid;

	statsx_require_available();
	relid = DatumGetObjectId(statsx_arg(fcinfo, 0, "rel"));
	statsx_require_table(relid);
	return relid;
}

Oid
statsx_arg_own_table(FunctionCallInfo fcinfo, const char *action)
{
	Oid relid;

	statsx_require_available();
	relid = DatumGetObjectId(statsx_arg(fcinfo, 0, "rel"));
	statsx_require_maintainable(relid, action);
	return relid;
}

AttrNumber
statsx_resolve_column(Oid relid, const char *name)
{
	AttrNumber attnum = strlen(name) < NAMEDATALEN ? get_attnum(relid, name) : InvalidAttrNumber;
	List *folded = NIL;

	if (attnum == InvalidAttrNumber && SplitIdentifierString(pstrdup(name), ',', &folded) &&
		list_length(folded) == 1)
		attnum = get_attnum(relid, linitial(folded));
	if (attnum == InvalidAttrNumber)
		ereport(
			ERROR,
			(errcode(ERRCODE_UNDEFINED_COLUMN),
			 errmsg("column \"%s\" of relation \"%s\" does not exist", name, get_rel_name(relid)),
			 list_length(folded) > 1 ? errhint("Give each column as an element of its own.") : 0));
	if (attnum < 0)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("system column \"%s\" has no statistics", name)));
	return attnum;
}

Bitmapset *
statsx_arg_columns(FunctionCallInfo fcinfo, int n, Oid relid)
{
	Bitmapset *attnums = NULL;
	ArrayIterator names;
	Datum name;
	bool isnull;

	if (PG_ARGISNULL(n))
		return NULL;
	names = array_create_iterator(PG_GETARG_ARRAYTYPE_P(n), 0, NULL);
	while (array_iterate(names, &name, &isnull))
	{
		if (isnull)
			ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
							errmsg("a column name must not be null")));
		attnums = bms_add_member(attnums, statsx_resolve_column(relid, TextDatumGetCString(name)));
	}
	if (attnums == NULL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("the list of columns must not be empty")));
	return attnums;
}

/* pg_size_bytes() speaks only of the types that it computes with. */
int64
statsx_arg_size(FunctionCallInfo fcinfo, int n, const char *name)
{
	MemoryContext context = CurrentMemoryContext;
	Datum size = statsx_arg(fcinfo, n, name);
	volatile int64 bytes = 0;

	PG_TRY();
	{
		bytes = DatumGetInt64(DirectFunctionCall1(pg_size_bytes, size));
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		if (ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_DATA_EXCEPTION)
			PG_RE_THROW();
		FlushErrorState();
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("invalid value for %s: \"%s\"", name, TextDatumGetCString(size)),
				 error->sqlerrcode == ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE ?
					 errdetail("A size must be less than 8192 PB.") :
					 errhint("Give a number, and optionally one of the units bytes, kB, MB, GB, TB "
							 "and PB.")));
	}
	PG_END_TRY();
	return bytes;
}

double
statsx_check_share(const char *name, double value, double whole)
{
	if (!(value > 0 && value <= whole))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("%s must be above 0 and at most %g", name, whole)));
	return value;
}

int64
statsx_window_from_interval(const Interval *interval)
{
	double days = (double) interval->month * DAYS_PER_MONTH + interval->day;
	double window = days * USECS_PER_DAY + (double) interval->time;

	if (window < 0)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("a canary window cannot be negative")));
	if (window > MAX_WINDOW_YEARS * DAYS_PER_YEAR * USECS_PER_DAY)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("a canary window cannot be longer than %d years", MAX_WINDOW_YEARS)));
	return (int64) window;
}

char *
statsx_value_text(const StatsxType *type, Datum value)
{
	Oid output;
	bool is_varlena;

	getTypeOutputInfo(type->typid, &output, &is_varlena);
	return OidOutputFunctionCall(output, value);
}

void
statsx_row_add_if(StatsxRow *row, bool present, Datum value)
{
	Assert(row->width < STATSX_MAX_ROW_WIDTH);
	row->nulls[row->width] = !present;
	row->values[row->width++] = value;
}

void
statsx_row_add(StatsxRow *row, Datum value)
{
	statsx_row_add_if(row, true, value);
}

void
statsx_row_add_text(StatsxRow *row, const char *string)
{
	statsx_row_add_if(row, string != NULL, string ? CStringGetTextDatum(string) : 0);
}

void
statsx_row_add_json(StatsxRow *row, const char *json)
{
	statsx_row_add_if(row, json != NULL,
					  json ? DirectFunctionCall1(jsonb_in, CStringGetDatum(json)) : 0);
}

void
statsx_row_add_count(StatsxRow *row, double count)
{
	bool known = count >= 0;

	statsx_row_add_if(
		row, known,
		Int64GetDatum(known && FLOAT8_FITS_IN_INT64(count) ? (int64) rint(count) : PG_INT64_MAX));
}

void
statsx_row_emit(StatsxRow *row, FunctionCallInfo fcinfo)
{
	const ReturnSetInfo *result = (const ReturnSetInfo *) fcinfo->resultinfo;

	if (row->width != result->setDesc->natts)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("function does not match the loaded statsx library"),
						errhint("Run ALTER EXTENSION statsx UPDATE.")));
	tuplestore_putvalues(result->setResult, result->setDesc, row->values, row->nulls);
	row->width = 0;
}
