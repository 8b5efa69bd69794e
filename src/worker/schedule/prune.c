/*
 * prune.c
 *    Prunes a table's history, and keeps the store within its size.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "common/settings.h"
#include "policy/retention.h"
#include "policy/schedule.h"
#include "store/apply_pending.h"
#include "store/catalog/pins.h"
#include "store/erasure.h"
#include "store/history.h"
#include "store/state.h"
#include "store/store.h"
#include "worker/schedule/prune.h"
#include "worker/schedule/workload.h"
#include "worker/schedule/xact.h"

/* Something that can be given up for space; the lowest value goes first. */
typedef struct Candidate
{
	const StatsxHeader *header;
	double value;
} Candidate;

static void
prune_versions(Oid relid, bool inherited)
{
	List *headers = statsx_store_headers(relid, inherited);
	TimestampTz now = GetCurrentTimestamp();
	StatsxInForce in_force;
	StatsxRetention *versions;
	const List *pinned;
	bool wants_previous = false;
	ListCell *cell;

	if (headers == NIL)
		return;
	in_force = statsx_in_force(headers, now);
	pinned = list_length(headers) > 1 ? statsx_pinned_versions(statsx_pins(), headers) : NIL;
	versions = palloc0(list_length(headers) * sizeof(StatsxRetention));
	foreach(cell, headers)
	{
		int i = foreach_current_index(cell);
		const StatsxHeader *header = lfirst(cell);
		const StatsxHeader *successor = list_nth(headers, Max(i - 1, 0));

		versions[i].age = statsx_seconds_since(header->collected_at, now);
		versions[i].replaced = statsx_seconds_since(successor->ranked_at, now);
		versions[i].in_force = header == in_force.stable || header == in_force.canary ||
							   header->status == STATSX_PENDING;
		versions[i].previous_stable = wants_previous && header->status == STATSX_LIVE;
		wants_previous =
			header == in_force.stable || (wants_previous && !versions[i].previous_stable);
	}
	statsx_retain(versions, list_length(headers), statsx_settings.history_versions,
				  statsx_settings.history_retention_s);
	foreach(cell, headers)
	{
		const StatsxRetention *version = &versions[foreach_current_index(cell)];
		const StatsxHeader *header = lfirst(cell);

		if (list_member_ptr(pinned, header))
			continue;
		if (!version->keep)
			statsx_store_remove(header);
		else if (!version->keep_sample && header->sample_rows > 0)
			statsx_store_try_purge_sample(header);
	}
}

void
statsx_history_prune(Oid relid)
{
	if (MyBackendType == B_BG_WORKER)
		statsx_pending_finish(relid);
	for (int inherited = 0; inherited <= 1; inherited++)
	{
		statsx_remove_erased_versions(relid, inherited);
		prune_versions(relid, inherited);
	}
}

static int
by_value(const ListCell *a, const ListCell *b)
{
	const Candidate *left = lfirst(a);
	const Candidate *right = lfirst(b);

	if (left->value != right->value)
		return left->value < right->value ? -1 : 1;
	return (left->header->id > right->header->id) - (left->header->id < right->header->id);
}

static List *
add_candidate(List *list, const StatsxHeader *header, double value)
{
	Candidate *candidate = palloc(sizeof(Candidate));

	*candidate = (Candidate){header, value};
	return lappend(list, candidate);
}

/* Returns the bytes that were freed. */
static int64
remove_sample(const StatsxHeader *header)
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

static bool
is_pinned(const List *pins, const StatsxHeader *header)
{
	const List *headers = pins ? statsx_store_headers(header->relid, header->inherited) : NIL;
	ListCell *cell;

	foreach(cell, statsx_pinned_versions(pins, headers))
		if (((const StatsxHeader *) lfirst(cell))->id == header->id)
			return true;
	return false;
}

void
statsx_history_fit(void)
{
	List *headers = statsx_store_all_headers();
	int64 excess = statsx_history_excess(headers);
	const List *pins = statsx_pins();
	List *history = NIL;
	List *samples = NIL;
	ListCell *cell;

	foreach(cell, headers)
	{
		const StatsxHeader *header = lfirst(cell);

		if (header->status != STATSX_PENDING && !statsx_is_in_force(header) &&
			!is_pinned(pins, header))
			history = add_candidate(history, header, (double) header->collected_at);
		else if (header->sample_rows > 0)
			samples = add_candidate(samples, header, statsx_table_uses(header->relid));
		statsx_worker_commit_if_long();
	}
	list_sort(history, by_value);
	list_sort(samples, by_value);
	for (int i = 0; excess > 0 && i < list_length(history); i++)
	{
		const StatsxHeader *header = ((Candidate *) list_nth(history, i))->header;

		if (!statsx_is_in_force(header) && statsx_store_remove(header))
			excess -= header->size_bytes;
		statsx_worker_commit_if_long();
	}
	for (int i = 0; excess > 0 && i < list_length(samples); i++)
	{
		excess -= remove_sample(((Candidate *) list_nth(samples, i))->header);
		statsx_worker_commit_if_long();
	}
}
