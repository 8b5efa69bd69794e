/*
 * worker.h
 *    A short-lived process that does one database's work items and tasks.
 */
#ifndef STATSX_WORKER_WORKER_H
#define STATSX_WORKER_WORKER_H

/* Start and commit a transaction that has a snapshot, and keep the current memory context. */
extern void statsx_worker_begin(void);
extern void statsx_worker_commit(void);

/* Commits and begins again if the transaction has run for a while. */
extern void statsx_worker_breathe(void);

/* Calls work() outside a transaction.  If that fails, it rolls back and returns the error. */
extern ErrorData *statsx_worker_try(void (*work)(void *arg), void *arg);

/* Calls work() in a subtransaction, and only logs an error that is that table's own. */
extern void statsx_worker_look_at(Oid relid, void (*work)(Oid relid, void *arg), void *arg);

/* Overrides the settings that a database or role must not impose on our processes. */
extern void statsx_worker_fix_settings(void);

extern PGDLLEXPORT void statsx_worker_main(Datum argument);

#endif
