/*
 * allowance.h
 *    Decides how many pages the probes of one query level may read.
 */
#ifndef STATSX_ESTIMATE_INDEX_ALLOWANCE_H
#define STATSX_ESTIMATE_INDEX_ALLOWANCE_H

#include "nodes/pathnodes.h"

/* What all probes of one plan may read. */
#define STATSX_PLAN_PROBE_PAGES 10000

typedef struct StatsxAllowance
{
	/* The planner sets these, and zeroes the rest. */
	PlannerInfo *root;
	int *plan_pages;			/* that the plan has left */
	List *const *all_rel_stats; /* the StatsxRelStats of the plan's tables */

	bool measured;
	Cost work;
	int spent;
} StatsxAllowance;

typedef enum StatsxProbePurpose
{
	STATSX_PROBE_SUBQUERY_VALUE,
	STATSX_PROBE_RARE_FILTER,
	STATSX_PROBE_JOIN_KEYS,
	STATSX_PROBE_RECURSION
} StatsxProbePurpose;

/* The pages that such a probe may read now; 0 if the level does not deserve one. */
extern int statsx_allowed_pages(StatsxAllowance *allowance, StatsxProbePurpose purpose);
extern void statsx_spend_pages(StatsxAllowance *allowance, int pages);

/* Might the level be stopped after its first rows, so that it costs far less than it seems? */
extern bool statsx_may_be_cut_short(const PlannerInfo *root);

#endif
