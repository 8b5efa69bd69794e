/*
 * access.h
 *    What reading one relation takes: as the planner expects it, and at worst.
 *
 * Work is in the planner's units, of which one takes a few microseconds.
 */
#ifndef STATSX_ESTIMATE_BUDGET_ACCESS_H
#define STATSX_ESTIMATE_BUDGET_ACCESS_H

#include "nodes/pathnodes.h"

/* The work of fetching a row through an index, with all pages in memory. */
#define STATSX_FETCH_WORK 0.3

typedef struct StatsxAmount
{
	double expected;
	double worst; /* infinite unless counts and unique keys bound it */
} StatsxAmount;

/* A base relation.  Its largest partition stands for all. */
typedef struct StatsxAccess
{
	const RelOptInfo *rel;
	int nleaves;
	double tuples;
	double rows;
	Cost scan_work;	 /* of reading it whole */
	Relids partners; /* whose rows can be looked up in one of its indexes */
	List *routes;	 /* private: the indexes that the query has a condition for */
} StatsxAccess;

/* A join, as far as it has got. */
typedef struct StatsxProgress
{
	Relids relids;
	StatsxAmount rows;
	StatsxAmount work;
} StatsxProgress;

/*
 * One for each base relation of the level, whose filters core must have estimated.
 * With any_values, the worst case takes constants for parameters.
 */
extern List *statsx_describe_accesses(PlannerInfo *root, const List *all_rel_stats,
									  bool any_values);

/* The rows and work once that relation has been joined too, if a fetch is expected to cost so much. */
extern StatsxProgress statsx_access_next(const StatsxAccess *access, const StatsxProgress *before,
										 Cost fetch_cost);

/* The rows that its best index should find by values of the query's own; infinite without a bound. */
extern double statsx_access_lookup_rows(const StatsxAccess *access);

/* Is there an index in the query's order that could be walked for more than so many rows? */
extern bool statsx_access_has_long_walk(PlannerInfo *root, const StatsxAccess *access, double rows);

/* Might the planner prefer the first to the second?  Our arithmetic is rougher than its own. */
static inline bool
statsx_is_contender(Cost cost, Cost least)
{
	return cost <= 2 * least;
}

#endif
