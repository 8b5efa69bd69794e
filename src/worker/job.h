/*
 * job.h
 *    Standing jobs: the table statsx.job, and which of them governs a table.
 *
 * pg_dump saves the table, so schemas, columns and roles are kept by name.
 */
#ifndef STATSX_JOB_H
#define STATSX_JOB_H

#include "store/version.h"

#define STATSX_UNSET (-1)

typedef struct StatsxJob
{
	int64 id;
	Oid relid;	   /* with neither this nor schema, the job is on the database */
	char *schema;  /* or NULL, like the other strings */
	List *columns; /* of char *; NIL for all */
	StatsxMethod method;
	char *exclude_pattern;
	char *cron;
	char *creator;

	/* Each may be STATSX_UNSET. */
	double collect_ratio;
	double interval_seconds;
	int64 sample_rows;
	int64 max_full_bytes;
} StatsxJob;

typedef struct StatsxGovernors
{
	List *jobs;	   /* the narrowest; several if they name different columns */
	bool excluded; /* the narrowest job's pattern matches, and jobs is empty */
} StatsxGovernors;

/* Every job whose table or schema exists, by id. */
extern List *statsx_jobs(void);
extern StatsxJob *statsx_job_find(const List *jobs, int64 id);

/* Keeps others from creating or dropping jobs until this transaction ends. */
extern bool statsx_jobs_lock(bool wait);
extern void statsx_job_insert(const StatsxJob *job);
extern void statsx_job_delete(int64 id);

extern StatsxGovernors statsx_job_governors(const List *jobs, Oid relid);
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
