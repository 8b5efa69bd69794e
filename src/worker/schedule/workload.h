/*
 * workload.h
 *    Lets what was observed of the workload shape automatic collection.
 */
#ifndef STATSX_WORKER_SCHEDULE_WORKLOAD_H
#define STATSX_WORKER_SCHEDULE_WORKLOAD_H

#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"

extern void statsx_workload_init(void);

/* The sampled executions that used the table or a parent of it. */
extern double statsx_table_uses(Oid relid);

/* The largest q-error that has persisted since the last collection; 0 if there is none. */
extern double statsx_table_misestimation(Oid relid);

/* The columns that the default policy reads of a local table; NULL for all. */
extern Bitmapset *statsx_automatic_columns(Oid relid);

/* The columns that a list of one table's usage entries names. */
extern Bitmapset *statsx_used_columns(const List *usage);

#endif
