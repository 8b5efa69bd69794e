/*
 * staleness.h
 *    Decides when a block sample must be replaced, and whether all backends may use one.
 */
#ifndef STATSX_ESTIMATE_DYNAMIC_STALENESS_H
#define STATSX_ESTIMATE_DYNAMIC_STALENESS_H

#include "estimate/dynamic/block_sample.h"

/* The state of the sampled relations, summed up. */
typedef struct StatsxTableState
{
	uint64 tables; /* a hash of their OIDs */
	uint64 files;  /* and of their file nodes and collections */
	int64 pages;
	int64 counted;
	int64 committed;
	uint64 transactions; /* completed anywhere; 0 while writes are counted */

	/* Of this backend alone. */
	uint32 truncations;
	int64 own;
	int64 open;
	bool shareable; /* its transaction has done nothing to them that a sample must show */
} StatsxTableState;

/* A block sample, and the circumstances in which it was taken. */
typedef struct StatsxDatedSample
{
	StatsxBlockSample block_sample;
	StatsxTableState state;
	int max_pages;
	bool failed;
	TimestampTz taken_at;
	TimestampTz steady_since; /* block samples have found about the same since then */
	double base_rows;		  /* changes are significant in proportion to these */
	double overdue_rows;	  /* changed rows from which the rate limit no longer applies */
} StatsxDatedSample;

typedef enum StatsxStaleness
{
	STATSX_SAMPLE_FRESH,
	STATSX_SAMPLE_DRIFTED, /* like the next, but the changes are minor */
	STATSX_SAMPLE_STALE,   /* replace it if the rate limit allows */
	STATSX_SAMPLE_REPLACE, /* after own bulk writes, or if the plan can afford a larger one */
	STATSX_SAMPLE_OVERDUE,
	STATSX_SAMPLE_INVALID /* not to be used again */
} StatsxStaleness;

extern StatsxTableState statsx_table_state(const List *sampled_rels);

extern StatsxStaleness statsx_sample_staleness(const StatsxDatedSample *sample,
											   const StatsxTableState *now, int max_pages);

/* Sets the thresholds of a new sample.  It replaces previous, which may be NULL. */
extern void statsx_sample_set_thresholds(StatsxDatedSample *sample, const List *sampled_rels,
										 const StatsxDatedSample *previous,
										 StatsxStaleness staleness);

/* Makes another backend's sample this one's, whose first own_seen writes it is known to show. */
extern void statsx_sample_adopt(StatsxDatedSample *sample, const StatsxTableState *now,
								int64 own_seen);

#endif
