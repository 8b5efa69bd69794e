/*
 * planner.c
 *    Wraps each call of the planner in a StatsxPlanning.
 *
 * A table's version is chosen at its first use and then stays fixed, so one
 * plan never mixes versions, whatever is invalidated while it is made.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "common/hashfn.h"
#include "optimizer/planner.h"
#include "utils/selfuncs.h"

#include "common/settings.h"
#include "compat.h"
#include "observe/canary/query_id.h"
#include "planner/approximate.h"
#include "planner/arm.h"
#include "planner/join_search.h"
#include "planner/key_fetch.h"
#include "planner/levels.h"
#include "planner/planner.h"
#include "store/access.h"
#include "store/catalog/catalog.h"

/* Up to this many sources are searched in their list; a hash table would cost more to make. */
#define FEW_RELS 8

/* A canary's views have seen enough of a fetch by key after this many executions. */
#define FETCHES_TO_RECORD 50000

typedef struct RelStatsEntry
{
	uint64 line;
	StatsxRelStats *rel_stats;
	char status;
} RelStatsEntry;

#define SH_PREFIX RelStatsIndex
#define SH_ELEMENT_TYPE RelStatsEntry
#define SH_KEY_TYPE uint64
#define SH_KEY line
#define SH_HASH_KEY(table, line) murmurhash32((uint32) (line))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

StatsxPlanning *statsx_planning;

static planner_hook_type previous_planner;

static StatsxRelStats *
find_rel_stats(const StatsxPlanning *planning, Oid relid, bool inherited)
{
	const RelStatsEntry *entry;

	for (int i = 0; i < Min(list_length(planning->all_rel_stats), FEW_RELS); i++)
	{
		StatsxRelStats *rel_stats = list_nth(planning->all_rel_stats, i);

		if (rel_stats->table->relid == relid && rel_stats->table->inherited == inherited)
			return rel_stats;
	}
	entry = planning->rel_stats_index ?
				RelStatsIndex_lookup(planning->rel_stats_index, STATSX_LINE(relid, inherited)) :
				NULL;
	return entry ? entry->rel_stats : NULL;
}

static StatsxRelStats *
add_rel_stats(StatsxPlanning *planning, Oid relid, bool inherited)
{
	MemoryContext caller = MemoryContextSwitchTo(planning->context);
	StatsxRelStats *rel_stats = palloc0(sizeof(StatsxRelStats));
	bool found;

	rel_stats->table = statsx_cache_lookup(relid, inherited);
	rel_stats->version = statsx_arm_version(planning, rel_stats->table);

	/* What was read through another role's user mapping must not show in this role's estimates. */
	if (rel_stats->version != NULL && !statsx_may_see_version(rel_stats->version))
		rel_stats->version = NULL;
	planning->all_rel_stats = lappend(planning->all_rel_stats, rel_stats);
	if (list_length(planning->all_rel_stats) > FEW_RELS)
	{
		if (planning->rel_stats_index == NULL)
			planning->rel_stats_index = RelStatsIndex_create(planning->context, 64, NULL);
		RelStatsIndex_insert(planning->rel_stats_index, STATSX_LINE(relid, inherited), &found)
			->rel_stats = rel_stats;
	}
	MemoryContextSwitchTo(caller);
	return rel_stats;
}

pg_attribute_hot StatsxRelStats *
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

pg_attribute_hot StatsxRelStats *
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

/*
 * Such a plan is the same in both arms, so no canary can harm it.  It still has an arm
 * at first, for the views; to go on measuring would cost it a tenth of its time.
 */
static bool
needs_no_statistics(const Query *query)
{
	uint64 discards = statsx_cache_discards;
	const StatsxRelStats *rel_stats =
		statsx_plan_rel_stats_by_oid(statsx_key_fetch_table(query), false);

	if (rel_stats == NULL || !statsx_key_fetch_suits_stock(rel_stats) || statsx_level_watch != NULL)
		return false;
	if (!statsx_may_have_canary(rel_stats->table) ||
		statsx_arm_recorded(statsx_planning) >= FETCHES_TO_RECORD)
		statsx_key_fetch_remember(query, discards);
	return true;
}

static inline PlannedStmt *
plan_next(STATSX_PLANNER_PARAMS)
{
	return (previous_planner ? previous_planner : standard_planner)(STATSX_PLANNER_ARGS);
}

void
statsx_leave_to_stock(void)
{
	statsx_planning->left_to_stock = true;
	statsx_planning = NULL;
}

static pg_attribute_hot PlannedStmt *
plan_with_statistics(StatsxPlanning *planning, STATSX_PLANNER_PARAMS)
{
	PlannedStmt *plan;

	statsx_join_search_prepare(planning);
	if (needs_no_statistics(parse))
		statsx_planning = NULL;
	else if (statsx_may_have_approximate_index())
	{
		if (statsx_expects_approximate_scan(parse))
			statsx_leave_to_stock();
		else
			planning->unplanned = copyObjectImpl(parse);
	}
	plan = plan_next(STATSX_PLANNER_ARGS);

	if (!planning->left_to_stock)
		statsx_arm_finish(planning, plan);
	else if (planning->unplanned != NULL)
	{
		statsx_forget_levels();
		parse = planning->unplanned;
		plan = plan_next(STATSX_PLANNER_ARGS);
	}
	return plan;
}

static pg_attribute_hot PlannedStmt *
plan_query(STATSX_PLANNER_PARAMS)
{
	StatsxPlanning planning = {
		.outer = statsx_planning, .context = CurrentMemoryContext, .query = parse};
	bool available = statsx_available();

	/* A hint that is yet to be read may turn the setting on. */
	bool takes_part = available && (statsx_settings.enabled || statsx_chains_join_search());
	PlannedStmt *volatile plan;

	if (available)
		statsx_identify_query(parse, query_string);
	if (!takes_part && statsx_planning == NULL)
		return plan_next(STATSX_PLANNER_ARGS);
	INSTR_TIME_SET_CURRENT(planning.started);
	statsx_planning = takes_part ? &planning : NULL;
	statsx_cache_pin();
	PG_TRY();
	{
		plan = takes_part ? plan_with_statistics(&planning, STATSX_PLANNER_ARGS) :
							plan_next(STATSX_PLANNER_ARGS);
	}
	PG_FINALLY();
	{
		statsx_planning = planning.outer;
		statsx_cache_unpin();
	}
	PG_END_TRY();
	return plan;
}

void
statsx_planner_init(void)
{
	previous_planner = planner_hook;
	planner_hook = plan_query;
	statsx_approximate_init();
}
