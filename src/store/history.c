/*
 * history.c
 *    Promotion, rejection and restoring, as edits of version headers.
 */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "common/family.h"
#include "queue/remerge.h"
#include "store/access.h"
#include "store/history.h"
#include "store/state.h"
#include "store/store.h"
#include "store/trial.h"

/* Why a canary was retired.  Both are stored. */
#define RETIRED_BY_LOCK "the table was locked"
#define RETIRED_BY_RESTORE "an earlier version was restored"

typedef struct WindowEnd
{
	StatsxStatus status;
	const char *reason;
	bool done;
} WindowEnd;

typedef struct Reign
{
	const StatsxHeader *header;
	StatsxTerm term;
} Reign;

List *
statsx_tree_tables(Oid relid)
{
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, statsx_tree_of(relid))
		if (statsx_is_collectable(lfirst_oid(cell)))
			tables = lappend_oid(tables, lfirst_oid(cell));
	return tables;
}

List *
statsx_tree_canaries(Oid relid)
{
	List *canaries = NIL;
	ListCell *cell;

	foreach(cell, statsx_tree_tables(relid))
		for (int inherited = 0; inherited <= 1; inherited++)
		{
			const StatsxHeader *canary = statsx_in_force_now(lfirst_oid(cell), inherited).canary;

			if (canary != NULL)
				canaries = lappend(canaries, unconstify(StatsxHeader *, canary));
		}
	return canaries;
}

static void
end_window(StatsxHeader *header, void *arg)
{
	WindowEnd *end = arg;

	if (header->status != STATSX_LIVE)
		return;
	header->canary_until = Min(header->canary_until, GetCurrentTimestamp());
	header->canary_left = 0;
	header->status = end->status;
	if (end->reason != NULL)
		header->reason = pstrdup(end->reason);
	end->done = true;
}

bool
statsx_promote(const StatsxHeader *canary)
{
	WindowEnd end = {.status = STATSX_LIVE};

	statsx_store_update(canary, end_window, &end, true);
	return end.done;
}

/* Writes down that a stable version's trial is over, or a rejection above it would resume that. */
static void
settle(const StatsxHeader *stable)
{
	if (stable != NULL && stable->canary_left > 0)
		statsx_promote(stable);
}

static bool
withdraw_one(const StatsxHeader *canary, StatsxStatus status, const char *reason)
{
	WindowEnd end = {.status = status, .reason = reason};

	statsx_store_update(canary, end_window, &end, true);
	if (end.done)
		settle(statsx_store_newest(canary->relid, canary->inherited));
	return end.done;
}

/* Parents go first, as in a walk down the tree, so that two sessions cannot deadlock. */
bool
statsx_withdraw(const StatsxHeader *canary, StatsxStatus status, const char *reason)
{
	const List *ancestors = statsx_ancestors(canary->relid);

	for (int i = list_length(ancestors) - 1; i >= 0; i--)
	{
		const StatsxHeader *merged = statsx_in_force_now(list_nth_oid(ancestors, i), true).canary;

		if (merged != NULL && merged->id > canary->id)
			withdraw_one(merged, status, reason);
	}
	return withdraw_one(canary, status, reason);
}

void
statsx_set_window(Oid relid, int64 window)
{
	ListCell *cell;

	statsx_config_set_window(relid, window);
	foreach(cell, statsx_tree_canaries(relid))
	{
		const StatsxHeader *canary = lfirst(cell);
		int64 own = statsx_config_read(canary->relid).canary_window;

		if (window <= 0 && (canary->relid == relid || own <= 0))
			statsx_promote(canary);
		else if (own > 0 && own < canary->canary_length)
			statsx_advance_trial(canary, own, canary->canary_until != DT_NOEND, true);
	}
}

int
statsx_lock(Oid relid)
{
	int retired = 0;
	ListCell *cell;

	foreach(cell, statsx_tree_canaries(relid))
		retired += statsx_withdraw(lfirst(cell), STATSX_RETIRED, RETIRED_BY_LOCK);
	if (retired > 0)
		statsx_merge_parents_later(relid);

	/* A restart must not resume a trial that has just run out. */
	foreach(cell, statsx_tree_tables(relid))
		for (int inherited = 0; inherited <= 1; inherited++)
			settle(statsx_store_newest(lfirst_oid(cell), inherited));
	statsx_config_set_lock(relid, true);
	return retired;
}

const StatsxHeader *
statsx_version_by_id(Oid relid, int64 id)
{
	ListCell *cell;

	foreach(cell,
			list_concat(statsx_store_headers(relid, false), statsx_store_headers(relid, true)))
		if (((StatsxHeader *) lfirst(cell))->id == id)
			return lfirst(cell);
	ereport(ERROR, (errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("table \"%s\" has no statistics version %lld", get_rel_name(relid),
						   (long long) id),
					errhint("The view statsx.versions lists those that are kept.")));
}

const StatsxHeader *
statsx_previous_stable(Oid relid)
{
	bool inherited = statsx_main_line(relid);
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

/* Was it withdrawn as a canary, and so never stable? */
static bool
was_withdrawn(const StatsxHeader *header)
{
	if (header->status == STATSX_RETIRED && header->reason != NULL)
		return strcmp(header->reason, RETIRED_BY_LOCK) == 0 ||
			   strcmp(header->reason, RETIRED_BY_RESTORE) == 0 ||
			   strcmp(header->reason, STATSX_RETIRED_UNTRIED) == 0;
	return header->status == STATSX_REJECTED;
}

static StatsxTerm
present_term(const StatsxHeader *header)
{
	return (StatsxTerm){header->rank, header->ranked_at, header->canary_until};
}

static List *
add_if_begun(List *reigns, const StatsxHeader *header, StatsxTerm term, TimestampTz moment)
{
	Reign *reign;

	if (term.ranked_at > moment)
		return reigns;
	reign = palloc(sizeof(Reign));
	*reign = (Reign){header, term};
	return lappend(reigns, reign);
}

static int
latest_first(const ListCell *a, const ListCell *b)
{
	int64 first = ((const Reign *) lfirst(a))->term.rank;
	int64 second = ((const Reign *) lfirst(b))->term.rank;

	return (first < second) - (first > second);
}

const StatsxHeader *
statsx_stable_as_of(Oid relid, TimestampTz moment)
{
	List *reigns = NIL;
	const Reign *latest;
	ListCell *cell;

	/* A waiting canary is not stable merely because its window will end. */
	moment = Min(moment, GetCurrentTimestamp());
	foreach(cell, statsx_store_headers(relid, statsx_main_line(relid)))
	{
		const StatsxHeader *header = lfirst(cell);

		for (int i = 0; i < header->nterms; i++)
			reigns = add_if_begun(reigns, header, header->terms[i], moment);
		if (!was_withdrawn(header))
			reigns = add_if_begun(reigns, header, present_term(header), moment);
	}
	if (reigns == NIL)
		return NULL;
	list_sort(reigns, latest_first);
	latest = linitial(reigns);

	/* The latest may have been a canary then. */
	if (list_length(reigns) > 1 && latest->term.canary_until > moment)
		latest = lsecond(reigns);
	return latest->header;
}

/* The highest rank up to limit that the version has held, or 0.  Its first was its id. */
static int64
rank_by(const StatsxHeader *header, int64 limit)
{
	if (header->rank <= limit)
		return header->rank;
	for (int i = 0; i < header->nterms; i++)
		if (header->terms[i].rank <= limit)
			return header->terms[i].rank;
	return header->id <= limit ? header->id : 0;
}

/* Were its groups still on trial when the parent's version was made without them? */
static bool
was_withheld_from(const StatsxHeader *header, const StatsxHeader *parent)
{
	return statsx_tries_groups(header) && header->canary_until > parent->ranked_at &&
		   parent->canary_until == 0;
}

const StatsxHeader *
statsx_contemporary(Oid relid, bool inherited, const StatsxHeader *parent)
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
close_term(StatsxHeader *header)
{
	header->nterms = Min(header->nterms + 1, STATSX_MAX_TERMS);
	memmove(&header->terms[1], &header->terms[0], (header->nterms - 1) * sizeof(StatsxTerm));
	header->terms[0] = present_term(header);
}

static void
rank_first(StatsxHeader *header, void *arg)
{
	if (!was_withdrawn(header))
		close_term(header);
	header->rank = statsx_store_next_rank();
	header->ranked_at = GetCurrentTimestamp();
	header->status = STATSX_LIVE;
	header->reason = "restored";
	header->canary_until = header->canary_length = header->canary_left = 0;
	header->first_canary = false;
}

/* One that is stable stays so, and needs nothing that was taken from it. */
static bool
was_erased(const StatsxHeader *header)
{
	const StatsxHeader *stable = statsx_in_force_now(header->relid, header->inherited).stable;

	return header->spec == STATSX_ERASED_SPEC && (stable == NULL || stable->id != header->id);
}

static void
restore_line(const StatsxHeader *header)
{
	StatsxInForce in_force = statsx_in_force_now(header->relid, header->inherited);

	if (in_force.canary != NULL && in_force.canary->id != header->id)
		statsx_withdraw(in_force.canary, STATSX_RETIRED, RETIRED_BY_RESTORE);
	if (in_force.stable != NULL && in_force.stable->id == header->id)
		return;
	if (!statsx_store_update(header, rank_first, NULL, true))
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_OBJECT),
						errmsg("statistics version %lld of table \"%s\" was removed concurrently",
							   (long long) header->id, get_rel_name(header->relid))));
}

bool
statsx_pass_over_locked(Oid relid, Oid top)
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
		restore_line(header);
		return;
	}
	foreach(cell, statsx_tree_tables(header->relid))
	{
		if (statsx_pass_over_locked(lfirst_oid(cell), header->relid))
			continue;
		for (int inherited = 0; inherited <= 1; inherited++)
		{
			const StatsxHeader *below = statsx_contemporary(lfirst_oid(cell), inherited, header);

			if (below != NULL && !was_erased(below))
				restore_line(below);
		}
	}
}
