/*
 * bypass.c
 *    Leads the calls that concern none of our hooks around them.
 *
 * Several modules chain on the same hooks, and a lookup by key would pass
 * through some forty of their functions to no purpose.  Each costs a cache miss
 * or two, which adds up to a twentieth of such a statement.  So the hooks that
 * every statement meets get one more function in front.  It goes on either to
 * our chain or to what was installed before it, where other extensions are.
 *
 * A hook of ours sees only the calls that the tests below let in.
 */
#include "postgres.h"

#include "catalog/objectaccess.h"
#include "executor/executor.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/planner.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "api/bypass.h"
#include "compat.h"
#include "planner/key_fetch.h"
#include "planner/levels.h"
#include "planner/paths/scan_paths.h"
#include "planner/planner.h"

typedef struct Hooks
{
	planner_hook_type planner;
	statsx_relation_info_hook_type relation_info;
	get_relation_stats_hook_type relation_stats;
	get_attavgwidth_hook_type width;
	set_rel_pathlist_hook_type rel_pathlist;
	create_upper_paths_hook_type upper_paths;
	ExecutorRun_hook_type run;
	ExecutorFinish_hook_type finish;
	ExecutorEnd_hook_type end;
	object_access_hook_type object_access;
} Hooks;

static Hooks others;
static Hooks ours; /* these end in the others */

static Hooks
installed_hooks(void)
{
	return (Hooks){.planner = planner_hook ? planner_hook : standard_planner,
				   .relation_info = statsx_relation_info_hook,
				   .relation_stats = get_relation_stats_hook,
				   .width = get_attavgwidth_hook,
				   .rel_pathlist = set_rel_pathlist_hook,
				   .upper_paths = create_upper_paths_hook,
				   .run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun,
				   .finish = ExecutorFinish_hook ? ExecutorFinish_hook : standard_ExecutorFinish,
				   .end = ExecutorEnd_hook ? ExecutorEnd_hook : standard_ExecutorEnd,
				   .object_access = object_access_hook};
}

static inline const Hooks *
planning_hooks(void)
{
	return statsx_planning != NULL || statsx_level_watch != NULL ? &ours : &others;
}

/* What we attach to a plan is among its invalidation items, and feedback counts rows. */
static inline const Hooks *
execution_hooks(const QueryDesc *query)
{
	return query->plannedstmt->invalItems != NIL || query->instrument_options != 0 ? &ours :
																					 &others;
}

/* Such as an INSERT of one row. */
static inline bool
reads_no_table(const Query *query)
{
	return query->jointree->fromlist == NIL && list_length(query->rtable) <= 1 &&
		   !query->hasSubLinks && query->cteList == NIL;
}

static pg_attribute_hot PlannedStmt *
planner_bypass(STATSX_PLANNER_PARAMS)
{
	const Hooks *next =
		statsx_key_fetch_is_known(parse) || reads_no_table(parse) ? planning_hooks() : &ours;

	return next->planner(STATSX_PLANNER_ARGS);
}

static pg_attribute_hot void
relation_info_bypass(PlannerInfo *root, Oid relid, bool inherited, RelOptInfo *rel)
{
	const Hooks *next = planning_hooks();

	if (next->relation_info)
		next->relation_info(root, relid, inherited, rel);
}

static pg_attribute_hot bool
relation_stats_bypass(PlannerInfo *root, RangeTblEntry *rte, AttrNumber attnum,
					  VariableStatData *vardata)
{
	const Hooks *next = planning_hooks();

	return next->relation_stats && next->relation_stats(root, rte, attnum, vardata);
}

static pg_attribute_hot int32
width_bypass(Oid relid, AttrNumber attnum)
{
	const Hooks *next = planning_hooks();

	return next->width ? next->width(relid, attnum) : 0;
}

static pg_attribute_hot void
rel_pathlist_bypass(PlannerInfo *root, RelOptInfo *rel, Index varno, RangeTblEntry *rte)
{
	const Hooks *next = planning_hooks();

	if (next->rel_pathlist)
		next->rel_pathlist(root, rel, varno, rte);
}

static pg_attribute_hot void
upper_paths_bypass(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
				   RelOptInfo *output, void *extra)
{
	const Hooks *next = planning_hooks();

	if (next->upper_paths)
		next->upper_paths(root, stage, input, output, extra);
}

static pg_attribute_hot void
run_bypass(STATSX_RUN_PARAMS)
{
	execution_hooks(query)->run(STATSX_RUN_ARGS);
}

static pg_attribute_hot void
finish_bypass(QueryDesc *query)
{
	execution_hooks(query)->finish(query);
}

/* A statement that writes may be a load. */
static pg_attribute_hot void
end_bypass(QueryDesc *query)
{
	(query->plannedstmt->resultRelations != NIL ? &ours : execution_hooks(query))->end(query);
}

/* Core also announces each function that a statement is about to call. */
static pg_attribute_hot void
object_access_bypass(ObjectAccessType access, Oid class, Oid object, int column, void *arg)
{
	const Hooks *next = access != OAT_FUNCTION_EXECUTE ? &ours : &others;

	if (next->object_access)
		next->object_access(access, class, object, column, arg);
}

void
statsx_bypass_begin(void)
{
	others = installed_hooks();
}

void
statsx_bypass_end(void)
{
	ours = installed_hooks();
	planner_hook = planner_bypass;
	statsx_relation_info_hook = relation_info_bypass;
	get_relation_stats_hook = relation_stats_bypass;
	get_attavgwidth_hook = width_bypass;
	set_rel_pathlist_hook = statsx_rel_pathlist_entry = rel_pathlist_bypass;
	create_upper_paths_hook = upper_paths_bypass;
	ExecutorRun_hook = run_bypass;
	ExecutorFinish_hook = finish_bypass;
	ExecutorEnd_hook = end_bypass;
	object_access_hook = object_access_bypass;
}
