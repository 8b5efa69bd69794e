/*
 * regression.h
 *    Tells from a statement's own past whether a plan has made it slower.
 */
#ifndef STATSX_POLICY_REGRESSION_H
#define STATSX_POLICY_REGRESSION_H

#include "policy/plan_use.h"

/* A plan without a past is suspected once an execution has run for so long. */
#define STATSX_HANGING_MS 10000

#define STATSX_RECIPE_BIT(recipe) (1U << (recipe))

/* A reason to try other recipes.  Only the trial proves anything. */
typedef struct StatsxSuspicion
{
	unsigned recipes; /* those worth trying; none if there is no suspicion */
	int64_t as_of;	  /* for STATSX_PREVIOUS */
	uint64_t planid;
	double slow_ms;
	double past_ms; /* 0 if it is the estimates that the plan fell short of */
	bool is_outage; /* executions time out, or do not end */
	bool is_guess;	/* nothing speaks for the recipes yet */
} StatsxSuspicion;

/* The use that this one has taken the place of, with another plan; or NULL. */
extern const StatsxPlanUse *statsx_predecessor(const StatsxUses *uses, const StatsxPlanUse *use);

/* use may be a copy of one in uses. */
extern StatsxSuspicion statsx_suspect(const StatsxUses *uses, const StatsxPlanUse *use);

/* For an execution that is still running. */
extern StatsxSuspicion statsx_suspect_hanging(const StatsxPlanUse *use, double ms, double cost);

/* Has an execution taken far longer than a plan of that cost should? */
extern bool statsx_is_overrun(double ms, double cost);

/* Has it handled far more rows than that cost pays for? */
extern bool statsx_is_underestimate(double rows, double cost);

/* The latest use with earlier statistics and another plan than the latest, or else with any. */
extern const StatsxPlanUse *statsx_last_good_use(const StatsxUses *uses);

#endif
