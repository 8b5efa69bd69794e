/*
 * plan_tag.c
 *    Keeps a tag in a plan's list of invalidation items.
 *
 * PlannedStmt has no field for extensions, but invalItems is copied into the
 * plan cache with it, and items that name no real system cache are ignored.
 * Each holds 32 bits.  Two more items pose as dependencies on functions, so
 * that a made-up local invalidation drops one plan, or every tagged one,
 * without parsing anything again.  Parallel workers receive no items, and so
 * do not measure their share of an execution.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "observe/canary/plan_tag.h"

/* Cache ids of our items: far from the server's, which count from zero. */
#define TAG_WORD (-0x73780001)
#define CANARY_WORD (-0x73780002)
#define USE_MARK (-0x73780003)

/* The made-up hash value that all tagged plans share. */
#define EVERY_PLAN 0x73747378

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

void
statsx_add_inval_item(List **items, int cache, uint32 value)
{
	PlanInvalItem *item = makeNode(PlanInvalItem);

	item->cacheId = cache;
	item->hashValue = value;
	*items = lappend(*items, item);
}

static void
add_words(PlannedStmt *plan, int cache, const void *object, Size size)
{
	for (Size offset = 0; offset < size; offset += sizeof(uint32))
	{
		uint32 word;

		memcpy(&word, (const char *) object + offset, sizeof(word));
		statsx_add_inval_item(&plan->invalItems, cache, word);
	}
}

/* The position of the next item of that cache, or -1. */
static int
find_item(const PlannedStmt *plan, int cache, int from)
{
	for (int i = from; i < list_length(plan->invalItems); i++)
		if (list_nth_node(PlanInvalItem, plan->invalItems, i)->cacheId == cache)
			return i;
	return -1;
}

/* Returns the position after the object. */
static int
read_words(const PlannedStmt *plan, int position, void *object, Size size)
{
	for (Size offset = 0; offset < size; offset += sizeof(uint32))
		memcpy((char *) object + offset,
			   &list_nth_node(PlanInvalItem, plan->invalItems, position++)->hashValue,
			   sizeof(uint32));
	return position;
}

void
statsx_tag_attach(PlannedStmt *plan, StatsxPlanTag *tag, const List *canaries)
{
	const ListCell *cell;

	/* An invalidation with hash value zero would drop every plan that calls a function. */
	tag->serial = murmurhash32(++plans_tagged) | 1;
	first_expiry = Min(first_expiry, tag->until);

	statsx_add_inval_item(&plan->invalItems, USE_MARK, false);
	add_words(plan, TAG_WORD, tag, sizeof(StatsxPlanTag));
	foreach(cell, canaries)
		add_words(plan, CANARY_WORD, lfirst(cell), sizeof(StatsxCanary));
	statsx_add_inval_item(&plan->invalItems, PROCOID, tag->serial);
	statsx_add_inval_item(&plan->invalItems, PROCOID, EVERY_PLAN);
}

bool
statsx_tag_read(const PlannedStmt *plan, StatsxPlanTag *tag)
{
	int position = find_item(plan, TAG_WORD, 0);

	if (position < 0)
		return false;
	read_words(plan, position, tag, sizeof(StatsxPlanTag));
	return true;
}

List *
statsx_tag_canaries(const PlannedStmt *plan)
{
	List *canaries = NIL;
	int position = 0;

	while ((position = find_item(plan, CANARY_WORD, position)) >= 0)
	{
		StatsxCanary *canary = palloc(sizeof(StatsxCanary));

		position = read_words(plan, position, canary, sizeof(StatsxCanary));
		canaries = lappend(canaries, canary);
	}
	return canaries;
}

bool
statsx_tag_first_use(PlannedStmt *plan)
{
	PlanInvalItem *used = list_nth(plan->invalItems, find_item(plan, USE_MARK, 0));
	bool first = !used->hashValue;

	used->hashValue = true;
	return first;
}

void
statsx_tag_drop_plan(const StatsxPlanTag *tag)
{
	CallSyscacheCallbacks(PROCOID, tag->serial);
}

void
statsx_tag_drop_expired(TimestampTz now)
{
	if (now < first_expiry)
		return;
	first_expiry = DT_NOEND;
	CallSyscacheCallbacks(PROCOID, EVERY_PLAN);
}

StatsxArmBalance *
statsx_arm_balance(uint32 key)
{
	ArmBalanceSlot *slot = &balances[key % ARM_BALANCES];

	if (slot->key != key)
		*slot = (ArmBalanceSlot){.key = key};
	return &slot->balance;
}
