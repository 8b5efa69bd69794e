/*
 * cron_entries.c
 *    Adds and removes rows of cron.job.
 *
 * pg_cron can be called only in its own database, so from any other the request
 * goes to a process that connects there.  Only a superuser may schedule for
 * another role, so the right to use pg_cron is checked here.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "catalog/pg_type.h"
#include "commands/dbcommands.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "storage/dsm.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/wait_event.h"

#include "compat.h"
#include "worker/schedule/cron_entries.h"
#include "worker/schedule/xact.h"

#define RETRY_MS 500
#define SLOT_TIMEOUT_MS 10000

/* It is flat, so that it can be passed in shared memory. */
typedef struct Request
{
	Oid cron_dbid;
	Oid dbid;
	int64 job_id; /* 0 for all */
	bool answered;
	int sqlstate; /* of an error that concerns no single entry, or 0 */
	char message[512];
	int count;
	StatsxCronEntry entries[FLEXIBLE_ARRAY_MEMBER];
} Request;

typedef struct MissingEntry
{
	const Request *request;
	int position;
} MissingEntry;

/*
 * $1 is a database, $2 a JSON array of entries and $3 the request's job; users' text gets here
 * only in that array.
 */
#define WANTED \
	"WITH wanted AS (" \
	"  SELECT format('statsx job %s of database %s', id, $1) AS jobname, schedule," \
	"         format('SELECT statsx.run_analyze_job(%L)', id) AS command," \
	"         datname::text AS database, pg_get_userbyid(role)::text AS username, position" \
	"  FROM json_to_recordset($2::json) AS job(position int4, id int8, schedule text, role oid)," \
	"       pg_database" \
	"  WHERE pg_database.oid = $1) "

/* Also those of dropped databases, and of an earlier database of the same name. */
static const char unschedule_sql[] =
	WANTED "SELECT cron.unschedule(jobid) FROM cron.job"
		   " WHERE jobname::text ~ '^statsx job [0-9]+ of database [0-9]+$'"
		   "   AND ($3 = 0 OR jobname::text = format('statsx job %s of database %s', $3, $1))"
		   "   AND (jobname::text LIKE '% of database ' || $1"
		   "        OR database NOT IN (SELECT datname::text FROM pg_database WHERE oid <> $1))"
		   "   AND (jobname::text, schedule, command, database, username) NOT IN"
		   "       (SELECT jobname, schedule, command, database, username FROM wanted)";

/*
 * The entries that are missing, with no problem, and those that do not run.  pg_cron's log is
 * never pruned and has no index by job, so only its end is searched.
 */
static const char inspect_sql[] = WANTED
	"SELECT position, CASE WHEN NOT active THEN 'its entry in cron.job is not active'"
	"                 ELSE 'pg_cron could not run it: ' || rtrim(return_message, E'\\n') END"
	" FROM wanted LEFT JOIN cron.job ON job.jobname::text = wanted.jobname"
	"   LEFT JOIN (SELECT DISTINCT ON (jobid) jobid, status, coalesce(return_message, '')"
	"              FROM (SELECT * FROM cron.job_run_details ORDER BY runid DESC LIMIT 10000) recent"
	"              ORDER BY jobid, runid DESC) AS latest (jobid, status, return_message)"
	"     USING (jobid)"
	" WHERE jobid IS NULL OR NOT active OR status = 'failed'";

static const char schedule_sql[] = WANTED
	"SELECT cron.schedule_in_database(jobname, schedule, command, database, username) FROM wanted";

static void
refuse(StatsxCronEntry *entry, int sqlstate, const char *problem)
{
	entry->sqlstate = sqlstate;
	strlcpy(entry->problem, problem,
			pg_mbcliplen(problem, (int) strlen(problem), sizeof(entry->problem) - 1) + 1);
}

static void
refuse_all(Request *request, const char *cron_database)
{
	for (int i = 0; i < request->count; i++)
		refuse(&request->entries[i], ERRCODE_UNDEFINED_SCHEMA,
			   psprintf("pg_cron is not installed in database \"%s\"", cron_database));
}

/* Runs one of the statements above on a range of the entries, less those that were refused. */
static void
execute(const char *sql, const Request *request, int first, int count)
{
	Oid types[] = {OIDOID, TEXTOID, INT8OID};
	Datum values[] = {ObjectIdGetDatum(request->dbid), 0, Int64GetDatum(request->job_id)};
	StringInfo json = makeStringInfo();

	for (int i = first; i < first + count; i++)
	{
		const StatsxCronEntry *entry = &request->entries[i];

		if (entry->sqlstate != 0)
			continue;
		appendStringInfo(
			json, "%s{\"position\": %d, \"id\": " INT64_FORMAT ", \"role\": %u, \"schedule\": ",
			json->len > 0 ? ", " : "", i, entry->job_id, entry->role);
		escape_json(json, entry->schedule);
		appendStringInfoChar(json, '}');
	}
	values[1] = CStringGetTextDatum(psprintf("[%s]", json->data));
	SPI_execute_with_args(sql, lengthof(types), types, values, NULL, false, 0);
}

static void
schedule_entry(void *arg)
{
	const MissingEntry *missing = arg;

	execute(schedule_sql, missing->request, missing->position, 1);
}

static void
try_to_schedule(Request *request, int position)
{
	const ErrorData *error =
		statsx_worker_try_step(schedule_entry, &(MissingEntry){request, position});

	if (error != NULL)
		refuse(&request->entries[position], error->sqlerrcode, error->message);
}

static void
schedule_missing(Request *request)
{
	const SPITupleTable *rows;

	execute(inspect_sql, request, 0, request->count);
	rows = SPI_tuptable;
	for (uint64 i = 0; i < rows->numvals; i++)
	{
		int position = pg_strtoint32(SPI_getvalue(rows->vals[i], rows->tupdesc, 1));
		const char *problem = SPI_getvalue(rows->vals[i], rows->tupdesc, 2);

		if (problem == NULL)
			try_to_schedule(request, position);
		else
			refuse(&request->entries[position], ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, problem);
	}
}

static void
check_usage(StatsxCronEntry *entry)
{
	const char *name = GetUserNameFromId(entry->creator, true);

	if (!DatumGetBool(
			DirectFunctionCall3(has_schema_privilege_id_name, ObjectIdGetDatum(entry->creator),
								CStringGetTextDatum("cron"), CStringGetTextDatum("USAGE"))))
		refuse(entry, ERRCODE_INSUFFICIENT_PRIVILEGE,
			   psprintf("permission denied for schema cron: role \"%s\" needs USAGE on it in "
						"database \"%s\"",
						name ? name : "?", get_database_name(MyDatabaseId)));
}

/* In pg_cron's database. */
static void
apply(Request *request)
{
	Oid user;
	int security;
	int nest_level;

	if (!OidIsValid(get_extension_oid("pg_cron", true)))
	{
		refuse_all(request, get_database_name(MyDatabaseId));
		return;
	}
	for (int i = 0; i < request->count; i++)
		check_usage(&request->entries[i]);
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID,
						   security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
	nest_level = NewGUCNestLevel();
	statsx_restrict_search_path();
	SPI_connect();
	execute(unschedule_sql, request, 0, request->count);
	if (request->count > 0)
		schedule_missing(request);
	SPI_finish();
	AtEOXact_GUC(false, nest_level);
	SetUserIdAndSecContext(user, security);
}

static void
answer(void *arg)
{
	statsx_worker_begin();
	apply(arg);
	statsx_worker_commit();
}

void
statsx_cron_main(Datum argument)
{
	const ErrorData *error;
	dsm_segment *segment;
	Request *request;

	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	segment = dsm_attach(DatumGetUInt32(argument));
	if (segment == NULL)
		return;
	request = dsm_segment_address(segment);
	BackgroundWorkerInitializeConnectionByOid(request->cron_dbid, InvalidOid, 0);
	statsx_worker_fix_settings();
	error = statsx_worker_try(answer, request);
	if (error != NULL)
	{
		request->sqlstate = error->sqlerrcode;
		strlcpy(request->message, error->message, sizeof(request->message));
	}
	request->answered = true;
}

static void
deliver(dsm_segment *segment)
{
	BackgroundWorker process = statsx_describe_process("statsx cron client", "statsx_cron_main");
	BackgroundWorkerHandle *handle;

	process.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(segment));
	for (int waited = 0; !RegisterDynamicBackgroundWorker(&process, &handle); waited += RETRY_MS)
	{
		/* A worker has other work items to run, and gets another turn. */
		if (waited >= SLOT_TIMEOUT_MS || MyBackendType == B_BG_WORKER)
			ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
					errmsg("could not start a background process to reach pg_cron"),
					errhint("You might need to increase max_worker_processes."));
		WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, RETRY_MS, PG_WAIT_EXTENSION);
		CHECK_FOR_INTERRUPTS();
	}
	WaitForBackgroundWorkerShutdown(handle);
}

static void
apply_remotely(Request *request, Size size)
{
	dsm_segment *segment = dsm_create(size, 0);

	memcpy(dsm_segment_address(segment), request, size);
	deliver(segment);
	memcpy(request, dsm_segment_address(segment), size);
	dsm_detach(segment);
	if (!request->answered)
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE), errmsg("could not reach pg_cron"),
				errhint("The server log has the reason."));
	if (request->sqlstate != 0)
		ereport(ERROR, errcode(request->sqlstate), errmsg("%s", request->message));
}

void
statsx_cron_set_entries(int64 job_id, StatsxCronEntry *entries, int count)
{
	const char *database = GetConfigOption("cron.database_name", false, false);
	Size size = sizeof(Request) + count * sizeof(StatsxCronEntry);
	Request *request = palloc(size);

	*request = (Request){.cron_dbid = get_database_oid(database, true),
						 .dbid = MyDatabaseId,
						 .job_id = job_id,
						 .count = count};
	for (int i = 0; i < count; i++)
		request->entries[i] = entries[i];
	if (request->cron_dbid == MyDatabaseId)
		apply(request);
	else if (OidIsValid(request->cron_dbid))
		apply_remotely(request, size);
	else
		refuse_all(request, database);
	for (int i = 0; i < count; i++)
		entries[i] = request->entries[i];
}
