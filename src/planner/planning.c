/*
 * planning.c
 *    The state of one call of the planner: above all, the statistics of its tables.
 *
 * A table's version is chosen at its first use and then stays fixed, so one
 * plan never mixes versions, whatever is invalidated while it is made.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "common/hashfn.h"
#include "utils/selfuncs.h"

#include "common/settings.h"
#include "planner/arm.h"
#include "planner/planning.h"
#include "store/access.h"

/* Up to this many tables are searched in their list; a hash table would cost more to make. */
#define FEW_RELS 8

typedef struct RelStatsEntry
{
	uint64 stats_key;
	StatsxRelStats *rel_stats;
	char status;
} RelStatsEntry;

#define SH_PREFIX RelStatsIndex
#define SH_ELEMENT_TYPE RelStatsEntry
#define SH_KEY_TYPE uint64
#define SH_KEY stats_key
#define SH_HASH_KEY(table, key) murmurhash32((uint32) (key))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

StatsxPlanning *statsx_planning;

static StatsxRelStats *
find_rel_stats(const StatsxPlanning *planning, Oid relid, bool inherited)
{
	ListCell *cell;

	if (planning->rel_stats_index != NULL)
	{
		const RelStatsEntry *entry =
			RelStatsIndex_lookup(planning->rel_stats_index, STATSX_STATS_KEY(relid, inherited));

		return entry ? entry->rel_stats : NULL;
	}
	foreach(cell, planning->all_rel_stats)
	{
		StatsxRelStats *rel_stats = lfirst(cell);

		if (rel_stats->table->relid == relid && rel_stats->table->inherited == inherited)
			return rel_stats;
	}
	return NULL;
}

static void
index_rel_stats(StatsxPlanning *planning)
{
	ListCell *cell;

	if (planning->rel_stats_index == NULL)
		planning->rel_stats_index = RelStatsIndex_create(planning->context, 4 * FEW_RELS, NULL);
	for_each_from(cell, planning->all_rel_stats, (int) planning->rel_stats_index->members)
	{
		StatsxRelStats *rel_stats = lfirst(cell);
		uint64 key = STATSX_STATS_KEY(rel_stats->table->relid, rel_stats->table->inherited);
		bool found;

		RelStatsIndex_insert(planning->rel_stats_index, key, &found)->rel_stats = rel_stats;
	}
}

static StatsxRelStats *
add_rel_stats(StatsxPlanning *planning, Oid relid, bool inherited)
{
	MemoryContext caller = MemoryContextSwitchTo(planning->context);
	StatsxRelStats *rel_stats = palloc0(sizeof(StatsxRelStats));

	rel_stats->table = statsx_cache_lookup(relid, inherited);
	rel_stats->version = statsx_arm_version(planning->arm, rel_stats->table);

	/* What was read through another role's user mapping must not show in this role's estimates. */
	if (rel_stats->version != NULL && !statsx_may_see_version(rel_stats->version))
		rel_stats->version = NULL;
	planning->all_rel_stats = lappend(planning->all_rel_stats, rel_stats);
	if (list_length(planning->all_rel_stats) > FEW_RELS)
		index_rel_stats(planning);
	MemoryContextSwitchTo(caller);
	return rel_stats;
}

StatsxRelStats *
statsx_plan_rel_stats_by_oid(Oid relid, bool inherited)
{
	StatsxRelStats *rel_stats;

	if (statsx_planning == NULL || relid < FirstNormalObjectId || !statsx_settings.enabled)
		return NULL;
	rel_stats = find_rel_stats(statsx_planning, relid, inherited);
	if (rel_stats == NULL && statsx_cache_is_collectable(relid, inherited))
		rel_stats = add_rel_stats(statsx_planning, relid, inherited);
	return rel_stats;
}

StatsxRelStats *
statsx_plan_rel_stats(const RangeTblEntry *rte)
{
	return rte->rtekind == RTE_RELATION ? statsx_plan_rel_stats_by_oid(rte->relid, rte->inh) : NULL;
}

bool
statsx_may_read_columns(PlannerInfo *root, Index varno, const Bitmapset *attnums)
{
	Bitmapset *offset = NULL;
	int attnum = -1;
	bool may_read;

	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
		offset = bms_add_member(offset, attnum - FirstLowInvalidHeapAttributeNumber);
	may_read = all_rows_selectable(root, varno, offset);
	bms_free(offset);
	return may_read;
}

void
statsx_leave_to_stock(void)
{
	statsx_planning->left_to_stock = true;
	statsx_arm_leave_to_stock(statsx_planning->arm);
	statsx_planning = NULL;
}
