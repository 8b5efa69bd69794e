/*
 * job.h
 *    Standing jobs: the table statsx.job, and which of them governs a table.
 *
 * pg_dump saves the table, so schemas, columns and roles are kept by name.
 */
#ifndef STATSX_WORKER_SCHEDULE_JOB_H
#define STATSX_WORKER_SCHEDULE_JOB_H

#include "store/format/version.h"

#define STATSX_UNSET (-1)
#define STATSX_MAX_CRON_LENGTH 500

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
	char *refusal; /* why pg_cron did not take or run it, when last asked */

	/* Each may be STATSX_UNSET. */
	double collect_ratio;
	double interval_seconds;
	int64 sample_rows;
	int64 max_full_bytes;
} StatsxJob;

typedef struct StatsxGovernors
{
	List *jobs;	   /* the narrowest; several if they name different columns, or cannot run */
	bool excluded; /* the narrowest job's pattern matches, and jobs is empty */
} StatsxGovernors;

/* Every job whose table or schema exists, by id. */
extern List *statsx_jobs(void);
extern StatsxJob *statsx_job_find(const List *jobs, int64 id);

/* Keeps others from creating a job of the same scope until this transaction ends. */
extern void statsx_job_lock_scope(const StatsxJob *job);

/*
 * Locks pg_cron's entries until this transaction ends.  Sessions that each change one do not
 * wait for each other.  Whoever wants all waits for nobody, and gets false if there is any such.
 */
extern bool statsx_jobs_lock_entries(bool all);

extern void statsx_job_insert(const StatsxJob *job);
extern void statsx_job_delete(int64 id);

/* Skips a job that another transaction is changing. */
extern void statsx_job_note_refusal(int64 id, const char *refusal);

extern StatsxGovernors statsx_job_governors(const List *jobs, Oid relid);
/* Raises an error unless it can be an exclude_pattern. */
extern void statsx_job_check_pattern(const char *pattern);

/* The job's columns in this table, which may be a partition of its own; NULL for all. */
extern Bitmapset *statsx_job_columns(const StatsxJob *job, Oid relid);

/* Every job, without waiting: none while the table is locked, or being dropped. */
extern List *statsx_jobs_for_ddl(void);

/* Follow DDL.  A NULL new_name stands for a drop. */
extern void statsx_jobs_rename_column(Oid relid, const char *old_name, const char *new_name);
extern void statsx_jobs_rename_schema(const char *old_name, const char *new_name);
extern void statsx_jobs_drop_table(Oid relid);

/* Removes the jobs whose table was dropped unnoticed. */
extern void statsx_jobs_sweep(void);

#endif
