/*
 * planning.h
 *    The state of one call of the planner, shared by all our planner hooks.
 */
#ifndef STATSX_PLANNER_PLANNING_H
#define STATSX_PLANNER_PLANNING_H

#include "portability/instr_time.h"

#include "estimate/table/rel_stats.h"

/* Where other extensions have hooks.  One that was loaded after statsx runs outside ours. */
typedef struct StatsxOtherHooks
{
	bool inner_join_search;
	bool outer_join_search;
	bool outer_rel_pathlist;
} StatsxOtherHooks;

typedef struct StatsxPlanning
{
	struct StatsxPlanning *outer; /* planning nests, as when a function is folded */
	MemoryContext context;		  /* outlives GEQO's contexts; do not reset it */
	StatsxOtherHooks other_hooks;
	Query *query;
	const char *query_string;
	bool has_values;  /* of its parameters, so that the plan is not for the cache */
	Query *unplanned; /* a copy, if the statement may have to be planned again */
	bool left_to_stock;
	bool adding_join_paths; /* see statsx_add_join_paths() */
	bool in_small_join;		/* from the join search of a small level on */
	bool may_be_routine;	/* so the next is worth finding out */
	bool is_small_for_any_values;
	instr_time started;
	List *all_rel_stats; /* StatsxRelStats, in order of first use */
	List *sized_roots;	 /* PlannerInfo whose filters have been estimated */
	struct RelStatsIndex_hash *rel_stats_index;

	/* Private to the modules of these names; NULL at first. */
	struct StatsxArmState *arm;
	struct StatsxGenericPlan *generic;
	struct StatsxRowsState *rows;
	struct StatsxSizeState *relation_size;
	struct
	{
		const RestrictInfo *rinfo;
		Selectivity share;
	} equality;
	RangeTblEntry *readable; /* column_stats.c: the last found readable whole */
	int guc_nest_level;		 /* hints.c */
	List *served_counts;	 /* paths/served_count.c */
	List *corrections;		 /* correction.c */
	List *delays;			 /* likewise */
} StatsxPlanning;

/* The innermost planning; NULL outside the planner, or if statsx has no part in it. */
extern StatsxPlanning *statsx_planning;

/* Ends our part in the planning under way.  If it has begun, "unplanned" is planned instead. */
extern void statsx_leave_to_stock(void);

/* What this plan knows of a table.  NULL outside a planning, and for what is no user's table. */
extern StatsxRelStats *statsx_plan_rel_stats(const RangeTblEntry *rte);
extern StatsxRelStats *statsx_plan_rel_stats_by_oid(Oid relid, bool inherited);

/* May the querying role read every row of these columns (plain attribute numbers)? */
extern bool statsx_may_read_columns(PlannerInfo *root, Index varno, const Bitmapset *attnums);

#endif
