/*
 * recipes.c
 *    Chooses the recipe of each plan, and learns from its executions whether to try another.
 *
 * A pin comes from this backend's copy of them.  A trial is in the statement's
 * entry, which the planner only looks up if a flag in shared memory says so.
 * Each execution raises the flag again, so it needs no lock.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "common/hashfn.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "common/settings.h"
#include "common/shmem.h"
#include "observe/history/dry_run.h"
#include "observe/history/recipes.h"
#include "store/catalog/pins.h"

#define FLAGS 4096

/* A use that was suspected in vain is left alone until it has this many times the calls. */
#define REVIEW_FACTOR 8

/* Stock's plan must have been so much faster beside an execution that overran. */
#define RESCUE_RATIO 2

/* Each holds the hash of a statement whose next plan needs its entry. */
static uint32 *flags;

/* An execution may be planned twice, as a generic and a custom plan, but is drawn once. */
static struct
{
	uint64 queryid;
	uint16 round;
	StatsxSide side;
} last_draw;

void
statsx_recipes_init(void)
{
	statsx_shmem_register((StatsxShmemArea){.name = "statsx recipe flags",
											.size = FLAGS * sizeof(uint32),
											.address = (void **) &flags});
}

static uint32
flag_of(const StatsxStatementKey *key)
{
	return murmurhash32((uint32) key->queryid + key->signature + key->role * 31 + key->database);
}

static void
raise_flag(const StatsxStatementKey *key)
{
	flags[flag_of(key) % FLAGS] = flag_of(key);
}

static double
dry_run_limit(const StatsxStatement *entry)
{
	return statsx_dry_run_limit(&entry->gain, &entry->total,
								statsx_trial_allowance(&entry->trial, &entry->total),
								entry->overruns);
}

static void
draw_recipe(StatsxRecipeTrial *trial, StatsxChoice *choice)
{
	if (last_draw.queryid != choice->queryid || last_draw.round != trial->round)
		last_draw.side =
			statsx_trial_draw(trial, pg_prng_double(&pg_global_prng_state), GetCurrentTimestamp());
	if (last_draw.side == STATSX_NO_SIDE)
	{
		last_draw.round = 0;
		return;
	}
	last_draw.queryid = choice->queryid;
	last_draw.round = choice->round = trial->round;
	if (last_draw.side == STATSX_SCREENING)
	{
		choice->dry_run = trial->remedy;
		choice->dry_run_ms = trial->screening_ms;
		choice->round = trial->screening_ms > 0 ? trial->round : 0;
		return;
	}
	choice->remedy = trial->remedy;
	choice->unless_changed =
		last_draw.side == STATSX_CURRENT_SIDE && trial->avoids && !choice->plans_once;
	if (last_draw.side == STATSX_CURRENT_SIDE && !choice->unless_changed)
		choice->remedy.recipe = STATSX_CURRENT;
}

static void
follow_entry(StatsxStatement *entry, bool repeatable, StatsxChoice *choice)
{
	StatsxRecipeTrial *trial = &entry->trial;

	switch (trial->phase)
	{
		case STATSX_TRYING:
			if (!repeatable)
				statsx_trial_screened(trial, STATSX_NO_DRY_RUN, &entry->total);
			if (trial->phase == STATSX_TRYING)
				draw_recipe(trial, choice);
			break;
		case STATSX_TO_PIN:
			choice->remedy = trial->remedy;
			choice->pin = STATSX_AUTOMATIC_PIN;
			break;
		case STATSX_TO_UNPIN:
			choice->remedy.recipe = STATSX_CURRENT;
			choice->pin = STATSX_NO_PIN;
			break;
		case STATSX_WATCHING:
			flags[flag_of(&entry->key) % FLAGS] = 0;
			choice->dry_run.recipe = STATSX_STOCK;
			choice->dry_run_ms = dry_run_limit(entry);
			if (choice->dry_run_ms == 0)
				break;
			statsx_dry_run_begin(&entry->gain, &entry->total);
			entry->gain.unrepeatable = !repeatable;
			if (!repeatable || choice->remedy.recipe == STATSX_STOCK)
				choice->dry_run_ms = 0;
	}
}

void
statsx_choose_recipe(Query *query, StatsxChoice *choice)
{
	const StatsxStatementKey key =
		statsx_statement_key(choice->queryid, choice->signature, GetUserId());
	StatsxStatement *entry;
	StatsxPin pin;
	bool repeatable;

	if (statsx_pin_find(choice->queryid, choice->signature, key.role, &pin) &&
		(!pin.automatic || statsx_settings.auto_correct))
	{
		choice->remedy = pin.remedy;
		choice->pin = pin.automatic ? STATSX_AUTOMATIC_PIN : STATSX_USER_PIN;
		choice->until = pin.expires;
	}
	if (flags[flag_of(&key) % FLAGS] != flag_of(&key) || choice->pin == STATSX_USER_PIN ||
		!statsx_settings.auto_correct || !statsx_settings.track_plans ||
		statsx_settings.canary_mode != STATSX_CANARY_AUTO)
		return;
	repeatable = !choice->plans_once && statsx_is_repeatable(query);
	entry = statsx_statement_lock(&key, LW_EXCLUSIVE);
	if (entry != NULL)
	{
		follow_entry(entry, repeatable, choice);
		statsx_statement_unlock(entry);
	}
}

void
statsx_return_draw(const StatsxPlanTag *tag)
{
	const StatsxStatementKey key = statsx_statement_key(tag->queryid, tag->signature, GetUserId());
	StatsxStatement *entry;

	if (last_draw.queryid != tag->queryid || last_draw.round != tag->round)
		return;
	last_draw.round = 0;
	entry = statsx_statement_lock(&key, LW_EXCLUSIVE);
	if (entry == NULL)
		return;
	if (entry->trial.round == tag->round)
		statsx_trial_undraw(&entry->trial, last_draw.side);
	statsx_statement_unlock(entry);
}

/* A standby cannot store a pin.  A canary's own plans have their own verdict. */
void
statsx_prepare_judging(StatsxTimedExecution *execution)
{
	const StatsxPlanTag *tag = &execution->tag;
	StatsxPin pin;

	execution->judged = statsx_settings.auto_correct && statsx_settings.enabled &&
						statsx_settings.canary_mode == STATSX_CANARY_AUTO &&
						tag->pin != STATSX_USER_PIN && tag->use.arm == STATSX_ARM_STABLE &&
						!RecoveryInProgress();
	if (execution->judged && tag->pin == STATSX_AUTOMATIC_PIN &&
		statsx_pin_find(tag->queryid, tag->signature, execution->role, &pin))
	{
		execution->pin = pin.remedy;
		execution->pinned_at = pin.since;
	}
}

static bool
is_unpinned(const StatsxPlanTag *tag)
{
	return tag->pin == STATSX_NO_PIN && tag->use.recipe == STATSX_CURRENT;
}

static void
act_on(StatsxStatement *entry, StatsxPlanUse *use, const StatsxSuspicion *suspicion)
{
	if (suspicion->recipes != 0 && statsx_try_recipes(&entry->trial, suspicion, &entry->total))
		use->next_review = REVIEW_FACTOR * Max(use->timed.count, 1);
}

static void
add_dry_run(StatsxStatement *entry, const StatsxPlanUse *use, const StatsxTimedExecution *execution)
{
	const StatsxDryRun *run = &execution->dry_run;
	const StatsxTiming *timing = &execution->timing;

	entry->total.ms += run->spent_ms;
	entry->trial.lost_ms += run->spent_ms;
	entry->gain.unrepeatable |= run->outcome == STATSX_DRY_REFUSED;
	if (execution->tag.screens)
		return;
	entry->gain.cut_off_ms = run->outcome == STATSX_DRY_STOPPED ? run->ms : 0;
	if (timing->ending == STATSX_COMPLETED &&
		!(run->outcome == STATSX_DRY_COMPLETED && execution->partial))
		statsx_gain_add(&entry->gain, run, timing->ms, use->cached ? 0 : timing->plan_ms);
}

static void
add_to_trial(StatsxStatement *entry, const StatsxTimedExecution *execution, TimestampTz now)
{
	const StatsxPlanTag *tag = &execution->tag;
	StatsxRecipeTrial *trial = &entry->trial;

	if (tag->unchanged)
		statsx_trial_keep_pin(trial, now);
	else if (tag->screens)
		statsx_trial_screened(trial, execution->dry_run.outcome, &entry->total);
	else
	{
		statsx_trial_add(trial, &tag->use, &execution->timing);
		statsx_trial_judge(trial, &entry->total, now);
	}
}

/*
 * A plan that overruns gives way to stock's if that was seen to be faster.  Where it cannot be
 * seen, because the statement writes, it is enough that the estimates were far too low.
 */
static void
watch(StatsxStatement *entry, StatsxPlanUse *use, const StatsxTimedExecution *execution)
{
	const StatsxDryRun *run = &execution->dry_run;
	StatsxSuspicion suspicion;

	entry->overruns = statsx_is_overrun(statsx_use_typical_ms(use), execution->cost);
	use->rows_counted |= execution->rows > 0;
	use->beyond_estimates |=
		entry->overruns &&
		(statsx_is_underestimate(execution->rows, execution->cost) ||
		 (run->outcome == STATSX_DRY_COMPLETED &&
		  RESCUE_RATIO * run->ms < Min(execution->timing.ms, statsx_use_typical_ms(use))));
	suspicion = statsx_suspect(&entry->uses, use);
	act_on(entry, use, &suspicion);
}

StatsxSequel
statsx_judge_execution(StatsxStatement *entry, StatsxPlanUse *use,
					   const StatsxTimedExecution *execution, TimestampTz now)
{
	const StatsxPlanTag *tag = &execution->tag;
	StatsxRecipeTrial *trial = &entry->trial;
	StatsxTrialPhase before = trial->phase;
	bool flagged;

	if (tag->round != 0)
		last_draw.round = 0;
	if (execution->dry_run.outcome != STATSX_NO_DRY_RUN)
		add_dry_run(entry, use, execution);

	if (before == STATSX_TRYING && tag->round == trial->round)
		add_to_trial(entry, execution, now);
	else if (before == STATSX_WATCHING && execution->pinned_at != 0 && tag->round == 0)
		statsx_review_pin(trial, &execution->pin, execution->pinned_at, tag->in_force_since,
						  execution->timing.ms + execution->timing.plan_ms, &entry->total, now);
	else if (before == STATSX_WATCHING && is_unpinned(tag))
		watch(entry, use, execution);

	flagged = trial->phase != STATSX_WATCHING || dry_run_limit(entry) > 0;
	if (flagged)
		raise_flag(&entry->key);
	return (StatsxSequel){.replan = trial->phase != STATSX_WATCHING || tag->round != 0,
						  .wants_dry_run = flagged && trial->phase == STATSX_WATCHING,
						  .to_store =
							  trial->phase == STATSX_TO_PIN || trial->phase == STATSX_TO_UNPIN};
}

static void
suspect_running(StatsxStatement *entry, const StatsxTimedExecution *execution, TimestampTz now)
{
	int index = statsx_use_find(&entry->uses, &execution->tag.use);
	StatsxSuspicion suspicion;
	StatsxPlanUse so_far;

	if (index < 0)
		return;
	so_far = entry->uses.uses[index];
	statsx_use_record(&so_far, &execution->timing, now);
	suspicion = statsx_suspect(&entry->uses, &so_far);
	suspicion.is_outage = true;
	if (suspicion.recipes == 0)
		suspicion = statsx_suspect_hanging(&so_far, execution->timing.ms, execution->cost);
	act_on(entry, &entry->uses.uses[index], &suspicion);
}

/* They are added to a copy of the trial, since they will be again when they end. */
void
statsx_judge_running(StatsxStatement *entry, const List *running, TimestampTz now)
{
	StatsxRecipeTrial *trial = &entry->trial;
	StatsxRecipeTrial so_far = *trial;
	bool was_trying = trial->phase == STATSX_TRYING;
	const ListCell *cell;

	foreach(cell, running)
	{
		const StatsxTimedExecution *execution = lfirst(cell);

		if (!execution->watched || execution->tag.queryid != entry->key.queryid ||
			execution->tag.signature != entry->key.signature ||
			execution->database != entry->key.database || execution->role != entry->key.role)
			continue;
		if (execution->held_up || execution->timing.ms < STATSX_LONG_MS)
			continue;
		if (was_trying && execution->tag.round == trial->round && execution->tag.screens)
			statsx_trial_screened(trial, execution->dry_run.outcome, &entry->total);
		else if (was_trying && execution->tag.round == trial->round)
			statsx_trial_add(&so_far, &execution->tag.use, &execution->timing);
		else if (trial->phase == STATSX_WATCHING && is_unpinned(&execution->tag))
			suspect_running(entry, execution, now);
	}
	if (was_trying && so_far.screening_ms == 0)
	{
		statsx_trial_judge(&so_far, &entry->total, now);
		if (so_far.phase != trial->phase || so_far.round != trial->round)
			*trial = so_far;
	}
	if (trial->phase != STATSX_WATCHING)
		raise_flag(&entry->key);
}
