/*
 * link.c
 *    Matches the join keys of two row samples.
 *
 * A link outlives a target that is collected again.  It is then never found,
 * counts against the cache's size, and goes with the source's version.
 */
#include "postgres.h"

#include "estimate/evidence.h"
#include "estimate/link.h"
#include "store/cache.h"

static void
pair_keys(StatsxLink *link, const StatsxKey *source, const StatsxKey *target)
{
	int t = 0;

	for (int s = 0; s < source->nkeys; s++)
	{
		while (t < target->nkeys && target->hashes[t] < source->hashes[s])
			t++;
		link->partners[s] =
			t < target->nkeys && target->hashes[t] == source->hashes[s] ? t : STATSX_NO_KEY;
	}
}

/*
 * Like core, expect that the side with fewer keys finds all of them in the
 * other.  The keys that were sampled on both sides may say otherwise.
 */
static void
estimate_unseen_matches(StatsxLink *link, const StatsxKey *source, const StatsxKey *target)
{
	double unsampled = target->table_rows / target->nrows - 1;
	double singletons = 0;
	double absent = 0;
	double candidates;
	double expected;
	double found;

	if (target->unseen_rows <= 0)
		return;
	for (int s = 0; s < source->nkeys; s++)
	{
		if (link->partners[s] == STATSX_NO_KEY)
			absent++;
		else if (statsx_key_is_singleton(target, link->partners[s]))
			singletons++;
	}
	if (absent == 0)
		return;

	candidates = absent + source->unseen_keys * absent / source->nkeys;
	expected = absent * target->unseen_rows / Max(candidates, target->unseen_keys);
	found = statsx_confirm(expected, singletons * unsampled, unsampled);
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

const StatsxLink *
statsx_link(StatsxKey *source, const StatsxKey *target)
{
	MemoryContext caller;
	StatsxLink *link;
	ListCell *cell;

	foreach(cell, source->links)
		if (((StatsxLink *) lfirst(cell))->target_serial == target->serial)
			return lfirst(cell);

	caller = MemoryContextSwitchTo(source->context);
	link = palloc0(sizeof(StatsxLink));
	link->target_serial = target->serial;
	link->partners = palloc(source->nkeys * sizeof(uint16));
	link->classes = palloc(source->nkeys);
	pair_keys(link, source, target);
	estimate_unseen_matches(link, source, target);
	classify_keys(link, source, target);
	measure_fanout(link, source, target);
	source->links = lappend(source->links, link);
	MemoryContextSwitchTo(caller);
	statsx_cache_grew();
	return link;
}
