/*
 * job.h
 *    Standing jobs: the table statsx.job.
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

/* Every job whose table or schema exists, by id. */
extern List *statsx_jobs(void);
extern StatsxJob *statsx_job_read(int64 id);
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

/* False if another transaction is changing the job. */
extern bool statsx_job_try_delete(int64 id);

/* Stores the job's schema and columns. */
extern void statsx_job_store_names(const StatsxJob *job);

/* Skips a job that another transaction is changing. */
extern void statsx_job_note_refusal(int64 id, const char *refusal);

/*
 * The jobs on one table or, for InvalidOid, on schemas and the database.  Without
 * wait there are none while statsx.job is locked, or being dropped.
 */
extern List *statsx_jobs_on(Oid relid, bool wait);

/* Does not wait either. */
extern List *statsx_jobs_of_lost_tables(void);

#endif
