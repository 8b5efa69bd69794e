/*
 * compat.h
 *    Every difference between the supported server versions, 15 to 18.
 *
 * Each shim takes the newest signature and names the release that made it
 * necessary, so that dropping a major version is a deletion.
 */
#ifndef STATSX_COMPAT_H
#define STATSX_COMPAT_H

#include "access/transam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_database.h"
#include "catalog/pg_namespace.h"
#include "commands/explain.h"
#include "commands/vacuum.h"
#include "miscadmin.h"
#include "optimizer/paths.h"
#include "utils/acl.h"
#include "utils/guc_tables.h"
#include "utils/rel.h"

/* all_rows_selectable() came with the minor releases of August 2025. */
#if PG_VERSION_NUM < 150014 || (PG_VERSION_NUM >= 160000 && PG_VERSION_NUM < 160010) || \
	(PG_VERSION_NUM >= 170000 && PG_VERSION_NUM < 170006)
#error "statsx needs PostgreSQL 15.14, 16.10, 17.6, 18 or a later minor release of these"
#endif

/* Making it compile is not enough: 19 has join relations that we would size wrongly. */
#if PG_VERSION_NUM >= 190000
#error "statsx does not support PostgreSQL 19 or later yet; see docs/development.md"
#endif

/*
 * 16 split varatt.h off postgres.h, merged the per-catalog owner checks, renamed
 * file nodes and pgstat's fields, added arguments to two functions, made SET ROLE
 * a right of its own, and copies the cost settings into other variables for use.
 */
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#define statsx_owns_relation(relid, role) object_ownercheck(RelationRelationId, relid, role)
#define statsx_owns_database(dbid, role) object_ownercheck(DatabaseRelationId, dbid, role)
#define statsx_may_become(member, role) member_can_set_role(member, role)
#define statsx_relation_filenode(rel) ((rel)->rd_locator.relNumber)
#define statsx_relation_locator(rel) ((rel)->rd_locator)
#define statsx_init_buffer_tag(tag, rel, block) \
	InitBufferTag(tag, &(rel)->rd_locator, MAIN_FORKNUM, block)
#define statsx_catalog_heap_update(rel, tid, tuple, cid, failure, mode) \
	heap_update(rel, tid, tuple, cid, InvalidSnapshot, true, failure, mode, \
				&(TU_UpdateIndexes){TU_All})
#define statsx_decode_time(fields, types, n, kind, tm, fraction) \
	DecodeTimeOnly(fields, types, n, kind, tm, fraction, NULL, &(DateTimeErrorExtra){0})
#define STATSX_TUPLES_INSERTED(counts) ((counts).tuples_inserted)
#define STATSX_TUPLES_UPDATED(counts) ((counts).tuples_updated)
#define STATSX_TUPLES_DELETED(counts) ((counts).tuples_deleted)
#define STATSX_PENDING_COUNTS(status) ((status)->counts)
#define STATSX_PENDING_TABLE(status) ((status)->id)
#define statsx_owns_schema(schema, role) object_ownercheck(NamespaceRelationId, schema, role)
#define statsx_may_connect(dbid, role) \
	(object_aclcheck(DatabaseRelationId, dbid, role, ACL_CONNECT) == ACLCHECK_OK)
#define statsx_activate_cost_delay() VacuumUpdateCosts()
#define STATSX_LAST_ANALYZE(entry) Max((entry)->last_analyze_time, (entry)->last_autoanalyze_time)
#define STATSX_LAST_AUTOANALYZE(entry) ((entry)->last_autoanalyze_time)
#define STATSX_MODIFIED_SINCE_ANALYZE(entry) ((entry)->mod_since_analyze)
#else
#define statsx_owns_relation(relid, role) pg_class_ownercheck(relid, role)
#define statsx_owns_database(dbid, role) pg_database_ownercheck(dbid, role)
#define statsx_may_become(member, role) is_member_of_role(member, role)
#define statsx_relation_filenode(rel) ((rel)->rd_node.relNode)
#define statsx_relation_locator(rel) ((rel)->rd_node)
#define statsx_init_buffer_tag(tag, rel, block) \
	INIT_BUFFERTAG(*(tag), (rel)->rd_node, MAIN_FORKNUM, block)
#define statsx_catalog_heap_update(rel, tid, tuple, cid, failure, mode) \
	heap_update(rel, tid, tuple, cid, InvalidSnapshot, true, failure, mode)
#define statsx_decode_time(fields, types, n, kind, tm, fraction) \
	DecodeTimeOnly(fields, types, n, kind, tm, fraction, NULL)
#define STATSX_TUPLES_INSERTED(counts) ((counts).t_tuples_inserted)
#define STATSX_TUPLES_UPDATED(counts) ((counts).t_tuples_updated)
#define STATSX_TUPLES_DELETED(counts) ((counts).t_tuples_deleted)
#define STATSX_PENDING_COUNTS(status) ((status)->t_counts)
#define STATSX_PENDING_TABLE(status) ((status)->t_id)
#define statsx_owns_schema(schema, role) pg_namespace_ownercheck(schema, role)
#define statsx_may_connect(dbid, role) \
	(pg_database_aclcheck(dbid, role, ACL_CONNECT) == ACLCHECK_OK)
#define statsx_activate_cost_delay() (VacuumCostActive = VacuumCostDelay > 0)
#define STATSX_LAST_ANALYZE(entry) \
	Max((entry)->analyze_timestamp, (entry)->autovac_analyze_timestamp)
#define STATSX_LAST_AUTOANALYZE(entry) ((entry)->autovac_analyze_timestamp)
#define STATSX_MODIFIED_SINCE_ANALYZE(entry) ((entry)->changes_since_analyze)
#endif

/* 16 moved what a check hook allocates into a memory context, and permissions into a list. */
#if PG_VERSION_NUM >= 160000
#define statsx_guc_malloc(size) guc_malloc(LOG, size)
#define STATSX_CHECK_PERMS_PARAMS List *range_table, List *permissions, bool report
#define STATSX_CHECK_PERMS_ARGS range_table, permissions, report
#else
#define statsx_guc_malloc(size) malloc(size)
#define STATSX_CHECK_PERMS_PARAMS List *range_table, bool report
#define STATSX_CHECK_PERMS_ARGS range_table, report
#endif

/* Since 16 a heap-only tuple may need entries in summarizing indexes. */
#if PG_VERSION_NUM >= 160000
#define statsx_insert_index_tuples(result, slot, estate, heap_only) \
	ExecInsertIndexTuples(result, slot, estate, false, false, NULL, NIL, heap_only)
#else
#define statsx_insert_index_tuples(result, slot, estate, heap_only) \
	((heap_only) ? NIL : ExecInsertIndexTuples(result, slot, estate, false, false, NULL, NIL))
#endif

/* Before 16, guc.c keeps its search by name to itself. */
static inline struct config_generic *
statsx_find_setting(const char *name)
{
#if PG_VERSION_NUM >= 160000
	return find_option(name, false, false, ERROR);
#else
	for (int i = 0; i < GetNumConfigOptions(); i++)
		if (strcmp(get_guc_variables()[i]->name, name) == 0)
			return get_guc_variables()[i];
	elog(ERROR, "unrecognized configuration parameter \"%s\"", name);
#endif
}

/* Since 16 a role's member may lack the right to become it. */
#if PG_VERSION_NUM >= 160000
#define statsx_can_set_role(member, role) member_can_set_role(member, role)
#else
#define statsx_can_set_role(member, role) is_member_of_role(member, role)
#endif

/* Since 16 a Var names the outer joins that can null it, and only another Var can take its place. */
#if PG_VERSION_NUM >= 160000
#include "rewrite/rewriteManip.h"
#define statsx_below_outer_joins(root, node) \
	remove_nulling_relids(node, (root)->outer_join_rels, NULL)
#else
#define statsx_below_outer_joins(root, node) (node)
#endif

/* 16 moved query jumbling, and dropped its second argument. */
#if PG_VERSION_NUM >= 160000
#include "nodes/queryjumble.h"
#define statsx_jumble_query(query, text) JumbleQuery(query)
#else
#include "utils/queryjumble.h"
#define statsx_jumble_query(query, text) JumbleQuery(query, text)
#endif

/*
 * 16 counts a clause's base relations apart from its outer joins, shares one
 * derived equality between both orders of a join, and lists the clauses that
 * GROUP BY and DISTINCT really need.
 */
#if PG_VERSION_NUM >= 160000
#define statsx_forget_clause_relations(rinfo) \
	((rinfo)->clause_relids = NULL, (rinfo)->num_base_rels = 0)
#define statsx_mirrored_equalities(root, joinrel, outer, inner) NIL
#define statsx_group_clause(root) ((root)->processed_groupClause)
#define statsx_distinct_clause(root) ((root)->processed_distinctClause)
#else
#define statsx_forget_clause_relations(rinfo) ((rinfo)->clause_relids = NULL)
#define statsx_mirrored_equalities(root, joinrel, outer, inner) \
	generate_join_implied_equalities(root, (joinrel)->relids, (inner)->relids, outer)
#define statsx_group_clause(root) ((root)->parse->groupClause)
#define statsx_distinct_clause(root) ((root)->parse->distinctClause)
#endif

/*
 * 17 added the MAINTAIN privilege, RestrictSearchPath() and SET EXPRESSION, and
 * moved attstattarget from VacAttrStats.attr into the struct itself.
 */
#if PG_VERSION_NUM >= 170000
#define statsx_may_maintain(relid, role) \
	(pg_class_aclcheck(relid, role, ACL_MAINTAIN) == ACLCHECK_OK)
#define statsx_restrict_search_path() RestrictSearchPath()
#define statsx_rewrites_column(subtype) \
	((subtype) == AT_AlterColumnType || (subtype) == AT_SetExpression)
#define statsx_vacattr_set_target(stats, attribute, target) \
	((void) (attribute), (stats)->attstattarget = (target))
#else
#define statsx_may_maintain(relid, role) statsx_owns_relation(relid, role)
#define statsx_rewrites_column(subtype) ((subtype) == AT_AlterColumnType)
#define statsx_restrict_search_path() \
	set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION, \
					  GUC_ACTION_SAVE, true, 0, false)
#define statsx_vacattr_set_target(stats, attribute, target) \
	((stats)->attr = \
		 memcpy(palloc(ATTRIBUTE_FIXED_PART_SIZE), attribute, ATTRIBUTE_FIXED_PART_SIZE), \
	 (stats)->attr->attstattarget = (target))
#endif

/* 17 moved a window's run conditions from its clause to its path. */
#if PG_VERSION_NUM >= 170000
#define statsx_run_conditions(path) ((path)->runCondition)
#else
#define statsx_run_conditions(path) ((path)->winclause->runCondition)
#endif

/* 17 renamed ShmemVariableCache, and took its number out of PGPROC. */
#if PG_VERSION_NUM >= 170000
#define statsx_completed_transactions() (TransamVariables->xactCompletionCount)
#define statsx_proc_number() MyProcNumber
#else
#define statsx_completed_transactions() (ShmemVariableCache->xactCompletionCount)
#define statsx_proc_number() (MyProc->pgprocno)
#endif

/* 18 added virtual generated columns, and an argument to two functions. */
#if PG_VERSION_NUM >= 180000
#define statsx_attribute_is_virtual(attribute) \
	((attribute)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
#define statsx_delay_point() vacuum_delay_point(true)
#define statsx_primary_key(rel) RelationGetPrimaryKeyIndex(rel, false)
#else
#define statsx_attribute_is_virtual(attribute) false
#define statsx_delay_point() vacuum_delay_point()
#define statsx_primary_key(rel) RelationGetPrimaryKeyIndex(rel)
#endif

/* 18 returns a relation's path in a struct. */
#if PG_VERSION_NUM >= 180000
#define statsx_relation_path(rel) \
	pstrdup(relpathbackend(statsx_relation_locator(rel), (rel)->rd_backend, MAIN_FORKNUM).str)
#else
#define statsx_relation_path(rel) \
	relpathbackend(statsx_relation_locator(rel), (rel)->rd_backend, MAIN_FORKNUM)
#endif

/* 18 split explain.h, and dropped the last argument of ExecutorRun(). */
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#define STATSX_RUN_PARAMS QueryDesc *query, ScanDirection direction, uint64 count
#define STATSX_RUN_ARGS query, direction, count
#define statsx_standard_executor_run(query) standard_ExecutorRun(query, ForwardScanDirection, 0)
#define statsx_run_to_completion(query) ExecutorRun(query, ForwardScanDirection, 0)
#else
#define STATSX_RUN_PARAMS QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define STATSX_RUN_ARGS query, direction, count, once
#define statsx_standard_executor_run(query) \
	standard_ExecutorRun(query, ForwardScanDirection, 0, true)
#define statsx_run_to_completion(query) ExecutorRun(query, ForwardScanDirection, 0, true)
#endif

/* 18 counts the searches of an index scan. */
#if PG_VERSION_NUM >= 180000
#define statsx_index_beginscan(table, index, snapshot, nkeys) \
	index_beginscan(table, index, snapshot, NULL, nkeys, 0)
#else
#define statsx_index_beginscan(table, index, snapshot, nkeys) \
	index_beginscan(table, index, snapshot, nkeys, 0)
#endif

/* 18 lets the caller name an operator family. */
#if PG_VERSION_NUM >= 180000
#define statsx_known_equal(root, a, b) exprs_known_equal(root, a, b, InvalidOid)
#else
#define statsx_known_equal(root, a, b) exprs_known_equal(root, a, b)
#endif

/* 18 gives a pathkey's direction as a comparison type. */
#if PG_VERSION_NUM >= 180000
#define statsx_pathkey_descends(key) ((key)->pk_cmptype == COMPARE_GT)
#else
#define statsx_pathkey_descends(key) ((key)->pk_strategy == BTGreaterStrategyNumber)
#endif

/* Some minor releases stamp a composite value with the versions of its attributes' types. */
#ifdef ATTRIBUTE_VERSION_ATTOPTION
#include "access/reloptions.h"
#include "utils/syscache.h"

static inline uint64
statsx_attribute_version(HeapTuple attribute)
{
	bool isnull;
	Datum options = SysCacheGetAttr(ATTNUM, attribute, Anum_pg_attribute_attoptions, &isnull);

	return attoptions_get_version(options, isnull);
}
#else
#define statsx_attribute_version(attribute) 0
#endif

/* 19 replaces get_relation_info_hook and gives planner_hook another argument. */
#define statsx_relation_info_hook get_relation_info_hook
#define statsx_relation_info_hook_type get_relation_info_hook_type
#define STATSX_PLANNER_PARAMS \
	Query *parse, const char *query_string, int cursor_options, ParamListInfo bound_params
#define STATSX_PLANNER_ARGS parse, query_string, cursor_options, bound_params

#endif
