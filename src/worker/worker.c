/*
 * worker.c
 *    The worker's main loop.
 *
 * Short work comes first: work items, and admitting and logging tasks.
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
#include "utils/timestamp.h"

#include "queue/task_dispatch.h"
#include "queue/task_table.h"
#include "queue/work_item.h"
#include "store/catalog/catalog.h"
#include "worker/pool.h"
#include "worker/run/background_task.h"
#include "worker/run/task_admission.h"
#include "worker/schedule/xact.h"
#include "worker/worker.h"

/* A process reads the settings of its database only when it connects. */
#define LIFETIME_MS 10000

#define WORK_ITEM_RETRY_MS 1000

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
	statsx_run_background_task(slot);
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
	return run_work_item(false) || statsx_admit_and_log_tasks() || run_task() ||
		   run_work_item(true);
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
