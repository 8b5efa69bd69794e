/*
 * staleness.c
 *    Compares a table's state with that in which its block sample was taken.
 *
 * A busy table has always changed. A sample is stale once the changes amount to
 * a fiftieth of the rows that it found changed, and is then replaced as the
 * rate limit in activity.c allows, which is stricter until they amount to a
 * fifth. Two rare events bypass that limit: bulk writes by this backend, which
 * have cost more than a sample does, and, after a few seconds, a change four
 * times as large as the last one that bypassed it.
 */
#include "postgres.h"

#include <math.h>

#include "access/xact.h"
#include "utils/timestamp.h"

#include "common/settings.h"
#include "compat.h"
#include "estimate/dynamic/staleness.h"
#include "sketch/hash.h"

#define SIGNIFICANT_SHARE 0.02
#define MINOR_SHARE 0.2

/* Writing this many rows, or this share of a smaller table, takes about as long as a block sample. */
#define BULK_ROWS 1000
#define BULK_SHARE 0.2
#define MIN_BULK_ROWS 8

/* Without these, all backends would resample a small, fast-growing table at once. */
#define OVERDUE_GROWTH 4
#define MIN_OVERDUE_AGE (5 * USECS_PER_SEC)

/* Without counters, resampling backs off by a quarter of the time that nothing has changed. */
#define BACKOFF_DIVISOR 4
#define MAX_BACKOFF USECS_PER_MINUTE

/* The rows that a sample would find changed, as far as can be told without taking it. */
static double
expected_rows(const StatsxSampledRel *sampled_rel)
{
	double rows = statsx_sampled_rel_changed_rows(sampled_rel);

	if (sampled_rel->since != NULL)
		return rows;
	return Max(rows, (double) Max(sampled_rel->counters.inserted, sampled_rel->activity.committed));
}

/* Where writes go uncounted, a transaction that has made any may have made them here. */
static bool
has_significant_writes(const StatsxTableState *state, double expected)
{
	if (!statsx_activity_is_counted())
		return TransactionIdIsValid(GetTopTransactionIdIfAny());
	return state->open >= BULK_ROWS || (double) state->open > SIGNIFICANT_SHARE * expected;
}

StatsxTableState
statsx_table_state(const List *sampled_rels)
{
	StatsxTableState state = {0};
	double expected = 0;
	bool exclusive = false;
	ListCell *cell;

	foreach(cell, sampled_rels)
	{
		const StatsxSampledRel *sampled_rel = lfirst(cell);
		const StatsxCounters *counters = &sampled_rel->counters;

		state.tables += statsx_hash_integer(sampled_rel->relid);
		state.files += statsx_hash_integer(counters->filenode);
		if (sampled_rel->since != NULL)
			state.files += statsx_hash_integer(sampled_rel->since->collected_at);
		state.pages += counters->pages;
		state.counted += counters->inserted + counters->updated + counters->deleted;
		state.committed += sampled_rel->activity.committed;
		state.truncations += sampled_rel->activity.truncations;
		state.own += sampled_rel->activity.own;
		state.open += sampled_rel->activity.open;
		exclusive |= sampled_rel->activity.exclusive;
		expected += expected_rows(sampled_rel);
	}
	if (!statsx_activity_is_counted())
		state.transactions = statsx_completed_transactions();
	state.shareable = !exclusive && !has_significant_writes(&state, expected);
	return state;
}

/* The rows that a block sample found added or removed. */
static double
affected_rows(const StatsxDatedSample *sample)
{
	return Max(sample->block_sample.new_rows, sample->block_sample.removed);
}

static int64
growth(int64 then, int64 now)
{
	return now >= then ? now - then : now;
}

/* On a standby, any commit may have been to this table. */
static bool
backoff_has_passed(const StatsxDatedSample *sample, const StatsxTableState *now)
{
	int64 backoff = Min((sample->taken_at - sample->steady_since) / BACKOFF_DIVISOR, MAX_BACKOFF);

	return now->transactions != sample->state.transactions &&
		   GetCurrentTimestamp() - sample->taken_at >= backoff;
}

StatsxStaleness
statsx_sample_staleness(const StatsxDatedSample *sample, const StatsxTableState *now, int max_pages)
{
	const StatsxTableState *then = &sample->state;
	double own = fabs((double) (now->own - then->own));
	double changed = Max((double) growth(then->counted, now->counted), own);

	if (now->files != then->files || now->truncations != then->truncations ||
		GetCurrentStatementStartTimestamp() - sample->taken_at >
			Max(statsx_settings.history_retention_s, 1) * USECS_PER_SEC)
		return STATSX_SAMPLE_INVALID;
	if (sample->failed)
		return STATSX_SAMPLE_FRESH;
	if (sample->block_sample.pages_read >= sample->max_pages && max_pages >= 2 * sample->max_pages)
		return STATSX_SAMPLE_REPLACE;

	changed = Max(changed, (double) growth(then->committed, now->committed));
	if (now->transactions != then->transactions)
		changed = Max(changed,
					  (double) (now->pages - then->pages) * Max(sample->block_sample.density, 1));
	if (own > SIGNIFICANT_SHARE * affected_rows(sample) &&
		own >= Min(BULK_ROWS, Max(BULK_SHARE * affected_rows(sample), MIN_BULK_ROWS)))
		return STATSX_SAMPLE_REPLACE;
	if (changed <= SIGNIFICANT_SHARE * sample->base_rows)
		return now->own < then->own || backoff_has_passed(sample, now) ? STATSX_SAMPLE_STALE :
																		 STATSX_SAMPLE_FRESH;
	if (changed <= MINOR_SHARE * sample->base_rows)
		return STATSX_SAMPLE_DRIFTED;
	return changed >= sample->overdue_rows &&
				   GetCurrentTimestamp() - sample->taken_at >= MIN_OVERDUE_AGE ?
			   STATSX_SAMPLE_OVERDUE :
			   STATSX_SAMPLE_STALE;
}

/* Repeated updates of a few rows leave little to find, but must still make resampling rarer. */
static double
reported_updates(const List *sampled_rels)
{
	double rows = 0;
	ListCell *cell;

	foreach(cell, sampled_rels)
		rows += (double) ((const StatsxSampledRel *) lfirst(cell))->changes.updated;
	return rows;
}

void
statsx_sample_set_thresholds(StatsxDatedSample *sample, const List *sampled_rels,
							 const StatsxDatedSample *previous, StatsxStaleness staleness)
{
	sample->base_rows = Max(affected_rows(sample),
							Min(reported_updates(sampled_rels), sample->block_sample.old_rows));
	sample->overdue_rows = Max(sample->base_rows, BULK_ROWS);
	sample->steady_since = sample->taken_at;
	if (previous == NULL)
		return;
	if (fabs(affected_rows(sample) - affected_rows(previous)) <=
		BULK_SHARE * affected_rows(previous))
		sample->steady_since = previous->steady_since;
	if (staleness != STATSX_SAMPLE_INVALID)
		sample->overdue_rows =
			Max(sample->overdue_rows,
				previous->overdue_rows * (staleness == STATSX_SAMPLE_OVERDUE ? OVERDUE_GROWTH : 1));
}

/*
 * What has been committed since the sample is taken for this backend's work, as
 * far as it can be.  The counters include each backend's unreported writes, so
 * one that reads lower here has not been reset.
 */
void
statsx_sample_adopt(StatsxDatedSample *sample, const StatsxTableState *now, int64 own_seen)
{
	StatsxTableState *then = &sample->state;
	int64 unseen = Max(now->own - now->open - own_seen, 0);

	then->own = now->own - Min(unseen, growth(then->committed, now->committed));
	then->counted = Min(then->counted, now->counted);
	then->truncations = now->truncations;
}
