/*
 * subxact.c
 *    Runs work in a subtransaction, so that its failure is not the statement's.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "tcop/pquery.h"
#include "utils/backend_status.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/resowner.h"

#include "common/subxact.h"

typedef struct Call
{
	StatsxWork work;
	void *arg;
} Call;

/* Deferred triggers and the cursors that outlive a transaction run, and plan, during COMMIT. */
static bool
may_be_committing(void)
{
	return IsTransactionBlock() && !IsSubTransaction() &&
		   (DatumGetInt32(OidFunctionCall0(F_PG_TRIGGER_DEPTH)) > 0 ||
			(ActivePortal != NULL && (ActivePortal->cursorOptions & CURSOR_OPT_HOLD) != 0));
}

static ErrorData *
catch_error(StatsxWork work, void *arg, StatsxSubxactEnd end)
{
	MemoryContext context = CurrentMemoryContext;
	bool exit_on_error = ExitOnAnyError;
	ErrorData *volatile error = NULL;

	ExitOnAnyError = false;
	PG_TRY();
	{
		work(arg);
		if (end == STATSX_SUBXACT_COMMIT)
			ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	ExitOnAnyError = exit_on_error;
	return error;
}

ErrorData *
statsx_subxact_run(StatsxWork work, void *arg, StatsxSubxactEnd end)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	bool hides_progress = pgstat_track_activities && MyBEEntry != NULL &&
						  MyBEEntry->st_progress_command != PROGRESS_COMMAND_INVALID;
	bool nested = may_be_committing();
	ErrorData *error;

	/* Core asserts that a rollback does not return straight to a block that is being committed. */
	if (nested)
		BeginInternalSubTransaction(NULL);
	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);

	/* Any rollback ends the progress report of the command under way, unless tracking is off. */
	if (hides_progress)
		pgstat_track_activities = false;
	error = catch_error(work, arg, end);
	if (error != NULL || end == STATSX_SUBXACT_ROLLBACK)
		RollbackAndReleaseCurrentSubTransaction();
	if (hides_progress)
		pgstat_track_activities = true;

	if (nested)
		ReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	return error;
}

/* Unlike ReThrowError(), this decides anew on the severity, the destinations and the context. */
void
statsx_subxact_rethrow(ErrorData *error)
{
	error->context = NULL;
	ThrowErrorData(error);
}

bool
statsx_is_interruption(int sqlstate)
{
	int category = ERRCODE_TO_CATEGORY(sqlstate);

	return category == ERRCODE_OPERATOR_INTERVENTION ||
		   (category == ERRCODE_TRANSACTION_ROLLBACK && RecoveryInProgress());
}

ErrorData *
statsx_subxact_try(StatsxWork work, void *arg)
{
	ErrorData *error = statsx_subxact_run(work, arg, STATSX_SUBXACT_COMMIT);

	if (error != NULL && statsx_is_interruption(error->sqlerrcode))
		statsx_subxact_rethrow(error);
	return error;
}

/* A timeout also covers row locks, and the locks that the server's own code takes for us. */
static void
call_with_lock_timeout(void *arg)
{
	const Call *call = arg;
	int level = NewGUCNestLevel();

	set_config_option("lock_timeout", "1ms", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
					  false);
	call->work(call->arg);

	/* It may have fired just as the lock was granted. */
	CHECK_FOR_INTERRUPTS();
	AtEOXact_GUC(false, level);
}

ErrorData *
statsx_subxact_try_nowait(StatsxWork work, void *arg)
{
	return statsx_subxact_try(call_with_lock_timeout, &(Call){work, arg});
}
