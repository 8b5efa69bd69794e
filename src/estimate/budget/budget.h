/*
 * budget.h
 *    Decides how hard the planning of one query level may look.
 */
#ifndef STATSX_ESTIMATE_BUDGET_BUDGET_H
#define STATSX_ESTIMATE_BUDGET_BUDGET_H

#include "nodes/pathnodes.h"

/* What all probes of one plan may read. */
#define STATSX_PLAN_PROBE_PAGES 10000

typedef struct StatsxBudget
{
	/* The planner sets these, and zeroes the rest. */
	PlannerInfo *root;
	int *plan_pages;			/* that the plan has left for probes */
	double *operators;			/* that it may still run on samples; see expression.h */
	List *const *all_rel_stats; /* the StatsxRelStats of the plan's tables */

	bool is_small; /* no plan can lose what a look beyond the column statistics would cost */
	bool measured;
	Cost work; /* expected */
	int spent; /* pages */
} StatsxBudget;

typedef enum StatsxProbePurpose
{
	STATSX_PROBE_SUBQUERY_VALUE,
	STATSX_PROBE_RARE_FILTER,
	STATSX_PROBE_JOIN_KEYS,
	STATSX_PROBE_RECURSION
} StatsxProbePurpose;

/* Sets is_small, once core has sized all relations and built the paths of the first. */
extern void statsx_assess_level(StatsxBudget *budget, const RelOptInfo *first);

/* Would a small level be so with any others in the place of its constants, and without a walk? */
extern bool statsx_is_small_for_any_values(const StatsxBudget *budget);

/* Is the level worth more than core's own work for each of so many pairs of a join's inputs? */
extern bool statsx_affords_join_pairs(StatsxBudget *budget, double pairs);

/* The pages that such a probe may read now; 0 if the level does not deserve one. */
extern int statsx_allowed_pages(StatsxBudget *budget, StatsxProbePurpose purpose);
extern void statsx_spend_pages(StatsxBudget *budget, int pages);

/* Might the level be stopped after its first rows, so that it costs far less than it seems? */
extern bool statsx_may_be_cut_short(const PlannerInfo *root);

#endif
