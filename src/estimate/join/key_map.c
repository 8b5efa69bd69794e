/*
 * key_map.c
 *    Matches the join keys of two row samples.
 *
 * Most links only serve to choose the direction of a join, and keep just a few figures.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "datum/ops.h"
#include "estimate/dynamic/cdf.h"
#include "estimate/join/key_map.h"
#include "estimate/table/shrinkage.h"
#include "store/cache.h"

/* Links to one table's key: for both arms and both strata.  Older ones are out of date. */
#define MAX_LINKS_PER_TARGET 4

/* About what lies between two sampled pages, and so may be missed at the end of a range. */
#define MIN_OVERLAP 0.005

/* A merge without branches, which would be mispredicted half the time. */
static uint16 *
pair_keys(const StatsxKey *source, const StatsxKey *target)
{
	uint16 *partners = palloc(source->nkeys * sizeof(uint16));
	int s = 0;

	for (int t = 0; s < source->nkeys && t < target->nkeys;)
	{
		uint32 own = source->hashes[s];
		uint32 other = target->hashes[t];

		partners[s] = own == other ? t : STATSX_NO_KEY;
		s += own <= other;
		t += own >= other;
	}
	for (; s < source->nkeys; s++)
		partners[s] = STATSX_NO_KEY;
	return partners;
}

/* The share of one key's runs that lie between the least and the greatest of another's. */
static double
share_within(const StatsxKey *key, const StatsxKey *other)
{
	const StatsxSampleColumn *own = key->runs;
	const StatsxSampleColumn *range = other->runs;
	StatsxOps *ops;
	int first;
	int last;

	if (key->runs_position != other->runs_position || own->type.typid != range->type.typid ||
		own->type.collation != range->type.collation)
		return 1;
	ops = statsx_ops_create(&own->type);
	first = statsx_seek_code(own, ops, 0, range->values[0]);
	last = statsx_seek_code(own, ops, first, range->values[range->nvalues - 1]);
	return Min(Max((last - first + 1.0) / own->nvalues, MIN_OVERLAP), 1);
}

/*
 * Like core, expect that the side with fewer keys finds all of them in the
 * other.  The keys that were sampled on both sides may say otherwise, but
 * not if both lie in runs: evenly spread pages may then meet always, or never.
 */
static void
estimate_unseen_matches(StatsxLink *link, const StatsxKey *source, const StatsxKey *target)
{
	double unsampled = target->table_rows / target->nrows - 1;
	double singletons = 0;
	double matched_rows = 0;
	double absent = 0;
	double candidates;
	double expected;
	double found;

	if (target->unseen_rows <= 0)
		return;
	for (int s = 0; s < source->nkeys; s++)
	{
		int t = link->partners[s];

		if (t == STATSX_NO_KEY)
			absent++;
		else if (target->runs != NULL)
			matched_rows += target->counts[t];
		else if (statsx_key_is_singleton(target, t))
			singletons++;
	}
	if (absent == 0)
		return;

	candidates = absent + source->unseen_keys * absent / source->nkeys;
	expected = absent * target->unseen_rows / Max(candidates, target->unseen_keys);
	if (target->runs == NULL)
		found = statsx_confirm(expected, singletons * unsampled, unsampled);
	else if (source->runs == NULL)
		found = statsx_confirm(expected, matched_rows * target->unseen_keys / target->nkeys,
							   target->unseen_rows / target->nkeys);
	else
		found = expected * (candidates < target->unseen_keys ? share_within(source, target) :
															   share_within(target, source));
	link->unseen_matches = Min(found / absent, target->unseen_rows / target->unseen_keys);
	found = link->unseen_matches * absent / unsampled;
	link->singleton_share = found / (found + absent);
}

static int
class_of(double rows)
{
	uint32 whole = (uint32) Min(Max(rows, 1), (double) PG_INT32_MAX);

	return Min(pg_leftmost_one_pos32(whole) / 2, STATSX_KEY_CLASSES - 1);
}

static void
classify_keys(StatsxLink *link, const StatsxKey *source, const StatsxKey *target)
{
	for (int s = 0; s < source->nkeys; s++)
	{
		int t = link->partners[s];
		double matches = t == STATSX_NO_KEY ? link->unseen_matches : target->counts[t];
		int class = class_of(source->counts[s] * Max(matches, 1));

		link->classes[s] = class;

		/* Classes help to guess at unsampled rows, so a complete sample needs none. */
		if (t == STATSX_NO_KEY || target->table_rows <= target->nrows)
			continue;
		for (int i = target->first[t]; i < target->first[t + 1]; i++)
		{
			if (link->class_rows[class] == NULL)
				link->class_rows[class] = statsx_rowset_empty(target->nrows);
			statsx_rowset_add(link->class_rows[class], target->rows[i]);
		}
	}
}

/*
 * The mean comes from the keys that the source knows, and stands for the others
 * too.  The skew must also count heavy keys of the target that the source's
 * sample happened to miss, since they are what makes it unreliable.
 */
static void
measure_fanout(StatsxLink *link, const StatsxKey *source, const StatsxKey *target)
{
	double sampled = 0;
	double squares = 0;
	double missed_squares = 0;

	for (int t = 0; t < target->nkeys; t++)
		missed_squares += (double) target->counts[t] * target->counts[t];
	for (int s = 0; s < source->nkeys; s++)
	{
		int t = link->partners[s];
		double matches = t == STATSX_NO_KEY ? link->unseen_matches : target->counts[t];

		sampled += statsx_key_sightings(source, s) * matches;
		squares += source->counts[s] * matches * Max(matches, 1);
		if (t != STATSX_NO_KEY)
			missed_squares -= matches * matches;
	}
	link->mean = Max(sampled, 0.5) / source->nrows;
	if (source->unseen_keys > 0)
		squares += Max(missed_squares, 0) * source->unseen_rows / source->unseen_keys +
				   source->unseen_rows * link->unseen_matches * Max(link->unseen_matches, 1);
	link->skew = Max(squares / source->table_rows / (link->mean * link->mean), 1);
}

/* A planning that is under way may still use the link, so it goes with the transaction. */
static void
retire_oldest_link(StatsxKey *source, uint32 target_name)
{
	StatsxLink *oldest = NULL;
	int count = 0;
	ListCell *cell;

	foreach(cell, source->links)
		if (((StatsxLink *) lfirst(cell))->target_name == target_name && count++ == 0)
			oldest = lfirst(cell);
	if (count < MAX_LINKS_PER_TARGET)
		return;
	source->links = list_delete_ptr(source->links, oldest);
	MemoryContextSetParent(oldest->context, TopTransactionContext);
}

StatsxLink *
statsx_link(StatsxKey *source, const StatsxKey *target)
{
	MemoryContext context;
	MemoryContext caller;
	StatsxLink *link;
	ListCell *cell;

	foreach(cell, source->links)
	{
		link = lfirst(cell);
		if (link->target_fingerprint == target->fingerprint && link->target_keys == target->nkeys)
			return link;
	}

	context = AllocSetContextCreate(source->context, "statsx link", ALLOCSET_SMALL_SIZES);
	link = MemoryContextAlloc(context, sizeof(StatsxLink));
	*link = (StatsxLink){.context = context,
						 .target_fingerprint = target->fingerprint,
						 .target_name = target->name,
						 .target_keys = target->nkeys,
						 .partners = pair_keys(source, target)};
	estimate_unseen_matches(link, source, target);
	measure_fanout(link, source, target);
	pfree(link->partners);
	link->partners = NULL;

	retire_oldest_link(source, target->name);
	caller = MemoryContextSwitchTo(source->context);
	source->links = lappend(source->links, link);
	MemoryContextSwitchTo(caller);
	statsx_cache_grew();
	return link;
}

void
statsx_link_complete(StatsxLink *link, const StatsxKey *source, const StatsxKey *target)
{
	StatsxLink complete = *link;
	MemoryContext caller;

	if (link->partners != NULL)
		return;
	caller = MemoryContextSwitchTo(link->context);
	complete.partners = pair_keys(source, target);
	complete.classes = palloc(source->nkeys);
	classify_keys(&complete, source, target);
	*link = complete;
	MemoryContextSwitchTo(caller);
	statsx_cache_grew();
}
