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

/* Does it now, and raises pg_cron's error for a bad schedule.  Call statsx_jobs_lock() first. */
extern void statsx_cron_sync(void);

/* Has a worker do it once no transaction is changing jobs. */
extern void statsx_cron_sync_later(void);

/* The same if one of these jobs has a schedule: it may have come from a dump. */
extern void statsx_cron_watch(const List *jobs);

extern PGDLLEXPORT void statsx_cron_main(Datum argument);

/* The role that pg_cron is to log in as for a job; InvalidOid if there is none. */
extern Oid statsx_cron_role(const StatsxJob *job);

#endif
