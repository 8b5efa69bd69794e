/*
 * guard.c
 *    Runs work for an estimate so that it can neither fail the query nor be noticed by it.
 *
 * Only a subtransaction releases what failed code may hold.  It takes no
 * transaction id, since nothing is written.
 *
 * Two signals are blocked meanwhile.  SIGUSR1 brings conflicts with recovery,
 * which end a session that is in a subtransaction.  SIGINT brings cancellations
 * and timeouts: without it, every error is the work's own, whatever its
 * SQLSTATE.  So that neither waits long, a timer looks at the work every few
 * milliseconds, and stops it by a cancellation of our own.
 */
#include "postgres.h"

#include <time.h>

#include "access/xact.h"
#include "access/xlog.h"
#include "libpq/pqsignal.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "common/guard.h"
#include "common/subxact.h"

/* Most work is over before the first check. */
#define CHECK_INTERVAL_MS 5

#define WAIT_CLASS_MASK 0xFF000000U

typedef struct Guard
{
	void (*work)(void *arg);
	void *arg;
	const StatsxTimeLimit *limit;
	int64 first_check_us; /* the time then; zero before */
	volatile sig_atomic_t working;
	volatile sig_atomic_t stopped;
	volatile sig_atomic_t lock_timed_out;
} Guard;

/* What is changed of the session while work runs. */
typedef struct Session
{
	sigset_t unblocked;
	CommandDest destination;
	int log_min_messages;
	int track_functions;
	int max_parallel_workers;
} Session;

/* The outermost one.  A function that runs under it may plan queries of its own. */
static Guard *volatile active_guard;

static Session saved;

static TimeoutId check_timer = MAX_TIMEOUTS;

static int64
time_us(const StatsxTimeLimit *limit)
{
	struct timespec now;

	clock_gettime(limit->by_the_clock ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID, &now);
	return (int64) now.tv_sec * USECS_PER_SEC + now.tv_nsec / 1000;
}

/* For an estimate CPU time counts, so that a busy machine gets the same plans as an idle one. */
static bool
exceeds_limit(Guard *guard)
{
	if (guard->limit == NULL)
		return false;
	if (guard->first_check_us == 0)
		guard->first_check_us = time_us(guard->limit);
	return time_us(guard->limit) - guard->first_check_us > guard->limit->cpu_us;
}

/* On a standby, the holder of a lock may be the startup process, waiting for us in turn. */
static bool
is_waiting(void)
{
	uint32 event = *(volatile uint32 *) my_wait_event_info;

	return (event & WAIT_CLASS_MASK) == PG_WAIT_LOCK ||
		   (event & WAIT_CLASS_MASK) == PG_WAIT_EXTENSION || event == WAIT_EVENT_PG_SLEEP;
}

static bool
is_cancel_pending(void)
{
	sigset_t pending;

	return sigpending(&pending) == 0 && sigismember(&pending, SIGINT) == 1;
}

/* Runs in the handler of SIGALRM. */
static void
check_work(void)
{
	Guard *guard = active_guard;

	if (guard == NULL || !guard->working)
		return;
	guard->lock_timed_out |= get_timeout_indicator(LOCK_TIMEOUT, false);
	if (guard->stopped || is_cancel_pending() || is_waiting() || exceeds_limit(guard))
	{
		guard->stopped = true;
		QueryCancelPending = true;
		InterruptPending = true;
	}
}

void
statsx_guard_unmute_fatal(ErrorData *error)
{
	if (active_guard != NULL && error->elevel >= FATAL)
	{
		whereToSendOutput = saved.destination;
		log_min_messages = saved.log_min_messages;
		error->output_to_client = saved.destination == DestRemote;
	}
}

/* A timer cannot be registered in the postmaster, so this waits for the first use. */
static void
prepare_backend(void)
{
	if (check_timer == MAX_TIMEOUTS)
		check_timer = RegisterTimeout(USER_TIMEOUT, check_work);
}

/* Every rollback sets the signal mask to UnBlockSig, so that has to change too. */
static void
block_signals(void)
{
	sigset_t blocked = UnBlockSig;

	sigaddset(&blocked, SIGINT);
	if (RecoveryInProgress())
		sigaddset(&blocked, SIGUSR1);
	sigprocmask(SIG_SETMASK, &blocked, NULL);

	/* What has arrived already is the statement's.  Its abort unblocks the signals. */
	CHECK_FOR_INTERRUPTS();
	UnBlockSig = blocked;
}

/* INFO ignores client_min_messages, so the client is detached.  Parallel workers need SIGUSR1. */
static void
isolate_session(void)
{
	saved = (Session){UnBlockSig, whereToSendOutput, log_min_messages, pgstat_track_functions,
					  max_parallel_workers};
	block_signals();
	whereToSendOutput = DestNone;
	log_min_messages = Max(log_min_messages, FATAL);
	pgstat_track_functions = TRACK_FUNC_OFF;
	max_parallel_workers = 0;
}

static void
restore_session(void)
{
	whereToSendOutput = saved.destination;
	log_min_messages = saved.log_min_messages;
	pgstat_track_functions = saved.track_functions;
	max_parallel_workers = saved.max_parallel_workers;
	UnBlockSig = saved.unblocked;
	sigprocmask(SIG_SETMASK, &UnBlockSig, NULL);
}

static void
run_read_only(void *arg)
{
	Guard *guard = arg;

	XactReadOnly = true;
	PG_TRY();
	{
		guard->working = true;
		guard->work(guard->arg);
	}
	PG_FINALLY();
	{
		guard->working = false;
		if (guard->stopped)
			QueryCancelPending = false;
	}
	PG_END_TRY();
}

static ErrorData *
run_outermost(Guard *guard)
{
	ErrorData *volatile error = NULL;

	prepare_backend();
	isolate_session();
	PG_TRY();
	{
		active_guard = guard;
		enable_timeout_every(check_timer,
							 TimestampTzPlusMilliseconds(GetCurrentTimestamp(), CHECK_INTERVAL_MS),
							 CHECK_INTERVAL_MS);
		error = statsx_subxact_run(run_read_only, guard, STATSX_SUBXACT_ROLLBACK);
	}
	PG_FINALLY();
	{
		disable_timeout(check_timer, false);
		active_guard = NULL;
		restore_session();
	}
	PG_END_TRY();
	return error;
}

/* Raises what the blocked signals have brought, except for the work's own lock timeout. */
static void
pass_on_interrupts(const Guard *guard, ErrorData *error, bool had_timeout)
{
	bool timed_out = had_timeout && !get_timeout_active(STATEMENT_TIMEOUT);

	if ((get_timeout_indicator(LOCK_TIMEOUT, true) || guard->lock_timed_out) && !timed_out)
		QueryCancelPending = false;

	/* Our own cancellation has used up the timeout's indicator, and so has its message. */
	if (timed_out && !get_timeout_indicator(STATEMENT_TIMEOUT, false) && error != NULL &&
		error->sqlerrcode == ERRCODE_QUERY_CANCELED)
	{
		QueryCancelPending = false;
		statsx_subxact_rethrow(error);
	}
	CHECK_FOR_INTERRUPTS();
}

/* The error's text stays out of the log: it may quote a sampled value. */
static void
log_failure(const char *action, Oid relid, const ErrorData *error, bool stopped)
{
	static Oid last_relid = InvalidOid;

	if (relid == last_relid || !OidIsValid(relid))
		return;
	last_relid = relid;
	ereport(LOG_SERVER_ONLY,
			(errmsg("statsx could not %s of table \"%s\"", action, get_rel_name(relid)),
			 stopped ? errdetail("It took too long. The estimate was made without it.") :
					   errdetail("The error had SQLSTATE %s. The estimate was made without it.",
								 unpack_sql_state(error->sqlerrcode))));
}

bool
statsx_is_guarded(void)
{
	return active_guard != NULL;
}

bool
statsx_can_guard(void)
{
	return !IsInParallelMode() && INTERRUPTS_CAN_BE_PROCESSED();
}

bool
statsx_guarded(void (*work)(void *arg), void *arg, StatsxTimeLimit *limit, const char *action,
			   Oid relid)
{
	Guard guard = {.work = work, .arg = arg, .limit = limit};
	bool had_timeout = get_timeout_active(STATEMENT_TIMEOUT);
	ErrorData *error;

	if (!statsx_can_guard())
		return false;
	if (active_guard == NULL)
	{
		error = run_outermost(&guard);
		pass_on_interrupts(&guard, error, had_timeout);
	}
	else
	{
		error = statsx_subxact_run(run_read_only, &guard, STATSX_SUBXACT_ROLLBACK);
		if (error != NULL && active_guard->stopped)
			statsx_subxact_rethrow(error);
	}

	if (limit != NULL)
		limit->exceeded = guard.stopped;
	if (error == NULL && !guard.stopped)
		return true;
	log_failure(action, relid, error, guard.stopped);
	if (error != NULL)
		FreeErrorData(error);
	return false;
}
