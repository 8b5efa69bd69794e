/*
 * last_attempt.h
 *    The table statsx.last_attempt: how the last automatic task on each table went.
 */
#ifndef STATSX_WORKER_SCHEDULE_LAST_ATTEMPT_H
#define STATSX_WORKER_SCHEDULE_LAST_ATTEMPT_H

#include "nodes/pg_list.h"

#include "common/changes.h"

/* In place of a job's id; 0 is the default policy. */
#define STATSX_MERGE_ATTEMPTS (-1)
#define STATSX_RENEWAL_ATTEMPTS (-2)

typedef struct StatsxLastAttempt
{
	Oid relid;
	int64 job_id;
	TimestampTz started_at; /* 0 if there was no attempt */
	TimestampTz ended_at;
	int failures; /* in a row */

	/* The table at the last success, for a job that reads only some columns. */
	TimestampTz succeeded_at;
	StatsxCounters baseline;
} StatsxLastAttempt;

extern StatsxLastAttempt statsx_last_attempt_read(Oid relid, int64 job_id);
extern void statsx_last_attempt_write(const StatsxLastAttempt *attempt);

extern double statsx_last_attempt_seconds(const StatsxLastAttempt *attempt);

/* Has it failed too recently to be tried again? */
extern bool statsx_last_attempt_backs_off(const StatsxLastAttempt *attempt, TimestampTz now);

/* When a task of the job last ended; 0 if none did. */
extern TimestampTz statsx_job_last_ended(int64 job_id);

/* Forgets dropped tables, and jobs other than these. */
extern void statsx_last_attempt_sweep(const List *jobs);

#endif
