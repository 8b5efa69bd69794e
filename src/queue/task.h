/*
 * task.h
 *    The tasks of all databases that are not yet over, in shared memory.
 *
 * A task stays here until its end is in statsx.task_log (task_log.h).
 *
 *    asked for:  HELD ------commit------> PENDING --> RUNNING --> SUCCESS or FAILED
 *    unasked:    PROPOSED --judged due--> PENDING
 *
 * A synchronous task begins as RUNNING.  A process that owns a task may keep a
 * pointer to it and read it without the lock; only the owner removes it.
 */
#ifndef STATSX_QUEUE_TASK_H
#define STATSX_QUEUE_TASK_H

#include "access/htup_details.h"

#include "common/collect_params.h"
#include "queue/work_item.h"
#include "store/format/version.h"

#define STATSX_MAX_TASKS 4096
#define STATSX_MAX_QUEUED_TASKS 3500 /* leaves room for synchronous ones */
#define STATSX_MAX_RUNNING_TASKS 64	 /* the upper bound of max_running_tasks */
#define STATSX_REASON_SIZE 384
#define STATSX_KILLED_REASON "killed by kill_analyze()"

/*
 * A backend reports its changes just after it commits.  A collection that
 * began sooner would take them for changes made after it.
 */
#define STATSX_REPORT_DELAY_MS 50

/* The letters of both enums are stored. */
typedef enum StatsxCause
{
	STATSX_BY_HAND = 'm',
	STATSX_BY_HEALTH = 'h',
	STATSX_BY_JOB = 'j',
	STATSX_BY_QUERY = 'q',
	STATSX_BY_LOAD = 'l',
	STATSX_BY_FEEDBACK = 'f'
} StatsxCause;

typedef enum StatsxTaskState
{
	STATSX_TASK_FREE = 0,
	STATSX_TASK_HELD = 'h',
	STATSX_TASK_PROPOSED = 'o',
	STATSX_TASK_PENDING = 'p',
	STATSX_TASK_RUNNING = 'r',
	STATSX_TASK_SUCCESS = 's',
	STATSX_TASK_FAILED = 'f'
} StatsxTaskState;

typedef enum StatsxTaskKind
{
	STATSX_ASKED,	  /* a user's request, run as given */
	STATSX_POLICY,	  /* run as the policy decides, if it finds the table due */
	STATSX_FOLLOW_UP, /* a merge, or a leaf that a manual collection wrongly skipped */
	STATSX_RECHECK,	  /* looks for such leaves; never listed, never run */
	STATSX_RENEWAL	  /* of row samples that may hold deleted rows */
} StatsxTaskKind;

typedef struct StatsxTask
{
	StatsxTaskState state;
	StatsxTaskKind kind;
	StatsxCause cause;
	Oid dbid;
	Oid anchor; /* tells it from the tasks of an extension that was dropped */
	Oid relid;
	Oid creator;
	int64 id; /* 0 until a worker draws one: a hook must not move a sequence */
	int64 job_id;

	/* As in StatsxRequest. */
	StatsxMethod method;
	bits8 columns[MaxHeapAttributeNumber / BITS_PER_BYTE + 1]; /* none: all */
	StatsxCollectParams params;

	int owner; /* a process id, or 0 */
	bool background;
	bool dormant;  /* not listed: it waits for a time at which to be judged again */
	bool vouched;  /* auto_collect was on, or its job was started, where it was proposed */
	bool presumed; /* stale as of queued_at, whatever the counters say */
	bool lengthy;
	bool noted; /* the log has its provisional row */
	bool killable;
	bool killed;
	bool interrupted; /* to release its locks, and be tried again */
	int attempts;
	int requests; /* that it stands for */
	double misestimation;
	double harm;
	double bytes;
	double family_bytes; /* of the leaves that were due with it */
	TimestampTz queued_at;
	TimestampTz ready_at;

	TimestampTz start_time;
	TimestampTz transaction_start; /* as of its last report of progress */
	TimestampTz end_time;
	float4 progress;
	int64 rows_scanned;
	int sqlstate; /* 0 if reason is a fixed text, which can hold no user's data */
	char reason[STATSX_REASON_SIZE];
} StatsxTask;

extern void statsx_task_init(void);

/* A task of this database, to be filled in further. */
extern StatsxTask statsx_task_make(StatsxTaskKind kind, StatsxCause cause, Oid relid);
extern void statsx_task_set_columns(StatsxTask *task, const Bitmapset *attnums);
extern Bitmapset *statsx_task_columns(const StatsxTask *task);
extern void statsx_task_set_failed(StatsxTask *task, int sqlstate, const char *reason);
extern bool statsx_task_is_over(const StatsxTask *task);

/* Was it set off by a query, a load or feedback, rather than by a check? */
extern bool statsx_task_is_triggered(const StatsxTask *task);

/* Adds a task as it is.  NULL if there is no room. */
extern StatsxTask *statsx_task_add(const StatsxTask *task);

/* Adds an unasked task, or joins it to an equal one that waits.  False if it was turned away. */
extern bool statsx_task_propose(const StatsxTask *task);

/* The same from a hook: also false if the lock is not free. */
extern bool statsx_task_try_propose(const StatsxTask *task);

/*
 * Queues a table with cause FEEDBACK, however healthy it is, unless it has not
 * changed at all.  The time window, rests, locks and jobs still apply.  It
 * touches only shared memory, waits for nothing and raises no error.  False if
 * auto_collect is off or nothing was queued.
 */
extern bool statsx_task_queue_feedback(Oid relid, double q_error);

/* Is a task on the table pending or running?  Reads only shared memory. */
extern bool statsx_task_is_active(Oid relid);

/* Turns away a table's query triggers until then and, if firm, its other triggers too. */
extern void statsx_task_mute(Oid relid, TimestampTz until, bool firm);

/* Has everything that was put off judged again, because the rules have changed. */
extern void statsx_task_reconsider(void);

/* For the owner.  An update that clears "owner" gives the task up. */
extern void statsx_task_update(StatsxTask *slot, const StatsxTask *task);
extern void statsx_task_remove(StatsxTask *slot);
extern void statsx_task_progress(StatsxTask *slot, double fraction, int64 rows_scanned);

/* Ends the time in which a kill sends a signal.  Returns whether the task was killed. */
extern bool statsx_task_seal(StatsxTask *slot);

/* Kills the task of that id, or the tasks of that job.  False if none was left to kill. */
extern bool statsx_task_kill(int64 id);

/* Copies of this database's tasks, dormant ones aside. */
extern List *statsx_task_list(void);
extern int statsx_task_count(void);

/* For the launcher and its workers. */
extern void statsx_task_find_due(StatsxDueWork *due_work);
extern void statsx_task_forget_database(Oid dbid);
extern void statsx_task_postpone_database(Oid dbid, TimestampTz until);

/* The process ids of the background tasks whose transaction began before that time. */
extern List *statsx_task_workers(TimestampTz before);
extern void statsx_task_interrupt(int worker);

/* Takes a task of this database that is to be judged or logged, or one that may run. */
extern StatsxTask *statsx_task_take_chore(void);
extern StatsxTask *statsx_task_take_runnable(void);

/* Gives up the tasks of an exiting worker.  One that was running fails, unless it is to resume. */
extern void statsx_task_abandon(bool resume);

/* Copies a task that has long been running in a backend and is not in the log yet. */
extern bool statsx_task_take_unnoted(StatsxTask *copy);

#endif
