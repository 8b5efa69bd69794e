/*
 * xact.c
 *    Starts a background process, and runs its transactions.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lwlock.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "common/subxact.h"
#include "worker/schedule/xact.h"

/* An open transaction holds back VACUUM, and keeps its locks. */
#define LONG_TRANSACTION_MS 250

BackgroundWorker
statsx_describe_process(const char *type, const char *function)
{
	BackgroundWorker process = {
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "statsx",
		.bgw_notify_pid = MyProcPid,
	};

	strlcpy(process.bgw_name, type, sizeof(process.bgw_name));
	strlcpy(process.bgw_type, type, sizeof(process.bgw_type));
	strlcpy(process.bgw_function_name, function, sizeof(process.bgw_function_name));
	return process;
}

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
statsx_worker_commit_if_long(void)
{
	CHECK_FOR_INTERRUPTS();
	if (TimestampDifferenceExceeds(GetCurrentTransactionStartTimestamp(), GetCurrentTimestamp(),
								   LONG_TRANSACTION_MS))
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

ErrorData *
statsx_worker_try_step(void (*work)(void *arg), void *arg)
{
	ErrorData *error = statsx_subxact_try(work, arg);

	/* No lock on a user's table is waited for, so the next step would meet the same lock. */
	if (error != NULL && error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)
		statsx_subxact_rethrow(error);
	return error;
}

void
statsx_worker_check_table(Oid relid, void (*check)(void *arg), void *arg)
{
	const ErrorData *error = statsx_worker_try_step(check, arg);

	if (error != NULL)
		ereport(LOG_SERVER_ONLY,
				errmsg("statsx could not check table %u: %s", relid, error->message));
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
