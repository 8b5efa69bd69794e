/*
 * subxact.h
 *    Runs work in a subtransaction, so that its failure is not the statement's.
 */
#ifndef STATSX_COMMON_SUBXACT_H
#define STATSX_COMMON_SUBXACT_H

typedef enum StatsxSubxactEnd
{
	STATSX_SUBXACT_COMMIT,	/* keep what the work did, unless it fails */
	STATSX_SUBXACT_ROLLBACK /* undo it in any case */
} StatsxSubxactEnd;

/*
 * Calls work(arg) in the caller's memory context, and returns its error or NULL.
 * Neither exit_on_error nor the session's progress report notices a failure.
 * Cancellations are returned too.  Not for parallel mode.
 */
extern ErrorData *statsx_subxact_run(void (*work)(void *arg), void *arg, StatsxSubxactEnd end);

/* Raises such an error as the statement's own, under the session's settings. */
extern void statsx_subxact_rethrow(ErrorData *error);

#endif
