/*
 * attempt.c
 *    Runs work whose failure is not to fail the statement.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "common/attempt.h"
#include "common/subxact.h"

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
	ErrorData *error = statsx_subxact_run(work, arg, STATSX_SUBXACT_COMMIT);

	if (error != NULL && is_interruption(error->sqlerrcode))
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
statsx_attempt_nowait(StatsxWork work, void *arg)
{
	return statsx_attempt(call_with_lock_timeout, &(Call){work, arg});
}
