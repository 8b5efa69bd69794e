/*
 * history.c
 *    Prunes a table's history, and keeps the store within its size.
 */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "policy/retention.h"
#include "store/family.h"
#include "store/health.h"
#include "store/settings.h"
#include "store/state.h"
#include "store/store.h"
#include "store/task_hooks.h"
#include "worker/history.h"
#include "worker/judge.h"

/* The share of history_retention after which a sample is replaced, if anything tends its table. */
#define REPLACE_SAMPLE_AT 0.9

/* Something that can be given up for space; the lowest value goes first. */
typedef struct Ballast
{
	const StatsxHeader *header;
	double value;
} Ballast;

static void
prune_line(Oid relid, bool inherited)
{
	List *headers = statsx_store_headers(relid, inherited);
	TimestampTz now = GetCurrentTimestamp();
	StatsxInForce in_force;
	StatsxKeepsake *versions;
	bool wants_previous = false;
	ListCell *cell;

	if (headers == NIL)
		return;
	in_force = statsx_in_force(headers, now);
	versions = palloc0(list_length(headers) * sizeof(StatsxKeepsake));
	foreach(cell, headers)
	{
		int i = foreach_current_index(cell);
		const StatsxHeader *header = lfirst(cell);
		const StatsxHeader *successor = list_nth(headers, Max(i - 1, 0));

		versions[i].age = statsx_seconds_since(header->collected_at, now);
		versions[i].replaced = statsx_seconds_since(successor->ranked_at, now);
		versions[i].in_force = header == in_force.stable || header == in_force.canary;
		versions[i].previous_stable = wants_previous && header->status == STATSX_LIVE;
		wants_previous =
			header == in_force.stable || (wants_previous && !versions[i].previous_stable);
	}
	statsx_retain(versions, list_length(headers), statsx_settings.history_versions,
				  statsx_settings.history_retention_s);
	foreach(cell, headers)
	{
		const StatsxKeepsake *version = &versions[foreach_current_index(cell)];
		const StatsxHeader *header = lfirst(cell);

		if (!version->keep)
			statsx_store_remove(header);
		else if (!version->keep_sample && header->sample_rows > 0)
			statsx_store_try_purge_sample(header);
	}
}

void
statsx_history_prune(Oid relid)
{
	prune_line(relid, false);
	prune_line(relid, true);
}

static bool
may_hold_deleted_rows(const StatsxHeader *header)
{
	StatsxCounters now;
	StatsxChanges changes;

	/* A parent that was not merged again may have lost whole partitions. */
	if (header->inherited)
	{
		const StatsxHeader *newest = statsx_store_newest(header->relid, true);

		return newest == NULL || newest->id != header->id ||
			   statsx_held_until(header->relid, true) != 0 ||
			   statsx_table_health(header->relid).changed;
	}
	if (!OidIsValid(header->baseline.filenode))
		return true;
	now = statsx_counters_try_read(header->relid);
	changes = statsx_changes_between(&header->baseline, &now);

	/* An immaterial result has moved the baseline past changes that the sample has not seen. */
	return changes.rewritten || changes.lost || changes.updated + changes.deleted > 0 ||
		   header->checked_at > header->ranked_at || header->method == STATSX_IMPORT;
}

static bool
sample_outlived(const StatsxHeader *header, TimestampTz now, double share)
{
	return header->sample_rows > 0 && statsx_seconds_since(header->collected_at, now) >=
										  share * statsx_settings.history_retention_s;
}

bool
statsx_sample_is_expiring(const StatsxHeader *header, TimestampTz now)
{
	return sample_outlived(header, now, REPLACE_SAMPLE_AT);
}

static void
purge_samples(Oid relid, bool inherited)
{
	ListCell *cell;

	foreach(cell, statsx_store_headers(relid, inherited))
	{
		if (((StatsxHeader *) lfirst(cell))->sample_rows > 0)
			statsx_store_try_purge_sample(lfirst(cell));
	}
}

void
statsx_history_expire_samples(Oid relid)
{
	/* The next check would come too late. */
	TimestampTz then =
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(), statsx_settings.check_interval_ms);
	bool purged_current = false;
	ListCell *cell;

	foreach(cell,
			list_concat(statsx_store_headers(relid, false), statsx_store_headers(relid, true)))
	{
		const StatsxHeader *header = lfirst(cell);

		if (sample_outlived(header, then, 1) && may_hold_deleted_rows(header))
			purged_current |=
				statsx_store_try_purge_sample(header) && foreach_current_index(cell) == 0;
	}

	/* However recently they were merged, the parents hold rows of that sample. */
	if (purged_current)
		foreach(cell, lcons_oid(relid, statsx_ancestors(relid)))
			purge_samples(lfirst_oid(cell), true);
}

static int
by_value(const ListCell *a, const ListCell *b)
{
	const Ballast *left = lfirst(a);
	const Ballast *right = lfirst(b);

	if (left->value != right->value)
		return left->value < right->value ? -1 : 1;
	return (left->header->id > right->header->id) - (left->header->id < right->header->id);
}

static List *
add_ballast(List *list, const StatsxHeader *header, double value)
{
	Ballast *ballast = palloc(sizeof(Ballast));

	*ballast = (Ballast){header, value};
	return lappend(list, ballast);
}

static bool
is_in_force(const StatsxHeader *header)
{
	StatsxInForce in_force = statsx_in_force_now(header->relid, header->inherited);

	return (in_force.stable && in_force.stable->id == header->id) ||
		   (in_force.canary && in_force.canary->id == header->id);
}

/* Returns the bytes that were freed. */
static int64
shed_sample(const StatsxHeader *header)
{
	ListCell *cell;

	statsx_store_try_purge_sample(header);
	foreach(cell, statsx_store_headers(header->relid, header->inherited))
	{
		const StatsxHeader *after = lfirst(cell);

		if (after->id == header->id)
			return header->size_bytes - after->size_bytes;
	}
	return header->size_bytes;
}

int64
statsx_history_excess(const List *headers)
{
	int64 excess = -(int64) statsx_settings.max_store_size_kb * 1024;
	ListCell *cell;

	foreach(cell, headers)
		excess += ((StatsxHeader *) lfirst(cell))->size_bytes;
	return excess;
}

void
statsx_history_fit(void (*between)(void))
{
	List *headers = statsx_store_all_headers();
	int64 excess = statsx_history_excess(headers);
	List *history = NIL;
	List *samples = NIL;
	ListCell *cell;

	foreach(cell, headers)
	{
		const StatsxHeader *header = lfirst(cell);

		if (!is_in_force(header))
			history = add_ballast(history, header, (double) header->collected_at);
		else if (header->sample_rows > 0)
			samples =
				add_ballast(samples, header,
							statsx_workload_hook ? statsx_workload_hook(header->relid).uses : 0);
		between();
	}
	list_sort(history, by_value);
	list_sort(samples, by_value);
	for (int i = 0; excess > 0 && i < list_length(history); i++)
	{
		const StatsxHeader *header = ((Ballast *) list_nth(history, i))->header;

		if (!is_in_force(header) && statsx_store_remove(header))
			excess -= header->size_bytes;
		between();
	}
	for (int i = 0; excess > 0 && i < list_length(samples); i++)
	{
		excess -= shed_sample(((Ballast *) list_nth(samples, i))->header);
		between();
	}
}
