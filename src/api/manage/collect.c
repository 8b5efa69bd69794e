/*
 * collect.c
 *    analyze_full(), analyze_sample(), analyze_histogram() and analyze_group().
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "api/args.h"
#include "collect/compute/spec.h"
#include "compat.h"
#include "datum/distribution.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "store/catalog/config.h"
#include "worker/run/session_task.h"

PG_FUNCTION_INFO_V1(statsx_analyze_full);
PG_FUNCTION_INFO_V1(statsx_analyze_sample);
PG_FUNCTION_INFO_V1(statsx_analyze_histogram);
PG_FUNCTION_INFO_V1(statsx_analyze_group);

static int64
in_range(const char *name, int64 value, int64 least, int64 most)
{
	if (value < least || value > most)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("%s must be between " INT64_FORMAT " and " INT64_FORMAT, name, least,
							   most)));
	return value;
}

static int64
optional_rows(FunctionCallInfo fcinfo, int n)
{
	return PG_ARGISNULL(n) ? 0 : in_range("rows", PG_GETARG_INT64(n), 1, STATSX_MAX_SAMPLE_ROWS);
}

/* A call that only queues a task takes no lock on the table, so that it returns at once. */
static Oid
table_to_collect(FunctionCallInfo fcinfo, const char *function, bool async)
{
	Oid relid;

	if (!async)
		return statsx_arg_own_table(fcinfo, function);
	statsx_require_available();
	relid = DatumGetObjectId(statsx_arg(fcinfo, 0, "rel"));
	PreventCommandDuringRecovery(function);
	PreventCommandIfReadOnly(function);
	PreventCommandIfParallelMode(function);
	statsx_require_analyzable(relid, function);
	return relid;
}

static bool
is_async(FunctionCallInfo fcinfo, StatsxMethod method)
{
	int position = method == STATSX_FULL ? 2 : method == STATSX_SAMPLE ? 4 : PG_NARGS() - 1;

	return DatumGetBool(statsx_arg(fcinfo, position, "async"));
}

static StatsxRequest
begin_request(FunctionCallInfo fcinfo, StatsxMethod method, const char *function)
{
	StatsxRequest request = {.relid = table_to_collect(fcinfo, function, is_async(fcinfo, method)),
							 .method = method};

	if (method == STATSX_HISTOGRAM || method == STATSX_GROUP)
		statsx_arg(fcinfo, 1, "columns");
	request.attnums = statsx_arg_columns(fcinfo, 1, request.relid);
	return request;
}

static Datum
run(const StatsxRequest *request, FunctionCallInfo fcinfo)
{
	bool async = is_async(fcinfo, request->method);

	statsx_require_unlocked(request->relid);
	PG_RETURN_INT64(async ? statsx_run_later(request) : statsx_run_now(request));
}

static void
check_room_for_group(const StatsxRequest *request)
{
	const List *declarations = statsx_declarations(request->relid);
	int ngroups = 0;
	ListCell *cell;

	foreach(cell, declarations)
		ngroups += ((const StatsxDeclaration *) lfirst(cell))->kind == STATSX_GROUP;
	if (ngroups >= STATSX_MAX_DECLARED_GROUPS &&
		!statsx_find_declaration(declarations, STATSX_GROUP, request->attnums))
		ereport(ERROR,
				(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				 errmsg("a table can have at most %d column groups", STATSX_MAX_DECLARED_GROUPS),
				 errhint("Remove one with statsx.drop_group().")));
}

Datum
statsx_analyze_full(PG_FUNCTION_ARGS)
{
	StatsxRequest request = begin_request(fcinfo, STATSX_FULL, "statsx.analyze_full()");

	request.params.force = DatumGetBool(statsx_arg(fcinfo, 3, "force"));
	request.params.pending = DatumGetBool(statsx_arg(fcinfo, 4, "pending"));
	return run(&request, fcinfo);
}

Datum
statsx_analyze_sample(PG_FUNCTION_ARGS)
{
	StatsxRequest request = begin_request(fcinfo, STATSX_SAMPLE, "statsx.analyze_sample()");

	if (!PG_ARGISNULL(2) && !PG_ARGISNULL(3))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("rows and percent cannot both be given")));
	request.params.rows = optional_rows(fcinfo, 2);
	request.params.pending = DatumGetBool(statsx_arg(fcinfo, 5, "pending"));
	if (!PG_ARGISNULL(3))
		request.params.percent = statsx_check_share("percent", PG_GETARG_FLOAT8(3), 100);
	return run(&request, fcinfo);
}

Datum
statsx_analyze_histogram(PG_FUNCTION_ARGS)
{
	StatsxRequest request = begin_request(fcinfo, STATSX_HISTOGRAM, "statsx.analyze_histogram()");

	request.params.buckets =
		in_range("buckets", DatumGetInt32(statsx_arg(fcinfo, 2, "buckets")), 1, STATSX_MAX_BUCKETS);
	request.params.mcv_size = in_range("mcv_size", DatumGetInt32(statsx_arg(fcinfo, 3, "mcv_size")),
									   0, STATSX_MAX_MCV_SIZE);
	request.params.sample_ratio = statsx_check_share(
		"sample_ratio", DatumGetFloat8(statsx_arg(fcinfo, 4, "sample_ratio")), 1);
	request.params.rows = optional_rows(fcinfo, 5);
	request.params.max_rows = in_range("max_rows", DatumGetInt64(statsx_arg(fcinfo, 6, "max_rows")),
									   1, STATSX_MAX_SAMPLE_ROWS);
	statsx_check_columns(&request);
	return run(&request, fcinfo);
}

Datum
statsx_analyze_group(PG_FUNCTION_ARGS)
{
	StatsxRequest request = begin_request(fcinfo, STATSX_GROUP, "statsx.analyze_group()");

	in_range("the number of different columns in a group", bms_num_members(request.attnums), 2,
			 STATSX_MAX_GROUP_COLUMNS);
	statsx_check_columns(&request);
	check_room_for_group(&request);
	request.params.sample_large = true;
	return run(&request, fcinfo);
}
