/*
 * plan_tag.c
 *    Keeps a tag and its canaries as notes in the plan.
 *
 * Parallel workers see no notes, and so do not measure their share of an execution.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/memutils.h"

#include "common/plan_note.h"
#include "observe/plans/plan_tag.h"
#include "observe/plans/sampling.h"

/* The key of all plans that expire.  Each plan's own key counts up from it, far from most OIDs. */
#define EVERY_PLAN 0x80000000
#define HASHED_PLAN (EVERY_PLAN - 1)

/* Statements that collide start their balance afresh, which only costs precision. */
#define ARM_BALANCES 1024

typedef struct ArmBalanceSlot
{
	uint32 key;
	StatsxArmBalance balance;
} ArmBalanceSlot;

static ArmBalanceSlot *balances;
static uint32 plans_tagged;
static TimestampTz first_expiry = DT_NOEND;

/* A static array would push apart the variables that every statement reads. */
void
statsx_tag_init(void)
{
	balances = MemoryContextAllocZero(TopMemoryContext, ARM_BALANCES * sizeof(ArmBalanceSlot));
}

static uint32
hash_of(const StatsxPlanTag *tag)
{
	return (uint32) hash_bytes_extended((const unsigned char *) &tag->use, sizeof(tag->use),
										tag->queryid + tag->signature + tag->trial);
}

static void
attach_hash(PlannedStmt *plan, uint32 hash, TimestampTz until)
{
	statsx_note_add(&plan->invalItems, STATSX_NOTE_USE, &hash, sizeof(hash));
	if (until != DT_NOEND)
		statsx_plan_depends_on(&plan->invalItems, EVERY_PLAN);
	first_expiry = Min(first_expiry, until);
}

void
statsx_tag_attach_use(PlannedStmt *plan, uint32 use, TimestampTz until)
{
	attach_hash(plan, use, until);
	statsx_plan_depends_on(&plan->invalItems, HASHED_PLAN);
}

bool
statsx_tag_attach_hash(PlannedStmt *plan, const StatsxPlanTag *tag)
{
	uint32 hash = hash_of(tag);

	if (!statsx_will_skip_execution(hash))
		return false;
	statsx_tag_attach_use(plan, hash, tag->until);
	return true;
}

uint32
statsx_tag_use(const PlannedStmt *plan)
{
	uint32 use = 0;
	int position = 0;

	statsx_note_next(plan, STATSX_NOTE_USE, &position, &use, sizeof(use));
	return use;
}

void
statsx_tag_drop_hashed(void)
{
	statsx_invalidate_plans(HASHED_PLAN);
}

void
statsx_tag_attach(PlannedStmt *plan, StatsxPlanTag *tag, const List *canaries,
				  const int64 *versions, int nversions)
{
	const ListCell *cell;

	tag->serial = EVERY_PLAN + ++plans_tagged;
	attach_hash(plan, hash_of(tag), tag->until);
	statsx_note_add(&plan->invalItems, STATSX_NOTE_TAG, tag, sizeof(StatsxPlanTag));
	statsx_note_add(&plan->invalItems, STATSX_NOTE_UNUSED, NULL, 0);
	statsx_note_add(&plan->invalItems, STATSX_NOTE_VERSION, versions, nversions * sizeof(int64));
	foreach(cell, canaries)
		statsx_note_add(&plan->invalItems, STATSX_NOTE_CANARY, lfirst(cell), sizeof(StatsxCanary));
	statsx_plan_depends_on(&plan->invalItems, tag->serial);
	statsx_plan_depends_on(&plan->invalItems, (uint32) tag->queryid);
}

bool
statsx_tag_read(const PlannedStmt *plan, StatsxPlanTag *tag)
{
	int position = 0;

	return statsx_note_next(plan, STATSX_NOTE_TAG, &position, tag, sizeof(StatsxPlanTag));
}

void
statsx_tag_drop_statement(uint64 queryid)
{
	statsx_invalidate_plans((uint32) queryid);
}

void
statsx_tag_drop_expired(TimestampTz now)
{
	if (now < first_expiry)
		return;
	first_expiry = DT_NOEND;
	statsx_invalidate_plans(EVERY_PLAN);
}

StatsxArmBalance *
statsx_arm_balance(uint32 key)
{
	ArmBalanceSlot *slot = &balances[key % ARM_BALANCES];

	if (slot->key != key)
		*slot = (ArmBalanceSlot){.key = key};
	return &slot->balance;
}
