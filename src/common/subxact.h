/*
 * subxact.h
 *    Runs work in a subtransaction, so that its failure is not the statement's.
 *
 * The work runs in the caller's memory context.  Neither exit_on_error nor the
 * session's progress report notices a failure.  Not for parallel mode.
 */
#ifndef STATSX_COMMON_SUBXACT_H
#define STATSX_COMMON_SUBXACT_H

typedef void (*StatsxWork)(void *arg);

/*
 * Returns NULL, or the error after which the work was undone.  An interruption is
 * raised instead: a cancellation, a statement timeout or a conflict with recovery.
 */
extern ErrorData *statsx_subxact_try(StatsxWork work, void *arg);

/* Is it the SQLSTATE of one of those? */
extern bool statsx_is_interruption(int sqlstate);

/* As statsx_subxact_try(), but the work also fails where it would have to wait for a lock. */
extern ErrorData *statsx_subxact_try_nowait(StatsxWork work, void *arg);

/* Raises such an error as the statement's own, under the session's settings. */
extern void statsx_subxact_rethrow(ErrorData *error);

typedef enum StatsxSubxactEnd
{
	STATSX_SUBXACT_COMMIT,	/* keep what the work did, unless it fails */
	STATSX_SUBXACT_ROLLBACK /* undo it in any case */
} StatsxSubxactEnd;

/* Returns every error.  For guard.c, which keeps interruptions out by blocking their signals. */
extern ErrorData *statsx_subxact_run(StatsxWork work, void *arg, StatsxSubxactEnd end);

#endif
