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
#include "sketch/hash.h"
#include "store/cache.h"
#include "store/format/shared_part.h"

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

typedef struct MapRequest
{
	const StatsxSampleIndex *source;
	const StatsxSampleIndex *target;
	const StatsxKeyMap *summary;
} MapRequest;

static void *
make_summary(void *arg)
{
	const MapRequest *request = arg;
	StatsxKeyMap *key_map = palloc0(sizeof(StatsxKeyMap));

	key_map->partners = pair_keys(request->source, request->target);
	estimate_unseen_matches(key_map, request->source, request->target);
	measure_fanout(key_map, request->source, request->target);
	pfree(key_map->partners);
	key_map->partners = NULL;
	return key_map;
}

static void *
make_complete(void *arg)
{
	const MapRequest *request = arg;
	StatsxKeyMap *key_map = palloc(sizeof(StatsxKeyMap));

	*key_map = *request->summary;
	key_map->source_keys = request->source->nkeys;
	key_map->partners = pair_keys(request->source, request->target);
	key_map->bins = palloc(request->source->nkeys);
	assign_bins(key_map, request->source, request->target);
	return key_map;
}

static void
write_key_map(StringInfo out, const void *object)
{
	const StatsxKeyMap *key_map = object;

	statsx_write_array(out, key_map, 1, sizeof(StatsxKeyMap));
	if (key_map->partners == NULL)
		return;
	statsx_write_array(out, key_map->partners, key_map->source_keys, sizeof(uint16));
	statsx_write_array(out, key_map->bins, key_map->source_keys, sizeof(uint8));
	for (int bin = 0; bin < STATSX_KEY_BINS; bin++)
		statsx_write_rowset(out, key_map->bin_rows[bin]);
}

static void *
read_key_map(StatsxReader *in)
{
	int nkeys = ((const MapRequest *) in->arg)->source->nkeys;
	StatsxKeyMap *key_map = statsx_read_struct(in, sizeof(StatsxKeyMap));

	if (key_map->partners == NULL)
		return key_map;
	key_map->partners = statsx_read_parallel_array(in, nkeys, sizeof(uint16));
	key_map->bins = statsx_read_parallel_array(in, nkeys, sizeof(uint8));
	for (int bin = 0; bin < STATSX_KEY_BINS; bin++)
		key_map->bin_rows[bin] = statsx_read_rowset(in);
	return key_map;
}

static const StatsxPartKind summary_kind = {'-', write_key_map, read_key_map};
static const StatsxPartKind complete_kind = {'+', write_key_map, read_key_map};

/* A key map has pins of its own, since it goes whenever either sample does. */
static StatsxScope
scope_of_pair(const StatsxSampleIndex *source, const StatsxSampleIndex *target)
{
	const StatsxPins *own = source->scope.pins;
	const StatsxPins *other = target->scope.pins;

	if (own == NULL || other == NULL)
		return (StatsxScope){0};
	return (StatsxScope){statsx_pins_create(own->relid, own->group ? own->group : other->group),
						 statsx_hash_combine(source->scope.id ^ source->fingerprint,
											 target->scope.id ^ target->fingerprint)};
}

static StatsxKeyMap *
get_summary(const StatsxSampleIndex *source, const StatsxSampleIndex *target)
{
	MemoryContext context =
		AllocSetContextCreate(target->transient ? target->context : source->context,
							  "statsx key map", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	MapRequest request = {source, target, NULL};
	StatsxSharedPart part = {scope_of_pair(source, target), &summary_kind, 0, &request};
	StatsxKeyMap *key_map = statsx_shared_get_or_make(&part, make_summary);

	MemoryContextSwitchTo(caller);
	key_map->context = context;
	key_map->scope = part.scope;
	key_map->target_fingerprint = target->fingerprint;
	key_map->target_name = target->name;
	key_map->target_keys = target->nkeys;
	return key_map;
}

/* A planning that is under way may still use the key map. */
static void
forget(StatsxSampleIndex *source, StatsxKeyMap *key_map)
{
	source->key_maps = list_delete_ptr(source->key_maps, key_map);
	statsx_cache_discard(key_map->context);
}

static void
keep(StatsxSampleIndex *source, StatsxKeyMap *key_map)
{
	MemoryContext caller = MemoryContextSwitchTo(source->context);
	StatsxKeyMap *oldest = NULL;
	int count = 0;
	ListCell *cell;

	foreach(cell, source->key_maps)
		if (((StatsxKeyMap *) lfirst(cell))->target_name == key_map->target_name && count++ == 0)
			oldest = lfirst(cell);
	if (count >= MAX_KEY_MAPS_PER_TARGET)
		forget(source, oldest);
	source->key_maps = lappend(source->key_maps, key_map);
	MemoryContextSwitchTo(caller);
}

static StatsxKeyMap *
find(const StatsxSampleIndex *source, const StatsxSampleIndex *target)
{
	const List *key_maps = source->key_maps;
	ListCell *cell;

	foreach(cell, key_maps)
	{
		StatsxKeyMap *key_map = lfirst(cell);

		if (key_map->target_fingerprint == target->fingerprint &&
			key_map->target_keys == target->nkeys)
			return key_map;
	}
	return NULL;
}

StatsxKeyMap *
statsx_key_map(StatsxSampleIndex *source, const StatsxSampleIndex *target)
{
	StatsxKeyMap *key_map = find(source, target);

	if (key_map != NULL && statsx_pins_renew(key_map->scope.pins))
		return key_map;
	if (key_map != NULL)
		forget(source, key_map);
	key_map = get_summary(source, target);
	if (!target->transient)
		keep(source, key_map);
	return key_map;
}

void
statsx_key_map_complete(StatsxKeyMap *key_map, const StatsxSampleIndex *source,
						const StatsxSampleIndex *target)
{
	MapRequest request = {source, target, key_map};
	StatsxSharedPart part = {key_map->scope, &complete_kind, 0, &request};
	const StatsxKeyMap *complete;
	MemoryContext caller;

	if (key_map->partners != NULL)
		return;
	caller = MemoryContextSwitchTo(key_map->context);
	complete = statsx_shared_get_or_make(&part, make_complete);
	MemoryContextSwitchTo(caller);
	key_map->partners = complete->partners;
	key_map->bins = complete->bins;
	memcpy(key_map->bin_rows, complete->bin_rows, sizeof(key_map->bin_rows));
}
