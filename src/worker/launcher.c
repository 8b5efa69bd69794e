/*
 * launcher.c
 *    Watches the tasks and work items in shared memory, and starts workers.
 *
 * It is connected to no database, so it is in the way of no command on one,
 * and it reads no table but pg_database.  A worker serves one database and
 * exits as soon as it finds nothing to do there.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "common/settings.h"
#include "queue/task_dispatch.h"
#include "queue/task_table.h"
#include "queue/work_item.h"
#include "worker/launcher.h"
#include "worker/pool.h"
#include "worker/schedule/check.h"
#include "worker/schedule/trial_clock.h"
#include "worker/schedule/xact.h"
#include "worker/yield.h"

#define RESTART_SECONDS 5

/* How long a database's work waits when its worker could not be started, or could not connect. */
#define NO_SLOT_RETRY_MS 250
#define NO_CONNECTION_RETRY_MS 1000

typedef struct Child
{
	BackgroundWorkerHandle *handle; /* NULL if the slot is free */
	Oid dbid;
} Child;

static Child children[STATSX_MAX_WORKERS];

void
statsx_launcher_init(void)
{
	BackgroundWorker launcher = statsx_describe_process("statsx launcher", "statsx_launcher_main");

	launcher.bgw_restart_time = RESTART_SECONDS;
	launcher.bgw_notify_pid = 0;
	if (!IsBinaryUpgrade)
		RegisterBackgroundWorker(&launcher);
}

/* All usable databases or, with checked_only, those that get health checks. */
static List *
list_databases(bool checked_only)
{
	MemoryContext caller = CurrentMemoryContext;
	List *databases = NIL;
	Relation table;
	TableScanDesc scan;
	HeapTuple tuple;

	StartTransactionCommand();
	(void) GetTransactionSnapshot();
	MemoryContextSwitchTo(caller);
	table = table_open(DatabaseRelationId, AccessShareLock);
	scan = table_beginscan_catalog(table, 0, NULL);
	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);

		if (!database_is_invalid_form(database) &&
			(!checked_only || (database->datallowconn && !database->datistemplate)))
			databases = lappend_oid(databases, database->oid);
	}
	table_endscan(scan);
	table_close(table, AccessShareLock);
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	return databases;
}

static void
postpone(Oid dbid, int milliseconds)
{
	TimestampTz until = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), milliseconds);

	statsx_task_postpone_database(dbid, until);
	statsx_work_item_postpone_database(dbid, until);
	SetLatch(MyLatch);
}

static void
reap_workers(void)
{
	for (int slot = 0; slot < STATSX_MAX_WORKERS; slot++)
	{
		Child *child = &children[slot];
		pid_t pid;

		if (child->handle == NULL || GetBackgroundWorkerPid(child->handle, &pid) != BGWH_STOPPED)
			continue;
		pfree(child->handle);
		child->handle = NULL;
		if (!statsx_pool_release(slot))
			postpone(child->dbid, NO_CONNECTION_RETRY_MS);
	}
}

static bool
start_worker(int slot, Oid dbid)
{
	BackgroundWorker worker = statsx_describe_process("statsx worker", "statsx_worker_main");
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	bool started;

	worker.bgw_main_arg = ObjectIdGetDatum(dbid);
	memcpy(worker.bgw_extra, &slot, sizeof(slot));
	children[slot].dbid = dbid;
	started = RegisterDynamicBackgroundWorker(&worker, &children[slot].handle);
	MemoryContextSwitchTo(caller);
	return started;
}

/* Returns false if the server has no free worker slot. */
static bool
serve(Oid dbid)
{
	int slot;

	/* Its work must not stay at the head of the queue that all databases share. */
	if (statsx_pool_is_barred(dbid) || statsx_pool_is_locked_out(dbid))
	{
		postpone(dbid, NO_SLOT_RETRY_MS);
		return true;
	}
	slot = statsx_pool_reserve(dbid);
	if (slot < 0)
		return true;
	if (!list_member_oid(list_databases(false), dbid))
	{
		statsx_task_forget_database(dbid);
		statsx_work_item_forget_database(dbid);
		statsx_pool_release(slot);
		SetLatch(MyLatch);
	}
	else if (!start_worker(slot, dbid))
	{
		statsx_pool_release(slot);
		return false;
	}
	return true;
}

/* Returns when to look again, unless woken. */
static TimestampTz
serve_all(TimestampTz now)
{
	static unsigned turn;
	StatsxDueWork due_work = {.now = now, .next = DT_NOEND};

	statsx_work_item_find_due(&due_work);
	statsx_task_find_due(&due_work);

	/* When workers are scarce, the databases take turns. */
	turn++;
	for (int i = 0; i < list_length(due_work.databases); i++)
		if (!serve(list_nth_oid(due_work.databases,
								(int) ((i + turn) % list_length(due_work.databases)))))
			return TimestampTzPlusMilliseconds(now, NO_SLOT_RETRY_MS);

	/* A worker that gets stuck as it connects cannot say so. */
	if (due_work.databases != NIL)
		return Min(due_work.next, TimestampTzPlusMilliseconds(now, NO_CONNECTION_RETRY_MS));
	return due_work.next;
}

static void
stop_listening(int code, Datum arg)
{
	statsx_launcher_set_latch(NULL);
}

static void
start_up(void)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGINT, SIG_IGN);
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	SetConfigOption("default_transaction_isolation", "read committed", PGC_SUSET, PGC_S_OVERRIDE);
	statsx_pool_clear();
	before_shmem_exit(stop_listening, 0);
	statsx_launcher_set_latch(MyLatch);
	MemoryContextSwitchTo(
		AllocSetContextCreate(TopMemoryContext, "statsx launcher", ALLOCSET_DEFAULT_SIZES));
}

void
statsx_launcher_main(Datum argument)
{
	TimestampTz next_listing = 0;

	start_up();
	while (!ShutdownRequestPending)
	{
		TimestampTz now = GetCurrentTimestamp();
		TimestampTz next_poll;
		TimestampTz wake_at;

		CHECK_FOR_INTERRUPTS();
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
			statsx_check_reschedule(InvalidOid);
			statsx_trial_clock_reconsider();
			next_listing = 0;
		}
		if (now >= next_listing)
		{
			statsx_check_schedule(list_databases(true));
			next_listing = TimestampTzPlusMilliseconds(now, statsx_settings.check_interval_ms);
		}
		reap_workers();
		wake_at = serve_all(now);
		next_poll = statsx_yield_to_ddl(now);
		wake_at = Min(wake_at, Min(next_poll, next_listing));
		MemoryContextReset(CurrentMemoryContext);
		WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
				  TimestampDifferenceMilliseconds(GetCurrentTimestamp(), wake_at),
				  PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
	}

	/* Any other status than 0 has the postmaster start it again, unless it is shutting down. */
	proc_exit(1);
}
