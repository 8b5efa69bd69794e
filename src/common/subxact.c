/*
 * subxact.c
 *    Runs work in a subtransaction, so that its failure is not the statement's.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "tcop/pquery.h"
#include "utils/backend_status.h"
#include "utils/fmgroids.h"
#include "utils/resowner.h"

#include "common/subxact.h"

/* Deferred triggers and the cursors that outlive a transaction run, and plan, during COMMIT. */
static bool
may_be_committing(void)
{
	return IsTransactionBlock() && !IsSubTransaction() &&
		   (DatumGetInt32(OidFunctionCall0(F_PG_TRIGGER_DEPTH)) > 0 ||
			(ActivePortal != NULL && (ActivePortal->cursorOptions & CURSOR_OPT_HOLD) != 0));
}

static ErrorData *
catch_error(void (*work)(void *arg), void *arg, StatsxSubxactEnd end)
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
statsx_subxact_run(void (*work)(void *arg), void *arg, StatsxSubxactEnd end)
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
