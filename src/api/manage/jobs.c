/*
 * jobs.c
 *    create_analyze_job(), drop_analyze_job() and run_analyze_job().
 */
#include "postgres.h"

#include "catalog/catalog.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "commands/dbcommands.h"
#include "funcapi.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/varlena.h"

#include "api/args.h"
#include "api/manage/jobs.h"
#include "collect/collect.h"
#include "common/family.h"
#include "compat.h"
#include "queue/task_intake.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "worker/schedule/check.h"
#include "worker/schedule/cron.h"
#include "worker/schedule/job_scope.h"
#include "worker/schedule/last_attempt.h"

#define MAX_PATTERN_LENGTH 10000

/* The arguments of create_analyze_job(). */
enum
{
	REL,
	COLUMNS,
	SCHEMA_NAME,
	WHOLE_DATABASE,
	METHOD,
	EXCLUDE_PATTERN,
	COLLECT_RATIO,
	COLLECT_INTERVAL,
	SAMPLE_ROWS,
	MAX_FULL_SIZE,
	CRON
};

PG_FUNCTION_INFO_V1(statsx_sql_create_analyze_job);
PG_FUNCTION_INFO_V1(statsx_sql_drop_analyze_job);
PG_FUNCTION_INFO_V1(statsx_sql_run_analyze_job);
PG_FUNCTION_INFO_V1(statsx_sql_visible_jobs);

static void
require(bool condition, const char *message)
{
	if (!condition)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("%s", message));
}

static char *
text_arg(FunctionCallInfo fcinfo, int n)
{
	return PG_ARGISNULL(n) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(n));
}

static bool
owns_scope(const StatsxJob *job)
{
	if (OidIsValid(job->relid))
		return statsx_may_analyze(job->relid);
	return statsx_owns_database(MyDatabaseId, GetUserId()) ||
		   (job->schema && statsx_owns_schema(get_namespace_oid(job->schema, false), GetUserId()));
}

static void
require_scope(const StatsxJob *job)
{
	if (!owns_scope(job))
		aclcheck_error(ACLCHECK_NOT_OWNER, job->schema ? OBJECT_SCHEMA : OBJECT_DATABASE,
					   job->schema ? job->schema : get_database_name(MyDatabaseId));
}

static bool
controls(const StatsxJob *job)
{
	Oid creator = get_role_oid(job->creator, true);

	return owns_scope(job) || (OidIsValid(creator) && has_privs_of_role(GetUserId(), creator));
}

void
statsx_require_job_control(const StatsxJob *job)
{
	if (!controls(job))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for job " INT64_FORMAT, job->id),
				errdetail("Only its creator and the owner of what it covers control a job."));
}

/* A schema by its exact name, or else as SQL would fold or unquote it. */
static char *
resolve_schema(const char *name)
{
	Oid schema = strlen(name) < NAMEDATALEN ? get_namespace_oid(name, true) : InvalidOid;
	List *parts;

	if (!OidIsValid(schema) && SplitIdentifierString(pstrdup(name), '.', &parts) &&
		list_length(parts) == 1)
		schema = get_namespace_oid(linitial(parts), true);
	if (OidIsValid(schema))
		LockDatabaseObject(NamespaceRelationId, schema, 0, AccessShareLock);
	if (!OidIsValid(schema) || get_namespace_name(schema) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_SCHEMA),
				errmsg("schema \"%s\" does not exist", name));
	require(!isAnyTempNamespace(schema), "a job cannot collect temporary tables");
	require(!IsCatalogNamespace(schema) && !IsToastNamespace(schema) &&
				schema != get_namespace_oid(STATSX_SCHEMA, true),
			"a job cannot collect the tables of PostgreSQL or of statsx itself");
	return get_namespace_name(schema);
}

static void
read_table(FunctionCallInfo fcinfo, StatsxJob *job)
{
	Bitmapset *attnums;
	int attnum = -1;

	job->relid = statsx_arg_own_table(fcinfo, "create_analyze_job()");
	require(!statsx_is_temporary(job->relid), "a job cannot collect temporary tables");
	attnums = statsx_arg_columns(fcinfo, COLUMNS, job->relid);
	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
		job->columns = lappend(job->columns, get_attname(job->relid, attnum, false));
}

static void
read_scope(FunctionCallInfo fcinfo, StatsxJob *job)
{
	bool whole_database = !PG_ARGISNULL(WHOLE_DATABASE) && PG_GETARG_BOOL(WHOLE_DATABASE);

	require(!PG_ARGISNULL(REL) + !PG_ARGISNULL(SCHEMA_NAME) + whole_database == 1,
			"a job needs exactly one of rel, schema_name and whole_database");
	require(PG_ARGISNULL(COLUMNS) || !PG_ARGISNULL(REL), "columns can be given only with rel");
	if (!PG_ARGISNULL(REL))
		read_table(fcinfo, job);
	if (!PG_ARGISNULL(SCHEMA_NAME))
		job->schema = resolve_schema(text_arg(fcinfo, SCHEMA_NAME));
	require_scope(job);
}

static StatsxMethod
read_method(FunctionCallInfo fcinfo)
{
	const char *method = TextDatumGetCString(statsx_arg(fcinfo, METHOD, "method"));

	if (pg_strcasecmp(method, "full") != 0 && pg_strcasecmp(method, "sample") != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("unknown method \"%s\"", method), errhint("Use 'full' or 'sample'."));
	return pg_strcasecmp(method, "full") == 0 ? STATSX_FULL : STATSX_SAMPLE;
}

static void
read_amounts(FunctionCallInfo fcinfo, StatsxJob *job)
{
	if (!PG_ARGISNULL(COLLECT_RATIO))
	{
		job->collect_ratio = PG_GETARG_FLOAT8(COLLECT_RATIO);
		require(job->collect_ratio >= 0 && job->collect_ratio <= 1,
				"collect_ratio must be between 0 and 1");
	}
	if (!PG_ARGISNULL(COLLECT_INTERVAL))
	{
		job->interval_seconds = DatumGetFloat8(DirectFunctionCall2(
			interval_part, CStringGetTextDatum("epoch"), PG_GETARG_DATUM(COLLECT_INTERVAL)));
		require(
			job->interval_seconds >= 0 && job->interval_seconds <= STATSX_MAX_JOB_SECONDS,
			psprintf("collect_interval must be between zero and %d years", STATSX_MAX_JOB_YEARS));
	}
	if (!PG_ARGISNULL(SAMPLE_ROWS))
	{
		job->sample_rows = PG_GETARG_INT64(SAMPLE_ROWS);
		require(
			job->sample_rows > 0 && job->sample_rows <= STATSX_MAX_SAMPLE_ROWS,
			psprintf("sample_rows must be between 1 and " INT64_FORMAT, STATSX_MAX_SAMPLE_ROWS));
	}
	if (!PG_ARGISNULL(MAX_FULL_SIZE))
	{
		job->max_full_bytes = statsx_arg_size(fcinfo, MAX_FULL_SIZE, "max_full_size");
		require(job->max_full_bytes >= 0, "max_full_size must not be negative");
	}
}

static void
check_texts(const StatsxJob *job)
{
	if (job->exclude_pattern != NULL)
	{
		require(job->exclude_pattern[0] != '\0',
				"an empty exclude_pattern would match every table");
		require(strlen(job->exclude_pattern) <= MAX_PATTERN_LENGTH,
				"exclude_pattern is longer than " CppAsString2(MAX_PATTERN_LENGTH) " bytes");
		statsx_job_check_pattern(job->exclude_pattern);
	}
	require(job->cron == NULL || strlen(job->cron) <= STATSX_MAX_CRON_LENGTH,
			"cron is longer than " CppAsString2(STATSX_MAX_CRON_LENGTH) " bytes");
}

static void
read_texts(FunctionCallInfo fcinfo, StatsxJob *job)
{
	const char *obstacle;

	job->exclude_pattern = text_arg(fcinfo, EXCLUDE_PATTERN);
	job->cron = text_arg(fcinfo, CRON);
	check_texts(job);
	if (job->cron == NULL)
		return;
	obstacle = statsx_cron_obstacle(job);
	if (obstacle != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE), errmsg("%s", obstacle),
				errhint("%s, or use collect_interval instead.",
						statsx_cron_is_loaded() ? "Create the job as a role with LOGIN" :
												  "Add pg_cron to shared_preload_libraries"));
}

static bool
same_scope(const StatsxJob *a, const StatsxJob *b)
{
	if (a->schema != NULL && b->schema != NULL)
		return strcmp(a->schema, b->schema) == 0;
	return a->schema == b->schema && a->relid == b->relid &&
		   bms_equal(statsx_job_columns(a, a->relid), statsx_job_columns(b, b->relid));
}

static void
refuse_duplicate(const StatsxJob *job)
{
	ListCell *cell;

	foreach(cell, statsx_jobs_on(job->relid, true))
	{
		const StatsxJob *other = lfirst(cell);

		if (same_scope(job, other))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
					errmsg("a job with the same scope and columns already exists"),
					errhint("Find it in statsx.analyze_jobs, and drop it first."));
	}
}

static void
require_writable(const char *action)
{
	statsx_require_available();
	PreventCommandDuringRecovery(action);
	PreventCommandIfReadOnly(action);
}

Datum
statsx_sql_create_analyze_job(PG_FUNCTION_ARGS)
{
	StatsxJob job = {
		.creator = GetUserNameFromId(GetUserId(), false),
		.collect_ratio = STATSX_UNSET,
		.interval_seconds = STATSX_UNSET,
		.sample_rows = STATSX_UNSET,
		.max_full_bytes = STATSX_UNSET,
	};

	require_writable("create_analyze_job()");
	read_scope(fcinfo, &job);
	job.method = read_method(fcinfo);
	read_amounts(fcinfo, &job);
	read_texts(fcinfo, &job);

	statsx_job_lock_scope(&job);
	refuse_duplicate(&job);
	job.id = statsx_catalog_nextval("task_id");
	statsx_job_insert(&job);
	if (job.cron != NULL)
		statsx_cron_schedule(&job);
	statsx_task_reconsider();
	PG_RETURN_INT64(job.id);
}

void
statsx_restore_job(StatsxJob *job)
{
	if (job->schema != NULL)
		job->schema = resolve_schema(job->schema);
	require(!statsx_is_temporary(job->relid), "a job cannot collect temporary tables");
	require_scope(job);
	check_texts(job);

	/* A dump may hold more jobs than there is room for locks, and a duplicate does no harm. */
	refuse_duplicate(job);
	job->id = statsx_catalog_nextval_from("task_id", job->id);
	statsx_job_insert(job);
	if (!statsx_available())
		return;
	if (job->cron != NULL)
		statsx_cron_sync_at_end();
	statsx_task_reconsider();
}

static StatsxJob *
job_arg(FunctionCallInfo fcinfo)
{
	int64 id = DatumGetInt64(statsx_arg(fcinfo, 0, "id"));
	StatsxJob *job = statsx_job_read(id);

	if (job == NULL)
	{
		/* The call may come from an entry that has outlived its job. */
		statsx_cron_sync_later();
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("job " INT64_FORMAT " does not exist", id));
	}
	statsx_require_job_control(job);
	return job;
}

Datum
statsx_sql_drop_analyze_job(PG_FUNCTION_ARGS)
{
	const StatsxJob *job;

	require_writable("drop_analyze_job()");
	job = job_arg(fcinfo);
	statsx_job_delete(job->id);
	if (job->cron != NULL)
		statsx_cron_unschedule(job);
	statsx_task_reconsider();
	PG_RETURN_VOID();
}

Datum
statsx_sql_run_analyze_job(PG_FUNCTION_ARGS)
{
	require_writable("run_analyze_job()");
	PG_RETURN_INT32(statsx_check_job(job_arg(fcinfo), false));
}

Datum
statsx_sql_visible_jobs(PG_FUNCTION_ARGS)
{
	StatsxRow row = {0};
	ListCell *cell;

	statsx_require_available();
	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, statsx_jobs())
	{
		const StatsxJob *job = lfirst(cell);
		TimestampTz last_work;

		if (!controls(job) && !has_privs_of_role(GetUserId(), ROLE_PG_MONITOR) &&
			!statsx_may_see_status(job->relid))
			continue;
		last_work = statsx_job_last_ended(job->id);
		statsx_row_add(&row, Int64GetDatum(job->id));
		statsx_row_add_if(&row, last_work != 0, TimestampTzGetDatum(last_work));
		statsx_row_add_text(&row, statsx_cron_obstacle(job));
		statsx_row_emit(&row, fcinfo);
	}
	return (Datum) 0;
}
