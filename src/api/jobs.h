/*
 * jobs.h
 *    The SQL functions of standing jobs.
 */
#ifndef STATSX_API_JOBS_H
#define STATSX_API_JOBS_H

#include "worker/job.h"

/* Raises an error unless the user made the job or owns what it covers. */
extern void statsx_require_job_control(const StatsxJob *job);

#endif
