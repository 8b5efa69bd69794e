/*
 * cron.h
 *    Keeps pg_cron's entries in step with this database's jobs.
 */
#ifndef STATSX_CRON_H
#define STATSX_CRON_H

#include "worker/job.h"

extern void statsx_cron_init(void);

/* Is pg_cron in shared_preload_libraries? */
extern bool statsx_cron_is_loaded(void);

/*
 * Removes the entries that have no job, and with add makes those that are missing.  Only that can
 * fail for want of pg_cron, or on a bad schedule.  Call statsx_jobs_lock() first.
 */
extern void statsx_cron_sync(bool add);

/* Has a worker do it once no transaction is changing jobs. */
extern void statsx_cron_sync_later(void);

/* The same if one of these jobs has a schedule: it may have come from a dump. */
extern void statsx_cron_watch(const List *jobs);

extern PGDLLEXPORT void statsx_cron_main(Datum argument);

/* Why pg_cron cannot start the job; NULL if it can, or need not. */
extern const char *statsx_cron_obstacle(const StatsxJob *job);

#endif
