/*
 * history.c
 *    Finds earlier versions, and puts them back in force by raising their rank.
 */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "common/family.h"
#include "store/catalog/collectable.h"
#include "store/catalog/pins.h"
#include "store/history.h"
#include "store/pending_version.h"
#include "store/state.h"
#include "store/store.h"
#include "store/trial.h"

typedef struct RankedVersion
{
	const StatsxHeader *header;
	StatsxRanking ranking;
} RankedVersion;

const StatsxHeader *
statsx_version_by_id(Oid relid, int64 id)
{
	const StatsxHeader *header = statsx_store_find(relid, id);

	if (header != NULL)
		return header;
	ereport(ERROR, (errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("table \"%s\" has no statistics version %lld", get_rel_name(relid),
						   (long long) id),
					errhint("The view statsx.versions lists those that are kept.")));
}

const StatsxHeader *
statsx_previous_stable(Oid relid)
{
	bool inherited = statsx_is_parent(relid);
	StatsxInForce in_force = statsx_in_force_now(relid, inherited);
	ListCell *cell;

	foreach(cell, statsx_store_headers(relid, inherited))
	{
		const StatsxHeader *header = lfirst(cell);

		if (header->status == STATSX_RETIRED && header->reason != NULL &&
			strcmp(header->reason, STATSX_RETIRED_BY_ANALYZE) == 0 &&
			(in_force.stable == NULL || header->rank < in_force.stable->rank))
			return header;
		if (in_force.stable && header->status == STATSX_LIVE &&
			header->rank < in_force.stable->rank)
			return header;
	}
	return in_force.canary ? in_force.stable : NULL;
}

/* Has it never been stable, as it was withdrawn as a canary or is still pending? */
static bool
was_withdrawn(const StatsxHeader *header)
{
	if (header->status == STATSX_RETIRED && header->reason != NULL)
		return strcmp(header->reason, STATSX_RETIRED_BY_LOCK) == 0 ||
			   strcmp(header->reason, STATSX_RETIRED_BY_RESTORE) == 0 ||
			   strcmp(header->reason, STATSX_RETIRED_UNTRIED) == 0 ||
			   strcmp(header->reason, STATSX_RETIRED_PENDING) == 0;
	return header->status == STATSX_REJECTED || header->status == STATSX_PENDING;
}

static StatsxRanking
current_ranking(const StatsxHeader *header)
{
	return (StatsxRanking){header->rank, header->ranked_at, header->trial.end};
}

static List *
add_if_ranked_by(List *ranked, const StatsxHeader *header, StatsxRanking ranking,
				 TimestampTz moment)
{
	RankedVersion *entry;

	if (ranking.ranked_at > moment)
		return ranked;
	entry = palloc(sizeof(RankedVersion));
	*entry = (RankedVersion){header, ranking};
	return lappend(ranked, entry);
}

static int
latest_first(const ListCell *a, const ListCell *b)
{
	int64 first = ((const RankedVersion *) lfirst(a))->ranking.rank;
	int64 second = ((const RankedVersion *) lfirst(b))->ranking.rank;

	return (first < second) - (first > second);
}

static const StatsxHeader *
stable_among(const List *headers, TimestampTz moment)
{
	List *ranked = NIL;
	const RankedVersion *latest;
	ListCell *cell;

	/* A waiting canary is not stable merely because its trial will end. */
	moment = Min(moment, GetCurrentTimestamp());
	foreach(cell, headers)
	{
		const StatsxHeader *header = lfirst(cell);

		for (int i = 0; i < header->nrankings; i++)
			ranked = add_if_ranked_by(ranked, header, header->rankings[i], moment);
		if (!was_withdrawn(header))
			ranked = add_if_ranked_by(ranked, header, current_ranking(header), moment);
	}
	if (ranked == NIL)
		return NULL;
	list_sort(ranked, latest_first);
	latest = linitial(ranked);

	/* The latest may have been a canary then. */
	if (list_length(ranked) > 1 && latest->ranking.trial_end > moment)
		latest = lsecond(ranked);
	return latest->header;
}

const StatsxHeader *
statsx_stable_as_of(Oid relid, TimestampTz moment)
{
	return stable_among(statsx_store_headers(relid, statsx_is_parent(relid)), moment);
}

/* A first canary had no version for its stable arm, and an erasure takes one out of use. */
const StatsxHeader *
statsx_planned_with(const List *headers, TimestampTz moment)
{
	const StatsxHeader *header = stable_among(headers, moment);

	if (header == NULL || (header->ranked_at <= moment && header->trial.end > moment))
		return NULL;
	if (header->status != STATSX_LIVE &&
		(header->reason == NULL || strcmp(header->reason, STATSX_RETIRED_BY_ANALYZE) != 0))
		return NULL;
	return header->spec != STATSX_ERASED_SPEC || header == statsx_first_live(headers) ? header :
																						NULL;
}

static bool
needs_table(const StatsxPin *pin, Oid relid)
{
	ListCell *cell;

	foreach(cell, lcons_oid(relid, statsx_ancestors(relid)))
		if (list_member_oid(pin->tables, lfirst_oid(cell)))
			return true;
	return pin->tables == NIL;
}

List *
statsx_pinned_versions(const List *pins, const List *headers)
{
	List *versions = NIL;
	const ListCell *cell;

	foreach(cell, pins)
	{
		const StatsxPin *pin = lfirst(cell);
		const StatsxHeader *header = pin->remedy.recipe == STATSX_PREVIOUS ?
										 statsx_planned_with(headers, pin->remedy.as_of) :
										 NULL;

		if (header != NULL && needs_table(pin, header->relid))
			versions = lappend(versions, unconstify(StatsxHeader *, header));
	}
	return versions;
}

/* The highest rank up to limit that the version has held, or 0.  Its first was its id. */
static int64
rank_by(const StatsxHeader *header, int64 limit)
{
	if (header->rank <= limit)
		return header->rank;
	for (int i = 0; i < header->nrankings; i++)
		if (header->rankings[i].rank <= limit)
			return header->rankings[i].rank;
	return header->id <= limit ? header->id : 0;
}

static bool
was_pending(const StatsxHeader *header)
{
	return header->status == STATSX_PENDING ||
		   (header->reason != NULL && strcmp(header->reason, STATSX_WAS_PENDING) == 0);
}

/* Was it still pending, or were its groups on trial, when the parent's version was made? */
static bool
was_withheld_from(const StatsxHeader *header, const StatsxHeader *parent)
{
	if (was_pending(header) && !was_pending(parent) && header->ranked_at > parent->ranked_at)
		return true;
	return statsx_is_group_trial(header) && header->trial.end > parent->ranked_at &&
		   parent->trial.end == 0;
}

const StatsxHeader *
statsx_version_merged_into(Oid relid, bool inherited, const StatsxHeader *parent)
{
	const StatsxHeader *found = NULL;
	int64 highest = 0;
	ListCell *cell;

	/* Ids and ranks ascend together, and a parent's version is stored after those that it merges. */
	foreach(cell, statsx_store_headers(relid, inherited))
	{
		const StatsxHeader *header = lfirst(cell);
		int64 rank = rank_by(header, parent->id);

		if (rank > highest && (!was_withdrawn(header) || was_withdrawn(parent)) &&
			!was_withheld_from(header, parent))
		{
			found = header;
			highest = rank;
		}
	}
	return found;
}

static void
push_ranking(StatsxHeader *header)
{
	header->nrankings = Min(header->nrankings + 1, STATSX_MAX_RANKINGS);
	memmove(&header->rankings[1], &header->rankings[0],
			(header->nrankings - 1) * sizeof(StatsxRanking));
	header->rankings[0] = current_ranking(header);
}

static void
rank_first(StatsxHeader *header, void *arg)
{
	if (!was_withdrawn(header))
		push_ranking(header);
	header->rank = statsx_store_next_rank();
	header->ranked_at = GetCurrentTimestamp();
	header->status = STATSX_LIVE;
	header->reason = "restored";
	header->trial = (StatsxTrial){0};
}

/* One that is stable stays so, and needs nothing that was taken from it. */
static bool
was_erased(const StatsxHeader *header)
{
	const StatsxHeader *stable = statsx_in_force_now(header->relid, header->inherited).stable;

	return header->spec == STATSX_ERASED_SPEC && (stable == NULL || stable->id != header->id);
}

static void
restore_one(const StatsxHeader *header)
{
	StatsxInForce in_force = statsx_in_force_now(header->relid, header->inherited);

	if (in_force.canary != NULL && in_force.canary->id != header->id)
		statsx_withdraw(in_force.canary, STATSX_RETIRED, STATSX_RETIRED_BY_RESTORE);
	if (in_force.stable != NULL && in_force.stable->id == header->id)
		return;
	if (!statsx_store_update(header, rank_first, NULL, true))
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_OBJECT),
						errmsg("statistics version %lld of table \"%s\" was removed concurrently",
							   (long long) header->id, get_rel_name(header->relid))));
}

bool
statsx_skip_locked_member(Oid relid, Oid top)
{
	Oid holder = statsx_config_read(relid).locked_by;

	if (!OidIsValid(holder) || holder == top)
		return false;
	statsx_report_locked(relid);
	return true;
}

void
statsx_restore(const StatsxHeader *header)
{
	ListCell *cell;

	if (was_erased(header))
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("statistics version %lld of table \"%s\" was erased",
							   (long long) header->id, get_rel_name(header->relid)),
						errdetail("Rows that it described were truncated, dropped or detached.")));
	if (!header->inherited)
	{
		restore_one(header);
		return;
	}
	foreach(cell, statsx_tree_tables(header->relid))
	{
		if (statsx_skip_locked_member(lfirst_oid(cell), header->relid))
			continue;
		for (int inherited = 0; inherited <= 1; inherited++)
		{
			const StatsxHeader *below =
				statsx_version_merged_into(lfirst_oid(cell), inherited, header);

			if (below != NULL && !was_erased(below))
				restore_one(below);
		}
	}
}
