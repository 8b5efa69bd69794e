/*
 * rel_stats_types.h
 *    The structs that rel_stats.c, leaves.c and choose_sample.c share.
 */
#ifndef STATSX_ESTIMATE_TABLE_REL_STATS_TYPES_H
#define STATSX_ESTIMATE_TABLE_REL_STATS_TYPES_H

#include "nodes/pathnodes.h"

#include "estimate/dynamic/block_sample_cache.h"

/* A block sample that is fetched at its first use. */
typedef struct StatsxLazySample
{
	bool fetched;
	StatsxCachedSample *cached; /* NULL if there is none to be had */
	bool unchanged;				/* it was taken, and found no change since the version */
} StatsxLazySample;

/* One for each (relid, inherited) that a planning meets; it lives as long as the planning. */
typedef struct StatsxRelStats
{
	StatsxCachedTable *table;
	StatsxVersion *version; /* of the plan's arm; NULL if that is stock's statistics */

	/* The rest starts as zeros, which means that no page may be read. */
	int *pages_left; /* that the plan may still read; set by statsx_rel_stats_allow_sampling() */
	int max_pages;	 /* for one block sample */
	BlockNumber pages;
	bool unsound; /* pg_statistic and pg_class are empty, or badly out of date */
	StatsxSampledRel *sampled_rel;
	StatsxLazySample changes; /* since the version */
	StatsxLazySample whole;	  /* of all rows */
	bool sampled;			  /* an estimate has come from a dynamic sample */
	bool extrapolated;

	struct StatsxLeaves *leaves; /* of a parent; see leaves.h */
	struct StatsxLeaf *leaf;	 /* of a partition or child that is read through its parent */
} StatsxRelStats;

typedef struct StatsxLeaves
{
	List *all_rel_stats; /* StatsxRelStats that may be sampled */
	bool incomplete;	 /* there are others too, such as foreign tables */
	bool unanalyzed;	 /* some have no statistics at all */
	bool any_rows;		 /* some have pages */
} StatsxLeaves;

typedef struct StatsxLeaf
{
	StatsxRelStats *parent;
	PlannerInfo *root;
	Index varno;
	Index parent_varno;
	int siblings;				/* leaves in the smallest scan that reads it; 0 at first */
	StatsxCachedSample *pooled; /* the parent's block sample, if it is used instead of its own */
} StatsxLeaf;

#endif
