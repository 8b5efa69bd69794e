/*
 * summary.c
 *    Everything that a pass learns of one column, in bounded memory.
 */
#include "postgres.h"

#include "collect/compute/summary.h"
#include "compat.h"
#include "datum/distribution.h"
#include "store/format/codec.h"

/*
 * ANALYZE takes 300 rows a bucket, which keeps each bucket near its size.  To
 * keep every range within one bucket of the truth, the error of the cumulative
 * share, about 1 / sqrt(rows), must be well below 1 / buckets too.
 */
#define ROWS_PER_BUCKET 300
#define ROWS_PER_SQUARED_BUCKET 8
#define MAX_SPREAD_ROWS 4000000

/* An extreme wider than this is not stored. */
#define MAX_EXTREME_BYTES (1024 * 1024)

/* Deferring values and remembering hashes take memory, which pays only from so many rows on. */
#define LONG_PASS_ROWS 2000

/* A memo takes a sixth of the memory of a counter with this capacity. */
#define MEMO_CAPACITY 1024

/* A few values for each cache line of the sketch, and a whole number of the counter's steps. */
#define MAX_DEFERRED 2048
#define FLUSHED_ROWS 256

StaticAssertDecl(FLUSHED_ROWS <= STATSX_BATCH_ROWS, "a tally takes no more than a batch");

static void
replace_extreme(StatsxKept *extreme, const StatsxType *type, Datum value, MemoryContext context)
{
	if (extreme->size > 0)
		pfree(DatumGetPointer(extreme->value));
	*extreme = statsx_keep(type, value, context);
}

void
statsx_range_widen(StatsxRange *range, StatsxOps *ops, const Datum *values, int n,
				   MemoryContext context)
{
	Datum min;
	Datum max;

	if (n == 0 || !OidIsValid(ops->lt_op))
		return;
	min = range->known ? range->min.value : values[0];
	max = range->known ? range->max.value : values[0];
	ops->widen(ops, values, n, &min, &max);
	if (!range->known || min != range->min.value)
		replace_extreme(&range->min, &ops->type, min, context);
	if (!range->known || max != range->max.value)
		replace_extreme(&range->max, &ops->type, max, context);
	range->known = true;
}

StatsxDetail *
statsx_range_detail(const StatsxRange *range, const StatsxType *type)
{
	StatsxDetail *detail = palloc0(sizeof(StatsxDetail));

	detail->type = *type;
	detail->has_range = range->known && !range->too_wide &&
						Max(range->min.size, range->max.size) <= MAX_EXTREME_BYTES;
	if (detail->has_range)
	{
		detail->min = statsx_value_copy(type, range->min.value);
		detail->max = statsx_value_copy(type, range->max.value);
	}
	return detail;
}

int
statsx_spread_rows(const StatsxColumnSpec *spec)
{
	int64 rows = Max((int64) ROWS_PER_BUCKET * Max(spec->target, spec->buckets),
					 (int64) ROWS_PER_SQUARED_BUCKET * spec->buckets * spec->buckets);

	return rows > STATSX_WORKING_SAMPLE_ROWS ? Min(rows, MAX_SPREAD_ROWS) : 0;
}

StatsxSummary *
statsx_summary_create(AttrNumber attnum, StatsxOps *ops, const StatsxColumnSpec *spec, Size memory,
					  Size spread_memory, bool of_sample)
{
	StatsxSummary *summary = palloc0(sizeof(StatsxSummary));
	const StatsxAllocator allocator = statsx_allocator(CurrentMemoryContext);
	Size for_items = ops->type.byval ? spread_memory : spread_memory / 3;
	int spread_rows = OidIsValid(ops->lt_op) ? statsx_spread_rows(spec) : 0;

	summary->attnum = attnum;
	summary->ops = ops;
	statsx_tally_init(&summary->tally, ops, memory, of_sample);
	summary->max_deferred = Min(statsx_counter_capacity(summary->tally.counter), MAX_DEFERRED);
	statsx_reservoir_init(&summary->spread, &allocator,
						  Min((Size) spread_rows, for_items / sizeof(StatsxSampled)),
						  spread_memory / 3 * 2);
	return summary;
}

static void
add_to_spread(StatsxSummary *summary, Datum value, uint64 priority)
{
	const StatsxType *type = &summary->ops->type;

	if (statsx_reservoir_wants(&summary->spread, priority) &&
		statsx_value_size(type, value) <= STATSX_MAX_KEPT_BYTES)
		statsx_reservoir_add(&summary->spread, priority,
							 statsx_keep(type, value, summary->tally.context));
}

static bool
lies_within(const StatsxRange *range, StatsxOps *ops, Datum value)
{
	return range->known && ops->compare(ops, value, range->min.value) >= 0 &&
		   ops->compare(ops, value, range->max.value) <= 0;
}

/*
 * No copy is kept of a value that is too wide to be stored.  A string's prefix
 * stands in for it, until a narrower one goes beyond.  Other types lose their range.
 */
static void
widen_by_wide_value(StatsxSummary *summary, Datum value)
{
	StatsxOps *ops = summary->ops;
	Datum prefix;

	if (statsx_ops_prefix(ops, value, MAX_EXTREME_BYTES, &prefix))
	{
		statsx_range_widen(&summary->range, ops, &prefix, 1, summary->tally.context);
		pfree(DatumGetPointer(prefix));
	}
	else if (OidIsValid(ops->lt_op) && !lies_within(&summary->range, ops, value))
		summary->range.too_wide = true;
}

/* While the tally knows every value, only one that is new to it can be a new extreme. */
static void
add_hashed(StatsxSummary *summary, const Datum *values, int n, const uint64 *hashes)
{
	StatsxOps *ops = summary->ops;
	MemoryContext context = summary->tally.context;
	bool knew_all = statsx_counter_is_exact(summary->tally.counter);
	uint16 fresh[STATSX_BATCH_ROWS];
	int nfresh = statsx_tally_count(&summary->tally, values, hashes, n, fresh);

	if (n == 1 && ops->type.len == -1 &&
		VARSIZE_ANY_EXHDR(DatumGetPointer(values[0])) > MAX_EXTREME_BYTES)
		widen_by_wide_value(summary, values[0]);
	else if (!knew_all || !statsx_counter_is_exact(summary->tally.counter))
		statsx_range_widen(&summary->range, ops, values, n, context);
	else
		for (int i = 0; i < nfresh; i++)
			statsx_range_widen(&summary->range, ops, &values[fresh[i]], 1, context);
}

/* One at a time, for each may take a gigabyte. */
static void
add_toasted(StatsxSummary *summary, const StatsxBatch *batch, const uint64 *priorities,
			uint64 *hashes)
{
	for (int i = 0; i < batch->nvalues; i++)
	{
		Datum value = statsx_unpack(&summary->ops->type, batch->values[i]);

		summary->data_bytes += VARSIZE_ANY_EXHDR(DatumGetPointer(value));
		hashes[i] = summary->ops->hash(summary->ops, value);
		add_hashed(summary, &value, 1, &hashes[i]);
		add_to_spread(summary, value, priorities[batch->rows[i]]);
		if (value != batch->values[i])
			pfree(DatumGetPointer(value));
		statsx_delay_point();
	}
}

/* A column whose share of memory is small gets none. */
static bool
wants_memo(const StatsxSummary *summary)
{
	const StatsxCounter *counter = summary->tally.counter;

	return summary->ops->type.len == -1 && summary->present >= LONG_PASS_ROWS &&
		   statsx_counter_is_exact(counter) &&
		   statsx_counter_size(counter) <= STATSX_HASH_MEMO_VALUES &&
		   statsx_counter_capacity(counter) >= MEMO_CAPACITY;
}

static void
hash_batch(StatsxSummary *summary, const StatsxBatch *batch, uint64 *hashes)
{
	if (!wants_memo(summary))
	{
		summary->ops->hash_all(summary->ops, batch->values, batch->nvalues, hashes);
		return;
	}
	if (summary->memo == NULL)
		summary->memo = statsx_hash_memo_create(summary->tally.context);
	statsx_hash_memo_hash_all(summary->memo, summary->ops, batch->values, batch->nvalues, hashes);
}

void
statsx_summary_add(StatsxSummary *summary, const StatsxBatch *batch, const uint64 *priorities,
				   uint64 *hashes)
{
	summary->present += batch->nvalues;
	summary->stored_bytes += batch->stored_bytes;
	if (batch->toasted)
		add_toasted(summary, batch, priorities, hashes);
	else
	{
		summary->data_bytes += batch->data_bytes;
		hash_batch(summary, batch, hashes);
		add_hashed(summary, batch->values, batch->nvalues, hashes);
		for (int i = 0; i < batch->nvalues && summary->spread.capacity > 0; i++)
			add_to_spread(summary, batch->values[i], priorities[batch->rows[i]]);
	}
}

void
statsx_summary_flush(StatsxSummary *summary)
{
	uint64 hashes[FLUSHED_ROWS];

	for (int first = 0; first < summary->ndeferred; first += FLUSHED_ROWS)
	{
		const Datum *values = summary->deferred + first;
		int n = Min(summary->ndeferred - first, FLUSHED_ROWS);

		summary->ops->hash_all(summary->ops, values, n, hashes);
		add_hashed(summary, values, n, hashes);
	}
	summary->ndeferred = 0;
}

bool
statsx_summary_defer(StatsxSummary *summary, const StatsxBatch *batch)
{
	if (!summary->ops->type.byval || summary->spread.capacity > 0 ||
		summary->present < LONG_PASS_ROWS || summary->max_deferred < batch->nvalues)
		return false;
	if (summary->deferred == NULL)
		summary->deferred =
			MemoryContextAlloc(summary->tally.context, summary->max_deferred * sizeof(Datum));
	if (summary->ndeferred + batch->nvalues > summary->max_deferred)
		statsx_summary_flush(summary);
	memcpy(summary->deferred + summary->ndeferred, batch->values, batch->nvalues * sizeof(Datum));
	summary->ndeferred += batch->nvalues;
	summary->present += batch->nvalues;
	summary->stored_bytes += batch->stored_bytes;
	summary->data_bytes += batch->data_bytes;
	return true;
}

void
statsx_summary_write(const StatsxSummary *summary, StringInfo out)
{
	const StatsxType *type = &summary->ops->type;
	const StatsxReservoir *spread = &summary->spread;
	const Datum range[] = {summary->range.min.value, summary->range.max.value};

	statsx_write_int(out, summary->present);
	statsx_write_int(out, summary->stored_bytes);
	statsx_write_int(out, summary->data_bytes);
	statsx_write_int(out, summary->range.too_wide);
	statsx_write_values(out, type, range, summary->range.known ? lengthof(range) : 0);
	statsx_tally_write(&summary->tally, out);
	statsx_write_int(out, (int64) spread->threshold);
	statsx_write_int(out, spread->nitems);
	for (int i = 0; i < spread->nitems; i++)
	{
		statsx_write_int(out, (int64) spread->items[i].priority);
		statsx_write_values(out, type, &spread->items[i].kept.value, 1);
	}
}

void
statsx_summary_absorb(StatsxSummary *summary, StatsxReader *in)
{
	const StatsxType *type = &summary->ops->type;
	Datum *values;
	int nvalues;

	summary->present += statsx_read_int(in, 0, PG_INT64_MAX);
	summary->stored_bytes += statsx_read_int(in, 0, PG_INT64_MAX);
	summary->data_bytes += statsx_read_int(in, 0, PG_INT64_MAX);
	summary->range.too_wide |= statsx_read_int(in, 0, 1);
	values = statsx_read_values(in, type, &nvalues);
	statsx_range_widen(&summary->range, summary->ops, values, nvalues, summary->tally.context);
	statsx_tally_absorb(&summary->tally, in);
	statsx_reservoir_limit(&summary->spread, statsx_read_int(in, PG_INT64_MIN, PG_INT64_MAX));
	for (int64 left = statsx_read_int(in, 0, PG_INT32_MAX); left > 0 && !in->failed; left--)
	{
		uint64 priority = statsx_read_int(in, PG_INT64_MIN, PG_INT64_MAX);

		values = statsx_read_values(in, type, &nvalues);
		if (nvalues > 0)
			add_to_spread(summary, values[0], priority);
		pfree(values);
	}
}
