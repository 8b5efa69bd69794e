/*
 * trial_table.c
 *    The statements on trial, and when a verdict is reached on one.
 *
 * Every measured execution locks its entry, so verdicts are reached on copies.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "common/assoc_table.h"
#include "observe/canary/trial_table.h"

#define WAYS 8
#define SETS 128
#define FIRST_PERIOD (USECS_PER_SEC / 10)

/* An idle entry is evicted first: its canary, or its database, may be long gone. */
#define IDLE_AFTER (10 * USECS_PER_MINUTE)

/* Without its padding. */
#define KEY_SIZE (offsetof(StatsxTrialKey, database) + sizeof(Oid))

static bool
is_harmful(const StatsxTrialEntry *entry)
{
	return entry->verdict.harm != STATSX_NO_HARM;
}

static bool
is_undecided(const StatsxTrialEntry *entry, TimestampTz now)
{
	return !entry->closed && !is_harmful(entry) && now < entry->subject.until;
}

/* A flood of statements that the canary does not affect must not displace those that it does. */
static int
priority(const StatsxTrialEntry *entry, TimestampTz now)
{
	if (now - entry->last_used > IDLE_AFTER)
		return 0;
	if (is_harmful(entry))
		return entry->closed ? 1 : 3;
	if (!is_undecided(entry, now))
		return 0;
	return entry->shapes.count > 1 ? 2 : 1;
}

/* Of equal priorities, the least recently used goes first. */
static int64
worth(const void *entry, TimestampTz now)
{
	return ((int64) priority(entry, now) << 60) + ((const StatsxTrialEntry *) entry)->last_used;
}

static StatsxAssocTag
tag_of(const void *arg)
{
	const StatsxTrialKey *key = arg;

	return (StatsxAssocTag){key->database, (uint32) key->queryid};
}

static StatsxAssocTable trials = {.name = "statsx canary statements",
								  .nsets = SETS,
								  .ways = WAYS,
								  .key_size = KEY_SIZE,
								  .entry_size = sizeof(StatsxTrialEntry),
								  .tag_of = tag_of,
								  .worth = worth};

void
statsx_trials_init(void)
{
	statsx_assoc_register(&trials, NULL);
}

static bool
same_canaries(const StatsxTrialSubject *a, const StatsxTrialSubject *b)
{
	for (int i = 0; i < Min(a->ncanaries, STATSX_TRIAL_CANARIES); i++)
	{
		bool found = false;

		for (int j = 0; j < Min(b->ncanaries, STATSX_TRIAL_CANARIES); j++)
			found |= a->canaries[i].version == b->canaries[j].version;
		if (!found)
			return false;
	}
	return true;
}

/* Evidence outlasts a stop of the clock, and a change of versions within an open trial. */
void
statsx_trial_open(const StatsxTrialSubject *subject)
{
	TimestampTz now = GetCurrentTimestamp();
	StatsxTrialEntry *entry = statsx_assoc_enter(&trials, &subject->key, now);

	if (entry->began == 0 || (entry->closed && !same_canaries(&entry->subject, subject)))
		*entry = (StatsxTrialEntry){.began = now, .last_used = now, .period = FIRST_PERIOD};
	entry->subject = *subject;
	entry->closed &= is_harmful(entry);
	statsx_assoc_unlock(&trials, entry);
}

/* Does the execution run a plan that the canary favours, in a trial that is still open? */
static bool
is_suspect(StatsxTrialEntry *entry, const StatsxTimedExecution *execution, TimestampTz now)
{
	return execution->counts && execution->tag.use.arm == STATSX_ARM_CANARY &&
		   is_undecided(entry, now) &&
		   statsx_canary_favours(&entry->times,
								 statsx_shape_index(&entry->shapes, execution->tag.use.planid));
}

bool
statsx_trial_announce(const StatsxTimedExecution *execution, TimestampTz *check_at)
{
	const StatsxTrialKey key = statsx_trial_key(execution);
	bool canary = execution->tag.use.arm == STATSX_ARM_CANARY;
	TimestampTz now = canary ? GetCurrentTimestamp() : 0;
	StatsxTrialEntry *entry = statsx_assoc_find(&trials, &key, canary ? LW_EXCLUSIVE : LW_SHARED);
	bool current;

	if (entry == NULL)
		return false;
	current = entry->subject.until == execution->tag.until;
	if (canary && current && entry->watched_until <= now && is_suspect(entry, execution, now))
		*check_at = entry->watched_until = now + STATSX_WATCH_INTERVAL;
	statsx_assoc_unlock(&trials, entry);
	return current;
}

static void
add_effort(StatsxEffort *sum, const StatsxEffort *effort)
{
	statsx_time_sum_add(&sum->planning, effort->planning.count, effort->planning.ms);
	statsx_time_sum_add(&sum->execution, effort->execution.count, effort->execution.ms);
}

static void
double_period(StatsxTrialEntry *entry)
{
	entry->period *= 2;
	for (int arm = 0; arm < STATSX_ARMS; arm++)
		for (int i = 1; i < STATSX_TRIAL_PERIODS; i++)
		{
			StatsxEffort *periods = entry->arms[arm].by_period;

			add_effort(&periods[i / 2], &periods[i]);
			periods[i] = (StatsxEffort){0};
		}
}

static void
add_to_record(StatsxTrialEntry *entry, const StatsxTimedExecution *execution, int shape,
			  TimestampTz now)
{
	StatsxArmRecord *record = &entry->arms[execution->tag.use.arm];
	const StatsxTiming *timing = &execution->timing;
	StatsxEffort effort = {.execution = {timing->calls, timing->calls * timing->ms}};
	int64 age = Max(now - entry->began, 0);

	if (timing->plan_ms > 0)
		effort.planning = (StatsxTimeSum){1, timing->plan_ms};
	while (age >= entry->period * STATSX_TRIAL_PERIODS)
		double_period(entry);

	add_effort(&record->total, &effort);
	add_effort(&record->by_period[age / entry->period], &effort);
	statsx_time_sum_add(&record->by_shape[shape], timing->calls, effort.execution.ms);
	record->errors += timing->ending != STATSX_COMPLETED;
	entry->last_used = now;
	if (execution->shares)
		entry->last_tried = now;
}

/* Keeps the verdict if it finds harm, and returns whether it does. */
static bool
evaluate(const StatsxTrialKey *key, const StatsxTimes *times, TimestampTz now)
{
	StatsxVerdict verdict = statsx_verdict(times);
	StatsxTrialEntry *entry;

	if (verdict.harm == STATSX_NO_HARM)
		return false;
	entry = statsx_assoc_find(&trials, key, LW_EXCLUSIVE);
	if (entry == NULL)
		return true;
	if (is_undecided(entry, now))
	{
		entry->verdict = verdict;
		entry->evaluated_at = now;
	}
	statsx_assoc_unlock(&trials, entry);
	return true;
}

StatsxTrialStatus
statsx_trial_record(const StatsxTimedExecution *execution, TimestampTz now)
{
	const StatsxTrialKey key = statsx_trial_key(execution);
	StatsxTrialEntry *entry = statsx_assoc_find(&trials, &key, LW_EXCLUSIVE);
	bool timed_out = execution->timing.ending == STATSX_CUT_SHORT;
	StatsxTrialStatus status = {0};
	bool may_tip = false;
	StatsxTimes times;
	int shape;

	if (entry == NULL)
		return status;
	shape = statsx_shape_index(&entry->shapes, execution->tag.use.planid);
	add_to_record(entry, execution, shape, now);
	status.harmful = is_harmful(entry) && !entry->closed;
	status.one_plan = entry->shapes.count == 1;
	for (int arm = 0; arm < STATSX_ARMS; arm++)
		status.calls += entry->arms[arm].total.execution.count;
	if (execution->counts && execution->timing.ending != STATSX_FAILED && is_undecided(entry, now))
	{
		statsx_times_add(&entry->times, execution->tag.use.arm, shape, execution->timing.ms,
						 timed_out);
		may_tip = execution->tag.use.arm == STATSX_ARM_CANARY &&
				  statsx_may_tip_verdict(&entry->times, shape, execution->timing.ms, timed_out);
	}
	if (may_tip)
		times = entry->times;
	statsx_assoc_unlock(&trials, entry);
	if (may_tip)
		status.harmful = status.new_verdict = evaluate(&key, &times, now);
	return status;
}

List *
statsx_trials(void)
{
	return statsx_assoc_copy(&trials, 0);
}

/* Adds the long ones of the entry's running executions.  Returns whether any is suspect. */
static bool
count_running(StatsxTrialEntry *entry, const List *running, TimestampTz now)
{
	bool suspect = false;
	const ListCell *cell;

	foreach(cell, running)
	{
		const StatsxTimedExecution *execution = lfirst(cell);
		const StatsxTrialKey key = statsx_trial_key(execution);

		if (!execution->counts || memcmp(&key, &entry->subject.key, KEY_SIZE) != 0)
			continue;
		suspect |= is_suspect(entry, execution, now);
		if (execution->timing.ms >= STATSX_LONG_MS && !execution->held_up)
			statsx_times_add(&entry->times, execution->tag.use.arm,
							 statsx_shape_index(&entry->shapes, execution->tag.use.planid),
							 execution->timing.ms, false);
	}
	return suspect;
}

bool
statsx_trials_evaluate(const List *running, TimestampTz now)
{
	List *entries = statsx_trials();
	bool watch = false;
	ListCell *cell;

	foreach(cell, entries)
	{
		StatsxTrialEntry *entry = lfirst(cell);

		if (!is_undecided(entry, now))
			continue;
		watch |= count_running(entry, running, now);
		evaluate(&entry->subject.key, &entry->times, now);
	}
	list_free_deep(entries);
	return watch;
}

void
statsx_trial_close(const StatsxTrialKey *key)
{
	StatsxTrialEntry *entry = statsx_assoc_find(&trials, key, LW_EXCLUSIVE);

	if (entry == NULL)
		return;
	entry->closed = true;
	statsx_assoc_unlock(&trials, entry);
}

void
statsx_trials_reset(void)
{
	statsx_assoc_reset(&trials);
}
