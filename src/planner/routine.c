/*
 * routine.c
 *    Remembers the statements whose budget is nothing.
 *
 * A small statement still pays for finding its tables' statistics and its bound, and on
 * a server with many connections all of that misses the processor's caches.  But if the
 * bound holds for any values, then so it does for every plan of the same shape.  Such a
 * statement is a routine: stock plans it, and only the shape is checked.
 *
 * It is planned in full again when an execution is due to be timed, and once its
 * tables have had enough writes to break the bound.  Under a canary, the arm that
 * was drawn then counts the executions up to the next such time.
 */
#include "postgres.h"

#include <math.h>

#include "access/table.h"
#include "access/xact.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "common/plan_note.h"
#include "common/settings.h"
#include "estimate/dynamic/activity.h"
#include "observe/plans/plan_shape.h"
#include "observe/plans/plan_tag.h"
#include "observe/plans/sampling.h"
#include "planner/routine.h"
#include "store/cache.h"
#include "store/catalog/pins.h"

#define SLOTS 512

/* Plannings before a statement is first considered, and again after it has been refused. */
#define FIRST_WAIT 2
#define REFUSED_WAIT 1000

/* What unseen writes may add to a plan's rows, were they all of one value. */
#define MAX_ADDED_ROWS 1000

/* A hot table is sampled no more often, so for this long only a burst of writes counts. */
#define STEADY_WRITES USECS_PER_SEC

/*
 * A routine cannot get slow by its plan, so it is timed less often.  That sets in
 * gradually, for the calls since the last timing are lost when the session ends.
 */
#define MAX_THINNING 30
#define CALLS_PER_THINNING 16

struct StatsxRoutine
{
	uint64 key;
	uint64 queryid;
	uint64 planid;	 /* 0 if none is noted */
	uint64 discards; /* statsx_cache_discards, as it was planned */
	int64 writes;	 /* to its tables, that it has allowed for */
	TimestampTz planned_at;
	TimestampTz until;
	uint32 use; /* the hash of the plan's tag; 0 if it has none */
	int16 wait;
	uint16 calls; /* that stock has planned */
};

typedef struct Writes
{
	int64 rows;
	int ntables;
} Writes;

static StatsxRoutine *routines;

void
statsx_routine_init(void)
{
	routines = MemoryContextAllocZero(TopMemoryContext, SLOTS * sizeof(StatsxRoutine));
}

/* 0 if the statement cannot be a routine.  Its generic plan has a key of its own. */
static uint64
key_of(const StatsxChoice *choice, const Query *query, bool has_values)
{
	uint64 id = choice->fingerprint != 0 ? choice->fingerprint : (uint64) query->queryId;

	if (id == 0 || !choice->is_clients || choice->plans_once || !statsx_settings.enabled ||
		statsx_settings.canary_mode != STATSX_CANARY_AUTO)
		return 0;
	return id + has_values + ((uint64) GetUserId() << 32 | choice->signature);
}

/* False unless all that the query reads is in its own range table, and so is locked and counted. */
static bool
count_writes(const Query *query, Writes *writes)
{
	ListCell *cell;

	if (query->hasSubLinks || query->cteList != NIL || !statsx_activity_is_counted())
		return false;
	foreach(cell, query->rtable)
	{
		const RangeTblEntry *rte = lfirst(cell);
		Relation table;

		/* A function may be inlined, and bring tables of its own. */
		if (rte->rtekind == RTE_SUBQUERY || rte->rtekind == RTE_FUNCTION)
			return false;
		if (rte->rtekind != RTE_RELATION)
			continue;
		table = table_open(rte->relid, NoLock);
		writes->rows += statsx_activity_writes(table);
		writes->ntables++;
		table_close(table, NoLock);
	}
	return true;
}

/* In a join, each table's new rows multiply those of the others. */
static bool
keeps_bound(const StatsxRoutine *routine, const Writes *writes)
{
	double unseen = fabs((double) (writes->rows - routine->writes));
	double added = 1;

	for (int i = 0; i < writes->ntables; i++)
		added *= unseen;
	return added <= MAX_ADDED_ROWS;
}

static bool
has_same_recipe(const StatsxRoutine *routine, const StatsxChoice *choice)
{
	StatsxPin pin;

	return !statsx_pin_find(routine->queryid, choice->signature, GetUserId(), &pin) &&
		   routine->discards == statsx_cache_discards &&
		   GetCurrentStatementStartTimestamp() < routine->until;
}

static bool
is_untimed(const StatsxRoutine *routine)
{
	return routine->use != 0 ? statsx_will_skip_execution(routine->use) :
							   !statsx_settings.track_plans;
}

StatsxRoutine *
statsx_routine(const StatsxChoice *choice, const Query *query, bool has_values, bool *is_known)
{
	uint64 key = key_of(choice, query, has_values);
	StatsxRoutine *routine = &routines[murmurhash32((uint32) (key ^ key >> 32)) % SLOTS];
	TimestampTz now = GetCurrentStatementStartTimestamp();
	Writes writes = {0};

	if (key == 0)
		return NULL;
	if (routine->key != key)
		*routine = (StatsxRoutine){.key = key, .wait = FIRST_WAIT};
	if (routine->wait == 0 && !count_writes(query, &writes))
		routine->wait = REFUSED_WAIT;
	if (routine->wait > 0)
	{
		routine->wait--;
		return NULL;
	}
	*is_known = routine->planid != 0 && has_same_recipe(routine, choice) &&
				keeps_bound(routine, &writes) && is_untimed(routine);
	if (!*is_known)
		*routine = (StatsxRoutine){.key = key,
								   .queryid = routine->queryid,
								   .discards = statsx_cache_discards,
								   .planned_at = now,
								   .calls = routine->calls};
	if (now - routine->planned_at < STEADY_WRITES)
		routine->writes = writes.rows;
	return routine;
}

static void
refuse(StatsxRoutine *routine)
{
	*routine = (StatsxRoutine){.key = routine->key, .wait = REFUSED_WAIT};
}

bool
statsx_routine_accepts(StatsxRoutine *routine, PlannedStmt *plan)
{
	if (statsx_plan_shape(plan) != routine->planid)
	{
		refuse(routine);
		return false;
	}
	if (routine->use != 0)
		statsx_tag_attach_use(plan, routine->use, routine->until);
	routine->calls = Min(routine->calls + 1, MAX_THINNING * CALLS_PER_THINNING);
	return true;
}

uint64
statsx_routine_query_id(const StatsxRoutine *routine)
{
	return routine->queryid;
}

uint8
statsx_routine_thinning(const StatsxRoutine *routine)
{
	return routine->calls / CALLS_PER_THINNING;
}

/* Two statements may share a fingerprint.  Stock's generic plan would not be known to generic_plan.c. */
void
statsx_routine_note(StatsxRoutine *routine, uint64 queryid, const PlannedStmt *plan,
					TimestampTz until)
{
	if (plan == NULL || statsx_has_note(plan, STATSX_NOTE_PLAN_SOURCE) ||
		(routine->queryid != 0 && routine->queryid != queryid))
		refuse(routine);
	else
	{
		routine->queryid = queryid;
		routine->planid = statsx_plan_shape(plan);
		routine->use = statsx_tag_use(plan);
		routine->until = until;
	}
}
