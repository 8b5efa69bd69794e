/*
 * job_scope.h
 *    Which tables and columns a job covers.  Of several jobs, the narrowest wins.
 */
#ifndef STATSX_WORKER_SCHEDULE_JOB_SCOPE_H
#define STATSX_WORKER_SCHEDULE_JOB_SCOPE_H

#include "worker/schedule/job.h"

typedef struct StatsxCoverage
{
	List *jobs;	   /* the narrowest; several if they name different columns, or cannot run */
	bool excluded; /* the narrowest job's pattern matches, and jobs is empty */
} StatsxCoverage;

/* Every job, in the order that statsx_job_coverage() needs. */
extern List *statsx_jobs_by_table(void);
extern StatsxCoverage statsx_job_coverage(const List *jobs, Oid relid);
extern bool statsx_any_job_can_run(const List *jobs);

/* Raises an error unless it can be an exclude_pattern. */
extern void statsx_job_check_pattern(const char *pattern);

/* The job's columns in this table, which may be a partition of its own; NULL for all. */
extern Bitmapset *statsx_job_columns(const StatsxJob *job, Oid relid);

/* Follow DDL.  A NULL new_name stands for a drop. */
extern void statsx_jobs_rename_column(Oid relid, const char *old_name, const char *new_name);
extern void statsx_jobs_rename_schema(const char *old_name, const char *new_name);
extern void statsx_jobs_drop_table(Oid relid);

/* Removes the jobs whose table was dropped unnoticed. */
extern void statsx_jobs_sweep(void);

#endif
