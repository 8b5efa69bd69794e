/*
 * hooks.c
 *    Every server hook that statsx sets, and what it calls, in the order in
 *    which a statement meets them.
 *
 * Each function calls next.NAME: the hook of an extension that was loaded
 * before us, or else the server's own function.  Where that call stands among
 * ours is part of the behavior that docs/extensions.md describes.
 *
 * A lookup by key is so cheap that a few cache misses show in its time.  So a
 * hook that every statement meets tests here whether it has anything to do.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_db_role_setting.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "optimizer/geqo.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "storage/ipc.h"
#include "utils/lsyscache.h"

#include "api/auto/ddl_trigger.h"
#include "api/auto/load_trigger.h"
#include "api/auto/query_trigger.h"
#include "api/commands/analyze_stmt.h"
#include "api/commands/erase.h"
#include "api/commands/explain.h"
#include "api/commands/installation.h"
#include "api/commands/rename.h"
#include "api/commands/window_option.h"
#include "common/guard.h"
#include "common/own_executor.h"
#include "common/plan_note.h"
#include "common/settings.h"
#include "common/shmem.h"
#include "compat.h"
#include "estimate/dynamic/activity.h"
#include "estimate/index/single_use.h"
#include "hooks.h"
#include "observe/execution.h"
#include "observe/plans/plan_tag.h"
#include "planner/approximate.h"
#include "planner/arm.h"
#include "planner/cached/generic_plan.h"
#include "planner/column_stats.h"
#include "planner/costs/join_cost.h"
#include "planner/costs/lateral_cost.h"
#include "planner/costs/pruning.h"
#include "planner/one_row.h"
#include "planner/levels.h"
#include "planner/outgrown.h"
#include "planner/paths/early_stop.h"
#include "planner/paths/group_rows.h"
#include "planner/paths/guessed_loop.h"
#include "planner/paths/join_rows.h"
#include "planner/paths/resized_children.h"
#include "planner/paths/scan_rows.h"
#include "planner/paths/served_count.h"
#include "planner/planner.h"
#include "planner/relation_size.h"
#include "store/apply_pending.h"
#include "store/catalog/catalog.h"
#include "store/ddl.h"
#include "worker/schedule/cron.h"
#include "worker/schedule/trial_clock.h"

static struct
{
	planner_hook_type plan_query;
	statsx_relation_info_hook_type relation_info;
	get_attavgwidth_hook_type average_width;
	get_relation_stats_hook_type relation_stats;
	get_index_stats_hook_type index_stats;
	set_rel_pathlist_hook_type rel_pathlist;
	join_search_hook_type join_search;
	set_join_pathlist_hook_type join_pathlist;
	create_upper_paths_hook_type upper_paths;
	ExecutorStart_hook_type executor_start;
	ExecutorCheckPerms_hook_type check_perms;
	ExecutorRun_hook_type executor_run;
	ExecutorFinish_hook_type executor_finish;
	ExecutorEnd_hook_type executor_end;
	ProcessUtility_hook_type process_utility;
	object_access_hook_type object_access;
	emit_log_hook_type emit_log;
	shmem_request_hook_type shmem_request;
	shmem_startup_hook_type shmem_startup;
} next;

static void rel_pathlist(PlannerInfo *root, RelOptInfo *rel, Index varno, RangeTblEntry *rte);
static RelOptInfo *join_search(PlannerInfo *root, int levels_needed, List *initial_rels);

/*
 * Planning.  statsx_plan() sets statsx_planning, without which the other hooks
 * of the planner do nothing.
 */

/* Such as an INSERT of one row. */
static inline bool
reads_no_table(const Query *query)
{
	return query->jointree->fromlist == NIL && list_length(query->rtable) <= 1 &&
		   !query->hasSubLinks && query->cteList == NIL;
}

/* statsx_plan() may make several plans of one statement. */
static PlannedStmt *
make_plan(STATSX_PLANNER_PARAMS)
{
	PlannedStmt *plan = next.plan_query(STATSX_PLANNER_ARGS);

	if (statsx_planning != NULL)
		statsx_keep_unknown_values(statsx_planning, plan);
	return plan;
}

static PlannedStmt *
make_routine_plan(STATSX_PLANNER_PARAMS)
{
	PlannedStmt *plan = next.plan_query(STATSX_PLANNER_ARGS);

	statsx_overrule_plan_cache(query_string);
	return plan;
}

static PlannedStmt *
plan_query(STATSX_PLANNER_PARAMS)
{
	StatsxOtherHooks others;

	if (statsx_planning == NULL && statsx_level_watch == NULL &&
		(statsx_known_to_read_one_row(parse) || reads_no_table(parse)))
		return next.plan_query(STATSX_PLANNER_ARGS);

	others.inner_join_search = next.join_search != NULL;
	others.outer_join_search = join_search_hook != join_search;
	others.outer_rel_pathlist = set_rel_pathlist_hook != rel_pathlist;
	return statsx_plan(make_plan, make_routine_plan, others, STATSX_PLANNER_ARGS);
}

static void
relation_info(PlannerInfo *root, Oid relid, bool inherited, RelOptInfo *rel)
{
	if (statsx_planning != NULL && !inherited)
		statsx_set_relation_size(root, relid, rel);
	if (next.relation_info)
		next.relation_info(root, relid, inherited, rel);
}

static int32
average_width(Oid relid, AttrNumber attnum)
{
	int32 width = statsx_planning != NULL ? statsx_average_width(relid, attnum) : 0;

	return width <= 0 && next.average_width ? next.average_width(relid, attnum) : width;
}

static bool
relation_stats(PlannerInfo *root, RangeTblEntry *rte, AttrNumber attnum, VariableStatData *vardata)
{
	if (statsx_planning != NULL)
	{
		statsx_notice_grouping(root);
		if (statsx_serve_group_count(attnum, vardata) ||
			statsx_serve_column_stats(root, rte, attnum, vardata))
			return true;
	}
	return next.relation_stats && next.relation_stats(root, rte, attnum, vardata);
}

static bool
index_stats(PlannerInfo *root, Oid index, AttrNumber attnum, VariableStatData *vardata)
{
	if (statsx_planning != NULL && statsx_serve_index_stats(root, index, attnum, vardata))
		return true;
	return next.index_stats && next.index_stats(root, index, attnum, vardata);
}

/* Other extensions follow our correction, so that the paths they add are not lost. */
static void
rel_pathlist(PlannerInfo *root, RelOptInfo *rel, Index varno, RangeTblEntry *rte)
{
	if (statsx_planning != NULL)
	{
		statsx_correct_scan_rows(root, rel);
		statsx_note_child_filter(root, rel);
		statsx_cost_early_scan_stops(root, rel);
		statsx_restore_settings();
		statsx_add_pruned_paths(root, rel);
		statsx_end_filter_estimates(root);
		statsx_note_unknown_values(root, rel);
		statsx_check_approximate_scan(root, rel);
	}
	if (next.rel_pathlist)
		next.rel_pathlist(root, rel, varno, rte);
	statsx_note_scan(rel);
	if (statsx_planning != NULL)
	{
		statsx_restore_settings(); /* the other hook may have costed an index scan */
		statsx_correct_resized_children(root, rel);
		statsx_queue_if_unhealthy(rel, rte);
	}
}

static RelOptInfo *
join_search(PlannerInfo *root, int levels_needed, List *initial_rels)
{
	RelOptInfo *rel;

	statsx_restore_settings(); /* another extension may have costed an index scan */
	if (statsx_planning != NULL)
		statsx_begin_join_search(root, initial_rels);
	if (next.join_search)
		rel = next.join_search(root, levels_needed, initial_rels);
	else if (enable_geqo && levels_needed >= geqo_threshold)
		rel = geqo(root, levels_needed, initial_rels);
	else
		rel = standard_join_search(root, levels_needed, initial_rels);
	if (statsx_planning != NULL)
	{
		statsx_replace_guessed_loops(root, rel);
		statsx_cost_early_join_stops(root, rel);
	}
	return rel;
}

static void
join_pathlist(PlannerInfo *root, RelOptInfo *joinrel, RelOptInfo *outer, RelOptInfo *inner,
			  JoinType type, JoinPathExtraData *extra)
{
	const StatsxJoinPair pair = {root, joinrel, outer, inner, type, extra};

	if (statsx_planning != NULL)
	{
		/* Either way, all hooks are called once for the pair's final paths. */
		if (statsx_planning->adding_join_paths || statsx_correct_join_rows(&pair))
			return;
		statsx_correct_join_costs(&pair);
		statsx_correct_lateral_costs(root, joinrel);
	}
	if (next.join_pathlist)
		next.join_pathlist(root, joinrel, outer, inner, type, extra);
	if (statsx_planning != NULL)
		statsx_end_join_pair(&pair);
}

static void
upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
			void *extra)
{
	if (statsx_planning != NULL)
		statsx_end_grouping(root, stage, output);
	if (next.upper_paths)
		next.upper_paths(root, stage, input, output, extra);
	if (statsx_level_watch != NULL && stage == UPPERREL_FINAL)
		statsx_visit_level(root);
}

/*
 * Execution.  Tagged plans are timed, and feedback counts
 * the rows of a share of all executions.
 */

static inline bool
may_be_observed(void)
{
	return !dlist_is_empty(&statsx_records);
}

static void
executor_start(QueryDesc *query, int flags)
{
	if (statsx_has_note(query->plannedstmt, STATSX_NOTE_PLAN_SOURCE))
		statsx_check_generic_plan(query, flags);
	statsx_explain_note_plan(query);
	if (statsx_has_note(query->plannedstmt, STATSX_NOTE_SINGLE_USE))
		statsx_drop_single_use_plan(query->plannedstmt);

	/* The statement may call a function whose cached plans date from a window that is over. */
	statsx_tag_drop_expired(GetCurrentStatementStartTimestamp());

	statsx_observe_start(next.executor_start, query, flags);
}

static bool
check_perms(STATSX_CHECK_PERMS_PARAMS)
{
	return statsx_check_stored_values_access(range_table, report) &&
		   (next.check_perms == NULL || next.check_perms(STATSX_CHECK_PERMS_ARGS));
}

static ExecutorCheckPerms_hook_type outermost_check_perms;

/* It stands in for one call only, since starting a plan can run a user's queries. */
static bool
check_own_perms(STATSX_CHECK_PERMS_PARAMS)
{
	ExecutorCheckPerms_hook = outermost_check_perms;
	return statsx_check_stored_values_access(range_table, report);
}

/* pgaudit logs a statement in this hook, and crashes if it has not seen that statement start. */
void
statsx_start_own_executor(QueryDesc *query, int flags)
{
	outermost_check_perms = ExecutorCheckPerms_hook;
	ExecutorCheckPerms_hook = check_own_perms;
	PG_TRY();
	{
		standard_ExecutorStart(query, flags);
	}
	PG_FINALLY();
	{
		if (ExecutorCheckPerms_hook == check_own_perms)
			ExecutorCheckPerms_hook = outermost_check_perms;
	}
	PG_END_TRY();
}

static void
executor_run(STATSX_RUN_PARAMS)
{
	if (may_be_observed())
		statsx_observe_run(next.executor_run, STATSX_RUN_ARGS);
	else
		next.executor_run(STATSX_RUN_ARGS);
}

static void
executor_finish(QueryDesc *query)
{
	if (may_be_observed())
		statsx_observe_finish(next.executor_finish, query);
	else
		next.executor_finish(query);
}

static void
executor_end(QueryDesc *query)
{
	List *loaded = query->plannedstmt->resultRelations != NIL ? statsx_loaded_tables(query) : NIL;

	if (may_be_observed())
		statsx_observe_end(query);
	if (statsx_has_note(query->plannedstmt, STATSX_NOTE_TABLE_SIZE))
		statsx_drop_plan_if_outgrown(query->plannedstmt);
	next.executor_end(query);
	if (statsx_has_note(query->plannedstmt, STATSX_NOTE_REPLACES))
		statsx_restore_generic_plan(query);
	if (loaded != NIL)
		statsx_after_load(loaded);
}

/*
 * Utility statements.
 */

/* A statement that may create, fill or alter a table. */
static void
run_table_statement(StatsxUtility *call, Node *statement)
{
	const StatsxWindowOption *window = statsx_take_window_option(call);

	if (IsA(statement, ExplainStmt) && statsx_settings.enabled && statsx_available())
		statsx_run_explain(call);
	else
		statsx_utility_run(call);
	statsx_after_utility_load(statement);
	statsx_store_window_option(window);
	if (IsA(statement, AlterTableStmt))
		statsx_erase_after_alter_table((AlterTableStmt *) statement);
	else if (IsA(statement, RefreshMatViewStmt))
		statsx_erase_after_refresh((RefreshMatViewStmt *) statement);
}

static void
run_rename(StatsxUtility *call, Node *statement)
{
	const StatsxRenaming renaming = statsx_before_rename(statement);

	statsx_run_with_database_vacated(call);
	if (IsA(statement, RenameStmt) && statsx_available())
		statsx_jobs_follow_rename((RenameStmt *) statement);
	statsx_note_former_names(&renaming);
}

/* A statement that can roll back, as CALL can, may have been freed by the time it has run. */
static void
run_statement(StatsxUtility *call, Node *statement)
{
	switch (nodeTag(statement))
	{
		case T_VacuumStmt:
			if (statsx_available())
				statsx_run_analyze(call);
			else
				statsx_utility_run(call);
			break;
		case T_TruncateStmt:
			statsx_run_truncate(call);
			break;
		case T_AlterTableStmt:
		case T_CopyStmt:
		case T_CreateStmt:
		case T_CreateTableAsStmt:
		case T_ExplainStmt:
		case T_RefreshMatViewStmt:
			run_table_statement(call, statement);
			break;
		case T_AlterObjectSchemaStmt:
		case T_RenameStmt:
			run_rename(call, statement);
			break;
		case T_CreateSchemaStmt:
			statsx_accept_existing_schema(call);
			statsx_utility_run(call);
			break;
		case T_CreateExtensionStmt:
			statsx_utility_run(call);
			statsx_check_after_commit(MyDatabaseId);
			break;
		case T_AlterPublicationStmt:
		case T_CreatePublicationStmt:
		case T_DropStmt:
			statsx_utility_run(call);
			if (!IsA(statement, DropStmt) ||
				((DropStmt *) statement)->removeType == OBJECT_PUBLICATION)
				statsx_follow_publications();
			break;
		case T_AlterDatabaseStmt:
		case T_CreatedbStmt:
			statsx_run_with_database_vacated(call);
			break;
		case T_DropdbStmt:
			statsx_run_with_database_vacated(call);
			statsx_cron_sync_later();
			break;
		case T_AlterDatabaseSetStmt:
			statsx_utility_run(call);
			statsx_check_after_commit(
				get_database_oid(((AlterDatabaseSetStmt *) statement)->dbname, true));
			break;
		case T_TransactionStmt: /* COMMIT PREPARED */
			statsx_utility_run(call);
			if (statsx_available())
				statsx_pending_follow_prepared();
			break;
		default:
			statsx_utility_run(call);
	}
}

static void
process_utility(PlannedStmt *planned, const char *query_string, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
				DestReceiver *destination, QueryCompletion *completion)
{
	StatsxUtility call = {next.process_utility, planned,	 query_string,
						  read_only_tree,		context,	 params,
						  environment,			destination, completion};
	Node *statement = planned->utilityStmt;

	if (IsA(statement, TransactionStmt) &&
		((TransactionStmt *) statement)->kind != TRANS_STMT_COMMIT_PREPARED)
	{
		statsx_utility_run(&call);
		return;
	}

	/* EXECUTE, CALL and DO are about to pick cached plans. */
	statsx_tag_drop_expired(GetCurrentStatementStartTimestamp());
	run_statement(&call, statement);
}

static void
object_access(ObjectAccessType access, Oid class_id, Oid object, int sub_id, void *arg)
{
	if (next.object_access)
		next.object_access(access, class_id, object, sub_id, arg);
	if (access == OAT_FUNCTION_EXECUTE)
	{
		statsx_observe_function(object);
		return;
	}
	statsx_store_follow_ddl(access, class_id, object, sub_id);
	if (access == OAT_TRUNCATE)
		statsx_activity_note_truncation(object);
	if (class_id == DbRoleSettingRelationId)
		statsx_trial_clock_note_setting();
	statsx_tasks_follow_ddl(access, class_id, object, sub_id, arg);
}

/*
 * The server's log and its start.
 */

static void
emit_log(ErrorData *error)
{
	statsx_guard_unmute_fatal(error);
	if (next.emit_log)
		next.emit_log(error);
}

static void
shmem_request(void)
{
	if (next.shmem_request)
		next.shmem_request();
	statsx_shmem_request();
}

static void
shmem_startup(void)
{
	if (next.shmem_startup)
		next.shmem_startup();
	statsx_shmem_attach();
}

/* "standard" is what the server calls while the hook is not set. */
#define INSTALL(hook, function, standard) \
	(next.function = (hook) ? (hook) : (standard), (hook) = (function))

void
statsx_install_hooks(void)
{
	INSTALL(planner_hook, plan_query, standard_planner);
	INSTALL(statsx_relation_info_hook, relation_info, NULL);
	INSTALL(get_attavgwidth_hook, average_width, NULL);
	INSTALL(get_relation_stats_hook, relation_stats, NULL);
	INSTALL(get_index_stats_hook, index_stats, NULL);
	INSTALL(set_rel_pathlist_hook, rel_pathlist, NULL);
	INSTALL(join_search_hook, join_search, NULL);
	INSTALL(set_join_pathlist_hook, join_pathlist, NULL);
	INSTALL(create_upper_paths_hook, upper_paths, NULL);
	INSTALL(ExecutorStart_hook, executor_start, standard_ExecutorStart);
	INSTALL(ExecutorCheckPerms_hook, check_perms, NULL);
	INSTALL(ExecutorRun_hook, executor_run, standard_ExecutorRun);
	INSTALL(ExecutorFinish_hook, executor_finish, standard_ExecutorFinish);
	INSTALL(ExecutorEnd_hook, executor_end, standard_ExecutorEnd);
	INSTALL(ProcessUtility_hook, process_utility, standard_ProcessUtility);
	INSTALL(object_access_hook, object_access, NULL);
	INSTALL(emit_log_hook, emit_log, NULL);
	INSTALL(shmem_request_hook, shmem_request, NULL);
	INSTALL(shmem_startup_hook, shmem_startup, NULL);
}
