/*
 * worker.c
 *    The worker's main loop.
 *
 * Short work comes first: work items, and the chores of judging and logging tasks.
 * Before anything long the worker declares itself busy, so that the launcher
 * starts another for the short work that turns up meanwhile.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "queue/task.h"
#include "store/catalog/catalog.h"
#include "worker/pool.h"
#include "worker/run/execute.h"
#include "worker/run/task_admission.h"
#include "worker/worker.h"

/* A process reads the settings of its database only when it connects. */
#define LIFETIME_MS 10000

#define BREATH_MS 250
#define WORK_ITEM_RETRY_MS 1000

void
statsx_worker_begin(void)
{
	MemoryContext caller = CurrentMemoryContext;

	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	MemoryContextSwitchTo(caller);
}

void
statsx_worker_commit(void)
{
	MemoryContext caller = CurrentMemoryContext;

	if (ActiveSnapshotSet())
		PopActiveSnapshot();
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
}

void
statsx_worker_breathe(void)
{
	CHECK_FOR_INTERRUPTS();
	if (TimestampDifferenceExceeds(GetCurrentTransactionStartTimestamp(), GetCurrentTimestamp(),
								   BREATH_MS))
	{
		statsx_worker_commit();
		statsx_worker_begin();
	}
}

ErrorData *
statsx_worker_try(void (*work)(void *arg), void *arg)
{
	MemoryContext caller = CurrentMemoryContext;
	ErrorData *volatile error = NULL;

	PG_TRY();
	{
		work(arg);
	}
	PG_CATCH();
	{
		HOLD_INTERRUPTS();
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		AbortOutOfAnyTransaction();
		LWLockReleaseAll();
		RESUME_INTERRUPTS();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	return error;
}

void
statsx_worker_look_at(Oid relid, void (*work)(Oid relid, void *arg), void *arg)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(caller);
	PG_TRY();
	{
		work(relid, arg);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;
	if (error == NULL)
		return;

	/* No lock on a user's table is waited for, so the next table would meet the same lock. */
	if (error->sqlerrcode == ERRCODE_QUERY_CANCELED ||
		error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)
		ReThrowError(error);
	ereport(LOG_SERVER_ONLY, errmsg("statsx could not check table %u: %s", relid, error->message));
}

void
statsx_worker_fix_settings(void)
{
	static const char *const settings[][2] = {
		{"search_path", "pg_catalog, pg_temp"},
		{"default_transaction_isolation", "read committed"},
		{"default_transaction_read_only", "off"},
		{"lock_timeout", "1s"},
		{"synchronous_commit", "local"},
		{"stats_fetch_consistency", "none"},
		{"zero_damaged_pages", "off"},
		{"jit", "off"},
	};

	for (size_t i = 0; i < lengthof(settings); i++)
		SetConfigOption(settings[i][0], settings[i][1], PGC_SUSET, PGC_S_OVERRIDE);

	/* This one came with PostgreSQL 17. */
	if (GetConfigOption("transaction_timeout", true, false) != NULL)
		SetConfigOption("transaction_timeout", "0", PGC_SUSET, PGC_S_OVERRIDE);
}

static void
call_work_item(void *arg)
{
	const StatsxWorkItemCall *call = arg;
	bool wanted;

	statsx_worker_begin();
	wanted = call->work_item->without_extension || statsx_available();
	if (wanted && !call->work_item->lengthy)
		call->work_item->run(call->relid, call->argument);
	statsx_worker_commit();
	if (wanted && call->work_item->lengthy)
		call->work_item->run(call->relid, call->argument);
}

static bool
run_work_item(bool lengthy)
{
	StatsxWorkItemCall call;
	const ErrorData *error;

	if (!statsx_work_item_take(lengthy, &call))
		return false;
	statsx_pool_set_busy(lengthy);
	pgstat_report_activity(STATE_RUNNING, psprintf("statsx: %s", call.work_item->name));
	error = statsx_worker_try(call_work_item, &call);
	if (error != NULL && (error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
						  error->sqlerrcode == ERRCODE_CONFIGURATION_LIMIT_EXCEEDED))
		statsx_work_item_put_back(
			TimestampTzPlusMilliseconds(GetCurrentTimestamp(), WORK_ITEM_RETRY_MS));
	else
	{
		if (error != NULL)
			ereport(LOG, errmsg("statsx %s failed: %s", call.work_item->name, error->message));
		statsx_work_item_done();
	}
	statsx_pool_set_busy(false);
	return true;
}

static bool
run_task(void)
{
	StatsxTask *slot = statsx_task_take_runnable();

	if (slot == NULL)
		return false;
	statsx_pool_set_busy(true);
	statsx_execute(slot);
	statsx_pool_set_busy(false);
	return true;
}

/* Returns false if there is nothing to do. */
static bool
do_next(void)
{
	/* A kill that came as its task ended is not meant for the next. */
	QueryCancelPending = false;
	CHECK_FOR_INTERRUPTS();
	if (ConfigReloadPending)
	{
		ConfigReloadPending = false;
		ProcessConfigFile(PGC_SIGHUP);
	}
	return run_work_item(false) || statsx_do_chores() || run_task() || run_work_item(true);
}

/* Leaves no work item or task owned by a process that is gone. */
static void
give_back_work(int code, Datum arg)
{
	AbortOutOfAnyTransaction();
	LWLockReleaseAll();
	statsx_work_item_put_back(
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(), WORK_ITEM_RETRY_MS));
	statsx_task_abandon(statsx_pool_is_barred(MyDatabaseId));
}

void
statsx_worker_main(Datum argument)
{
	Oid dbid = DatumGetObjectId(argument);
	int slot;

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	memcpy(&slot, MyBgworkerEntry->bgw_extra, sizeof(slot));
	if (!statsx_pool_enter(slot, dbid))
		return;
	BackgroundWorkerInitializeConnectionByOid(dbid, InvalidOid, BGWORKER_BYPASS_ALLOWCONN);
	statsx_pool_connected();
	before_shmem_exit(give_back_work, 0);
	statsx_worker_fix_settings();
	MemoryContextSwitchTo(
		AllocSetContextCreate(TopMemoryContext, "statsx worker", ALLOCSET_DEFAULT_SIZES));
	while (!TimestampDifferenceExceeds(MyStartTimestamp, GetCurrentTimestamp(), LIFETIME_MS) &&
		   do_next())
		MemoryContextReset(CurrentMemoryContext);
}
