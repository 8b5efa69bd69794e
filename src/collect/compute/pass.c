/*
 * pass.c
 *    Feeds batches of rows to the summaries, the groups and the row sample.
 *
 * Memory is shared out in advance, so that it does not depend on the table's
 * size.  The row sample gets three eighths and the tallies share half.  If there
 * are fine histograms, they take half and the other two a quarter each.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "collect/compute/pass.h"
#include "common/settings.h"
#include "compat.h"
#include "sketch/vectorized.h"
#include "store/format/codec.h"

/* What palloc and the reservoir add to a sampled tuple, about. */
#define TUPLE_OVERHEAD 64

/* The row sample travels in this many pieces, so that no message is large. */
#define SAMPLE_PIECES 16

#define CACHE_LINE 64

static Size
work_memory(void)
{
	return (Size) maintenance_work_mem * 1024;
}

static void
create_summaries(StatsxPass *pass, Oid relid, Size memory, bool of_sample)
{
	const StatsxSpec *spec = pass->spec;
	int tallies = spec->ngroups;
	int spreads = 0;
	Size per_tally;

	for (int attnum = 1; attnum <= spec->ncolumns; attnum++)
		if (spec->columns[attnum].summarized)
		{
			tallies++;
			spreads += statsx_spread_rows(&spec->columns[attnum]) > 0;
			pass->last_attnum = attnum;
		}
	pass->has_spreads = spreads > 0;
	per_tally = memory / (spreads > 0 ? 4 : 2) / Max(tallies, 1);
	for (int attnum = 1; attnum <= pass->last_attnum; attnum++)
		if (spec->columns[attnum].summarized)
		{
			const StatsxType type = statsx_column_type(relid, attnum);

			pass->columns[attnum] =
				statsx_summary_create(attnum, statsx_ops_create(&type), &spec->columns[attnum],
									  per_tally, memory / 2 / Max(spreads, 1), of_sample);
		}
	for (int i = 0; i < spec->ngroups; i++)
	{
		pass->groups[i] = statsx_group_tally_create(relid, &spec->groups[i], per_tally, of_sample);
		for (int member = 0; member < spec->groups[i].ncolumns; member++)
			pass->grouped[spec->groups[i].attnums[member]] = true;
	}
}

static int
wanted_rows(void)
{
	return Max(STATSX_WORKING_SAMPLE_ROWS, statsx_settings.stored_sample_rows);
}

void
statsx_pass_expect_rows(StatsxPass *pass, double least_rows)
{
	double share = wanted_rows() * 1.1 / Max(least_rows, 1);

	if (share < 1)
		statsx_reservoir_limit(&pass->sample, (uint64) (share * (double) PG_UINT64_MAX));
}

/* Shares are never quite even, so a part of the table gets a tenth more than its due. */
void
statsx_pass_expect(StatsxPass *pass, double share)
{
	share = Min(share * 1.1, 1);
	pass->sample.capacity = (int) (wanted_rows() * share);
	pass->sample.max_bytes =
		(Size) ((double) work_memory() * (pass->has_spreads ? 2 : 3) / 8 * share);
}

/* From the name: the same at each collection, but not in two tables whose samples are joined. */
uint64
statsx_table_seed(Relation rel)
{
	return statsx_hash_bytes(RelationGetRelationName(rel), strlen(RelationGetRelationName(rel)));
}

StatsxPass *
statsx_pass_create(Relation rel, const StatsxSpec *spec, int nprocesses, bool of_sample)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "statsx pass", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	const StatsxAllocator allocator = statsx_allocator(context);
	StatsxPass *pass = palloc0(sizeof(StatsxPass));

	pass->spec = spec;
	pass->desc = CreateTupleDescCopyConstr(RelationGetDescr(rel));
	pass->context = context;
	pass->scratch = AllocSetContextCreate(context, "statsx batch", ALLOCSET_DEFAULT_SIZES);
	pass->held_context = AllocSetContextCreate(context, "statsx held rows", ALLOCSET_DEFAULT_SIZES);
	pass->seed = statsx_table_seed(rel);
	pass->batch = statsx_batch_create(pass->desc);
	pass->columns = palloc0((spec->ncolumns + 1) * sizeof(StatsxSummary *));
	pass->groups = palloc0(spec->ngroups * sizeof(StatsxGroupTally *));
	pass->grouped = palloc0((spec->ncolumns + 1) * sizeof(bool));
	pass->group_sums = palloc(spec->ngroups * sizeof(*pass->group_sums));
	create_summaries(pass, RelationGetRelid(rel), work_memory() / nprocesses, of_sample);
	statsx_reservoir_init(&pass->sample, &allocator, 1, 0);
	statsx_pass_expect(pass, 1);
	MemoryContextSwitchTo(caller);
	return pass;
}

static void
sample_row(StatsxPass *pass, HeapTuple tuple, uint64 priority)
{
	MemoryContext caller = MemoryContextSwitchTo(pass->context);
	HeapTuple copy = heap_copytuple(tuple);

	statsx_reservoir_add(&pass->sample, priority,
						 (StatsxKept){PointerGetDatum(copy), tuple->t_len + TUPLE_OVERHEAD});
	MemoryContextSwitchTo(caller);
}

/* Returns the lowest. */
VECTORIZED static uint64
places_to_priorities(const StatsxPass *restrict pass, uint64 *restrict numbers, int n)
{
	uint64 lowest = PG_UINT64_MAX;

	for (int i = 0; i < n; i++)
	{
		numbers[i] = statsx_row_priority(pass, numbers[i]);
		lowest = Min(lowest, numbers[i]);
	}
	return lowest;
}

/* In a large table, most batches have no row for the sample. */
static void
sample_rows(StatsxPass *pass, HeapTupleData *tuples, int n, uint64 *priorities)
{
	for (int i = 0; i < n; i++)
		priorities[i] = statsx_row_place(&tuples[i].t_self);
	if (!statsx_reservoir_wants(&pass->sample, places_to_priorities(pass, priorities, n)))
		return;
	for (int i = 0; i < n; i++)
		if (unlikely(statsx_reservoir_wants(&pass->sample, priorities[i])))
			sample_row(pass, &tuples[i], priorities[i]);
}

static void
add_group_terms(StatsxPass *pass, const StatsxBatch *batch, const uint64 *hashes)
{
	for (int g = 0; g < pass->spec->ngroups; g++)
	{
		const StatsxGroupTally *group = pass->groups[g];
		uint64 *sums = pass->group_sums[g];

		for (int member = 0; member < group->spec.ncolumns; member++)
			if (group->spec.attnums[member] == batch->attnum)
				for (int i = 0; i < batch->nvalues; i++)
					sums[batch->rows[i]] += statsx_group_term(group, member, hashes[i]);
	}
}

static void
add_column(StatsxPass *pass, StatsxSummary *summary, const uint64 *priorities)
{
	const StatsxBatch *batch = pass->batch;
	uint64 hashes[STATSX_BATCH_ROWS];

	if (!pass->by_page && !pass->grouped[batch->attnum] && statsx_summary_defer(summary, batch))
		return;
	statsx_summary_add(summary, batch, priorities, hashes);
	if (pass->grouped[batch->attnum])
		add_group_terms(pass, batch, hashes);
	if (pass->by_page)
		statsx_tally_count_page(&summary->tally, hashes, batch->nvalues);
}

/*
 * A little with each column: all at once would wait for memory just as reading it
 * does.  Unless this is inlined, GCC finds that it has no effect and drops the call.
 */
static pg_attribute_always_inline void
prefetch_share(const StatsxPass *pass, int attnum)
{
	const int lines = BLCKSZ / CACHE_LINE;
	int end = lines * (attnum + 1) / pass->last_attnum;

	for (int line = lines * attnum / pass->last_attnum; line < end; line++)
		__builtin_prefetch(pass->next_page + line * CACHE_LINE, 0, 2);
}

void
statsx_pass_add(StatsxPass *pass, HeapTupleData *tuples, int n)
{
	MemoryContext caller = MemoryContextSwitchTo(pass->scratch);
	StatsxBatch *batch = pass->batch;
	uint64 priorities[STATSX_BATCH_ROWS];

	pass->rows += n;
	sample_rows(pass, tuples, n, priorities);
	for (int g = 0; g < pass->spec->ngroups; g++)
		memset(pass->group_sums[g], 0, n * sizeof(uint64));

	statsx_batch_load(batch, tuples, n);
	while (batch->attnum < pass->last_attnum)
	{
		if (pass->next_page != NULL)
			prefetch_share(pass, batch->attnum);
		statsx_batch_next_column(batch);
		if (pass->columns[batch->attnum] != NULL)
			add_column(pass, pass->columns[batch->attnum], priorities);
	}
	for (int g = 0; g < pass->spec->ngroups; g++)
	{
		statsx_group_count(pass->groups[g], pass->desc, tuples, pass->group_sums[g], n);
		if (pass->by_page)
			statsx_tally_count_page(&pass->groups[g]->tally, pass->group_sums[g], n);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(pass->scratch);
}

void
statsx_pass_hold(StatsxPass *pass, const HeapTupleData *tuple)
{
	HeapTuple copy = &pass->held[pass->nheld++];

	*copy = *tuple;
	copy->t_data =
		memcpy(MemoryContextAlloc(pass->held_context, tuple->t_len), tuple->t_data, tuple->t_len);
	if (pass->nheld == STATSX_BATCH_ROWS)
		statsx_pass_flush(pass);
}

void
statsx_pass_flush(StatsxPass *pass)
{
	if (pass->nheld == 0)
		return;
	statsx_pass_add(pass, pass->held, pass->nheld);
	pass->nheld = 0;
	MemoryContextReset(pass->held_context);
}

void
statsx_pass_end(StatsxPass *pass)
{
	MemoryContext caller = MemoryContextSwitchTo(pass->scratch);

	for (int attnum = 1; attnum <= pass->last_attnum; attnum++)
		if (pass->columns[attnum] != NULL)
			statsx_summary_flush(pass->columns[attnum]);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(pass->scratch);
}

static void
write_sample_piece(const StatsxPass *pass, int piece, StringInfo out)
{
	statsx_write_int(out, piece == 0 ? pass->rows : 0);
	statsx_write_int(out, (int64) pass->sample.threshold);
	for (int i = piece; i < pass->sample.nitems; i += SAMPLE_PIECES)
	{
		const HeapTupleData *tuple = (const HeapTupleData *) pass->sample.items[i].kept.value;

		statsx_write_array(out, &tuple->t_self, 1, sizeof(ItemPointerData));
		statsx_write_array(out, tuple->t_data, tuple->t_len, 1);
	}
}

static void
absorb_sample_piece(StatsxPass *pass, StatsxReader *in)
{
	pass->rows += statsx_read_int(in, 0, PG_INT64_MAX);
	statsx_reservoir_limit(&pass->sample, statsx_read_int(in, PG_INT64_MIN, PG_INT64_MAX));
	while (in->position < in->length && !in->failed)
	{
		HeapTupleData tuple = {0};
		int length;
		uint64 priority;

		tuple.t_self =
			*(const ItemPointerData *) statsx_read_array(in, &length, sizeof(ItemPointerData));
		tuple.t_data = statsx_read_array(in, &length, 1);
		tuple.t_len = length;
		priority = statsx_row_priority(pass, statsx_row_place(&tuple.t_self));
		if (statsx_reservoir_wants(&pass->sample, priority))
			sample_row(pass, &tuple, priority);
	}
}

/* The pieces are those of the sample, then one per group, then one per column. */
int
statsx_pass_pieces(const StatsxPass *pass)
{
	return SAMPLE_PIECES + pass->spec->ngroups + pass->last_attnum;
}

void
statsx_pass_write(const StatsxPass *pass, int piece, StringInfo out)
{
	int group = piece - SAMPLE_PIECES;
	int attnum = group - pass->spec->ngroups + 1;

	if (group < 0)
		write_sample_piece(pass, piece, out);
	else if (attnum < 1)
		statsx_tally_write(&pass->groups[group]->tally, out);
	else if (pass->columns[attnum] != NULL)
		statsx_summary_write(pass->columns[attnum], out);
}

void
statsx_pass_absorb(StatsxPass *pass, int piece, StatsxReader *in)
{
	MemoryContext caller = MemoryContextSwitchTo(pass->scratch);
	int group = piece - SAMPLE_PIECES;
	int attnum = group - pass->spec->ngroups + 1;

	if (group < 0)
		absorb_sample_piece(pass, in);
	else if (attnum < 1)
		statsx_tally_absorb(&pass->groups[group]->tally, in);
	else if (pass->columns[attnum] != NULL)
		statsx_summary_absorb(pass->columns[attnum], in);
	if (in->failed)
		elog(ERROR, "malformed summary from a parallel worker");
	MemoryContextSwitchTo(caller);
	MemoryContextReset(pass->scratch);
}
