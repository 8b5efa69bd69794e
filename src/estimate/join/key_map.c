/*
 * key_map.c
 *    Matches the join keys of two row samples.
 *
 * Most key maps only serve to choose the direction of a join. They keep just
 * the fanout and skew, until a probe needs the rest.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "datum/ops.h"
#include "estimate/dynamic/cdf.h"
#include "estimate/join/key_map.h"
#include "estimate/table/shrinkage.h"
#include "store/cache.h"

/* Key maps kept per target key: enough for two arms and two strata. */
#define MAX_KEY_MAPS_PER_TARGET 4

/* About what lies between two sampled pages, and so may be missed at the end of a range. */
#define MIN_OVERLAP 0.005

/* Searching for each of a few keys takes less than passing over many. */
#define SEARCH_STEPS 32

static uint16 *
search_keys(const StatsxSampleIndex *source, const StatsxSampleIndex *target)
{
	uint16 *partners = palloc(source->nkeys * sizeof(uint16));

	if (source->nkeys < target->nkeys)
	{
		for (int s = 0; s < source->nkeys; s++)
			partners[s] = statsx_sample_index_find(target, source->hashes[s]);
		return partners;
	}
	memset(partners, STATSX_NO_KEY & 0xFF, source->nkeys * sizeof(uint16));
	for (int t = 0; t < target->nkeys; t++)
	{
		int s = statsx_sample_index_find(source, target->hashes[t]);

		if (s != STATSX_NO_KEY)
			partners[s] = t;
	}
	return partners;
}

/* A merge without branches, which would be mispredicted half the time. */
static uint16 *
merge_keys(const StatsxSampleIndex *source, const StatsxSampleIndex *target)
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

static uint16 *
pair_keys(const StatsxSampleIndex *source, const StatsxSampleIndex *target)
{
	if (Min(source->nkeys, target->nkeys) * SEARCH_STEPS < Max(source->nkeys, target->nkeys))
		return search_keys(source, target);
	return merge_keys(source, target);
}

/* The share of one key's runs that lie between the least and the greatest of another's. */
static double
share_within(const StatsxSampleIndex *index, const StatsxSampleIndex *other)
{
	const StatsxSampleColumn *own = index->runs;
	const StatsxSampleColumn *range = other->runs;
	StatsxOps *ops;
	int first;
	int last;

	if (index->runs_position != other->runs_position || own->type.typid != range->type.typid ||
		own->type.collation != range->type.collation)
		return 1;
	ops = statsx_ops_create(&own->type);
	first = statsx_seek_code(own, ops, 0, range->values[0]);
	last = statsx_seek_code(own, ops, first, range->values[range->nvalues - 1]);
	return Min(Max((last - first + 1.0) / own->nvalues, MIN_OVERLAP), 1);
}

/*
 * Like eqjoinsel(), expect that the side with fewer keys finds all of them in
 * the other.  The keys that were sampled on both sides can refute that, unless
 * both sides are clustered: evenly spread pages may then always meet, or never.
 */
static void
estimate_unseen_matches(StatsxKeyMap *key_map, const StatsxSampleIndex *source,
						const StatsxSampleIndex *target)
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
		int t = key_map->partners[s];

		if (t == STATSX_NO_KEY)
			absent++;
		else if (target->runs != NULL)
			matched_rows += target->counts[t];
		else if (statsx_sample_index_is_singleton(target, t))
			singletons++;
	}
	if (absent == 0)
		return;

	candidates = absent + source->unseen_keys * absent / source->nkeys;
	expected = absent * target->unseen_rows / Max(candidates, target->unseen_keys);
	if (target->transient && target->relid == source->relid)
		found = expected; /* they may have been drawn together */
	else if (target->runs == NULL)
		found = statsx_confirm(expected, singletons * unsampled, unsampled);
	else if (source->runs == NULL)
		found = statsx_confirm(expected, matched_rows * target->unseen_keys / target->nkeys,
							   target->unseen_rows / target->nkeys);
	else
		found = expected * (candidates < target->unseen_keys ? share_within(source, target) :
															   share_within(target, source));
	key_map->unseen_matches = Min(found / absent, target->unseen_rows / target->unseen_keys);
	found = key_map->unseen_matches * absent / unsampled;
	key_map->singleton_share = found / (found + absent);
}

static int
bin_of(double rows)
{
	uint32 whole = (uint32) Min(Max(rows, 1), (double) PG_INT32_MAX);

	return Min(pg_leftmost_one_pos32(whole) / 2, STATSX_KEY_BINS - 1);
}

static void
assign_bins(StatsxKeyMap *key_map, const StatsxSampleIndex *source, const StatsxSampleIndex *target)
{
	for (int s = 0; s < source->nkeys; s++)
	{
		int t = key_map->partners[s];
		double matches = t == STATSX_NO_KEY ? key_map->unseen_matches : target->counts[t];
		int bin = bin_of(source->counts[s] * Max(matches, 1));

		key_map->bins[s] = bin;

		/* Bins help to estimate unsampled rows, so a complete sample needs none. */
		if (t == STATSX_NO_KEY || target->table_rows <= target->nrows)
			continue;
		for (int i = target->first[t]; i < target->first[t + 1]; i++)
		{
			if (key_map->bin_rows[bin] == NULL)
				key_map->bin_rows[bin] = statsx_rowset_empty(target->nrows);
			statsx_rowset_add(key_map->bin_rows[bin], target->rows[i]);
		}
	}
}

/*
 * The fanout is measured on the source's sampled keys.  The skew must also
 * count frequent keys of the target that the source's sample missed, since they
 * are what makes the fanout unreliable.
 */
static void
measure_fanout(StatsxKeyMap *key_map, const StatsxSampleIndex *source,
			   const StatsxSampleIndex *target)
{
	double sampled = 0;
	double squares = 0;
	double missed_squares = target->squared_counts;

	for (int s = 0; s < source->nkeys; s++)
	{
		int t = key_map->partners[s];
		double matches = t == STATSX_NO_KEY ? key_map->unseen_matches : target->counts[t];

		if (matches == 0)
			continue;
		sampled += statsx_sample_index_hits(source, s) * matches;
		squares += source->counts[s] * matches * Max(matches, 1);
		if (t != STATSX_NO_KEY)
			missed_squares -= matches * matches;
	}
	key_map->fanout = Max(sampled, 0.5) / source->nrows;
	if (source->unseen_keys > 0)
		squares += Max(missed_squares, 0) * source->unseen_rows / source->unseen_keys +
				   source->unseen_rows * key_map->unseen_matches * Max(key_map->unseen_matches, 1);
	key_map->skew = Max(squares / source->table_rows / (key_map->fanout * key_map->fanout), 1);
}

/* A planning that is under way may still use the key map. */
static void
retire_oldest_key_map(StatsxSampleIndex *source, uint32 target_name)
{
	StatsxKeyMap *oldest = NULL;
	int count = 0;
	ListCell *cell;

	foreach(cell, source->key_maps)
		if (((StatsxKeyMap *) lfirst(cell))->target_name == target_name && count++ == 0)
			oldest = lfirst(cell);
	if (count < MAX_KEY_MAPS_PER_TARGET)
		return;
	source->key_maps = list_delete_ptr(source->key_maps, oldest);
	statsx_cache_discard(oldest->context);
}

StatsxKeyMap *
statsx_key_map(StatsxSampleIndex *source, const StatsxSampleIndex *target)
{
	MemoryContext context;
	MemoryContext caller;
	StatsxKeyMap *key_map;
	ListCell *cell;

	foreach(cell, source->key_maps)
	{
		key_map = lfirst(cell);
		if (key_map->target_fingerprint == target->fingerprint &&
			key_map->target_keys == target->nkeys)
			return key_map;
	}

	context = AllocSetContextCreate(target->transient ? target->context : source->context,
									"statsx key map", ALLOCSET_SMALL_SIZES);
	key_map = MemoryContextAlloc(context, sizeof(StatsxKeyMap));
	*key_map = (StatsxKeyMap){.context = context,
							  .target_fingerprint = target->fingerprint,
							  .target_name = target->name,
							  .target_keys = target->nkeys,
							  .partners = pair_keys(source, target)};
	estimate_unseen_matches(key_map, source, target);
	measure_fanout(key_map, source, target);
	pfree(key_map->partners);
	key_map->partners = NULL;
	if (target->transient)
		return key_map;

	retire_oldest_key_map(source, target->name);
	caller = MemoryContextSwitchTo(source->context);
	source->key_maps = lappend(source->key_maps, key_map);
	MemoryContextSwitchTo(caller);
	return key_map;
}

void
statsx_key_map_complete(StatsxKeyMap *key_map, const StatsxSampleIndex *source,
						const StatsxSampleIndex *target)
{
	StatsxKeyMap complete = *key_map;
	MemoryContext caller;

	if (key_map->partners != NULL)
		return;
	caller = MemoryContextSwitchTo(key_map->context);
	complete.partners = pair_keys(source, target);
	complete.bins = palloc(source->nkeys);
	assign_bins(&complete, source, target);
	*key_map = complete;
	MemoryContextSwitchTo(caller);
}
