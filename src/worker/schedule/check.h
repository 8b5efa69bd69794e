/*
 * check.h
 *    The periodic check of a database: housekeeping, and a search for due tables.
 */
#ifndef STATSX_WORKER_SCHEDULE_CHECK_H
#define STATSX_WORKER_SCHEDULE_CHECK_H

#include "worker/schedule/job.h"

extern void statsx_check_init(void);

/* Sees to it that each of these databases gets checks, from now on. */
extern void statsx_check_schedule(const List *databases);

/* Has a database, or for InvalidOid each, work out anew when its next check is due. */
extern void statsx_check_reschedule(Oid dbid);

/* Queues a job's due tables, and returns how many.  Those that find no room follow later. */
extern int statsx_check_job(const StatsxJob *job, bool may_commit);

#endif
