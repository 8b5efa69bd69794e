/*
 * plan_tag.h
 *    What a plan remembers of the canaries that were running when it was made.
 *    Other plans carry no tag.
 */
#ifndef STATSX_OBSERVE_PLANS_PLAN_TAG_H
#define STATSX_OBSERVE_PLANS_PLAN_TAG_H

#include "datatype/timestamp.h"
#include "nodes/plannodes.h"

#include "policy/arm_balance.h"

/* A version on trial. */
typedef struct StatsxCanary
{
	int64 version;
	Oid relid;
	bool inherited;
} StatsxCanary;

typedef struct StatsxPlanTag
{
	uint64 planid;	   /* a hash of the plan's shape */
	uint64 trial;	   /* a hash of the canaries, which the plan used or passed over */
	TimestampTz until; /* when the first of their windows ends */
	double plan_ms;
	uint32 balance; /* for statsx_arm_balance() */
	uint32 serial;	/* for statsx_invalidate_plans(); set by statsx_tag_attach() */
	StatsxArm arm;
	bool forced; /* by statsx.canary_mode */
} StatsxPlanTag;

extern void statsx_tag_init(void);

/* canaries is a list of StatsxCanary. */
extern void statsx_tag_attach(PlannedStmt *plan, StatsxPlanTag *tag, const List *canaries);

/* False if the plan has no tag. */
extern bool statsx_tag_read(const PlannedStmt *plan, StatsxPlanTag *tag);

/* Has this backend's tagged plans made anew, if a window has ended by now.  Cheap. */
extern void statsx_tag_drop_expired(TimestampTz now);

/* This backend's balance of that key.  Good until the next call. */
extern StatsxArmBalance *statsx_arm_balance(uint32 key);

#endif
