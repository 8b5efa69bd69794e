/*
 * cron.c
 *    Adds and removes the pg_cron entries that start jobs.
 *
 * There is one operation: to make pg_cron's entries for this database equal to
 * a list.  pg_cron can be called only in its own database, so from any other
 * the list goes to a process that connects there.  That is not undone by a
 * rollback, and so a worker repeats the operation after the transaction.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_database.h"
#include "catalog/pg_type.h"
#include "commands/dbcommands.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "storage/dsm.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/syscache.h"
#include "utils/wait_event.h"

#include "compat.h"
#include "store/catalog.h"
#include "store/errand.h"
#include "worker/cron.h"
#include "worker/job.h"
#include "worker/launcher.h"
#include "worker/worker.h"

#define RETRY_MS 500
#define SLOT_PATIENCE_MS 10000

/* The request to the process in pg_cron's database, and its answer. */
typedef struct Letter
{
	Oid cron_dbid;
	Oid dbid;
	bool add;
	bool answered;
	int sqlstate; /* 0 for success */
	char message[512];
	char entries[FLEXIBLE_ARRAY_MEMBER];
} Letter;

/* $1 is a database and $2 a JSON array of its jobs; users' text gets here only in that. */
#define WANTED \
	"WITH wanted AS (" \
	"  SELECT format('statsx job %s of database %s', id, $1) AS jobname, schedule," \
	"         format('SELECT statsx.run_analyze_job(%L)', id) AS command," \
	"         datname::text AS database, pg_get_userbyid(role)::text AS username" \
	"  FROM json_to_recordset($2::json) AS job(id int8, schedule text, role oid), pg_database" \
	"  WHERE pg_database.oid = $1) "
#define ENTRY "(jobname::text, schedule, command, database, username)"

/* Also those of dropped databases, and of an earlier database of the same name. */
static const char unschedule_sql[] =
	WANTED "SELECT cron.unschedule(jobid) FROM cron.job"
		   " WHERE jobname::text ~ '^statsx job [0-9]+ of database [0-9]+$'"
		   "   AND (jobname::text LIKE '% of database ' || $1"
		   "        OR database NOT IN (SELECT datname::text FROM pg_database WHERE oid <> $1))"
		   "   AND " ENTRY " NOT IN (TABLE wanted)";

static const char schedule_sql[] = WANTED
	"SELECT cron.schedule_in_database(jobname, schedule, command, database, username) FROM wanted"
	" WHERE NOT EXISTS (SELECT FROM cron.job WHERE job.jobname::text = wanted.jobname)";

static void sync_errand_run(Oid relid, int64 argument);

static const StatsxErrand sync_errand = {
	.name = "update of pg_cron", .run = sync_errand_run, .without_extension = true};

void
statsx_cron_init(void)
{
	statsx_errand_register(&sync_errand);
}

bool
statsx_cron_is_loaded(void)
{
	return GetConfigOption("cron.database_name", true, false) != NULL &&
		   !(GetConfigOptionFlags("cron.database_name", true) & GUC_CUSTOM_PLACEHOLDER);
}

static void
report_missing(const char *database)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("pg_cron is not installed in database \"%s\"", database),
			errhint("Run CREATE EXTENSION pg_cron in the database that cron.database_name names."));
}

/* In pg_cron's database.  Only a superuser may schedule for another role. */
static void
apply(Oid dbid, const char *entries, bool add)
{
	Oid types[] = {OIDOID, TEXTOID};
	Datum values[] = {ObjectIdGetDatum(dbid), CStringGetTextDatum(entries)};
	Oid user;
	int security;
	int nest_level;

	if (!OidIsValid(get_extension_oid("pg_cron", true)))
	{
		if (add)
			report_missing(get_database_name(MyDatabaseId));
		return;
	}
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID,
						   security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
	nest_level = NewGUCNestLevel();
	statsx_restrict_search_path();
	SPI_connect();
	SPI_execute_with_args(unschedule_sql, lengthof(types), types, values, NULL, false, 0);
	if (add)
		SPI_execute_with_args(schedule_sql, lengthof(types), types, values, NULL, false, 0);
	SPI_finish();
	AtEOXact_GUC(false, nest_level);
	SetUserIdAndSecContext(user, security);
}

static void
answer(void *arg)
{
	const Letter *letter = arg;

	statsx_worker_begin();
	apply(letter->dbid, letter->entries, letter->add);
	statsx_worker_commit();
}

void
statsx_cron_main(Datum argument)
{
	const ErrorData *error;
	dsm_segment *segment;
	Letter *letter;

	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	segment = dsm_attach(DatumGetUInt32(argument));
	if (segment == NULL)
		return;
	letter = dsm_segment_address(segment);
	BackgroundWorkerInitializeConnectionByOid(letter->cron_dbid, InvalidOid, 0);
	statsx_worker_fix_settings();
	error = statsx_worker_try(answer, letter);
	if (error != NULL)
	{
		letter->sqlstate = error->sqlerrcode;
		strlcpy(letter->message, error->message, sizeof(letter->message));
	}
	letter->answered = true;
}

static void
deliver(dsm_segment *segment)
{
	BackgroundWorker process = statsx_describe_process("statsx cron client", "statsx_cron_main");
	BackgroundWorkerHandle *handle;

	process.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(segment));
	for (int waited = 0; !RegisterDynamicBackgroundWorker(&process, &handle); waited += RETRY_MS)
	{
		/* A worker has other errands to run, and gets another turn. */
		if (waited >= SLOT_PATIENCE_MS || MyBackendType == B_BG_WORKER)
			ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
					errmsg("could not start a background process to reach pg_cron"),
					errhint("You might need to increase max_worker_processes."));
		WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, RETRY_MS, PG_WAIT_EXTENSION);
		CHECK_FOR_INTERRUPTS();
	}
	WaitForBackgroundWorkerShutdown(handle);
}

static void
apply_remotely(Oid cron_dbid, const char *entries, bool add)
{
	dsm_segment *segment = dsm_create(sizeof(Letter) + strlen(entries) + 1, 0);
	Letter *letter = dsm_segment_address(segment);

	*letter = (Letter){.cron_dbid = cron_dbid, .dbid = MyDatabaseId, .add = add};
	strlcpy(letter->entries, entries, strlen(entries) + 1);
	deliver(segment);
	if (!letter->answered)
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE), errmsg("could not reach pg_cron"),
				errhint("The server log has the reason."));
	if (letter->sqlstate == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE)
		report_missing(get_database_name(cron_dbid));
	if (letter->sqlstate != 0)
		ereport(ERROR, errcode(letter->sqlstate), errmsg("%s", letter->message));
	dsm_detach(segment);
}

static bool
can_log_in(Oid role)
{
	HeapTuple tuple = SearchSysCache1(AUTHOID, ObjectIdGetDatum(role));
	bool has_login;

	if (tuple == NULL)
		return false;
	has_login = ((Form_pg_authid) GETSTRUCT(tuple))->rolcanlogin;
	ReleaseSysCache(tuple);
	return has_login && statsx_may_connect(MyDatabaseId, role);
}

static Oid
database_owner(void)
{
	HeapTuple tuple = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
	Oid owner;

	if (tuple == NULL)
		elog(ERROR, "cache lookup failed for database %u", MyDatabaseId);
	owner = ((Form_pg_database) GETSTRUCT(tuple))->datdba;
	ReleaseSysCache(tuple);
	return owner;
}

/*
 * An entry finds its database by name, and the owner can give that name to
 * another.  So no role with more rights than the owner may stand in.
 */
static Oid
role_of(const StatsxJob *job)
{
	Oid creator = get_role_oid(job->creator, true);
	Oid role = can_log_in(creator) ? creator : database_owner();

	return can_log_in(role) ? role : InvalidOid;
}

const char *
statsx_cron_obstacle(const StatsxJob *job)
{
	if (job->cron == NULL)
		return NULL;
	if (!statsx_cron_is_loaded())
		return "a job with cron needs pg_cron, which is not loaded";
	if (!OidIsValid(role_of(job)))
		return psprintf("pg_cron cannot log in as role \"%s\" or as the database's owner",
						job->creator);
	return NULL;
}

static char *
wanted_entries(void)
{
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	foreach(cell, statsx_available() ? statsx_jobs() : NIL)
	{
		const StatsxJob *job = lfirst(cell);
		Oid role = job->cron ? role_of(job) : InvalidOid;

		if (!OidIsValid(role))
			continue;
		appendStringInfo(&json, "%s{\"id\": " INT64_FORMAT ", \"role\": %u, \"schedule\": ",
						 json.len > 0 ? ", " : "", job->id, role);
		escape_json(&json, job->cron);
		appendStringInfoChar(&json, '}');
	}
	return psprintf("[%s]", json.data);
}

static void
sync_entries(bool add)
{
	const char *database = GetConfigOption("cron.database_name", false, false);
	Oid cron_dbid = get_database_oid(database, true);
	const char *entries = wanted_entries();

	add &= strcmp(entries, "[]") != 0;
	if (cron_dbid == MyDatabaseId)
		apply(MyDatabaseId, entries, add);
	else if (OidIsValid(cron_dbid))
		apply_remotely(cron_dbid, entries, add);
	else if (add)
		report_missing(database);
}

void
statsx_cron_sync(bool add)
{
	if (!statsx_cron_is_loaded())
		return;
	statsx_cron_sync_later();
	sync_entries(add);
}

static void
sync_errand_run(Oid relid, int64 argument)
{
	if (!statsx_available() || statsx_jobs_lock(false))
		sync_entries(true);
	else
		statsx_errand_request(&sync_errand, InvalidOid, 0,
							  TimestampTzPlusMilliseconds(GetCurrentTimestamp(), RETRY_MS));
}

void
statsx_cron_sync_later(void)
{
	if (statsx_cron_is_loaded())
		statsx_errand_request(&sync_errand, InvalidOid, 0, 0);
}

void
statsx_cron_watch(const List *jobs)
{
	ListCell *cell;

	foreach(cell, jobs)
	{
		if (((StatsxJob *) lfirst(cell))->cron != NULL)
			statsx_cron_sync_later();
	}
}
