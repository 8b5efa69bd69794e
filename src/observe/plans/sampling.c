/*
 * sampling.c
 *    Lets most executions of a quick and well-known plan go untimed.
 *
 * Timing one takes a few microseconds and a lock, so a backend times about one
 * for each millisecond that the plan runs.  Those in between are only counted.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "observe/plans/sampling.h"

#define SLOTS 2048
#define PERIOD_MS 1.0
#define MAX_MEAN_SKIP 100

/* One time in so many, a plan takes the slot of another, whose uncounted calls are lost. */
#define TAKEOVER_ODDS 256

typedef struct Slot
{
	uint32 use;
	uint16 to_skip;
	uint16 skipped;
} Slot;

static Slot *slots;

void
statsx_sampling_init(void)
{
	slots = MemoryContextAllocZero(TopMemoryContext, SLOTS * sizeof(Slot));
}

/* Makes *use the current role's. */
static Slot *
slot_of(uint32 *use)
{
	*use += GetUserId();
	return &slots[*use % SLOTS];
}

/* The number is random, so as not to keep step with a cycle of values. */
void
statsx_skip_executions(uint32 use, double ms)
{
	Slot *slot = slot_of(&use);
	int mean = (int) Min(PERIOD_MS / ms, MAX_MEAN_SKIP);
	uint32 roll = pg_prng_uint32(&pg_global_prng_state);

	if (mean == 0 || (slot->use != use && slot->skipped > 0 && roll % TAKEOVER_ODDS != 0))
		return;
	if (slot->use != use)
		*slot = (Slot){.use = use};
	slot->to_skip = roll / TAKEOVER_ODDS % (2 * mean + 1);
}

bool
statsx_skips_execution(uint32 use, uint32 *calls)
{
	Slot *slot = slot_of(&use);

	if (slot->use != use)
		return false;
	if (slot->to_skip > 0)
	{
		slot->to_skip--;
		slot->skipped++;
		return true;
	}
	*calls += slot->skipped;
	slot->skipped = 0;
	return false;
}

bool
statsx_will_skip_execution(uint32 use)
{
	const Slot *slot = slot_of(&use);

	return slot->use == use && slot->to_skip > 0;
}
