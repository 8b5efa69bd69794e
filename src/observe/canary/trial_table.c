/*
 * trial_table.c
 *    A set-associative table of statements on trial.
 *
 * A key can only be in one set of a few slots, so finding, adding and evicting
 * take constant time under that set's spinlock, and nobody ever waits for a
 * reader or for a sweep of the whole table.  Verdicts are reached on copies.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/timestamp.h"

#include "common/shmem.h"
#include "observe/canary/apply_verdicts.h"
#include "observe/canary/trial_table.h"

#define WAYS 8
#define SETS (STATSX_TRIAL_SLOTS / WAYS)
#define FIRST_PERIOD (USECS_PER_SEC / 10)

/* An idle entry loses its claim: its canary, or its database, may be long gone. */
#define PROTECTION (10 * USECS_PER_MINUTE)

/* A shorter execution is not counted until it ends. */
#define LONG_MS 1000

typedef struct TrialSet
{
	slock_t mutex;
	StatsxTrialKey keys[WAYS]; /* together, for a quick search; no database means free */
	StatsxTrialEntry entries[WAYS];
} TrialSet;

static TrialSet *sets;

static Size
table_size(void)
{
	return SETS * sizeof(TrialSet);
}

static void
attach_table(LWLockPadded *locks)
{
	bool found;

	sets = ShmemInitStruct("statsx canary statements", table_size(), &found);
	for (int i = 0; i < SETS && !found; i++)
	{
		SpinLockInit(&sets[i].mutex);
		memset(sets[i].keys, 0, sizeof(sets[i].keys));
	}
}

void
statsx_trials_init(void)
{
	static const StatsxShmemArea area = {"statsx canary", table_size, 0, attach_table};

	statsx_shmem_register(&area);
}

static bool
same_key(const StatsxTrialKey *a, const StatsxTrialKey *b)
{
	return a->queryid == b->queryid && a->trial == b->trial && a->database == b->database;
}

/* Locks the key's set, and returns its entry or NULL. */
static StatsxTrialEntry *
lock_entry(const StatsxTrialKey *key, TrialSet **locked)
{
	TrialSet *set =
		&sets[murmurhash32((uint32) (key->queryid ^ key->trial) + key->database) % SETS];

	*locked = set;
	SpinLockAcquire(&set->mutex);
	for (int way = 0; way < WAYS; way++)
		if (same_key(&set->keys[way], key))
			return &set->entries[way];
	return NULL;
}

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
worth(const StatsxTrialEntry *entry, TimestampTz now)
{
	if (now - entry->last_used > PROTECTION)
		return 0;
	if (is_harmful(entry))
		return entry->closed ? 1 : 3;
	if (!is_undecided(entry, now))
		return 0;
	return entry->nshapes > 1 ? 2 : 1;
}

static int
choose_victim(const TrialSet *set, TimestampTz now)
{
	int victim = 0;

	for (int way = 0; way < WAYS; way++)
	{
		const StatsxTrialEntry *entry = &set->entries[way];
		int lead;

		if (!OidIsValid(set->keys[way].database))
			return way;
		lead = worth(entry, now) - worth(&set->entries[victim], now);
		if (lead < 0 || (lead == 0 && entry->last_used < set->entries[victim].last_used))
			victim = way;
	}
	return victim;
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
	TrialSet *set;
	StatsxTrialEntry *entry = lock_entry(&subject->key, &set);

	if (entry != NULL && (!entry->closed || same_canaries(&entry->subject, subject)))
	{
		entry->subject = *subject;
		entry->closed &= is_harmful(entry);
	}
	else
	{
		int way = entry ? (int) (entry - set->entries) : choose_victim(set, now);

		set->keys[way] = subject->key;
		set->entries[way] = (StatsxTrialEntry){
			.subject = *subject, .began = now, .last_used = now, .period = FIRST_PERIOD};
	}
	SpinLockRelease(&set->mutex);
	statsx_request_verdicts(subject->until);
}

static int
find_shape(StatsxTrialEntry *entry, uint64 planid)
{
	for (int shape = 0; shape < entry->nshapes; shape++)
		if (entry->planids[shape] == planid)
			return shape;
	if (entry->nshapes < STATSX_MAX_SHAPES - 1)
		entry->planids[entry->nshapes++] = planid;
	else
		entry->nshapes = STATSX_MAX_SHAPES;
	return entry->nshapes - 1;
}

/* Does the execution run a plan that the canary favours, in a trial that is still open? */
static bool
is_suspect(StatsxTrialEntry *entry, const StatsxExecution *execution, TimestampTz now)
{
	return execution->counts && execution->tag.arm == STATSX_ARM_CANARY &&
		   is_undecided(entry, now) &&
		   statsx_canary_favours(&entry->times, find_shape(entry, execution->tag.planid));
}

bool
statsx_trial_announce(const StatsxExecution *execution)
{
	TimestampTz now = execution->tag.arm == STATSX_ARM_CANARY ? GetCurrentTimestamp() : 0;
	TrialSet *set;
	StatsxTrialEntry *entry = lock_entry(&execution->key, &set);
	bool current = entry != NULL && entry->subject.until == execution->tag.until;
	bool watch = current && entry->watched_until <= now && is_suspect(entry, execution, now);

	if (watch)
		entry->watched_until = now + STATSX_WATCH_INTERVAL;
	SpinLockRelease(&set->mutex);
	if (watch)
		statsx_request_verdicts(now + STATSX_WATCH_INTERVAL);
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
add_to_record(StatsxTrialEntry *entry, const StatsxExecution *execution, int shape, TimestampTz now)
{
	StatsxArmRecord *record = &entry->arms[execution->tag.arm];
	StatsxEffort effort = {.execution = {1, execution->ms}};
	int64 age = Max(now - entry->began, 0);

	if (execution->planned)
		effort.planning = (StatsxTimeSum){1, execution->tag.plan_ms};
	while (age >= entry->period * STATSX_TRIAL_PERIODS)
		double_period(entry);

	add_effort(&record->total, &effort);
	add_effort(&record->by_period[age / entry->period], &effort);
	statsx_time_sum_add(&record->by_shape[shape], 1, execution->ms);
	record->errors += execution->ending != STATSX_COMPLETED;
	entry->last_used = now;
	if (execution->shares)
		entry->last_tried = now;
}

/* Keeps the verdict if it finds harm, and returns whether it does. */
static bool
judge(const StatsxTrialKey *key, const StatsxTimes *times, TimestampTz now)
{
	StatsxVerdict verdict = statsx_verdict(times);
	StatsxTrialEntry *entry;
	TrialSet *set;

	if (verdict.harm == STATSX_NO_HARM)
		return false;
	entry = lock_entry(key, &set);
	if (entry != NULL && is_undecided(entry, now))
	{
		entry->verdict = verdict;
		entry->evaluated_at = now;
	}
	SpinLockRelease(&set->mutex);
	statsx_request_verdicts(now);
	return true;
}

StatsxStanding
statsx_trial_record(const StatsxExecution *execution, TimestampTz now)
{
	bool timed_out = execution->ending == STATSX_CUT_SHORT;
	StatsxStanding standing = {0};
	bool may_tip = false;
	StatsxTimes times;
	TrialSet *set;
	StatsxTrialEntry *entry = lock_entry(&execution->key, &set);

	if (entry != NULL)
	{
		int shape = find_shape(entry, execution->tag.planid);

		add_to_record(entry, execution, shape, now);
		standing.harmful = is_harmful(entry) && !entry->closed;
		for (int arm = 0; arm < STATSX_ARMS; arm++)
			standing.calls += entry->arms[arm].total.execution.count;
		if (execution->counts && execution->ending != STATSX_FAILED && is_undecided(entry, now))
		{
			statsx_times_add(&entry->times, execution->tag.arm, shape, execution->ms, timed_out);
			may_tip = execution->tag.arm == STATSX_ARM_CANARY &&
					  statsx_may_tip_verdict(&entry->times, shape, execution->ms, timed_out);
		}
		if (may_tip)
			times = entry->times;
	}
	SpinLockRelease(&set->mutex);
	if (may_tip)
		standing.harmful = judge(&execution->key, &times, now);
	return standing;
}

List *
statsx_trials(void)
{
	List *entries = NIL;
	StatsxTrialEntry *copy = palloc(sizeof(StatsxTrialEntry));

	for (int slot = 0; slot < STATSX_TRIAL_SLOTS; slot++)
	{
		TrialSet *set = &sets[slot / WAYS];
		bool ours;

		SpinLockAcquire(&set->mutex);
		ours = set->keys[slot % WAYS].database == MyDatabaseId;
		if (ours)
			*copy = set->entries[slot % WAYS];
		SpinLockRelease(&set->mutex);
		if (ours)
		{
			entries = lappend(entries, copy);
			copy = palloc(sizeof(StatsxTrialEntry));
		}
	}
	pfree(copy);
	return entries;
}

/* Adds the long ones of the entry's running executions.  Returns whether any is suspect. */
static bool
count_running(StatsxTrialEntry *entry, const List *running, TimestampTz now)
{
	bool suspect = false;
	const ListCell *cell;

	foreach(cell, running)
	{
		const StatsxExecution *execution = lfirst(cell);

		if (!same_key(&execution->key, &entry->subject.key))
			continue;
		suspect |= is_suspect(entry, execution, now);
		if (execution->ms >= LONG_MS && !execution->held_up)
			statsx_times_add(&entry->times, execution->tag.arm,
							 find_shape(entry, execution->tag.planid), execution->ms, false);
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
		judge(&entry->subject.key, &entry->times, now);
	}
	list_free_deep(entries);
	return watch;
}

void
statsx_trial_close(const StatsxTrialKey *key)
{
	TrialSet *set;
	StatsxTrialEntry *entry = lock_entry(key, &set);

	if (entry != NULL)
		entry->closed = true;
	SpinLockRelease(&set->mutex);
}

void
statsx_trials_reset(void)
{
	for (int i = 0; i < SETS; i++)
	{
		SpinLockAcquire(&sets[i].mutex);
		for (int way = 0; way < WAYS; way++)
			if (sets[i].keys[way].database == MyDatabaseId)
				sets[i].keys[way].database = InvalidOid;
		SpinLockRelease(&sets[i].mutex);
	}
}
