/*
 * cron.c
 *    Keeps pg_cron's entries in step with the jobs.
 *
 * A session changes only the entry of the job that it creates or drops, so
 * another's job cannot make it fail.  In another database than pg_cron's a
 * rollback does not undo that.  So after the transaction, and at each check, a
 * worker brings all entries in line, and notes in each job why pg_cron does not
 * run it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_database.h"
#include "mb/pg_wchar.h"
#include "utils/syscache.h"

#include "compat.h"
#include "queue/work_item.h"
#include "store/catalog/catalog.h"
#include "worker/schedule/cron.h"
#include "worker/schedule/cron_entries.h"

#define RETRY_MS 500

static void sync_all(Oid relid, int64 argument);

static const StatsxWorkItem sync_work_item = {
	.name = "update of pg_cron", .run = sync_all, .without_extension = true};

/* Has this transaction created or removed a job that has a schedule? */
static bool jobs_changed;

static void
at_transaction_end(XactEvent event, void *arg)
{
	if (jobs_changed &&
		(event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE))
	{
		jobs_changed = false;
		statsx_cron_sync_later();
	}
}

void
statsx_cron_init(void)
{
	statsx_work_item_register(&sync_work_item);
	RegisterXactCallback(at_transaction_end, NULL);
}

bool
statsx_cron_is_loaded(void)
{
	return GetConfigOption("cron.database_name", true, false) != NULL &&
		   !(GetConfigOptionFlags("cron.database_name", true) & GUC_CUSTOM_PLACEHOLDER);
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
	return job->refusal;
}

/* If the creator is gone, the role that stands in needs its privileges too. */
static StatsxCronEntry
entry_for(const StatsxJob *job)
{
	StatsxCronEntry entry = {
		.job_id = job->id, .creator = get_role_oid(job->creator, true), .role = role_of(job)};

	if (!OidIsValid(entry.creator))
		entry.creator = entry.role;
	strlcpy(entry.schedule, job->cron, sizeof(entry.schedule));
	return entry;
}

static void
note_refusal(const StatsxJob *job, const StatsxCronEntry *entry)
{
	char *problem = pstrdup(entry->problem);

	/* It may come from a database with another encoding. */
	problem[pg_encoding_verifymbstr(GetDatabaseEncoding(), problem, (int) strlen(problem))] = 0;
	if (strcmp(problem, job->refusal ? job->refusal : "") != 0)
		statsx_job_note_refusal(job->id, entry->sqlstate != 0 ? problem : NULL);
}

void
statsx_cron_schedule(const StatsxJob *job)
{
	StatsxCronEntry entry = entry_for(job);

	statsx_cron_sync_at_end();
	statsx_jobs_lock_entries(false);
	statsx_cron_set_entries(job->id, &entry, 1);
	if (entry.sqlstate == ERRCODE_UNDEFINED_SCHEMA)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("%s", entry.problem),
				errhint("Run CREATE EXTENSION pg_cron in the database that cron.database_name "
						"names."));

	/* The right may be granted later, as it may be revoked: the job waits for it. */
	if (entry.sqlstate == ERRCODE_INSUFFICIENT_PRIVILEGE)
	{
		note_refusal(job, &entry);
		ereport(WARNING, errcode(entry.sqlstate), errmsg("%s", entry.problem),
				errdetail("The job is created, but does not run until that is granted."));
	}
	else if (entry.sqlstate != 0)
		ereport(ERROR, errcode(entry.sqlstate), errmsg("%s", entry.problem));
}

void
statsx_cron_unschedule(const StatsxJob *job)
{
	if (!statsx_cron_is_loaded())
		return;
	statsx_cron_sync_at_end();
	statsx_jobs_lock_entries(false);
	statsx_cron_set_entries(job->id, NULL, 0);
}

static void
sync_entries(const List *jobs)
{
	StatsxCronEntry *entries;
	List *scheduled = NIL;
	ListCell *cell;

	foreach(cell, jobs)
		if (((StatsxJob *) lfirst(cell))->cron != NULL && OidIsValid(role_of(lfirst(cell))))
			scheduled = lappend(scheduled, lfirst(cell));
	entries = palloc(list_length(scheduled) * sizeof(StatsxCronEntry));
	foreach(cell, scheduled)
		entries[foreach_current_index(cell)] = entry_for(lfirst(cell));
	statsx_cron_set_entries(0, entries, list_length(scheduled));
	foreach(cell, scheduled)
		note_refusal(lfirst(cell), &entries[foreach_current_index(cell)]);
}

static void
sync_all(Oid relid, int64 argument)
{
	if (!statsx_available())
		sync_entries(NIL);
	else if (statsx_jobs_lock_entries(true))
		sync_entries(statsx_jobs());
	else
		statsx_work_item_request(&sync_work_item, InvalidOid, 0,
								 TimestampTzPlusMilliseconds(GetCurrentTimestamp(), RETRY_MS));
}

void
statsx_cron_sync_at_end(void)
{
	jobs_changed = true;
}

void
statsx_cron_sync_later(void)
{
	if (statsx_cron_is_loaded())
		statsx_work_item_request(&sync_work_item, InvalidOid, 0, 0);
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
