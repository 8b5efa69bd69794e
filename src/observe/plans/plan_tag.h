/*
 * plan_tag.h
 *    What a plan remembers of how it was made.  Only a plan that has a tag is timed.
 */
#ifndef STATSX_OBSERVE_PLANS_PLAN_TAG_H
#define STATSX_OBSERVE_PLANS_PLAN_TAG_H

#include "access/transam.h"
#include "catalog/pg_class.h"
#include "datatype/timestamp.h"
#include "nodes/parsenodes.h"
#include "nodes/plannodes.h"

#include "policy/arm_balance.h"
#include "policy/plan_use.h"

/* The versions that a plan lists, those of partitions aside. */
#define STATSX_PLAN_VERSIONS 8

/* A version on trial. */
typedef struct StatsxCanary
{
	int64 version;
	Oid relid;
	bool inherited;
} StatsxCanary;

typedef enum StatsxPinKind
{
	STATSX_NO_PIN,
	STATSX_USER_PIN,
	STATSX_AUTOMATIC_PIN
} StatsxPinKind;

typedef struct StatsxPlanTag
{
	uint64 queryid;
	StatsxUseKey use;
	TimestampTz stats_since;	/* when the latest of its versions came into force */
	TimestampTz in_force_since; /* the same for those in force, under an automatic pin */
	uint64 trial;				/* a hash of the canaries that it used or passed over; 0 for none */
	TimestampTz until;			/* when the first of their windows ends, or its pin */
	float4 plan_ms;
	uint32 signature; /* see query_id.h */
	uint32 balance;	  /* for statsx_arm_balance() */
	uint32 serial;	  /* for statsx_invalidate_plans(); set by statsx_tag_attach() */
	uint16 round;	  /* of the trial that drew its recipe; 0 if none did */
	uint8 pin;		  /* StatsxPinKind */
	uint8 thinning;	  /* it is timed so many times less often than usual, plus one */
	bool forced;	  /* its arm, by statsx.canary_mode */
	bool screens;	  /* a remedy has its dry run beside this plan */
	bool unchanged;	  /* the current recipe was drawn, and gave the slow plan again */
} StatsxPlanTag;

/* A statement is only followed if it has such a table. */
static inline bool
statsx_is_user_table(const RangeTblEntry *rte)
{
	return rte->rtekind == RTE_RELATION && rte->relid >= FirstNormalObjectId &&
		   rte->relkind != RELKIND_VIEW;
}

extern void statsx_tag_init(void);

/*
 * Attaches only a hash of the tag, if the next execution is not to be timed anyway.
 * Returns whether it has.
 */
extern bool statsx_tag_attach_hash(PlannedStmt *plan, const StatsxPlanTag *tag);

/* Reads that hash, or 0 if the plan has none; and gives it to another plan of the same kind. */
extern uint32 statsx_tag_use(const PlannedStmt *plan);
extern void statsx_tag_attach_use(PlannedStmt *plan, uint32 use, TimestampTz until);

/* Has this backend's cached plans made anew if they have only that. */
extern void statsx_tag_drop_hashed(void);

/* canaries is a list of StatsxCanary. */
extern void statsx_tag_attach(PlannedStmt *plan, StatsxPlanTag *tag, const List *canaries,
							  const int64 *versions, int nversions);

/* False if the plan has no tag. */
extern bool statsx_tag_read(const PlannedStmt *plan, StatsxPlanTag *tag);

/* Has this backend's cached plans of the statement made anew. */
extern void statsx_tag_drop_statement(uint64 queryid);

/* Has this backend's tagged plans made anew, if a window has ended by now.  Cheap. */
extern void statsx_tag_drop_expired(TimestampTz now);

/* This backend's balance of that key.  Good until the next call. */
extern StatsxArmBalance *statsx_arm_balance(uint32 key);

#endif
