/*
 * task.h
 *    A task: one collection, merge or renewal of a sample, as the views list it.
 *
 * It is in shared memory (task_table.h) until its end is in statsx.task_log.
 *
 *    manual:     HELD -------commit-----> PENDING --> RUNNING --> SUCCESS or FAILED
 *    automatic:  PROPOSED --found due---> PENDING
 *
 * A synchronous task begins as RUNNING.
 */
#ifndef STATSX_QUEUE_TASK_H
#define STATSX_QUEUE_TASK_H

#include "access/htup_details.h"
#include "nodes/bitmapset.h"

#include "common/collect_params.h"
#include "store/catalog/header.h"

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
	Oid installation; /* statsx_installation_oid(), when the task was made */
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
	bool deferred;	   /* not listed: it waits to be checked again at ready_at */
	bool auto_allowed; /* auto_collect was on, or its job was started, where it was proposed */
	bool assume_stale; /* stale as of queued_at, whatever the counters say */
	bool lengthy;	   /* it is expected to run long, so may not take the last worker */
	bool start_logged; /* the log has its provisional row */
	bool killable;	   /* its owner may be sent SIGINT */
	bool killed;
	bool interrupted; /* to release its locks, and be tried again */
	int attempts;
	int requests;		  /* how many were joined in it */
	double misestimation; /* the q-error that feedback reported */
	double harm;		  /* its priority: statsx_harm() */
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

/* A task of this database, to be filled in further. */
extern StatsxTask statsx_task_make(StatsxTaskKind kind, StatsxCause cause, Oid relid);
extern void statsx_task_set_columns(StatsxTask *task, const Bitmapset *attnums);
extern Bitmapset *statsx_task_columns(const StatsxTask *task);
extern void statsx_task_set_failed(StatsxTask *task, int sqlstate, const char *reason);
extern bool statsx_task_is_over(const StatsxTask *task);

/* Was it set off by a query, a load or feedback, rather than by a check? */
extern bool statsx_task_is_triggered(const StatsxTask *task);

#endif
