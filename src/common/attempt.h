/*
 * attempt.h
 *    Runs work whose failure is not to fail the statement.
 */
#ifndef STATSX_COMMON_ATTEMPT_H
#define STATSX_COMMON_ATTEMPT_H

typedef void (*StatsxWork)(void *arg);

/*
 * Runs it in a subtransaction.  Returns NULL, or the error after which it was
 * undone.  A cancellation, a timeout or a conflict with recovery is raised.
 */
extern ErrorData *statsx_attempt(StatsxWork work, void *arg);

/* The same, but the work also fails where it would have to wait for a lock. */
extern ErrorData *statsx_attempt_nowait(StatsxWork work, void *arg);

#endif
