/*
 * levels.c
 *    Plans a query, and shows each of its levels to the caller while the planner's state exists.
 */
#include "postgres.h"

#include "tcop/tcopprot.h"

#include "planner/levels.h"

typedef struct StatsxLevelWatch
{
	StatsxLevelVisitor visit;
	List **results;
	int depth; /* of planner calls, since folding a function may plan its queries */
} StatsxLevelWatch;

StatsxLevelWatch *statsx_level_watch;

void
statsx_levels_enter_planner(void)
{
	if (statsx_level_watch != NULL)
		statsx_level_watch->depth++;
}

void
statsx_levels_leave_planner(void)
{
	if (statsx_level_watch != NULL)
		statsx_level_watch->depth--;
}

void
statsx_visit_level(PlannerInfo *root)
{
	if (statsx_level_watch->depth == 1)
		statsx_level_watch->visit(root, statsx_level_watch->results);
}

PlannedStmt *
statsx_plan_levels(const Query *query, const char *text, ParamListInfo params,
				   StatsxLevelVisitor visit, List **results)
{
	StatsxLevelWatch *outer = statsx_level_watch;
	StatsxLevelWatch own = {visit, results, 0};
	PlannedStmt *plan;

	statsx_level_watch = &own;
	PG_TRY();
	{
		plan = pg_plan_query(copyObjectImpl(query), text, CURSOR_OPT_PARALLEL_OK, params);
	}
	PG_FINALLY();
	{
		statsx_level_watch = outer;
	}
	PG_END_TRY();
	return plan;
}

void
statsx_forget_levels(void)
{
	if (statsx_level_watch != NULL && statsx_level_watch->depth == 1)
		*statsx_level_watch->results = NIL;
}
