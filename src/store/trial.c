/*
 * trial.c
 *    Begins, advances and ends the trials of stored versions.
 *
 * A trial's end is in the header, so every session sees the same state, whatever
 * its own settings, and a trial ends on time with no worker.  Settings bear on
 * a running trial only through worker/schedule/trial_clock.c, which writes down what
 * they mean for it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "common/columns.h"
#include "common/family.h"
#include "common/settings.h"
#include "queue/remerge.h"
#include "store/catalog/catalog.h"
#include "store/catalog/collectable.h"
#include "store/state.h"
#include "store/store.h"
#include "store/trial.h"

/* A commit that follows sooner than this is not worth another write of the header. */
#define PROMPT_COMMIT (USECS_PER_SEC / 10)

typedef struct TrialEnd
{
	StatsxStatus status;
	const char *reason;
	bool done;
} TrialEnd;

typedef struct ClockReading
{
	int64 window;
	bool usable;
	TimestampTz since;
	TimestampTz now;
} ClockReading;

/* StatsxHeader of the canaries that this transaction has made, in TopTransactionContext. */
static List *new_canaries;

static void
forget_new_canaries(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
		new_canaries = NIL;
}

/* The present, for a clock that is being set: it must not precede statsx_clock_runs_since(). */
static TimestampTz
clock_now(void)
{
	TimestampTz since = statsx_clock_runs_since();
	TimestampTz now = GetCurrentTimestamp();

	return since != DT_NOEND && since > now ? since : now;
}

static StatsxTrial
trial_for(const StatsxHeader *header, const StatsxInForce *in_force, TimestampTz now)
{
	StatsxTableConfig config = statsx_config_read(header->relid);
	bool has_stable = in_force->stable != NULL ||
					  (in_force->canary && !statsx_canary_is_replaceable(in_force->canary));
	const StatsxTrialRules rules = {
		.window = statsx_config_window(&config),
		.first_window = statsx_settings.first_canary_window_s * USECS_PER_SEC,
		.local_window =
			config.canary_window == STATSX_DEFAULT_WINDOW && statsx_settings.canary_window_is_local,
		.has_traffic = statsx_settings.canary_fraction > 0 ||
					   statsx_settings.canary_mode != STATSX_CANARY_AUTO,
		.has_stable = has_stable,
		.has_stock = has_stable || statsx_has_stock_statistics(header->relid, header->inherited),

		/* While statsx is off, a routine ANALYZE must not promote a canary that is waiting. */
		.automatic = header->automatic || (!statsx_settings.enabled && in_force->canary != NULL),
	};

	return statsx_trial_begin(&rules, now);
}

bool
statsx_would_be_canary(const StatsxHeader *header)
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
end_trial(StatsxHeader *header, void *arg)
{
	TrialEnd *end = arg;

	if (header->status != STATSX_LIVE)
		return;
	header->trial.end = Min(header->trial.end, GetCurrentTimestamp());
	header->trial.left = 0;
	header->status = end->status;
	if (end->reason != NULL)
		header->reason = pstrdup(end->reason);
	end->done = true;
}

static void
retire_untried(StatsxHeader *header, void *arg)
{
	if (header->trial.left > 0)
		end_trial(header, &(TrialEnd){.status = STATSX_RETIRED, .reason = STATSX_RETIRED_UNTRIED});
}

bool
statsx_yield_to_copy(const StatsxHeader *header)
{
	const StatsxHeader *canary = statsx_in_force_now(header->relid, header->inherited).canary;

	if (canary == NULL || canary->id != header->id)
		return false;
	if (!statsx_canary_is_replaceable(canary))
		statsx_store_update(canary, retire_untried, NULL, true);
	return true;
}

void
statsx_begin_trial(StatsxHeader *header)
{
	StatsxInForce in_force = statsx_in_force_now(header->relid, header->inherited);

	header->ranked_at = clock_now();
	header->trial = trial_for(header, &in_force, header->ranked_at);
	if (header->trial.left > 0)
		note_new_canary(header);

	/* Collections do not wait for each other, and the other is retiring it too. */
	if (in_force.canary != NULL && statsx_canary_is_replaceable(in_force.canary))
		statsx_storage_of(header->relid)
			->update_header(in_force.canary, retire_untried, NULL, false);
}

static void
mark_group_trial(StatsxHeader *header, void *arg)
{
	int64 length = *(const int64 *) arg;

	header->trial = (StatsxTrial){header->ranked_at + length, length, length, true};
	header->reason = pstrdup(STATSX_ADDS_GROUPS);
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
	const ClockReading *reading = arg;

	statsx_trial_advance(&header->trial, reading->usable, reading->since, reading->now);
	statsx_trial_shorten(&header->trial, reading->window, reading->now);
}

StatsxTrial
statsx_advance_trial(const StatsxHeader *canary, int64 window, bool usable, bool wait)
{
	ClockReading reading = {window, usable, statsx_clock_runs_since(), clock_now()};
	const StatsxTrial before = canary->trial;
	StatsxHeader after = *canary;
	bool replan;

	read_clock(&after, &reading);
	replan = after.trial.end != before.end || after.trial.length != before.length ||
			 after.trial.left == 0;
	if (!replan && before.left - after.trial.left < statsx_trial_step(&before) / 2)
		return before;
	if (!statsx_storage_of(canary->relid)->update_header(canary, read_clock, &reading, wait))
		return before;
	if (replan)
		statsx_invalidate_table(canary->relid);
	return after.trial;
}

static void
restart_clock(StatsxHeader *header, void *stop)
{
	if (header->trial.left > 0)
		header->trial.end = *(const bool *) stop ? DT_NOEND : clock_now() + header->trial.left;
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

List *
statsx_tree_canaries(Oid relid)
{
	List *canaries = NIL;
	ListCell *cell;

	foreach(cell, statsx_tree_tables(relid))
		for (int inherited = 0; inherited <= 1; inherited++)
		{
			const StatsxHeader *canary = statsx_in_force_now(lfirst_oid(cell), inherited).canary;

			if (canary != NULL)
				canaries = lappend(canaries, unconstify(StatsxHeader *, canary));
		}
	return canaries;
}

bool
statsx_promote(const StatsxHeader *canary)
{
	TrialEnd end = {.status = STATSX_LIVE};

	statsx_store_update(canary, end_trial, &end, true);
	return end.done;
}

/* Records that a stable version's trial is over, or rejecting its successor would resume it. */
static void
close_finished_trial(const StatsxHeader *stable)
{
	if (stable != NULL && stable->trial.left > 0)
		statsx_promote(stable);
}

static bool
withdraw_one(const StatsxHeader *canary, StatsxStatus status, const char *reason)
{
	TrialEnd end = {.status = status, .reason = reason};

	statsx_store_update(canary, end_trial, &end, true);
	if (end.done)
		close_finished_trial(statsx_store_newest(canary->relid, canary->inherited));
	return end.done;
}

/* Parents go first, as in a walk down the tree, so that two sessions cannot deadlock. */
bool
statsx_withdraw(const StatsxHeader *canary, StatsxStatus status, const char *reason)
{
	const List *ancestors = statsx_ancestors(canary->relid);

	for (int i = list_length(ancestors) - 1; i >= 0; i--)
	{
		const StatsxHeader *merged = statsx_in_force_now(list_nth_oid(ancestors, i), true).canary;

		if (merged != NULL && merged->id > canary->id)
			withdraw_one(merged, status, reason);
	}
	return withdraw_one(canary, status, reason);
}

void
statsx_set_window(Oid relid, int64 window)
{
	ListCell *cell;

	statsx_config_set_window(relid, window);
	foreach(cell, statsx_tree_canaries(relid))
	{
		const StatsxHeader *canary = lfirst(cell);
		int64 own = statsx_config_read(canary->relid).canary_window;

		if (window <= 0 && (canary->relid == relid || own <= 0))
			statsx_promote(canary);
		else if (own > 0 && own < canary->trial.length)
			statsx_advance_trial(canary, own, canary->trial.end != DT_NOEND, true);
	}
}

int
statsx_lock_table_stats(Oid relid)
{
	int retired = 0;
	ListCell *cell;

	foreach(cell, statsx_tree_canaries(relid))
		retired += statsx_withdraw(lfirst(cell), STATSX_RETIRED, STATSX_RETIRED_BY_LOCK);
	if (retired > 0)
		statsx_merge_parents_later(relid);

	/* A restart must not resume a trial that has just run out. */
	foreach(cell, statsx_tree_tables(relid))
		for (int inherited = 0; inherited <= 1; inherited++)
			close_finished_trial(statsx_store_newest(lfirst_oid(cell), inherited));
	statsx_config_set_lock(relid, true);
	return retired;
}
