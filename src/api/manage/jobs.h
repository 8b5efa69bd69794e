/*
 * jobs.h
 *    The SQL functions of standing jobs.
 */
#ifndef STATSX_API_MANAGE_JOBS_H
#define STATSX_API_MANAGE_JOBS_H

#include "datatype/timestamp.h"

#include "worker/schedule/job.h"

#define STATSX_MAX_JOB_YEARS 100
#define STATSX_MAX_JOB_SECONDS ((double) STATSX_MAX_JOB_YEARS * SECS_PER_YEAR)

/*
 * Stores a job from a dump, whose table and amounts have been checked.  It keeps
 * its id if that has not been drawn here.  Needs neither preloading nor pg_cron.
 */
extern void statsx_restore_job(StatsxJob *job);

/* Raises an error unless the user made the job or owns what it covers. */
extern void statsx_require_job_control(const StatsxJob *job);

#endif
