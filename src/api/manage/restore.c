/*
 * restore.c
 *    Applies the settings in a dump; sql/install/80-dump.sql says how they get here.
 *
 * Anyone may have written them, so they are checked as a caller's arguments are.
 * This works without preloading, and so must leave shared memory alone then.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "api/args.h"
#include "api/manage/jobs.h"
#include "collect/compute/request.h"
#include "compat.h"
#include "datum/distribution.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "store/catalog/config.h"
#include "store/format/document.h"
#include "store/format/parts.h"
#include "store/trial.h"

/* Beyond any real id, and far from exhausting the sequence. */
#define MAX_KEPT_ID INT64CONST(1000000000000)

/* Fits an int64, which the nearest double to PG_INT64_MAX does not. */
#define MAX_AMOUNT 9e18

PG_FUNCTION_INFO_V1(statsx_restore_setting);

static char *
optional_text(JsonbContainer *setting, const char *key)
{
	return statsx_doc_has(setting, key) ? statsx_doc_text(setting, key) : NULL;
}

static Bitmapset *
read_columns(JsonbContainer *setting, Oid relid)
{
	const StatsxType type = statsx_type(TEXTOID, InvalidOid);
	int count;
	const Datum *names = statsx_doc_values(setting, "columns", &type, -1, NULL, &count);
	Bitmapset *attnums = NULL;

	for (int i = 0; i < count; i++)
		attnums =
			bms_add_member(attnums, statsx_resolve_column(relid, TextDatumGetCString(names[i])));
	return attnums;
}

static void
restore_window(JsonbContainer *setting, Oid relid)
{
	const Interval interval = {
		.time = statsx_doc_integer(setting, "microseconds", 0, (int64) MAX_AMOUNT)};
	int64 window = statsx_window_from_interval(&interval);

	if (statsx_available())
		statsx_set_window(relid, window);
	else
		statsx_config_set_window(relid, window);
}

/* The statistics are not in the dump, so the lock holds the table to stock's or to an import. */
static void
restore_lock(Oid relid)
{
	if (statsx_available())
		statsx_lock_table_stats(relid);
	else
		statsx_config_set_lock(relid, true);
}

static Bitmapset *
read_declared_columns(JsonbContainer *setting, Oid relid, bool is_group)
{
	Bitmapset *attnums = read_columns(setting, relid);
	int ncolumns = bms_num_members(attnums);

	if (is_group ? ncolumns < 2 || ncolumns > STATSX_MAX_GROUP_COLUMNS : ncolumns != 1)
		statsx_doc_refuse("columns", "has too few or too many elements");
	return attnums;
}

static void
restore_declaration(JsonbContainer *setting, Oid relid, StatsxMethod kind)
{
	bool is_group = kind == STATSX_GROUP;
	const StatsxDeclaration declaration = {
		.kind = kind,
		.attnums = read_declared_columns(setting, relid, is_group),
		.buckets = (int) statsx_doc_integer(setting, "buckets", !is_group, STATSX_MAX_BUCKETS),
		.mcv_size = (int) statsx_doc_integer(setting, "mcv_size", 0, STATSX_MAX_MCV_SIZE),
		.properties = optional_text(setting, "properties"),
	};

	/* A view parses them. */
	if (declaration.properties != NULL)
		DirectFunctionCall1(jsonb_in, CStringGetDatum(declaration.properties));
	statsx_declare(relid, &declaration);
}

static double
job_amount(JsonbContainer *setting, const char *key, double least, double most)
{
	if (statsx_doc_number(setting, key, STATSX_UNSET, most) == STATSX_UNSET)
		return STATSX_UNSET;
	return statsx_doc_number(setting, key, least, most);
}

/* pg_cron logs in as the creator, so nobody may name a role that they could not become. */
static char *
job_creator(JsonbContainer *setting)
{
	char *name = statsx_doc_text(setting, "creator");
	Oid role = strlen(name) < NAMEDATALEN ? get_role_oid(name, true) : InvalidOid;

	if (OidIsValid(role) && statsx_may_become(GetUserId(), role))
		return name;
	return GetUserNameFromId(GetUserId(), false);
}

static void
restore_job(JsonbContainer *setting, Oid relid)
{
	double id = statsx_doc_number(setting, "id", 1, MAX_AMOUNT);
	StatsxJob job = {
		.id = id <= MAX_KEPT_ID ? (int64) id : 0,
		.relid = relid,
		.schema = OidIsValid(relid) ? NULL : optional_text(setting, "schema_name"),
		.method =
			statsx_doc_text(setting, "method")[0] == STATSX_FULL ? STATSX_FULL : STATSX_SAMPLE,
		.exclude_pattern = optional_text(setting, "exclude_pattern"),
		.cron = optional_text(setting, "cron"),
		.creator = job_creator(setting),
		.collect_ratio = job_amount(setting, "collect_ratio", 0, 1),
		.interval_seconds = job_amount(setting, "interval_seconds", 0, STATSX_MAX_JOB_SECONDS),
		.sample_rows = (int64) job_amount(setting, "sample_rows", 1, STATSX_MAX_SAMPLE_ROWS),
		.max_full_bytes = (int64) job_amount(setting, "max_full_bytes", 0, MAX_AMOUNT),
	};
	const Bitmapset *attnums =
		statsx_doc_has(setting, "columns") ? read_columns(setting, relid) : NULL;
	int attnum = -1;

	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
		job.columns = lappend(job.columns, get_attname(relid, attnum, false));
	statsx_restore_job(&job);
}

/* The table is not locked: a parallel restore may be loading it. */
Datum
statsx_restore_setting(PG_FUNCTION_ARGS)
{
	Oid relid = PG_ARGISNULL(0) ? InvalidOid : PG_GETARG_OID(0);
	const char *kind = TextDatumGetCString(statsx_arg(fcinfo, 1, "kind"));
	JsonbContainer *setting = &DatumGetJsonbP(statsx_arg(fcinfo, 2, "setting"))->root;
	bool is_job = strcmp(kind, "job") == 0;

	PreventCommandIfReadOnly("statsx.restore_setting()");
	PreventCommandIfParallelMode("statsx.restore_setting()");
	if (!is_job || !PG_ARGISNULL(0))
		statsx_require_analyzable(relid, "Restoring a setting");
	if (!JsonContainerIsObject(setting))
		statsx_doc_refuse("setting", "is not a JSON object");

	if (is_job)
		restore_job(setting, relid);
	else if (strcmp(kind, "window") == 0)
		restore_window(setting, relid);
	else if (strcmp(kind, "lock") == 0)
		restore_lock(relid);
	else if (strcmp(kind, "dropped group") == 0)
		statsx_declare_dropped_group(relid, read_declared_columns(setting, relid, true));
	else if (strcmp(kind, "histogram") == 0)
		restore_declaration(setting, relid, STATSX_HISTOGRAM);
	else if (strcmp(kind, "group") == 0)
		restore_declaration(setting, relid, STATSX_GROUP);
	else
		statsx_doc_refuse("kind", "is not one that this release of statsx knows");
	PG_RETURN_VOID();
}
