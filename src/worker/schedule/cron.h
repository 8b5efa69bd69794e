/*
 * cron.h
 *    Keeps pg_cron's entries in step with this database's jobs.
 */
#ifndef STATSX_WORKER_SCHEDULE_CRON_H
#define STATSX_WORKER_SCHEDULE_CRON_H

#include "worker/schedule/job.h"

extern void statsx_cron_init(void);

/* Is pg_cron in shared_preload_libraries? */
extern bool statsx_cron_is_loaded(void);

/* Makes a new job's entry.  A missing privilege brings a warning, any other obstacle an error. */
extern void statsx_cron_schedule(const StatsxJob *job);
extern void statsx_cron_unschedule(const StatsxJob *job);

/* Has a worker bring all entries in line with the jobs: after this transaction, or now. */
extern void statsx_cron_sync_at_end(void);
extern void statsx_cron_sync_later(void);

/* The same if one of these jobs has a schedule: it may have come from a dump. */
extern void statsx_cron_watch(const List *jobs);

/* Why pg_cron cannot start the job; NULL if it can, or need not. */
extern const char *statsx_cron_obstacle(const StatsxJob *job);

#endif
