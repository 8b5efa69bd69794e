/*
 * walk.h
 *    Estimates how far a scan must go before the query has the rows that it needs.
 *
 * A walk is a scan in some order that is stopped early, as by LIMIT.
 */
#ifndef STATSX_ESTIMATE_WALK_WALK_H
#define STATSX_ESTIMATE_WALK_WALK_H

#include "estimate/join/join_graph.h"
#include "estimate/walk/spread.h"

typedef struct StatsxWalk
{
	StatsxTableScan *scan;
	StatsxScanOrder order;
	List *bounds;	   /* RestrictInfo that keep the scan from reading rows at all */
	double needed;	   /* rows after which it stops */
	Cost run_cost;	   /* of going to the end; it decides how hard to look */
	Cost paging_cost;  /* that comes on top if each row is on another page than the last */
	Cost bounded_cost; /* of the best plan that does not depend on where matches lie */
} StatsxWalk;

/* The share of the rows within the bounds that is read until enough have passed the filter. */
extern StatsxWalkEstimate statsx_estimate_walk(const StatsxWalk *walk);

/*
 * For the outermost scan of a join that has this many rows: the share of the
 * scan's output that is joined until the join has enough.  The graph may be NULL.
 */
extern StatsxWalkEstimate statsx_estimate_join_walk(const StatsxWalk *walk, StatsxJoinGraph *graph,
													double rows);

/* The rows that pass the filter if a sampled one does, or if there is no sample; else 0. */
extern double statsx_proven_rows(StatsxTableScan *scan);

#endif
