/*
 * pool.h
 *    The workers that exist, and the databases that they must keep out of.
 */
#ifndef STATSX_WORKER_POOL_H
#define STATSX_WORKER_POOL_H

#include "queue/task_table.h"

/* Beside those that run tasks, one each for a health check and for short work. */
#define STATSX_SPARE_WORKERS 2
#define STATSX_MAX_WORKERS (STATSX_MAX_RUNNING_TASKS + STATSX_SPARE_WORKERS)

extern void statsx_pool_init(void);

/*
 * Reserves a slot for a new worker, and returns its number.  -1 if there is no
 * room, or the database has a worker that is about to look for work anyway.
 */
extern int statsx_pool_reserve(Oid dbid);

/* Frees a slot whose worker has exited or was never started.  Returns whether it had connected. */
extern bool statsx_pool_release(int slot);

/* Frees the slots that an earlier launcher left. */
extern void statsx_pool_clear(void);

/* For the worker: takes its slot, unless the database must be left alone. */
extern bool statsx_pool_enter(int slot, Oid dbid);
extern void statsx_pool_connected(void);
extern void statsx_pool_set_busy(bool busy);

/* Stops a database's workers and keeps new ones out, for some seconds or until readmitted. */
extern void statsx_pool_evict(Oid dbid);
extern void statsx_pool_readmit(Oid dbid);
extern bool statsx_pool_is_barred(Oid dbid);

/* Is the database's new worker waiting for a lock that keeps it from connecting? */
extern bool statsx_pool_is_locked_out(Oid dbid);

#endif
