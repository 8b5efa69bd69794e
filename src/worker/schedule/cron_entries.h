/*
 * cron_entries.h
 *    Changes pg_cron's entries for this database, wherever pg_cron is installed.
 */
#ifndef STATSX_WORKER_SCHEDULE_CRON_ENTRIES_H
#define STATSX_WORKER_SCHEDULE_CRON_ENTRIES_H

#include "worker/schedule/job.h"

typedef struct StatsxCronEntry
{
	int64 job_id;
	Oid creator; /* needs USAGE on pg_cron's schema */
	Oid role;	 /* pg_cron logs in as this one */
	char schedule[STATSX_MAX_CRON_LENGTH + 1];

	/* The answer: why the entry was not made or does not run.  The SQLSTATE is 0 if all is well. */
	int sqlstate;
	char problem[256];
} StatsxCronEntry;

/*
 * Makes the entries of one job, or for 0 of all jobs, equal to these.  Each stands or falls by
 * itself, and gets its own answer.  A rollback undoes this only in pg_cron's own database.
 */
extern void statsx_cron_set_entries(int64 job_id, StatsxCronEntry *entries, int count);

extern PGDLLEXPORT void statsx_cron_main(Datum argument);

#endif
