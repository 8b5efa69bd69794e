/*
 * attempt.c
 *    Runs work whose failure is not to fail the statement.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/resowner.h"

#include "store/attempt.h"

typedef struct Call
{
	StatsxWork work;
	void *arg;
} Call;

static bool
is_interruption(int sqlstate)
{
	int category = ERRCODE_TO_CATEGORY(sqlstate);

	return category == ERRCODE_OPERATOR_INTERVENTION ||
		   (category == ERRCODE_TRANSACTION_ROLLBACK && RecoveryInProgress());
}

ErrorData *
statsx_attempt(StatsxWork work, void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	bool exit_on_error = ExitOnAnyError;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	ExitOnAnyError = false;
	PG_TRY();
	{
		work(arg);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	ExitOnAnyError = exit_on_error;
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	if (error != NULL && is_interruption(error->sqlerrcode))
		ReThrowError(error);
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
statsx_attempt_nowait(StatsxWork work, void *arg)
{
	return statsx_attempt(call_with_lock_timeout, &(Call){work, arg});
}
