/*
 * task_hooks.h
 *    How what is observed of the workload steers automatic collection.
 */
#ifndef STATSX_QUEUE_TASK_HOOKS_H
#define STATSX_QUEUE_TASK_HOOKS_H

#include "datatype/timestamp.h"
#include "nodes/bitmapset.h"

typedef struct StatsxWorkload
{
	double uses;		  /* statements that used the table; 0 if unknown */
	double misestimation; /* a typical q-error; 0 or 1 if there is none */
} StatsxWorkload;

/*
 * Set these from an init function.  They are called inside a transaction in
 * the table's database, with no lock on the table, which may be a partition.
 */

/* Orders the queue, and finds the least used tables when the store is full. */
extern StatsxWorkload (*statsx_workload_hook)(Oid relid);

/* The columns that the default policy reads of a local table; NULL for all. */
extern Bitmapset *(*statsx_automatic_columns_hook)(Oid relid);

/*
 * Queues a table with cause FEEDBACK, however healthy it is, unless it has not
 * changed at all.  The time window, rests, locks and jobs still apply.  It
 * touches only shared memory, waits for nothing and raises no error.  False if
 * auto_collect is off or nothing was queued.
 */
extern bool statsx_task_queue_feedback(Oid relid, double q_error);

/* Is a task on the table pending or running?  Reads only shared memory. */
extern bool statsx_task_is_active(Oid relid);

#endif
