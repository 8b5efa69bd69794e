/*
 * pass.h
 *    One pass over rows: a summary per column, a tally per group, a row sample.
 */
#ifndef STATSX_COLLECT_COMPUTE_PASS_H
#define STATSX_COLLECT_COMPUTE_PASS_H

#include "collect/compute/groups.h"
#include "collect/compute/summary.h"

typedef struct StatsxPass
{
	const StatsxSpec *spec;
	TupleDesc desc;
	MemoryContext context;
	uint64 seed;
	int64 rows;
	bool by_page;			 /* it is a sample, and each batch is one whole page */
	const char *next_page;	 /* to prefetch during a batch, or NULL */
	StatsxSummary **columns; /* by attribute number; NULL where the spec wants none */
	StatsxGroupTally **groups;
	StatsxReservoir sample; /* of HeapTuple, whose toast pointers are not followed yet */

	/* private */
	MemoryContext scratch;
	StatsxBatch *batch;
	MemoryContext held_context;
	int nheld;
	HeapTupleData held[STATSX_BATCH_ROWS];
	int last_attnum;
	bool has_spreads;
	bool *grouped; /* by attribute number */
	uint64 (*group_sums)[STATSX_BATCH_ROWS];
} StatsxPass;

/* Makes a context of its own, and keeps it to one process's share of maintenance_work_mem. */
extern StatsxPass *statsx_pass_create(Relation rel, const StatsxSpec *spec, int nprocesses,
									  bool of_sample);

/* Sizes the row sample for a pass that sees this share of the table. */
extern void statsx_pass_expect(StatsxPass *pass, double share);

/* Spares it copying the rows that would not stay in the sample of a table with that many. */
extern void statsx_pass_expect_rows(StatsxPass *pass, double least_rows);

extern uint64 statsx_table_seed(Relation rel);

static inline uint64
statsx_row_place(const ItemPointerData *tid)
{
	return (uint64) tid->ip_blkid.bi_hi << 32 | (uint64) tid->ip_blkid.bi_lo << 16 | tid->ip_posid;
}

/* A row's random priority, which follows from its place in the table alone. */
static inline uint64
statsx_row_priority(const StatsxPass *pass, uint64 place)
{
	return statsx_hash_integer(pass->seed + place);
}

/* Takes at most STATSX_BATCH_ROWS tuples, each with a t_self of its own. */
extern void statsx_pass_add(StatsxPass *pass, HeapTupleData *tuples, int n);

/* Holds a copy of one tuple until there is a batch.  Flush while its toast pointers are good. */
extern void statsx_pass_hold(StatsxPass *pass, const HeapTupleData *tuple);
extern void statsx_pass_flush(StatsxPass *pass);

/* Follows the last row, before the summaries are read, written or merged into. */
extern void statsx_pass_end(StatsxPass *pass);

/* A pass goes from a parallel worker to the leader in pieces, numbered from 0. */
extern int statsx_pass_pieces(const StatsxPass *pass);
extern void statsx_pass_write(const StatsxPass *pass, int piece, StringInfo out);
extern void statsx_pass_absorb(StatsxPass *pass, int piece, StatsxReader *in);

#endif
