/*
 * visible_sample.c
 *    The rows of a sample that a policy lets a role see, as a sample of their own.
 *
 * The rows are numbered and coded anew, and no counts of the whole table come
 * with them.  So whatever an estimator does with such a sample, it cannot meet
 * a hidden row or a value that only hidden rows have.
 *
 * The last few are cached with the version, together with their join indexes.
 * The key is the set of rows itself, so no role or setting can be mistaken for
 * another.
 */
#include "postgres.h"

#include "estimate/table/derived.h"
#include "estimate/table/visible_sample.h"
#include "store/cache.h"

/* Tenants share no rows, so the few large samples that are slow to make fit easily. */
#define MAX_CACHED_SAMPLES 8

struct StatsxVisibleSample
{
	StatsxVersion *whole;
	StatsxVersion *version; /* its context holds the rest */
	int examined;			/* rows of the whole sample, visible or not */
	uint16 *rows;			/* the visible ones, ascending */
};

/* Which blocks were sampled is no secret, so that dictionary stays whole. */
static void
select_blocks(StatsxVisibleSample *sample)
{
	const StatsxSampleBlocks *whole =
		statsx_version_get(sample->whole, &statsx_sample_blocks_part, 0);
	int count = sample->version->header.sample_rows;
	StatsxSampleBlocks *blocks;
	StatsxSampleColumn *column;

	if (whole == NULL || sample->rows[count - 1] >= whole->column->nrows)
		return;
	column = palloc(sizeof(StatsxSampleColumn));
	*column = *whole->column;
	column->nrows = count;
	column->codes = palloc(count * sizeof(uint16));
	for (int row = 0; row < count; row++)
		column->codes[row] = whole->column->codes[sample->rows[row]];
	blocks = palloc(sizeof(StatsxSampleBlocks));
	*blocks = (StatsxSampleBlocks){whole->filenode, column};
	statsx_version_put(sample->version, &statsx_sample_blocks_part, 0, NULL, blocks);
}

static StatsxVisibleSample *
make_sample(StatsxVersion *whole, int examined, const uint16 *rows, int count)
{
	StatsxHeader header = {.relid = whole->header.relid,
						   .inherited = whole->header.inherited,
						   .rows = whole->header.rows * count / examined,
						   .sample_rows = count};
	MemoryContext caller = MemoryContextSwitchTo(whole->context);
	StatsxVersion *version = statsx_version_open(&header);
	StatsxVisibleSample *sample;

	MemoryContextSwitchTo(version->context);
	sample = palloc(sizeof(StatsxVisibleSample));
	*sample = (StatsxVisibleSample){whole, version, examined, palloc(count * sizeof(uint16))};
	memcpy(sample->rows, rows, count * sizeof(uint16));
	select_blocks(sample);
	MemoryContextSwitchTo(caller);
	return sample;
}

static bool
has_rows(const StatsxVisibleSample *sample, int examined, const uint16 *rows, int count)
{
	return sample->examined == examined && sample->version->header.sample_rows == count &&
		   memcmp(sample->rows, rows, count * sizeof(uint16)) == 0;
}

/* An array of MAX_CACHED_SAMPLES, the most recently used first. */
static StatsxVisibleSample **
cached_samples(StatsxVersion *whole)
{
	AttrNumber none = InvalidAttrNumber;
	void **slot = statsx_derived(whole, STATSX_DERIVED_VISIBLE_SAMPLES, 1, &none);

	if (*slot == NULL)
		*slot = MemoryContextAllocZero(whole->context,
									   MAX_CACHED_SAMPLES * sizeof(StatsxVisibleSample *));
	return *slot;
}

StatsxVisibleSample *
statsx_visible_sample(StatsxVersion *whole, const StatsxRowSet *rows)
{
	StatsxVisibleSample **cached = cached_samples(whole);
	int count = statsx_rowset_count(rows);
	uint16 *list = palloc(count * sizeof(uint16));
	StatsxVisibleSample *sample;
	int i = 0;

	statsx_rowset_list(rows, count, list);
	while (i < MAX_CACHED_SAMPLES - 1 && cached[i] != NULL &&
		   !has_rows(cached[i], rows->nrows, list, count))
		i++;
	sample = cached[i];
	if (sample == NULL || !has_rows(sample, rows->nrows, list, count))
	{
		sample = make_sample(whole, rows->nrows, list, count);

		/* A planning that is under way may still use the one that makes room. */
		if (cached[i] != NULL)
			statsx_cache_discard(cached[i]->version->context);
	}
	memmove(cached + 1, cached, i * sizeof(StatsxVisibleSample *));
	cached[0] = sample;
	pfree(list);
	return sample;
}

/* The values stay in their order, and are shared with the whole sample. */
static StatsxSampleColumn *
select_rows(const StatsxVisibleSample *sample, const StatsxSampleColumn *whole)
{
	MemoryContext context = sample->version->context;
	StatsxSampleColumn *column = MemoryContextAlloc(context, sizeof(StatsxSampleColumn));
	StatsxRowSet *used = statsx_rowset_empty(whole->nvalues + 1);
	uint16 *new_codes = palloc((whole->nvalues + 1) * sizeof(uint16));
	uint16 *old_codes;

	*column = (StatsxSampleColumn){.attnum = whole->attnum,
								   .type = whole->type,
								   .sorted = whole->sorted,
								   .redundancy = whole->redundancy,
								   .coverage = whole->coverage};
	while (column->nrows < sample->version->header.sample_rows &&
		   sample->rows[column->nrows] < whole->nrows)
		statsx_rowset_add(used, whole->codes[sample->rows[column->nrows++]]);
	statsx_rowset_remove(used, whole->nvalues);

	old_codes = palloc(column->nrows * sizeof(uint16));
	column->nvalues = statsx_rowset_list(used, column->nrows, old_codes);
	column->values = MemoryContextAlloc(context, column->nvalues * sizeof(Datum));
	for (int code = 0; code < column->nvalues; code++)
	{
		column->values[code] = whole->values[old_codes[code]];
		new_codes[old_codes[code]] = code;
	}
	new_codes[whole->nvalues] = column->nvalues;
	if (column->nvalues == 0)
		column->coverage = 0;

	column->codes = MemoryContextAlloc(context, column->nrows * sizeof(uint16));
	for (int row = 0; row < column->nrows; row++)
		column->codes[row] = new_codes[whole->codes[sample->rows[row]]];
	pfree(old_codes);
	pfree(new_codes);
	pfree(used);
	return column;
}

StatsxVersion *
statsx_visible_version(StatsxVisibleSample *sample, const Bitmapset *attnums)
{
	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
	{
		const StatsxSampleColumn *whole;

		if (statsx_version_sample(sample->version, (AttrNumber) attnum) != NULL)
			continue;
		whole = statsx_version_sample(sample->whole, (AttrNumber) attnum);
		if (whole == NULL)
			return NULL;
		statsx_version_put_column(sample->version, &statsx_sample_part, (AttrNumber) attnum,
								  select_rows(sample, whole));
	}
	return sample->version;
}
