/*
 * guard.c
 *    Runs work for an estimate so that it can neither fail the query nor be noticed by it.
 *
 * Only a subtransaction releases what failed code may hold.  It takes no
 * transaction id, since nothing is written.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "tcop/pquery.h"
#include "tcop/tcopprot.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"

#include "estimate/guard.h"

/* Is the error addressed to the statement: a cancellation, a timeout or a conflict with recovery? */
static bool
is_interruption(int sqlstate)
{
	return sqlstate == ERRCODE_QUERY_CANCELED ||
		   (ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_TRANSACTION_ROLLBACK && RecoveryInProgress());
}

/* The error's text stays out of the log: it may quote a sampled value. */
static void
log_failure(const char *action, Oid relid, int sqlstate)
{
	static Oid last_relid = InvalidOid;

	if (relid == last_relid)
		return;
	last_relid = relid;
	ereport(LOG_SERVER_ONLY,
			(errmsg("statsx could not %s of table \"%s\"", action, get_rel_name(relid)),
			 errdetail("The error had SQLSTATE %s. The estimate was made without it.",
					   unpack_sql_state(sqlstate))));
}

/* INFO ignores client_min_messages, so the client is detached instead. */
static ErrorData *
run_muted(void (*work)(void *arg), void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	CommandDest destination = whereToSendOutput;
	int log_level = log_min_messages;
	ErrorData *volatile error = NULL;

	whereToSendOutput = DestNone;
	log_min_messages = Max(log_level, FATAL);
	PG_TRY();
	{
		work(arg);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	whereToSendOutput = destination;
	log_min_messages = log_level;
	return error;
}

/* Deferred triggers and the cursors that outlive a transaction run, and plan, during COMMIT. */
static bool
may_be_committing(void)
{
	return IsTransactionBlock() && !IsSubTransaction() &&
		   (DatumGetInt32(OidFunctionCall0(F_PG_TRIGGER_DEPTH)) > 0 ||
			(ActivePortal != NULL && (ActivePortal->cursorOptions & CURSOR_OPT_HOLD) != 0));
}

bool
statsx_guarded(void (*work)(void *arg), void *arg, const char *action, Oid relid)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *error;
	bool nested;

	if (IsInParallelMode())
		return false;

	/* Core asserts that a rollback does not return straight to a block that is being committed. */
	nested = may_be_committing();
	if (nested)
		BeginInternalSubTransaction(NULL);
	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	XactReadOnly = true;
	error = run_muted(work, arg);
	RollbackAndReleaseCurrentSubTransaction();
	if (nested)
		ReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (error == NULL)
		return true;
	if (is_interruption(error->sqlerrcode))
	{
		/* Where it goes was decided while messages were muted. */
		error->output_to_client = whereToSendOutput == DestRemote;
		error->output_to_server = log_min_messages <= ERROR;
		ReThrowError(error);
	}
	log_failure(action, relid, error->sqlerrcode);
	FreeErrorData(error);
	return false;
}
