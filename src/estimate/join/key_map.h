/*
 * key_map.h
 *    Matches the join keys of two row samples.  The result is cached with the source's.
 */
#ifndef STATSX_ESTIMATE_JOIN_KEY_MAP_H
#define STATSX_ESTIMATE_JOIN_KEY_MAP_H

#include "estimate/join/sample_index.h"

/* Keys are binned by the rows that they contribute to a join, in powers of four. */
#define STATSX_KEY_BINS 12

/* How the rows of one table find rows of another. */
typedef struct StatsxKeyMap
{
	/* These three take room, and exist only after statsx_key_map_complete(). */
	uint16 *partners; /* per key of the source: the target's key, or STATSX_NO_KEY */
	uint8 *bins;	  /* per key of the source */

	/* The sampled rows of the target that have a partner, by bin; NULL for none. */
	StatsxRowSet *bin_rows[STATSX_KEY_BINS];

	/*
	 * A source key without a partner may still have rows in the target.  Keys
	 * whose partner was sampled just once show how likely that is: they are
	 * this share of both kinds together.
	 */
	double unseen_matches; /* for each key without a partner */
	double singleton_share;

	double fanout; /* matches for each row of the source */
	double skew;   /* the mean square of the matches, over the squared fanout */

	/* private */
	MemoryContext context;
	StatsxScope scope;
	uint64 target_fingerprint;
	uint32 target_name;
	int target_keys;
	int source_keys; /* once it is complete */
} StatsxKeyMap;

/* Valid until the planning ends. */
extern StatsxKeyMap *statsx_key_map(StatsxSampleIndex *source, const StatsxSampleIndex *target);
extern void statsx_key_map_complete(StatsxKeyMap *key_map, const StatsxSampleIndex *source,
									const StatsxSampleIndex *target);

#endif
