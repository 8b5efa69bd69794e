/*
 * arm_balance.c
 *    Chooses arms at random, and corrects the share when it strays.
 *
 * A cached plan keeps its arm, so chance alone would need a new plan every few
 * executions to come near the share.  Instead the plan stays until its arm has
 * had more than its due.  The slack grows with use: arms alternate quickly when
 * a trial begins, which yields an early verdict, and seldom later on.
 */
#include <math.h>

#include "policy/arm_balance.h"

/* The share stays within about a percentage point of the fraction. */
#define SLACK_PER_EXECUTION 0.01

/* At this slack a cached plan lasts at least 100 executions. */
#define MAX_SLACK 50

/*
 * A plan is also dropped once it has run for this many times its planning time.
 * That costs 2%, and keeps a slow plan, or a slow moment, from lasting in one arm.
 */
#define RUN_PER_PLANNING 50

/* The arm that must come next, or STATSX_ARMS if either may. */
static StatsxArm
arm_due(const StatsxArmBalance *balance, double fraction)
{
	double slack = fmin(1 + SLACK_PER_EXECUTION * (double) balance->executions, MAX_SLACK);

	if (balance->barred || fraction <= 0)
		return STATSX_ARM_STABLE;
	if (fraction >= 1 || balance->deficit >= slack)
		return STATSX_ARM_CANARY;
	return balance->deficit <= -slack ? STATSX_ARM_STABLE : STATSX_ARMS;
}

StatsxArm
statsx_arm_balance_choose(StatsxArmBalance *balance, double fraction, double roll)
{
	StatsxArm due = arm_due(balance, fraction);

	balance->current_plan = (StatsxTimeSum){0};
	if (due != STATSX_ARMS)
		return due;
	return roll < fraction ? STATSX_ARM_CANARY : STATSX_ARM_STABLE;
}

bool
statsx_arm_balance_record(StatsxArmBalance *balance, double fraction, StatsxArm arm, double plan_ms,
						  double execution_ms)
{
	StatsxArm due;

	balance->executions++;
	statsx_time_sum_add(&balance->current_plan, 1, execution_ms);
	if (balance->barred)
		return arm == STATSX_ARM_CANARY;

	balance->deficit += fraction - (arm == STATSX_ARM_CANARY);
	if (balance->current_plan.ms >= RUN_PER_PLANNING * plan_ms)
		return true;

	/* Most plans run only once, and dropping one means a search of the plan cache. */
	due = arm_due(balance, fraction);
	return balance->current_plan.count > 1 && due != STATSX_ARMS && due != arm;
}
