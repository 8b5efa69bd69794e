/*
 * guard.h
 *    Runs work for an estimate so that it can neither fail the query nor be noticed by it.
 */
#ifndef STATSX_GUARD_H
#define STATSX_GUARD_H

/*
 * Calls work(arg) in the caller's memory context, inside a read-only
 * subtransaction that is then rolled back, with all messages muted.  Returns
 * false if it raised an error, or could not start because the backend is in
 * parallel mode.  Cancellations and timeouts pass through.
 *
 * A failure is logged as "could not <action> of table ...", unless the last
 * failure in this backend was on the same table.
 */
extern bool statsx_guarded(void (*work)(void *arg), void *arg, const char *action, Oid relid);

#endif
