/*
 * sample_index.c
 *    Indexes a row sample by a join key.
 *
 * Keys are told apart by 32 bits of their hash, so two full samples share a
 * false match about one time in five: less than the half hit that an estimate
 * assumes anyway.  No operator is ever called on stored values.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "datum/ops.h"
#include "estimate/join/sample_index.h"
#include "estimate/table/derived.h"
#include "estimate/table/shrinkage.h"
#include "sketch/hash.h"
#include "store/format/shared_part.h"

/* Good-Turing smoothing applies up to this many hits, if at least this many keys have as many. */
#define MAX_SMOOTHED_HITS 6
#define MIN_SMOOTHED_KEYS 20

/* A key of a clustered column with this many times the usual rows is not itself clustered. */
#define WIDESPREAD_FACTOR 8

/* An entry is a key's hash above a row number, or above nrows plus an index in the list. */
#define ENTRY(hash, number) (((uint64) (hash) << 32) | (uint32) (number))
#define ENTRY_HASH(entry) ((uint32) ((entry) >> 32))
#define ENTRY_INDEX(entry) ((int) (uint32) (entry))

/* The frequent values of the key's column or column group. */
typedef struct McvList
{
	int count;
	const Datum *values[STATSX_MAX_KEY_COLUMNS];
	const bool *isnull[STATSX_MAX_KEY_COLUMNS]; /* NULL for a single column */
	const double *counts;
	double scale; /* to the version's rows */
	double ndv;	  /* 0 if it was not counted */
} McvList;

typedef struct Builder
{
	StatsxSampleIndex *index;
	int ncolumns;
	const StatsxSampleColumn *columns[STATSX_MAX_KEY_COLUMNS];
	StatsxOps *ops[STATSX_MAX_KEY_COLUMNS];
	McvList mcv;
	const StatsxSampleIndex *absent; /* its keys are known to have no rows here; may be NULL */
	uint64 *entries;
	int nentries;
} Builder;

static inline uint32
extend_hash(uint32 hash, uint64 value_hash)
{
	return murmurhash32(hash) ^ (uint32) (value_hash >> 32);
}

static void
find_column_mcvs(Builder *builder, StatsxVersion *version)
{
	const StatsxColumn *column = statsx_version_column(version, builder->columns[0]->attnum);

	if (column != NULL && column->rows > 0)
		builder->mcv = (McvList){.count = column->nmcv,
								 .values = {column->mcv},
								 .counts = column->counts,
								 .scale = version->header.rows / column->rows,
								 .ndv = column->ndv};
}

static void
find_group_mcvs(Builder *builder, StatsxVersion *version)
{
	Bitmapset *attnums = NULL;
	const StatsxGroup *group;

	for (int c = 0; c < builder->ncolumns; c++)
		attnums = bms_add_member(attnums, builder->columns[c]->attnum);
	group = statsx_version_group(version, attnums);
	if (group == NULL || group->rows <= 0)
		return;

	builder->mcv = (McvList){.count = group->nmcv,
							 .counts = group->counts,
							 .scale = version->header.rows / group->rows,
							 .ndv = group->ndv};
	for (int c = 0; c < builder->ncolumns; c++)
	{
		int position = bms_member_index(attnums, builder->columns[c]->attnum);

		builder->mcv.values[c] = group->mcv[position];
		builder->mcv.isnull[c] = group->isnull[position];
	}
}

static void
add_sampled_rows(Builder *builder)
{
	int nrows = builder->index->nrows;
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
add_mcv_keys(Builder *builder)
{
	const McvList *mcv = &builder->mcv;

	for (int i = 0; i < mcv->count; i++)
	{
		uint32 hash = 0;
		int c = 0;

		for (; c < builder->ncolumns && !(mcv->isnull[c] && mcv->isnull[c][i]); c++)
			hash = extend_hash(hash, builder->ops[c]->hash(builder->ops[c], mcv->values[c][i]));
		if (c == builder->ncolumns)
			builder->entries[builder->nentries++] = ENTRY(hash, builder->index->nrows + i);
	}
	for (int k = 0; builder->absent != NULL && k < builder->absent->nkeys; k++)
		builder->entries[builder->nentries++] =
			ENTRY(builder->absent->hashes[k], builder->index->nrows + mcv->count);
}

/* A key that identifies a group of the other sample is not among those that this one missed. */
static const StatsxSampleIndex *
find_absent_keys(const Builder *builder, const StatsxRelSample *rel_sample)
{
	StatsxSampleColumn *columns[STATSX_MAX_KEY_COLUMNS];
	AttrNumber positions[STATSX_MAX_KEY_COLUMNS];
	const StatsxRelSample other = {
		.version = rel_sample->other_groups, .columns = columns, .transient = true};
	const StatsxSampleIndex *index;

	if (other.version == NULL)
		return NULL;
	for (AttrNumber c = 0; c < builder->ncolumns; c++)
	{
		columns[c] = statsx_version_sample(other.version, builder->columns[c]->attnum);
		positions[c] = c;
	}
	index = statsx_sample_index(&other, builder->ncolumns, positions);
	return index->nkeys == index->first[index->nkeys] ? index : NULL;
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
	StatsxSampleIndex *index = builder->index;
	int nkeys = 0;

	for (int i = 0; i < builder->nentries; i++)
		nkeys += i == 0 || ENTRY_HASH(builder->entries[i]) != ENTRY_HASH(builder->entries[i - 1]);
	index->row_keys = palloc(index->nrows * sizeof(uint16));
	index->rows = palloc0(index->nrows * sizeof(uint16));
	index->hashes = palloc(nkeys * sizeof(uint32));
	index->counts = palloc0(nkeys * sizeof(float4));
	index->listed = palloc0(nkeys);
	index->first = palloc((nkeys + 1) * sizeof(uint16));
	memset(index->row_keys, 0xFF, index->nrows * sizeof(uint16));
}

static void
number_keys(const Builder *builder)
{
	StatsxSampleIndex *index = builder->index;
	int nplaced = 0;

	for (int i = 0; i < builder->nentries; i++)
	{
		uint32 hash = ENTRY_HASH(builder->entries[i]);
		int number = ENTRY_INDEX(builder->entries[i]);

		if (index->nkeys == 0 || index->hashes[index->nkeys - 1] != hash)
		{
			index->hashes[index->nkeys] = hash;
			index->first[index->nkeys++] = nplaced;
		}
		if (number < index->nrows)
		{
			index->rows[nplaced++] = number;
			index->row_keys[number] = index->nkeys - 1;
			continue;
		}
		index->listed[index->nkeys - 1] = true;
		if (number - index->nrows < builder->mcv.count)
			index->counts[index->nkeys - 1] +=
				(float4) (builder->mcv.counts[number - index->nrows] * builder->mcv.scale);
	}
	index->first[index->nkeys] = nplaced;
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
	StatsxSampleIndex *index = builder->index;
	const McvList *mcv = &builder->mcv;
	double unsampled = Max(index->table_rows / index->nrows - 1, 0);
	double ceiling = mcv->count > 0 ? mcv->counts[mcv->count - 1] * mcv->scale : index->table_rows;
	double keys_seen[MAX_SMOOTHED_HITS + 2] = {0};
	StatsxRepeats seen = {0};

	for (int k = 0; k < index->nkeys; k++)
	{
		int n = statsx_sample_index_hits(index, k);

		if (index->listed[k])
			continue;
		seen.rows += n;
		seen.values++;
		if (n <= MAX_SMOOTHED_HITS + 1)
			keys_seen[n]++;
	}
	for (int k = 0; k < index->nkeys; k++)
	{
		int n = statsx_sample_index_hits(index, k);
		double again = n;

		if (n <= MAX_SMOOTHED_HITS && n > 0 && (n == 1 || keys_seen[n] >= MIN_SMOOTHED_KEYS))
			again = (n + 1) * keys_seen[n + 1] / Max(keys_seen[n], 1);
		if (!index->listed[k])
			index->counts[k] = (float4) Min(n + unsampled * again, ceiling);
		index->counts[k] = Max(index->counts[k], (float4) n);
	}

	seen.once = keys_seen[1];
	seen.twice = keys_seen[2];
	index->unseen_rows = unsampled * seen.once;
	index->unseen_keys = mcv->ndv > index->nkeys ?
							 mcv->ndv - index->nkeys :
							 statsx_unseen_values(&seen, index->nrows / index->table_rows);
	index->unseen_keys =
		Min(Max(index->unseen_keys, index->unseen_rows / ceiling), index->unseen_rows);
}

/* Of the columns that are stored in runs, takes the one of which least was seen. */
static void
find_runs(const Builder *builder)
{
	StatsxSampleIndex *index = builder->index;

	for (int c = 0; c < builder->ncolumns; c++)
	{
		const StatsxSampleColumn *column = builder->columns[c];

		if (column->coverage > 0 &&
			(index->runs == NULL || column->coverage < index->runs->coverage))
		{
			index->runs = column;
			index->runs_position = c;
		}
	}
}

/* A run is seen whole or not at all, so a key's repeats do not mean that it has more elsewhere. */
static void
estimate_run_counts(StatsxSampleIndex *index)
{
	double coverage = index->runs->coverage;
	double weight = index->table_rows / index->nrows;
	double usual = (double) index->first[index->nkeys] / Max(index->nkeys, 1);

	for (int k = 0; k < index->nkeys; k++)
	{
		int n = statsx_sample_index_hits(index, k);
		double rows = n * (n > WIDESPREAD_FACTOR * usual ? weight : Max(weight * coverage, 1));

		index->counts[k] = (float4) rows;
		index->unseen_rows += n * weight - rows;
	}
	index->unseen_keys = Min(index->nkeys * (1 / coverage - 1), index->unseen_rows);
	if (index->unseen_keys <= 0)
		index->unseen_rows = index->unseen_keys = 0;
}

static void
find_null_rows(StatsxSampleIndex *index)
{
	if (index->first[index->nkeys] == index->nrows)
		return;
	index->null_rows = statsx_rowset_empty(index->nrows);
	for (int row = 0; row < index->nrows; row++)
		if (index->row_keys[row] == STATSX_NO_KEY)
			statsx_rowset_add(index->null_rows, row);
}

static void
take_fingerprint(StatsxSampleIndex *index)
{
	uint64 hash = XXH3_64bits_withSeed(index->hashes, index->nkeys * sizeof(uint32),
									   (uint64) index->table_rows);

	hash = XXH3_64bits_withSeed(index->counts, index->nkeys * sizeof(float4), hash);
	index->fingerprint = XXH3_64bits_withSeed(index->row_keys, index->nrows * sizeof(uint16), hash);
}

typedef struct IndexRequest
{
	const StatsxRelSample *rel_sample;
	int ncolumns;
	const AttrNumber *attnums;
} IndexRequest;

static void *
build_index(void *arg)
{
	const IndexRequest *request = arg;
	const StatsxRelSample *rel_sample = request->rel_sample;
	int ncolumns = request->ncolumns;
	StatsxVersion *version = rel_sample->version;
	StatsxSampleIndex *index = palloc0(sizeof(StatsxSampleIndex));
	Builder builder = {.index = index, .ncolumns = ncolumns};
	MemoryContext scratch =
		AllocSetContextCreate(CurTransactionContext, "statsx sample index", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	index->name = murmurhash32(rel_sample->relid);
	index->nrows = PG_INT32_MAX;
	for (int c = 0; c < ncolumns; c++)
	{
		builder.columns[c] = rel_sample->columns[request->attnums[c]];
		index->name = hash_combine(index->name, builder.columns[c]->attnum);
		builder.ops[c] = statsx_ops_create(&builder.columns[c]->type);
		index->nrows = Min(index->nrows, builder.columns[c]->nrows);
	}
	index->table_rows = Max(version->header.rows, index->nrows);
	(ncolumns == 1 ? find_column_mcvs : find_group_mcvs)(&builder, version);
	builder.mcv.count = Min(builder.mcv.count, STATSX_NO_KEY - index->nrows);
	builder.absent = find_absent_keys(&builder, rel_sample);

	builder.entries =
		palloc((index->nrows + builder.mcv.count + (builder.absent ? builder.absent->nkeys : 0)) *
			   sizeof(uint64));
	add_sampled_rows(&builder);
	add_mcv_keys(&builder);
	sort_entries(&builder);
	MemoryContextSwitchTo(caller);
	allocate_arrays(&builder);
	number_keys(&builder);
	find_null_rows(index);
	find_runs(&builder);
	if (index->runs != NULL)
		estimate_run_counts(index);
	else
		estimate_counts(&builder);
	for (int k = 0; k < index->nkeys; k++)
		index->squared_counts += (double) index->counts[k] * index->counts[k];
	take_fingerprint(index);
	MemoryContextDelete(scratch);
	return index;
}

static void
write_index(StringInfo out, const void *object)
{
	const StatsxSampleIndex *index = object;

	statsx_write_array(out, index, 1, sizeof(StatsxSampleIndex));
	statsx_write_rowset(out, index->null_rows);
	statsx_write_array(out, index->row_keys, index->nrows, sizeof(uint16));
	statsx_write_array(out, index->hashes, index->nkeys, sizeof(uint32));
	statsx_write_array(out, index->counts, index->nkeys, sizeof(float4));
	statsx_write_array(out, index->listed, index->nkeys, sizeof(bool));
	statsx_write_array(out, index->first, index->nkeys + 1, sizeof(uint16));
	statsx_write_array(out, index->rows, index->nrows, sizeof(uint16));
}

static void *
read_index(StatsxReader *in)
{
	const IndexRequest *request = in->arg;
	StatsxSampleIndex *index = statsx_read_struct(in, sizeof(StatsxSampleIndex));

	index->scope = in->scope;
	index->null_rows = statsx_read_rowset(in);
	index->row_keys = statsx_read_parallel_array(in, index->nrows, sizeof(uint16));
	index->hashes = statsx_read_parallel_array(in, index->nkeys, sizeof(uint32));
	index->counts = statsx_read_parallel_array(in, index->nkeys, sizeof(float4));
	index->listed = statsx_read_parallel_array(in, index->nkeys, sizeof(bool));
	index->first = statsx_read_parallel_array(in, index->nkeys + 1, sizeof(uint16));
	index->rows = statsx_read_parallel_array(in, index->nrows, sizeof(uint16));
	if (index->runs != NULL)
		index->runs = request->rel_sample->columns[request->attnums[index->runs_position]];
	return index;
}

static const StatsxPartKind index_kind = {'>', write_index, read_index};

static StatsxSampleIndex *
get_index(IndexRequest request)
{
	StatsxVersion *version = request.rel_sample->version;
	StatsxSharedPart part = {version->scope, &index_kind, version->sampled_at, &request};
	MemoryContext caller = MemoryContextSwitchTo(version->context);
	StatsxSampleIndex *index;

	for (int c = 0; c < request.ncolumns; c++)
	{
		const StatsxSampleColumn *column = request.rel_sample->columns[request.attnums[c]];

		part.key = statsx_hash_combine(part.key, (uint64) column->nrows << 16 | column->attnum);
		part.key = statsx_hash_combine(part.key, column->type.layout ^ column->type.collation);
	}
	index = statsx_shared_get_or_make(&part, build_index);
	MemoryContextSwitchTo(caller);
	index->relid = request.rel_sample->relid;
	index->transient = request.rel_sample->transient;
	index->context = version->context;
	return index;
}

StatsxSampleIndex *
statsx_sample_index(const StatsxRelSample *rel_sample, int ncolumns, const AttrNumber *attnums)
{
	AttrNumber own[STATSX_MAX_KEY_COLUMNS];
	void **slot;

	for (int c = 0; c < ncolumns; c++)
		own[c] = rel_sample->columns[attnums[c]]->attnum;
	slot = statsx_derived(rel_sample->version, STATSX_DERIVED_SAMPLE_INDEX, ncolumns, own);
	if (*slot == NULL)
		*slot = get_index((IndexRequest){rel_sample, ncolumns, attnums});
	return *slot;
}

int
statsx_sample_index_find(const StatsxSampleIndex *index, uint32 hash)
{
	int k = (int) (((uint64) hash * index->nkeys) >> 32);

	/* Hashes are uniform, so this first guess is within about a hundred places. */
	for (int step = 64; step > 0; step /= 8)
	{
		while (k >= step && index->hashes[k] > hash)
			k -= step;
		while (k + step < index->nkeys && index->hashes[k + step] <= hash)
			k += step;
	}
	return index->nkeys > 0 && index->hashes[k] == hash ? k : STATSX_NO_KEY;
}
