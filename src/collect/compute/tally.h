/*
 * tally.h
 *    Counts the values of one type: sketch/counter.h, holding copies of them.
 */
#ifndef STATSX_COLLECT_COMPUTE_TALLY_H
#define STATSX_COLLECT_COMPUTE_TALLY_H

#include "datum/ops.h"
#include "sketch/counter.h"
#include "store/format/parts.h"

typedef struct StatsxTally
{
	StatsxOps *ops;
	MemoryContext context;
	StatsxCounter *counter;

	/* In a sample of whole pages: on how many pages each value was met, and the sum of those. */
	StatsxCounter *by_page;
	double page_hits;
} StatsxTally;

/* Allocates in a context, which must outlive whatever uses the allocator. */
extern StatsxAllocator statsx_allocator(MemoryContext context);

/* A copy in the context, for a sketch to hold and free. */
extern StatsxKept statsx_keep(const StatsxType *type, Datum value, MemoryContext context);

/* Takes at most about that much of the current context.  A sample's tally can be scaled. */
extern void statsx_tally_init(StatsxTally *tally, StatsxOps *ops, Size memory, bool of_sample);

/*
 * Counts unpacked values with their hashes.  Stores the positions of those that
 * are new to it in fresh, which has room for n, and returns how many.  Once it
 * has overflowed, only some of them are.
 */
extern int statsx_tally_count(StatsxTally *tally, const Datum *values, const uint64 *hashes, int n,
							  uint16 *fresh);

/*
 * For a sample of whole pages, call this too with the hashes of each page.  The
 * rows of a page are no independent draws, so a value counts once a page when
 * the tally is scaled (Chaudhuri, Das and Srivastava, 2004).
 */
extern void statsx_tally_count_page(StatsxTally *tally, const uint64 *hashes, int n);

/* The rows of a value on a page that has it, on average; 1 unless whole pages were sampled. */
extern double statsx_tally_cluster_rows(const StatsxTally *tally, double counted);

/* Has a sample of it met every value more than once, so that it has likely missed none? */
extern bool statsx_tally_is_saturated(const StatsxTally *tally);

extern void statsx_tally_add(StatsxTally *tally, Datum value, uint64 hash, int64 count);

/* The values that it holds, with their counts times scale.  It keeps none that are very wide. */
extern StatsxPoint *statsx_tally_points(const StatsxTally *tally, double scale, int *npoints);

/* Distinct values among total rows, of which it counted a uniform sample. */
extern double statsx_tally_distinct(const StatsxTally *tally, double counted, double total);

extern StatsxPackedSketch statsx_tally_sketch(const StatsxTally *tally);
extern StatsxPackedSketch statsx_pack_sketch(const StatsxHll *sketch);

/* Passes a tally from a parallel worker to the leader, which merges it into its own. */
extern void statsx_tally_write(const StatsxTally *tally, StringInfo out);
extern void statsx_tally_absorb(StatsxTally *tally, StatsxReader *in);

#endif
