/*
 * pending_version.c
 *    Versions that are stored, but wait for a user to publish or discard them.
 *
 * A pending version is not live, so health, automatic collection and merges go on as if it
 * were not there, and no clock can put it in force.  Collections do not wait for each
 * other, so a table may have several; only the latest counts.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "common/family.h"
#include "store/catalog/collectable.h"
#include "store/pending_version.h"
#include "store/state.h"
#include "store/store.h"
#include "store/trial.h"

typedef struct Decision
{
	StatsxStatus status;
	const char *reason;
	TimestampTz at; /* of a promotion */
	bool done;
} Decision;

StatsxHeader *
statsx_first_pending(const List *headers)
{
	ListCell *cell;

	foreach(cell, headers)
		if (((StatsxHeader *) lfirst(cell))->status == STATSX_PENDING)
			return lfirst(cell);
	return NULL;
}

StatsxHeader *
statsx_base_version(Oid relid, bool inherited, bool pending)
{
	const List *headers = statsx_store_headers(relid, inherited);
	StatsxHeader *live = statsx_first_live(headers);
	StatsxHeader *waiting = pending ? statsx_first_pending(headers) : NULL;

	return waiting != NULL && (live == NULL || waiting->rank > live->rank) ? waiting : live;
}

static void
decide(StatsxHeader *header, void *arg)
{
	Decision *decision = arg;

	if (header->status != STATSX_PENDING)
		return;
	header->status = decision->status;
	header->reason = pstrdup(decision->reason);
	if (decision->status == STATSX_LIVE)
	{
		header->rank = statsx_store_next_rank();
		header->ranked_at = decision->at;
	}
	decision->done = true;
}

void
statsx_retire_pending(Oid relid, bool inherited)
{
	Decision decision = {.status = STATSX_RETIRED, .reason = STATSX_RETIRED_PENDING};
	ListCell *cell;

	foreach(cell, statsx_store_headers(relid, inherited))
		if (((const StatsxHeader *) lfirst(cell))->status == STATSX_PENDING)
			statsx_try_revise(lfirst(cell), &(StatsxRevision){.change = decide, .arg = &decision});
}

List *
statsx_tree_candidates(Oid relid)
{
	List *candidates = NIL;
	ListCell *cell;

	foreach(cell, statsx_tree_tables(relid))
		for (int inherited = 1; inherited >= 0; inherited--)
		{
			const List *headers = statsx_store_headers(lfirst_oid(cell), inherited);
			const StatsxHeader *header = statsx_first_pending(headers);

			if (header == NULL)
				header = statsx_in_force(headers, GetCurrentTimestamp()).canary;
			if (header != NULL)
				candidates = lappend(candidates, unconstify(StatsxHeader *, header));
		}
	return candidates;
}

static bool
end_pending(const StatsxHeader *pending, Decision decision)
{
	statsx_store_update(pending, decide, &decision, true);
	if (decision.done)
		statsx_retire_pending(pending->relid, pending->inherited);
	return decision.done;
}

bool
statsx_publish(const StatsxHeader *pending, TimestampTz now)
{
	const StatsxHeader *canary = statsx_in_force_now(pending->relid, pending->inherited).canary;

	if (canary != NULL)
		statsx_withdraw(canary, STATSX_RETIRED, STATSX_RETIRED_UNTRIED);
	return end_pending(pending,
					   (Decision){.status = STATSX_LIVE, .reason = STATSX_WAS_PENDING, .at = now});
}

void
statsx_discard(const StatsxHeader *pending, const char *reason)
{
	const Decision rejection = {.status = STATSX_REJECTED, .reason = reason};
	const List *ancestors = statsx_ancestors(pending->relid);

	for (int i = list_length(ancestors) - 1; i >= 0; i--)
	{
		const StatsxHeader *merged =
			statsx_first_pending(statsx_store_headers(list_nth_oid(ancestors, i), true));

		if (merged != NULL && merged->id > pending->id)
			end_pending(merged, rejection);
	}
	end_pending(pending, rejection);
}
