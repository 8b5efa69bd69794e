/*
 * xact.h
 *    Starts a background process, and runs its transactions.
 */
#ifndef STATSX_WORKER_SCHEDULE_XACT_H
#define STATSX_WORKER_SCHEDULE_XACT_H

#include "postmaster/bgworker.h"

/* Describes a process of ours that starts at that function and is not restarted. */
extern BackgroundWorker statsx_describe_process(const char *type, const char *function);

/* Start and commit a transaction that has a snapshot, and keep the current memory context. */
extern void statsx_worker_begin(void);
extern void statsx_worker_commit(void);

/* Checks for interrupts, and starts a new transaction if this one has run for a while. */
extern void statsx_worker_commit_if_long(void);

/* Calls work() outside a transaction.  If that fails, it rolls back and returns the error. */
extern ErrorData *statsx_worker_try(void (*work)(void *arg), void *arg);

/*
 * Calls work() in a subtransaction, and returns its error or NULL.  A
 * cancellation or a lock timeout is not that step's fault, and is raised.
 */
extern ErrorData *statsx_worker_try_step(void (*work)(void *arg), void *arg);

/* The same for one table of a check, whose error is only logged. */
extern void statsx_worker_check_table(Oid relid, void (*check)(void *arg), void *arg);

/* Overrides the settings that a database or role must not impose on our processes. */
extern void statsx_worker_fix_settings(void);

#endif
