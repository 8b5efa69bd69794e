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
add_unpacked(StatsxSummary *summary, const Datum *values, const uint16 *rows, int n,
			 const uint64 *priorities, uint64 *hashes)
{
	StatsxOps *ops = summary->ops;
	MemoryContext context = summary->tally.context;
	bool knew_all = statsx_counter_is_exact(summary->tally.counter);
	uint16 fresh[STATSX_BATCH_ROWS];
	int nfresh;

	ops->hash_all(ops, values, n, hashes);
	nfresh = statsx_tally_count(&summary->tally, values, hashes, n, fresh);
	if (n == 1 && ops->type.len == -1 &&
		VARSIZE_ANY_EXHDR(DatumGetPointer(values[0])) > MAX_EXTREME_BYTES)
		widen_by_wide_value(summary, values[0]);
	else if (!knew_all || !statsx_counter_is_exact(summary->tally.counter))
		statsx_range_widen(&summary->range, ops, values, n, context);
	else
		for (int i = 0; i < nfresh; i++)
			statsx_range_widen(&summary->range, ops, &values[fresh[i]], 1, context);
	for (int i = 0; i < n && summary->spread.capacity > 0; i++)
		add_to_spread(summary, values[i], priorities[rows[i]]);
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
		add_unpacked(summary, &value, &batch->rows[i], 1, priorities, &hashes[i]);
		if (value != batch->values[i])
			pfree(DatumGetPointer(value));
		statsx_delay_point();
	}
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
		add_unpacked(summary, batch->values, batch->rows, batch->nvalues, priorities, hashes);
	}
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
