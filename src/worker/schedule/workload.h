/*
 * workload.h
 *    Lets what was observed of the workload shape automatic collection.
 */
#ifndef STATSX_WORKER_SCHEDULE_WORKLOAD_H
#define STATSX_WORKER_SCHEDULE_WORKLOAD_H

#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"

extern void statsx_workload_init(void);

/* The columns that a list of one table's usage entries names. */
extern Bitmapset *statsx_used_columns(const List *usage);

#endif
