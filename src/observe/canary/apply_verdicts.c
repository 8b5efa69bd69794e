/*
 * apply_verdicts.c
 *    Acts on harmful canaries, and invalidates the plans of windows that are over.
 *
 * A backend reaches most verdicts itself, but may be read-only or aborting, so
 * it leaves the writing to this work item.  The work item is also requested while a
 * plan of the canary's own is running, to count executions that never end, and
 * for the end of each window, since time alone invalidates no cached plan.
 * Where canaries change no plan, that last run is the only one.
 */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "common/settings.h"
#include "observe/canary/apply_verdicts.h"
#include "observe/canary/trial_table.h"
#include "observe/history/apply_pins.h"
#include "observe/history/describe.h"
#include "observe/history/statements.h"
#include "queue/remerge.h"
#include "queue/work_item.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "store/state.h"
#include "store/store.h"
#include "store/trial.h"

static void apply_verdicts(Oid relid, int64 argument);

static const StatsxWorkItem work_item = {.name = "canary verdict", .run = apply_verdicts};

void
statsx_verdicts_init(void)
{
	statsx_work_item_register(&work_item);
}

void
statsx_request_verdicts(TimestampTz when)
{
	statsx_work_item_request(&work_item, InvalidOid, 0, when);
}

static char *
describe(const StatsxTrialEntry *entry)
{
	const StatsxVerdict *verdict = &entry->verdict;
	const StatsxTimeSum *canary = &verdict->executions[STATSX_ARM_CANARY];
	const StatsxTimeSum *stable = &verdict->executions[STATSX_ARM_STABLE];
	long long queryid = (long long) entry->subject.key.queryid;

	if (verdict->harm == STATSX_TIMES_OUT)
		return psprintf("statement %lld timed out in %llu of %llu canary executions, "
						"against %llu of %llu stable ones (mean %.2f ms against %.2f ms)",
						queryid, (unsigned long long) verdict->timeouts[STATSX_ARM_CANARY],
						(unsigned long long) canary->count,
						(unsigned long long) verdict->timeouts[STATSX_ARM_STABLE],
						(unsigned long long) stable->count, statsx_time_sum_mean(canary),
						statsx_time_sum_mean(stable));
	return psprintf("statement %lld ran %.1f times slower: mean %.2f ms in %llu canary executions, "
					"against %.2f ms in %llu stable ones",
					queryid, statsx_time_sum_mean(canary) / statsx_time_sum_mean(stable),
					statsx_time_sum_mean(canary), (unsigned long long) canary->count,
					statsx_time_sum_mean(stable), (unsigned long long) stable->count);
}

/* StatsxHeader of the entry's canaries, unless they were promoted or replaced before the verdict. */
static List *
canaries_to_reject(const StatsxTrialEntry *entry)
{
	const StatsxTrialSubject *subject = &entry->subject;
	List *headers = NIL;

	for (int i = 0; i < Min(subject->ncanaries, STATSX_TRIAL_CANARIES); i++)
	{
		const StatsxCanary *canary = &subject->canaries[i];
		StatsxHeader *newest = statsx_store_newest(canary->relid, canary->inherited);

		if (newest != NULL && newest->id == canary->version &&
			newest->trial.end > entry->evaluated_at)
			headers = lappend(headers, newest);
	}
	if (headers != NIL && subject->ncanaries > STATSX_TRIAL_CANARIES)
		for (int i = 0; i < subject->ntables; i++)
			if (statsx_is_collectable(subject->tables[i]))
				headers = list_concat(headers, statsx_tree_canaries(subject->tables[i]));
	return headers;
}

/* Did nobody ask for the trial?  Learnt groups are not worth a pin. */
static bool
is_unasked(const List *canaries)
{
	const ListCell *cell;

	foreach(cell, canaries)
		if (!((const StatsxHeader *) lfirst(cell))->trial.windowless ||
			statsx_is_group_trial(lfirst(cell)))
			return false;
	return canaries != NIL;
}

/* The plan that has taken the most time in the canary's arm. */
static uint64
slowest_plan(const StatsxTrialEntry *entry)
{
	const StatsxTimeSum *by_shape = entry->times.arms[STATSX_ARM_CANARY].by_shape;
	int slowest = 0;

	for (int shape = 1; shape < entry->shapes.count; shape++)
		if (by_shape[shape].ms > by_shape[slowest].ms)
			slowest = shape;
	return entry->shapes.planids[slowest];
}

/* Keeps the statement on the stable arm, and leaves the canary to the others. */
static bool
pin_to_stable(const StatsxTrialEntry *entry)
{
	const List *recorded = statsx_statements(entry->subject.key.queryid);
	StatsxPin pin;

	if (statsx_pin_find(entry->subject.key.queryid, 0, InvalidOid, &pin))
		return false;
	pin =
		(StatsxPin){.queryid = entry->subject.key.queryid,
					.remedy = {STATSX_PREVIOUS, entry->evaluated_at, slowest_plan(entry),
							   statsx_time_sum_mean(&entry->verdict.executions[STATSX_ARM_CANARY])},
					.tables = recorded != NIL ? statsx_statement_tables(linitial(recorded)) : NIL,
					.reason = describe(entry)};
	return statsx_pin_automatically(&pin, entry->subject.text);
}

/* Returns whether there was anything left to reject. */
static bool
reject(const StatsxTrialEntry *entry)
{
	const char *reason = describe(entry);
	bool rejected = false;
	ListCell *cell;

	foreach(cell, canaries_to_reject(entry))
	{
		const StatsxHeader *header = lfirst(cell);
		const char *table = get_rel_name(header->relid);

		if (table == NULL || !statsx_withdraw(header, STATSX_REJECTED, reason))
			continue;
		rejected = true;
		statsx_merge_parents_later(header->relid);
		ereport(LOG, (errmsg("statsx rejected canary version %lld of table \"%s.%s\": %s",
							 (long long) header->id,
							 get_namespace_name(get_rel_namespace(header->relid)), table, reason),
					  statsx_errdetail_statement(entry->subject.text)));
	}
	return rejected;
}

/* Returns whether it has changed the store. */
static bool
act_on_harm(const StatsxTrialEntry *entry)
{
	if (statsx_settings.auto_correct && is_unasked(canaries_to_reject(entry)))
		return pin_to_stable(entry);
	return reject(entry);
}

static void
invalidate_plans(const StatsxTrialSubject *subject)
{
	for (int i = 0; i < subject->ntables; i++)
		statsx_invalidate_table(subject->tables[i]);
	for (int i = 0; i < Min(subject->ncanaries, STATSX_TRIAL_CANARIES); i++)
		statsx_invalidate_table(subject->canaries[i].relid);
}

static void
apply_verdicts(Oid relid, int64 argument)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz next = DT_NOEND;
	ListCell *cell;

	if (statsx_trials_evaluate(statsx_running(), now))
		next = now + STATSX_WATCH_INTERVAL;
	foreach(cell, statsx_trials())
	{
		const StatsxTrialEntry *entry = lfirst(cell);
		bool harmful = entry->verdict.harm != STATSX_NO_HARM;

		if (entry->closed)
			continue;
		if (!harmful && now < entry->subject.until)
			next = Min(next, entry->subject.until);
		else if (harmful && statsx_settings.canary_auto_reject && act_on_harm(entry))
			next = Min(next, now + STATSX_WATCH_INTERVAL); /* close it once that has committed */
		else
		{
			invalidate_plans(&entry->subject);
			statsx_trial_close(&entry->subject.key);
		}
	}
	if (next != DT_NOEND)
		statsx_request_verdicts(next);
}
