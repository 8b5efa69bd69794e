/*
 * apply_pins.c
 *    Stores the outcome of a statement's trial, in a background worker.
 *
 * The backend that ends a trial may be read-only or aborting.  Until the store
 * has followed, plans take the outcome from the statement's entry.  Another work
 * item runs while a new plan does, to count executions that never end.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "observe/history/apply_pins.h"
#include "observe/history/describe.h"
#include "observe/history/recipes.h"
#include "queue/work_item.h"
#include "store/catalog/catalog.h"

/* The next run finds out whether this one has committed. */
#define CONFIRM_AFTER (USECS_PER_SEC / 10)

static void review(Oid relid, int64 queryid);
static void review_running(Oid relid, int64 argument);

static const StatsxWorkItem work_item = {.name = "statement review", .run = review};
static const StatsxWorkItem watch_item = {.name = "running statements", .run = review_running};

void
statsx_apply_pins_init(void)
{
	statsx_work_item_register(&work_item);
	statsx_work_item_register(&watch_item);
}

/* A worker that finds one running looks again, so a request that is still to come will do. */
void
statsx_watch_executions(int64 delay)
{
	static TimestampTz requested;
	TimestampTz now = GetCurrentTimestamp();

	if (requested > now && requested <= now + delay)
		return;
	requested = now + delay;
	statsx_work_item_request(&watch_item, InvalidOid, 0, requested);
}

void
statsx_request_review(uint64 queryid, TimestampTz when)
{
	statsx_work_item_request(&work_item, InvalidOid, (int64) queryid, when);
}

bool
statsx_pin_automatically(StatsxPin *pin, const char *text)
{
	pin->automatic = true;
	pin->since = GetCurrentTimestamp();
	pin->expires = pin->since + STATSX_AUTOMATIC_PIN_LIFE;
	if (!statsx_pin_add(pin))
		return false;
	statsx_statements_save();
	ereport(LOG,
			(errmsg("statsx pinned statement %lld to recipe \"%s\": %s", (long long) pin->queryid,
					statsx_recipe_name(pin->remedy.recipe), pin->reason),
			 statsx_errdetail_statement(text)));
	return true;
}

static char *
reason_for(const StatsxRecipeTrial *trial)
{
	const StatsxTimeSum *current = &trial->verdict.executions[STATSX_ARM_CANARY];
	const StatsxTimeSum *remedy = &trial->verdict.executions[STATSX_ARM_STABLE];
	uint64 timeouts = trial->verdict.timeouts[STATSX_ARM_CANARY];

	return psprintf(
		"%s; when both were tried, %llu executions of the current recipe took %.2f ms "
		"on average%s, and %llu of this one %.2f ms",
		trial->past_ms > 0 ? psprintf("it took %.2f ms before its plan changed", trial->past_ms) :
							 "its plan ran far beyond its estimates",
		(unsigned long long) current->count, statsx_time_sum_mean(current),
		timeouts > 0 ? psprintf(" (%llu timed out)", (unsigned long long) timeouts) : "",
		(unsigned long long) remedy->count, statsx_time_sum_mean(remedy));
}

/* These two return whether they have changed the store. */
static bool
pin(const StatsxStatement *entry)
{
	const StatsxRemedy *remedy = &entry->trial.remedy;
	StatsxPin stored;

	if (statsx_pin_find(entry->key.queryid, entry->key.signature, entry->key.role, &stored))
		return false;
	stored = (StatsxPin){.queryid = entry->key.queryid,
						 .role = entry->key.role,
						 .signature = entry->key.signature,
						 .remedy = *remedy,
						 .tables = statsx_statement_tables(entry),
						 .reason = reason_for(&entry->trial)};
	return statsx_pin_automatically(&stored, statsx_described(&entry->texts, STATSX_QUERY_TEXT));
}

static bool
unpin(const StatsxStatement *entry)
{
	if (!statsx_automatic_pin_remove(entry->key.queryid, entry->key.signature, entry->key.role))
		return false;
	ereport(LOG, (errmsg("statsx unpinned statement %lld: recipe \"%s\" no longer helps",
						 (long long) entry->key.queryid,
						 statsx_recipe_name(entry->trial.remedy.recipe))));
	return true;
}

/* Idle sessions would each run the slow plan once more, and it may be one that never ends. */
static void
drop_cached_plans(const StatsxStatement *entry)
{
	for (int i = 0; i < Min(entry->ntables, STATSX_STATEMENT_TABLES); i++)
		statsx_invalidate_table(entry->tables[i]);
}

static void
count_running(const StatsxStatementKey *key, const List *running, TimestampTz now)
{
	StatsxStatement *entry = statsx_statement_lock(key, LW_EXCLUSIVE);
	StatsxStatement copy;
	StatsxTrialPhase before;

	if (entry == NULL)
		return;
	before = entry->trial.phase;
	statsx_judge_running(entry, running, now);
	copy = *entry;
	statsx_statement_unlock(entry);
	if (before == STATSX_WATCHING && copy.trial.phase == STATSX_TRYING)
		drop_cached_plans(&copy);
	if (copy.trial.phase == STATSX_TO_PIN || copy.trial.phase == STATSX_TO_UNPIN)
		statsx_request_review(key->queryid, now);
}

/* The longer they have run, the less often they are looked at. */
static void
review_running(Oid relid, int64 argument)
{
	TimestampTz now = GetCurrentTimestamp();
	const List *running = statsx_running();
	TimestampTz next = DT_NOEND;
	ListCell *cell;

	foreach(cell, running)
	{
		const StatsxTimedExecution *execution = lfirst(cell);
		const StatsxStatementKey key =
			statsx_statement_key(execution->tag.queryid, execution->tag.signature, execution->role);

		if (!execution->watched || execution->database != MyDatabaseId)
			continue;
		count_running(&key, running, now);
		next = Min(next, now + Max(STATSX_WATCH_INTERVAL, (int64) (execution->timing.ms * 250)));
	}
	if (next != DT_NOEND)
		statsx_work_item_request(&watch_item, InvalidOid, 0, next);
}

static void
review(Oid relid, int64 queryid)
{
	ListCell *cell;

	foreach(cell, statsx_statements(queryid))
	{
		const StatsxStatement *entry = lfirst(cell);
		StatsxTrialPhase phase = entry->trial.phase;

		if (phase != STATSX_TO_PIN && phase != STATSX_TO_UNPIN)
			continue;
		if (phase == STATSX_TO_PIN ? pin(entry) : unpin(entry))
			statsx_request_review(queryid, GetCurrentTimestamp() + CONFIRM_AFTER);
		else
			statsx_statement_end_trial(&entry->key);
	}
}
