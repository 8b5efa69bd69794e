/*
 * trial.c
 *    Begins, advances and stops the trials of stored versions.
 *
 * A trial's end is in the header, so every session sees the same state, whatever
 * its own settings, and a trial ends on time with no worker.  Settings bear on
 * a running trial only through worker/schedule/trial_clock.c, which writes down what
 * they mean for it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "port/atomics.h"
#include "storage/shmem.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "common/settings.h"
#include "common/shmem.h"
#include "store/catalog/catalog.h"
#include "store/catalog/storage.h"
#include "store/state.h"
#include "store/store.h"
#include "store/trial.h"

/* The reason of a version that is tried for its groups.  It is stored. */
#define ADDS_GROUPS "adds column groups that were learnt from the workload"

/* A commit that follows sooner than this is not worth another write of the header. */
#define PROMPT_COMMIT (USECS_PER_SEC / 10)

typedef struct Reading
{
	int64 window;
	bool usable;
	TimestampTz since;
	TimestampTz now;
} Reading;

/* When this server was first seen out of recovery; 0 until then.  A crash resets it. */
static pg_atomic_uint64 *primary_since;

/* StatsxHeader of the canaries that this transaction has made, in TopTransactionContext. */
static List *new_canaries;

static Size
area_size(void)
{
	return sizeof(pg_atomic_uint64);
}

static void
attach_area(LWLockPadded *locks)
{
	bool found;

	primary_since = ShmemInitStruct("statsx canary clock", area_size(), &found);
	if (!found)
		pg_atomic_init_u64(primary_since, 0);
}

static void
forget_new_canaries(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
		new_canaries = NIL;
}

void
statsx_trial_init(void)
{
	static const StatsxShmemArea area = {"statsx canary clock", area_size, 0, attach_area};

	statsx_shmem_register(&area);
}

/* A standby cannot tell whether the primary's clock runs, so waits to hear that a trial is over. */
static TimestampTz
clock_runs_since(void)
{
	uint64 unset = 0;

	if (RecoveryInProgress())
		return DT_NOEND;
	if (pg_atomic_read_u64(primary_since) == 0)
		pg_atomic_compare_exchange_u64(primary_since, &unset, GetCurrentTimestamp());
	return (TimestampTz) pg_atomic_read_u64(primary_since);
}

/* The present, for a clock that is being set: it must not precede clock_runs_since(). */
static TimestampTz
clock_now(void)
{
	TimestampTz since = clock_runs_since();
	TimestampTz now = GetCurrentTimestamp();

	return since != DT_NOEND && since > now ? since : now;
}

StatsxTrial
statsx_header_trial(const StatsxHeader *header)
{
	return (StatsxTrial){header->canary_until, header->canary_length, header->canary_left,
						 header->first_canary};
}

static void
set_trial(StatsxHeader *header, StatsxTrial trial)
{
	header->canary_until = trial.end;
	header->canary_length = trial.length;
	header->canary_left = trial.left;
	header->first_canary = trial.windowless;
}

TimestampTz
statsx_canary_end(const StatsxHeader *header, TimestampTz now)
{
	const StatsxTrial trial = statsx_header_trial(header);

	return trial.left > 0 ? statsx_trial_end(&trial, clock_runs_since(), now) : 0;
}

bool
statsx_tries_groups(const StatsxHeader *canary)
{
	return canary->reason != NULL && strcmp(canary->reason, ADDS_GROUPS) == 0;
}

bool
statsx_canary_yields(const StatsxHeader *canary)
{
	return canary->canary_until == DT_NOEND || statsx_tries_groups(canary);
}

static StatsxTrial
trial_for(const StatsxHeader *header, const StatsxInForce *in_force, TimestampTz now)
{
	StatsxTableConfig config = statsx_config_read(header->relid);
	bool has_stable =
		in_force->stable != NULL || (in_force->canary && !statsx_canary_yields(in_force->canary));
	const StatsxTrialRules rules = {
		.window = statsx_config_window(&config),
		.first_window = statsx_settings.first_canary_window_s * USECS_PER_SEC,
		.local_window =
			config.canary_window == STATSX_DEFAULT_WINDOW && statsx_settings.canary_window_is_local,
		.has_traffic = statsx_settings.canary_fraction > 0 ||
					   statsx_settings.canary_mode != STATSX_CANARY_AUTO,
		.has_stable = has_stable,
		.has_stock = has_stable || statsx_has_stock_statistics(header->relid, header->inherited),

		/* While statsx is off, a routine ANALYZE is no wish to skip a trial that is waiting. */
		.automatic = header->automatic || (!statsx_settings.enabled && in_force->canary != NULL),
	};

	return statsx_trial_begin(&rules, now);
}

bool
statsx_would_be_tried(const StatsxHeader *header)
{
	StatsxInForce in_force = statsx_in_force_now(header->relid, header->inherited);

	return trial_for(header, &in_force, GetCurrentTimestamp()).left > 0;
}

static void
note_new_canary(const StatsxHeader *header)
{
	static bool registered;
	MemoryContext caller;

	if (statsx_storage_of(header->relid) != &statsx_table_storage)
		return;
	if (!registered)
		RegisterXactCallback(forget_new_canaries, NULL);
	registered = true;
	caller = MemoryContextSwitchTo(TopTransactionContext);
	new_canaries = lappend(new_canaries, statsx_header_copy(header));
	MemoryContextSwitchTo(caller);
}

static void
retire_untried(StatsxHeader *header, void *arg)
{
	if (header->status != STATSX_LIVE || header->canary_left == 0)
		return;
	header->status = STATSX_RETIRED;
	header->reason = pstrdup(STATSX_RETIRED_UNTRIED);
	header->canary_until = Min(header->canary_until, GetCurrentTimestamp());
	header->canary_left = 0;
}

void
statsx_begin_trial(StatsxHeader *header)
{
	StatsxInForce in_force = statsx_in_force_now(header->relid, header->inherited);

	header->ranked_at = clock_now();
	set_trial(header, trial_for(header, &in_force, header->ranked_at));
	if (header->canary_left > 0)
		note_new_canary(header);

	/* Collections do not wait for each other, and the other is retiring it too. */
	if (in_force.canary != NULL && statsx_canary_yields(in_force.canary))
		statsx_storage_of(header->relid)
			->update_header(in_force.canary, retire_untried, NULL, false);
}

static void
mark_group_trial(StatsxHeader *header, void *arg)
{
	int64 length = *(const int64 *) arg;

	set_trial(header, (StatsxTrial){header->ranked_at + length, length, length, true});
	header->reason = pstrdup(ADDS_GROUPS);
	note_new_canary(header);
}

void
statsx_begin_group_trial(const StatsxHeader *header, int64 length)
{
	statsx_store_update(header, mark_group_trial, &length, true);
}

static void
read_clock(StatsxHeader *header, void *arg)
{
	const Reading *reading = arg;
	StatsxTrial trial = statsx_header_trial(header);

	statsx_trial_advance(&trial, reading->usable, reading->since, reading->now);
	statsx_trial_shorten(&trial, reading->window, reading->now);
	set_trial(header, trial);
}

StatsxTrial
statsx_advance_trial(const StatsxHeader *canary, int64 window, bool usable, bool wait)
{
	Reading reading = {window, usable, clock_runs_since(), clock_now()};
	const StatsxTrial before = statsx_header_trial(canary);
	StatsxHeader after = *canary;
	bool replan;

	read_clock(&after, &reading);
	replan = after.canary_until != before.end || after.canary_length != before.length ||
			 after.canary_left == 0;
	if (!replan && before.left - after.canary_left < statsx_trial_step(&before) / 2)
		return before;
	if (!statsx_storage_of(canary->relid)->update_header(canary, read_clock, &reading, wait))
		return before;
	if (replan)
		statsx_store_invalidate(canary->relid);
	return statsx_header_trial(&after);
}

static void
restart_clock(StatsxHeader *header, void *stop)
{
	if (header->canary_left > 0)
		header->canary_until = *(const bool *) stop ? DT_NOEND : clock_now() + header->canary_left;
}

bool
statsx_restart_new_trials(bool stop)
{
	ListCell *cell;

	if (new_canaries == NIL || !statsx_available() || !statsx_store_intact())
		return false;
	PushActiveSnapshot(GetTransactionSnapshot());
	foreach(cell, new_canaries)
	{
		const StatsxHeader *canary = lfirst(cell);

		if (stop || GetCurrentTimestamp() - canary->ranked_at > PROMPT_COMMIT)
			statsx_store_update(canary, restart_clock, &stop, true);
	}
	PopActiveSnapshot();
	return true;
}
