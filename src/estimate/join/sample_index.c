/*
 * sample_index.c
 *    Indexes a row sample by a join key.
 *
 * Keys are told apart by 32 bits of their hash, so two full samples share a
 * false match about one time in five: less than the half hit that an estimate
 * assumes anyway.  No operator is ever called on stored values.
 */
#include "postgres.h"

#include <math.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "datum/ops.h"
#include "estimate/join/sample_index.h"
#include "estimate/table/derived.h"
#include "estimate/table/shrinkage.h"

/* Keys seen more often than this, or as often as only a few others, speak for themselves. */
#define MAX_SMOOTHED_HITS 6
#define MIN_SMOOTHED_KEYS 20

/* Among keys that lie in runs, one with this many times the usual rows is all over the table. */
#define WIDESPREAD_FACTOR 8

/* An entry is a key's hash above a row number, or above nrows plus an index in the list. */
#define ENTRY(hash, index) (((uint64) (hash) << 32) | (uint32) (index))
#define ENTRY_HASH(entry) ((uint32) ((entry) >> 32))
#define ENTRY_INDEX(entry) ((int) (uint32) (entry))

/* The frequent values of the key's column or column group. */
typedef struct Frequent
{
	int count;
	const Datum *values[STATSX_MAX_KEY_COLUMNS];
	const bool *isnull[STATSX_MAX_KEY_COLUMNS]; /* NULL for a single column */
	const double *counts;
	double scale; /* to the version's rows */
	double ndv;	  /* 0 if it was not counted */
} Frequent;

typedef struct Builder
{
	StatsxSampleIndex *key;
	int ncolumns;
	const StatsxSampleColumn *columns[STATSX_MAX_KEY_COLUMNS];
	StatsxOps *ops[STATSX_MAX_KEY_COLUMNS];
	Frequent frequent;
	uint64 *entries;
	int nentries;
} Builder;

static inline uint32
extend_hash(uint32 hash, uint64 value_hash)
{
	return murmurhash32(hash) ^ (uint32) (value_hash >> 32);
}

static void
find_frequent_values(Builder *builder, StatsxVersion *version)
{
	const StatsxColumn *column = statsx_version_column(version, builder->columns[0]->attnum);

	if (column != NULL && column->rows > 0)
		builder->frequent = (Frequent){.count = column->nfrequent,
									   .values = {column->frequent},
									   .counts = column->counts,
									   .scale = version->header.rows / column->rows,
									   .ndv = column->ndv};
}

static void
find_frequent_combinations(Builder *builder, StatsxVersion *version)
{
	Bitmapset *attnums = NULL;
	const StatsxGroup *group;

	for (int c = 0; c < builder->ncolumns; c++)
		attnums = bms_add_member(attnums, builder->columns[c]->attnum);
	group = statsx_version_get(version, &statsx_group_part, statsx_group_key(attnums));
	if (group == NULL || group->rows <= 0)
		return;

	builder->frequent = (Frequent){.count = group->nfrequent,
								   .counts = group->counts,
								   .scale = version->header.rows / group->rows,
								   .ndv = group->ndv};
	for (int c = 0; c < builder->ncolumns; c++)
	{
		int position = bms_member_index(attnums, builder->columns[c]->attnum);

		builder->frequent.values[c] = group->frequent[position];
		builder->frequent.isnull[c] = group->isnull[position];
	}
}

static void
add_sampled_rows(Builder *builder)
{
	int nrows = builder->key->nrows;
	uint32 *hashes = palloc0(nrows * sizeof(uint32));
	bool *isnull = palloc0(nrows);

	for (int c = 0; c < builder->ncolumns; c++)
	{
		const StatsxSampleColumn *column = builder->columns[c];
		uint64 *value_hashes = palloc0((column->nvalues + 1) * sizeof(uint64));

		for (int code = 0; code < column->nvalues; code++)
			value_hashes[code] = builder->ops[c]->hash(builder->ops[c], column->values[code]);
		for (int row = 0; row < nrows; row++)
		{
			hashes[row] = extend_hash(hashes[row], value_hashes[column->codes[row]]);
			isnull[row] |= column->codes[row] == column->nvalues;
		}
		CHECK_FOR_INTERRUPTS();
	}
	for (int row = 0; row < nrows; row++)
		if (!isnull[row])
			builder->entries[builder->nentries++] = ENTRY(hashes[row], row);
}

static void
add_frequent_keys(Builder *builder)
{
	const Frequent *frequent = &builder->frequent;

	for (int i = 0; i < frequent->count; i++)
	{
		uint32 hash = 0;
		int c = 0;

		for (; c < builder->ncolumns && !(frequent->isnull[c] && frequent->isnull[c][i]); c++)
			hash =
				extend_hash(hash, builder->ops[c]->hash(builder->ops[c], frequent->values[c][i]));
		if (c == builder->ncolumns)
			builder->entries[builder->nentries++] = ENTRY(hash, builder->key->nrows + i);
	}
}

/* A stable radix sort by hash, several times as fast as qsort() at this size. */
static void
sort_entries(Builder *builder)
{
	uint64 *sorted = palloc(builder->nentries * sizeof(uint64));

	for (int shift = 32; shift < 64; shift += 11)
	{
		uint64 *entries = builder->entries;
		int starts[2048 + 1] = {0};

		for (int i = 0; i < builder->nentries; i++)
			starts[((entries[i] >> shift) & 2047) + 1]++;
		for (int digit = 0; digit < 2048; digit++)
			starts[digit + 1] += starts[digit];
		for (int i = 0; i < builder->nentries; i++)
			sorted[starts[(entries[i] >> shift) & 2047]++] = entries[i];
		builder->entries = sorted;
		sorted = entries;
	}
}

static void
allocate_arrays(const Builder *builder)
{
	StatsxSampleIndex *key = builder->key;
	int nkeys = 0;

	for (int i = 0; i < builder->nentries; i++)
		nkeys += i == 0 || ENTRY_HASH(builder->entries[i]) != ENTRY_HASH(builder->entries[i - 1]);
	key->row_keys = MemoryContextAlloc(key->context, key->nrows * sizeof(uint16));
	key->rows = MemoryContextAlloc(key->context, key->nrows * sizeof(uint16));
	key->hashes = MemoryContextAlloc(key->context, nkeys * sizeof(uint32));
	key->counts = MemoryContextAllocZero(key->context, nkeys * sizeof(float4));
	key->listed = MemoryContextAllocZero(key->context, nkeys);
	key->first = MemoryContextAlloc(key->context, (nkeys + 1) * sizeof(uint16));
	memset(key->row_keys, 0xFF, key->nrows * sizeof(uint16));
}

static void
number_keys(const Builder *builder)
{
	StatsxSampleIndex *key = builder->key;
	int nplaced = 0;

	for (int i = 0; i < builder->nentries; i++)
	{
		uint32 hash = ENTRY_HASH(builder->entries[i]);
		int index = ENTRY_INDEX(builder->entries[i]);

		if (key->nkeys == 0 || key->hashes[key->nkeys - 1] != hash)
		{
			key->hashes[key->nkeys] = hash;
			key->first[key->nkeys++] = nplaced;
		}
		if (index < key->nrows)
		{
			key->rows[nplaced++] = index;
			key->row_keys[index] = key->nkeys - 1;
			continue;
		}
		key->listed[key->nkeys - 1] = true;
		key->counts[key->nkeys - 1] +=
			(float4) (builder->frequent.counts[index - key->nrows] * builder->frequent.scale);
	}
	key->first[key->nkeys] = nplaced;
}

/*
 * Estimates the rows of the keys that are not listed.  By Good and Turing's
 * rule (Good, 1953), another sample of this size would show a key that was seen
 * n times (n + 1) N[n + 1] / N[n] times, where N[n] keys were seen n times.
 * That leaves a unique key at one row, and gives the rows of unseen keys too.
 */
static void
estimate_counts(const Builder *builder)
{
	StatsxSampleIndex *key = builder->key;
	const Frequent *frequent = &builder->frequent;
	double unsampled = Max(key->table_rows / key->nrows - 1, 0);
	double ceiling = frequent->count > 0 ? frequent->counts[frequent->count - 1] * frequent->scale :
										   key->table_rows;
	double keys_seen[MAX_SMOOTHED_HITS + 2] = {0};
	StatsxRepeats seen = {0};

	for (int k = 0; k < key->nkeys; k++)
	{
		int n = statsx_sample_index_hits(key, k);

		if (key->listed[k])
			continue;
		seen.rows += n;
		seen.values++;
		if (n <= MAX_SMOOTHED_HITS + 1)
			keys_seen[n]++;
	}
	for (int k = 0; k < key->nkeys; k++)
	{
		int n = statsx_sample_index_hits(key, k);
		double again = n;

		if (n <= MAX_SMOOTHED_HITS && n > 0 && (n == 1 || keys_seen[n] >= MIN_SMOOTHED_KEYS))
			again = (n + 1) * keys_seen[n + 1] / Max(keys_seen[n], 1);
		if (!key->listed[k])
			key->counts[k] = (float4) Min(n + unsampled * again, ceiling);
		key->counts[k] = Max(key->counts[k], (float4) n);
	}

	seen.once = keys_seen[1];
	seen.twice = keys_seen[2];
	key->unseen_rows = unsampled * seen.once;
	key->unseen_keys = frequent->ndv > key->nkeys ?
						   frequent->ndv - key->nkeys :
						   statsx_unseen_values(&seen, key->nrows / key->table_rows);
	key->unseen_keys = Min(Max(key->unseen_keys, key->unseen_rows / ceiling), key->unseen_rows);
}

/* Of the columns that are stored in runs, takes the one of which least was seen. */
static void
find_runs(const Builder *builder)
{
	StatsxSampleIndex *key = builder->key;

	for (int c = 0; c < builder->ncolumns; c++)
	{
		const StatsxSampleColumn *column = builder->columns[c];

		if (column->coverage > 0 && (key->runs == NULL || column->coverage < key->runs->coverage))
		{
			key->runs = column;
			key->runs_position = c;
		}
	}
}

/* A run is seen whole or not at all, so a key's repeats do not mean that it has more elsewhere. */
static void
estimate_run_counts(StatsxSampleIndex *key)
{
	double coverage = key->runs->coverage;
	double weight = key->table_rows / key->nrows;
	double usual = (double) key->first[key->nkeys] / Max(key->nkeys, 1);

	for (int k = 0; k < key->nkeys; k++)
	{
		int n = statsx_sample_index_hits(key, k);
		double rows = n * (n > WIDESPREAD_FACTOR * usual ? weight : Max(weight * coverage, 1));

		key->counts[k] = (float4) rows;
		key->unseen_rows += n * weight - rows;
	}
	key->unseen_keys = Min(key->nkeys * (1 / coverage - 1), key->unseen_rows);
	if (key->unseen_keys <= 0)
		key->unseen_rows = key->unseen_keys = 0;
}

static void
find_null_rows(StatsxSampleIndex *key)
{
	MemoryContext caller;

	if (key->first[key->nkeys] == key->nrows)
		return;
	caller = MemoryContextSwitchTo(key->context);
	key->null_rows = statsx_rowset_empty(key->nrows);
	MemoryContextSwitchTo(caller);
	for (int row = 0; row < key->nrows; row++)
		if (key->row_keys[row] == STATSX_NO_KEY)
			statsx_rowset_add(key->null_rows, row);
}

static void
take_fingerprint(StatsxSampleIndex *key)
{
	uint64 hash =
		XXH3_64bits_withSeed(key->hashes, key->nkeys * sizeof(uint32), (uint64) key->table_rows);

	hash = XXH3_64bits_withSeed(key->counts, key->nkeys * sizeof(float4), hash);
	key->fingerprint = XXH3_64bits_withSeed(key->row_keys, key->nrows * sizeof(uint16), hash);
}

static StatsxSampleIndex *
build_key(const StatsxRelSample *rel_sample, int ncolumns, const AttrNumber *attnums)
{
	StatsxVersion *version = rel_sample->version;
	StatsxSampleIndex *key = MemoryContextAllocZero(version->context, sizeof(StatsxSampleIndex));
	Builder builder = {.key = key, .ncolumns = ncolumns};

	key->name = murmurhash32(rel_sample->relid);
	key->context = version->context;
	key->nrows = PG_INT32_MAX;
	for (int c = 0; c < ncolumns; c++)
	{
		builder.columns[c] = rel_sample->columns[attnums[c]];
		key->name = hash_combine(key->name, builder.columns[c]->attnum);
		builder.ops[c] = statsx_ops_create(&builder.columns[c]->type);
		key->nrows = Min(key->nrows, builder.columns[c]->nrows);
	}
	key->table_rows = Max(version->header.rows, key->nrows);
	(ncolumns == 1 ? find_frequent_values : find_frequent_combinations)(&builder, version);
	builder.frequent.count = Min(builder.frequent.count, STATSX_NO_KEY - key->nrows);

	builder.entries = palloc((key->nrows + builder.frequent.count) * sizeof(uint64));
	add_sampled_rows(&builder);
	add_frequent_keys(&builder);
	sort_entries(&builder);
	allocate_arrays(&builder);
	number_keys(&builder);
	find_null_rows(key);
	find_runs(&builder);
	if (key->runs != NULL)
		estimate_run_counts(key);
	else
		estimate_counts(&builder);
	take_fingerprint(key);
	return key;
}

StatsxSampleIndex *
statsx_sample_index(const StatsxRelSample *rel_sample, int ncolumns, const AttrNumber *attnums)
{
	AttrNumber own[STATSX_MAX_KEY_COLUMNS];
	void **slot;

	for (int c = 0; c < ncolumns; c++)
		own[c] = rel_sample->columns[attnums[c]]->attnum;
	slot = statsx_derived(rel_sample->version, STATSX_DERIVED_KEY, ncolumns, own);
	if (*slot == NULL)
	{
		MemoryContext scratch =
			AllocSetContextCreate(CurrentMemoryContext, "statsx key", ALLOCSET_DEFAULT_SIZES);
		MemoryContext caller = MemoryContextSwitchTo(scratch);

		*slot = build_key(rel_sample, ncolumns, attnums);
		MemoryContextSwitchTo(caller);
		MemoryContextDelete(scratch);
	}
	return *slot;
}

int
statsx_sample_index_find(const StatsxSampleIndex *key, uint32 hash)
{
	int k = (int) (((uint64) hash * key->nkeys) >> 32);

	/* Hashes are uniform, so this first guess is within about a hundred places. */
	for (int step = 64; step > 0; step /= 8)
	{
		while (k >= step && key->hashes[k] > hash)
			k -= step;
		while (k + step < key->nkeys && key->hashes[k + step] <= hash)
			k += step;
	}
	return key->nkeys > 0 && key->hashes[k] == hash ? k : STATSX_NO_KEY;
}
