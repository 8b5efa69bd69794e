/*
 * arm_balance.h
 *    Gives the canary its share of one statement's executions in one backend,
 *    whether the statement is planned every time or its plan is cached.
 */
#ifndef STATSX_POLICY_ARM_BALANCE_H
#define STATSX_POLICY_ARM_BALANCE_H

#include "policy/verdict.h"

/* Starts as all zeros. */
typedef struct StatsxArmBalance
{
	uint64_t executions;
	double deficit; /* executions that the canary is short of its share; may be negative */
	bool barred;	/* the canary was found harmful, and its rejection is on the way */

	/* Since the statement was last planned. */
	StatsxTimeSum current_plan;
} StatsxArmBalance;

/* The arm of a new plan.  roll is uniform in [0, 1). */
extern StatsxArm statsx_arm_balance_choose(StatsxArmBalance *balance, double fraction, double roll);

/* Records an execution, and returns whether its plan, if cached, should now be dropped. */
extern bool statsx_arm_balance_record(StatsxArmBalance *balance, double fraction, StatsxArm arm,
									  double plan_ms, double execution_ms);

#endif
