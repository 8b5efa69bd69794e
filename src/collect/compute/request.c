/*
 * request.c
 *    Checks, records and describes a request for a collection.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "collect/compute/request.h"
#include "collect/compute/spec.h"
#include "common/settings.h"
#include "datum/ops.h"
#include "store/catalog/config.h"

/*
 * However many tables share a sample, each gets enough rows to say something
 * about it.  Filters are estimated table by table, so where the user has named
 * no total, each gets enough to say something useful.
 */
#define MIN_ROWS_PER_TABLE 100
#define MIN_DEFAULT_ROWS_PER_TABLE 10000

/* A declaration on a column that is never read, or cannot be compared, would do nothing. */
static void
check_declared_column(Oid relid, AttrNumber attnum, StatsxMethod method)
{
	const char *name = get_attname(relid, attnum, false);
	const StatsxType type = statsx_column_type(relid, attnum);
	const StatsxOps *ops = statsx_ops_create(&type);

	if (statsx_column_target(relid, attnum) == 0)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("column \"%s\" is excluded from statistics", name),
						errdetail("Its statistics target is 0, or it is a virtual column.")));
	if (method == STATSX_HISTOGRAM && !OidIsValid(ops->lt_op))
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_FUNCTION),
				 errmsg("cannot build a histogram for column \"%s\"", name),
				 errdetail("Type %s has no default sort order.", format_type_be(type.typid))));
	if (!OidIsValid(ops->eq_op))
		ereport(
			ERROR,
			(errcode(ERRCODE_UNDEFINED_FUNCTION), errmsg("cannot group by column \"%s\"", name),
			 errdetail("Type %s has no default equality operator.", format_type_be(type.typid))));
}

void
statsx_check_columns(const StatsxRequest *request)
{
	int attnum = -1;

	while ((attnum = bms_next_member(request->attnums, attnum)) >= 0)
	{
		if (!OidIsValid(get_atttype(request->relid, attnum)))
			ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
							errmsg("column number %d of table \"%s\" has been dropped", attnum,
								   get_rel_name(request->relid))));
		if (request->method == STATSX_HISTOGRAM || request->method == STATSX_GROUP)
			check_declared_column(request->relid, attnum, request->method);
	}
}

static int64
sample_rows(const StatsxRequest *request)
{
	return request->params.rows > 0 ? request->params.rows : statsx_settings.sample_rows;
}

StatsxQuota
statsx_request_quota(const StatsxRequest *request, double share, bool too_large)
{
	double rows = (double) sample_rows(request);
	double least =
		Min(rows, request->params.rows > 0 ? MIN_ROWS_PER_TABLE : MIN_DEFAULT_ROWS_PER_TABLE);

	if (too_large)
		return (StatsxQuota){.rows = Max(rows * share, Min(rows, STATSX_WORKING_SAMPLE_ROWS))};
	if (request->method == STATSX_HISTOGRAM)
		return (StatsxQuota){.rows = Max(rows * share, least),
							 .row_share = request->params.sample_ratio,
							 .max_rows =
								 Max((double) request->params.max_rows * share,
									 Min((double) request->params.max_rows, MIN_ROWS_PER_TABLE))};
	if (request->method != STATSX_SAMPLE)
		return (StatsxQuota){0};
	if (request->params.percent > 0)
		return (StatsxQuota){.page_share = request->params.percent / 100};
	return (StatsxQuota){.rows = Max(rows * share, least)};
}

double
statsx_quota_rows(const StatsxQuota *quota, double table_rows)
{
	double rows = Max(quota->rows, Max(quota->row_share, quota->page_share) * table_rows);

	if (rows == 0)
		return table_rows;
	return quota->max_rows > 0 ? Min(rows, quota->max_rows) : rows;
}

static char *
histogram_properties(const StatsxRequest *request)
{
	return psprintf(
		"\"buckets\": %d, \"mcv_size\": %d, \"sample_ratio\": %g, \"max_rows\": " INT64_FORMAT,
		request->params.buckets, request->params.mcv_size, request->params.sample_ratio,
		request->params.max_rows);
}

char *
statsx_request_properties(const StatsxRequest *request, int64 rows_read, int workers)
{
	StringInfoData json;

	initStringInfo(&json);
	appendStringInfo(&json, "{\"rows_read\": " INT64_FORMAT ", \"parallel_workers\": %d", rows_read,
					 workers);
	if (request->params.pending)
		appendStringInfoString(&json, ", \"pending\": true");
	if (request->params.force)
		appendStringInfoString(&json, ", \"force\": true");
	if (request->params.percent > 0)
		appendStringInfo(&json, ", \"percent\": %g", request->params.percent);
	else if (request->method == STATSX_SAMPLE || request->method == STATSX_HISTOGRAM)
		appendStringInfo(&json, ", \"rows\": " INT64_FORMAT, sample_rows(request));
	if (request->method == STATSX_HISTOGRAM)
		appendStringInfo(&json, ", %s", histogram_properties(request));
	appendStringInfoChar(&json, '}');
	return json.data;
}

void
statsx_report_busy(Oid relid)
{
	const char *name = get_rel_name(relid);

	if (name != NULL)
		ereport(WARNING, (errcode(ERRCODE_LOCK_NOT_AVAILABLE),
						  errmsg("skipping analyze of \"%s\" --- lock not available", name)));
}

void
statsx_request_declare(const StatsxRequest *request)
{
	StatsxDeclaration declaration = {request->method, request->attnums, request->params.buckets,
									 request->params.mcv_size, NULL};
	int attnum = -1;

	if (request->method == STATSX_GROUP)
		statsx_declare(request->relid, &declaration);
	while (request->method == STATSX_HISTOGRAM &&
		   (attnum = bms_next_member(request->attnums, attnum)) >= 0)
	{
		declaration.attnums = bms_make_singleton(attnum);
		declaration.properties = psprintf("{%s}", histogram_properties(request));
		statsx_declare(request->relid, &declaration);
	}
}
