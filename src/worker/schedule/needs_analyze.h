/*
 * needs_analyze.h
 *    Applies policy/schedule.h to a table: is an automatic task on it due, and how?
 */
#ifndef STATSX_WORKER_SCHEDULE_NEEDS_ANALYZE_H
#define STATSX_WORKER_SCHEDULE_NEEDS_ANALYZE_H

#include "queue/task.h"
#include "worker/schedule/job_scope.h"

/* What the decisions of one check share.  It lives in the memory context it was made in. */
typedef struct StatsxCheckState
{
	TimestampTz now;
	List *jobs;
	int window_wait;   /* seconds until the daily window opens */
	List *stale_trees; /* private */
} StatsxCheckState;

typedef enum StatsxNeed
{
	STATSX_DUE,
	STATSX_DUE_LATER, /* at the task's ready_at */
	STATSX_HEALTHY,
	STATSX_BARRED /* by a lock, a job, a setting or the time of day */
} StatsxNeed;

extern StatsxCheckState statsx_check_begin(void);

/*
 * Decides on a task of kind STATSX_POLICY.  If it is due, now or later, this fills
 * in its job, method, columns, size and harm.
 */
extern StatsxNeed statsx_needs_analyze(StatsxCheckState *check, StatsxTask *task);

/* Will the periodic check or pg_cron ever collect the table? */
extern bool statsx_is_auto_collected(const StatsxCheckState *check, Oid relid);

/* When a lock (DT_NOEND) or a canary window stops holding back new versions; 0 if none does. */
extern TimestampTz statsx_held_until(Oid relid, bool inherited);

/* Would the task keep small tables waiting?  Its bytes must be set. */
extern bool statsx_is_lengthy(const StatsxTask *task, double last_duration);

/* The size of a table with everything below it; INFINITY if some of that is foreign. */
extern double statsx_tree_bytes(Oid relid);

#endif
