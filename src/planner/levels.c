/*
 * levels.c
 *    Plans a query, and shows each of its levels to the caller while the planner's state exists.
 */
#include "postgres.h"

#include "optimizer/planner.h"
#include "tcop/tcopprot.h"

#include "compat.h"
#include "planner/levels.h"

typedef struct StatsxLevelWatch
{
	StatsxLevelVisitor visit;
	List **results;
	int depth; /* of planner calls, since folding a function may plan its queries */
} StatsxLevelWatch;

StatsxLevelWatch *statsx_level_watch;

static planner_hook_type previous_planner;
static create_upper_paths_hook_type previous_upper_paths;

static PlannedStmt *
next_planner(STATSX_PLANNER_PARAMS)
{
	return (previous_planner ? previous_planner : standard_planner)(STATSX_PLANNER_ARGS);
}

static pg_attribute_hot PlannedStmt *
count_planners(STATSX_PLANNER_PARAMS)
{
	StatsxLevelWatch *current = statsx_level_watch;
	PlannedStmt *plan;

	if (current == NULL)
		return next_planner(STATSX_PLANNER_ARGS);
	current->depth++;
	PG_TRY();
	{
		plan = next_planner(STATSX_PLANNER_ARGS);
	}
	PG_FINALLY();
	{
		current->depth--;
	}
	PG_END_TRY();
	return plan;
}

static pg_attribute_hot void
upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
			void *extra)
{
	if (previous_upper_paths)
		previous_upper_paths(root, stage, input, output, extra);
	if (statsx_level_watch != NULL && statsx_level_watch->depth == 1 && stage == UPPERREL_FINAL)
		statsx_level_watch->visit(root, statsx_level_watch->results);
}

PlannedStmt *
statsx_plan_levels(const Query *query, const char *text, StatsxLevelVisitor visit, List **results)
{
	StatsxLevelWatch *outer = statsx_level_watch;
	StatsxLevelWatch own = {visit, results, 0};
	PlannedStmt *plan;

	statsx_level_watch = &own;
	PG_TRY();
	{
		plan = pg_plan_query(copyObjectImpl(query), text, CURSOR_OPT_PARALLEL_OK, NULL);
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

void
statsx_levels_init(void)
{
	previous_planner = planner_hook;
	planner_hook = count_planners;
	previous_upper_paths = create_upper_paths_hook;
	create_upper_paths_hook = upper_paths;
}
