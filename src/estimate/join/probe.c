/*
 * probe.c
 *    Looks up sampled rows of one table among the filtered rows of another.
 *
 * A key's sampled rows are counted, and sample_index.c estimates how many more
 * it has. What remains is the share of those that passes the filter. It is
 * estimated at three levels, each the prior of the next:
 *
 * 1. Keys about as frequent as this one: filters often favor those.
 * 2. All probed keys, which earlier filters and joins have selected.
 * 3. The key's own sampled rows.
 *
 * So the result is exact for a complete sample, and tends to the product of
 * counted frequencies and the filter's selectivity for a very sparse one.
 */
#include "postgres.h"

#include <math.h>

#include "estimate/join/probe.h"
#include "estimate/table/shrinkage.h"

/* Levels 1 and 2 together weigh as much as this many of a key's own rows. */
#define PRIOR_ROWS 2.0

/* With this many keys that were sampled on both sides, they get half of the guessed rows. */
#define HALF_TRUSTED_HITS 10.0
#define LIGHT_KEY_ROWS 4

/* Sorting this many rows into their keys takes about as long as going through one key. */
#define ROWS_PER_PROBE 4

#define NOT_PROBED (-1)

static const StatsxMatch no_match = {.partner = STATSX_NO_KEY};

static bool
is_unfiltered(const StatsxRelSample *rel_sample)
{
	return rel_sample->hits == rel_sample->passing->nrows;
}

/* Level 1: the pass rate of each bin, with that of the next lower bin as its prior. */
static void
estimate_rates(StatsxProbe *probe)
{
	const StatsxRelSample *rel_sample = probe->target->rel_sample;
	double rate = is_unfiltered(rel_sample) ? 1 : rel_sample->selectivity;

	for (int bin = 0; bin < STATSX_KEY_BINS; bin++)
	{
		const StatsxRowSet *rows = probe->key_map->bin_rows[bin];

		if (rows != NULL && !is_unfiltered(rel_sample))
		{
			StatsxRowSet *known = statsx_rowset_copy(rows);
			int count;

			statsx_rowset_truncate(known, rel_sample->passing->nrows);
			count = statsx_rowset_count(known);
			if (count > 0)
				rate = statsx_shrink(rate * count,
									 statsx_rowset_count_common(known, rel_sample->passing),
									 Max(1 - rate, 0.1)) /
					   count;
			rate = Min(rate, 1);
			pfree(known);
		}
		probe->rates[bin] = rate;
	}
	probe->has_rates = true;
}

/* If few rows pass, they are sorted into their keys at once; else key by key, on demand. */
static void
prepare_lookup(StatsxLookup *lookup, MemoryContext context, int nprobes)
{
	const StatsxSampleIndex *index = lookup->index;
	const StatsxRelSample *rel_sample = lookup->rel_sample;
	uint16 *rows;
	int count;

	lookup->npassing = MemoryContextAllocZero(context, index->nkeys * sizeof(uint16));
	lookup->passing = MemoryContextAlloc(context, index->nrows * sizeof(uint16));
	lookup->complete = rel_sample->hits <= ROWS_PER_PROBE * nprobes;
	if (!lookup->complete)
		return;

	rows = palloc(rel_sample->hits * sizeof(uint16));
	count = statsx_rowset_list(rel_sample->passing, rel_sample->hits, rows);
	for (int i = 0; i < count && rows[i] < index->nrows; i++)
	{
		int k = index->row_keys[rows[i]];

		if (k != STATSX_NO_KEY)
			lookup->passing[index->first[k] + lookup->npassing[k]++] = rows[i];
	}
	pfree(rows);
}

/* Finds the sampled rows of the match's key, which ascend, and those that pass. */
static void
look_up(StatsxLookup *lookup, StatsxMatch *match)
{
	const StatsxSampleIndex *index = lookup->index;
	const StatsxRowSet *passing = lookup->rel_sample->passing;
	int k = match->partner;
	const uint16 *rows = index->rows + index->first[k];
	int known = statsx_sample_index_hits(index, k);

	if (passing->nrows < index->nrows)
		while (known > 0 && rows[known - 1] >= passing->nrows)
			known--;
	match->known = match->nsampled = known;
	match->sampled = rows;
	if (lookup->npassing != NULL)
	{
		uint16 *kept = lookup->passing + index->first[k];

		if (!lookup->complete && lookup->npassing[k] == 0)
		{
			int count = 0;

			for (int i = 0; i < known; i++)
			{
				kept[count] = rows[i];
				count += statsx_rowset_has(passing, rows[i]);
			}
			lookup->npassing[k] = count + 1;
		}
		match->nsampled = lookup->npassing[k] - !lookup->complete;
		match->sampled = kept;
	}
	match->passed = match->nsampled;
}

/* What the key map knows of one row of the source. */
typedef struct Member
{
	int key; /* NOT_PROBED for a row that is unknown, or of another relation sample */
	uint16 partner;
	uint8 bin;
} Member;

/* These reads miss the CPU cache.  In loops of their own, many are under way at once. */
static Member *
gather_members(const StatsxProbe *probe, int rel_sample, int count, const StatsxRowId *rows)
{
	const StatsxSampleIndex *source = probe->source->index;
	Member *members = palloc0(count * sizeof(Member));

	for (int i = 0; i < count; i++)
	{
		uint32 row = (uint32) (rows[i] - STATSX_ROW_ID(rel_sample, 0));

		members[i].key = row < (uint32) source->nrows ? source->row_keys[row] : NOT_PROBED;
	}
	for (int i = 0; i < count && source->nkeys > 0; i++)
	{
		int k = (uint32) members[i].key < (uint32) source->nkeys ? members[i].key : 0;

		members[i].partner = probe->key_map->partners[k];
		members[i].bin = probe->key_map->bins[k];
	}
	return members;
}

static void
begin_match(StatsxProbe *probe, StatsxMatch *match, const Member *member, int source_row,
			double weight)
{
	StatsxLookup *target = probe->target;

	*match = (StatsxMatch){.partner = member->partner,
						   .rate = probe->rates[member->bin],
						   .weight = weight,
						   .unfiltered = probe->key_map->unseen_matches};
	if (match->partner == STATSX_NO_KEY)
		return;
	match->unfiltered = target->index->counts[match->partner];
	look_up(target, match);

	/* In a self-join a row finds itself, which says nothing about its siblings. */
	if (probe->source->index == target->index && source_row < target->rel_sample->passing->nrows)
	{
		match->known--;
		match->passed -= statsx_rowset_has(target->rel_sample->passing, source_row);
	}
}

/* Level 2: how many more or fewer sampled rows passed than level 1 expects. */
typedef struct PassCounts
{
	double expected;
	double observed;
	double squares; /* of the terms of observed */
	double weight;
	double keys;
} PassCounts;

static inline void
count_key(PassCounts *counts, double weight, double expected, double observed)
{
	counts->expected += weight * expected;
	counts->observed += weight * observed;
	counts->squares += weight * observed * weight * observed;
	counts->weight += weight;
	counts->keys++;
}

static double
correction_factor(const PassCounts *counts, double (*weigh)(double, double, double))
{
	double dispersion;

	if (counts->expected <= 0)
		return 1;
	dispersion =
		counts->observed > 0 ? counts->squares / counts->observed : counts->weight / counts->keys;
	return weigh(counts->expected, counts->observed, dispersion) / counts->expected;
}

/* Each key counts once: a frequent one that happens to pass says little about the others. */
static void
guess_unsampled_rows(const StatsxProbe *probe, StatsxMatch *matches, int count)
{
	const StatsxSampleIndex *index = probe->target->index;
	const StatsxKeyMap *key_map = probe->key_map;
	double known_share = Min((double) probe->target->rel_sample->passing->nrows / index->nrows, 1);
	double most_unseen = index->unseen_keys > 0 ? index->unseen_rows / index->unseen_keys : 0;
	PassCounts present = {0};
	PassCounts absent = {0};
	double present_factor;
	double absent_factor;

	for (const StatsxMatch *match = matches; match < matches + count; match++)
	{
		if (match->partner == STATSX_NO_KEY ||
			statsx_sample_index_is_singleton(index, match->partner))
			count_key(&absent, match->weight, key_map->singleton_share * known_share * match->rate,
					  match->passed);
		if (match->known > 0)
			count_key(&present, match->weight, match->rate, (double) match->passed / match->known);
	}
	present_factor = is_unfiltered(probe->target->rel_sample) ?
						 1 :
						 correction_factor(&present, statsx_reconcile);

	/* Where keys lie in runs, the ones seen are no rarer than the others. */
	if (index->runs != NULL)
		absent_factor = present_factor;
	else
		absent_factor = correction_factor(
			&absent, is_unfiltered(probe->target->rel_sample) ? statsx_confirm : statsx_reconcile);

	for (StatsxMatch *match = matches; match < matches + count; match++)
	{
		double unsampled = match->unfiltered - (match->known + match->nsampled - match->passed);

		if (match->partner == STATSX_NO_KEY)
			match->rows = Min(unsampled * match->rate * absent_factor, most_unseen);
		else
			match->rows = match->nsampled +
						  unsampled *
							  (match->passed + PRIOR_ROWS * Min(match->rate * present_factor, 1)) /
							  (match->known + PRIOR_ROWS);
		match->share = match->rows;
	}
}

/* Is it a key of few rows on both sides, which any other such key could stand in for? */
static inline bool
is_light(const StatsxMatch *match)
{
	return match->total_weight <= LIGHT_KEY_ROWS * match->weight && match->known <= LIGHT_KEY_ROWS;
}

/*
 * Keys that were sampled on both sides show which source rows really have
 * matches, and later joins may depend on that.  The more of them there are, the
 * more weight moves to them from keys whose matches were only estimated.  The
 * total is unchanged.
 */
static void
favor_sampled_matches(StatsxMatch *matches, int count)
{
	double guessed = 0;
	double found = 0;
	double hits = 0;
	double trust;

	for (const StatsxMatch *match = matches; match < matches + count; match++)
	{
		if (!is_light(match))
			continue;
		guessed += match->total_weight * (match->rows - match->nsampled);
		found += match->total_weight * match->nsampled;
		hits += match->nsampled > 0;
	}
	if (found <= 0)
		return;
	trust = hits / (hits + HALF_TRUSTED_HITS);
	for (StatsxMatch *match = matches; match < matches + count; match++)
		if (is_light(match))
			match->share = match->nsampled * (1 + trust * guessed / found) +
						   (1 - trust) * (match->rows - match->nsampled);
}

void
statsx_probe(StatsxProbe *probe, MemoryContext context, int rel_sample, int count,
			 const StatsxRowId *rows, const double *weights, const StatsxMatch **matches)
{
	const StatsxSampleIndex *source = probe->source->index;
	StatsxLookup *target = probe->target;
	StatsxMatch *distinct = palloc(Min(count, source->nkeys) * sizeof(StatsxMatch));
	uint16 *positions = palloc0(source->nkeys * sizeof(uint16)); /* in distinct, plus one */
	Member *members;
	int ndistinct = 0;

	if (!probe->has_rates)
	{
		statsx_key_map_complete(probe->key_map, source, target->index);
		estimate_rates(probe);
	}
	if (target->npassing == NULL && !is_unfiltered(target->rel_sample))
		prepare_lookup(target, context, count);

	members = gather_members(probe, rel_sample, count, rows);
	for (int i = 0; i < count; i++)
	{
		int k = members[i].key;

		if (k == STATSX_NO_KEY)
			matches[i] = &no_match;
		if (k == STATSX_NO_KEY || k == NOT_PROBED)
			continue;
		if (positions[k] == 0)
		{
			begin_match(probe, &distinct[ndistinct], &members[i], STATSX_ROW_NUMBER(rows[i]),
						weights[i]);
			positions[k] = ++ndistinct;
		}
		distinct[positions[k] - 1].total_weight += weights[i];
		matches[i] = &distinct[positions[k] - 1];
	}
	guess_unsampled_rows(probe, distinct, ndistinct);
	if (target->index->table_rows > target->rel_sample->passing->nrows)
		favor_sampled_matches(distinct, ndistinct);
	pfree(positions);
	pfree(members);
}

double
statsx_probe_unfiltered(const StatsxProbe *probe, int row)
{
	const StatsxSampleIndex *source = probe->source->index;
	const StatsxSampleIndex *target = probe->target->index;
	double scale = probe->target->rel_sample->rows / target->table_rows;
	int partner;

	if (row >= source->nrows)
		return scale * probe->key_map->fanout;
	if (source->row_keys[row] == STATSX_NO_KEY)
		return 0;
	if (probe->key_map->partners != NULL)
		partner = probe->key_map->partners[source->row_keys[row]];
	else
		partner = statsx_sample_index_find(target, source->hashes[source->row_keys[row]]);
	return scale *
		   (partner == STATSX_NO_KEY ? probe->key_map->unseen_matches : target->counts[partner]);
}

double
statsx_match_chance(const StatsxProbe *probe, const StatsxMatch *match, double share)
{
	const StatsxSampleIndex *index = probe->target->index;
	double guessed = match->rows - match->nsampled;
	double candidates = match->unfiltered - match->known;
	double exists = 1;

	if (match->rows <= 0)
		return 0;
	if (match->partner == STATSX_NO_KEY)
	{
		candidates = index->unseen_rows / index->unseen_keys;
		exists = Min(Max(match->unfiltered, guessed) / candidates, 1);
		guessed /= exists;
	}
	candidates = Max(Max(candidates, guessed), 1);
	return exists * (1 - pow(1 - share, match->nsampled) *
							 pow(1 - share * Max(guessed, 0) / candidates, candidates));
}
