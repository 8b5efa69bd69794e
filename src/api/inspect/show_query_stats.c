/*
 * show_query_stats.c
 *    statsx.show_query_stats(): show_stats() for the rows that a query would return.
 *
 * The query is planned but not run, so partitions are pruned and the filter is
 * estimated exactly as for the real thing.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "funcapi.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "utils/builtins.h"

#include "api/args.h"
#include "api/query_text.h"
#include "estimate/group/synopsis.h"
#include "planner/paths/rows.h"
#include "planner/planning.h"
#include "store/access.h"
#include "store/catalog/catalog.h"

PG_FUNCTION_INFO_V1(statsx_show_query_stats);

/* What makes the query more than a filter on one table; NULL if nothing does. */
static const char *
obstacle(const Query *query)
{
	const RangeTblEntry *rte = query->rtable != NIL ? linitial(query->rtable) : NULL;

	if (query->commandType != CMD_SELECT)
		return "It is not a SELECT.";
	if (query->setOperations != NULL)
		return "It uses UNION, INTERSECT or EXCEPT.";
	if (query->cteList != NIL || query->hasSubLinks)
		return "It has a subquery.";
	if (query->groupClause != NIL || query->groupingSets != NIL || query->hasAggs ||
		query->havingQual != NULL || query->distinctClause != NIL)
		return "It groups or aggregates rows.";
	if (query->hasWindowFuncs || query->hasTargetSRFs)
		return "It calls a window function or a set-returning function.";
	if (query->limitCount != NULL || query->limitOffset != NULL)
		return "It has a LIMIT or an OFFSET.";
	if (rte == NULL)
		return "It reads no table.";
	if (list_length(query->rtable) > 1)
		return "It reads more than one relation.";
	if (rte->rtekind != RTE_RELATION || rte->relkind == RELKIND_VIEW)
		return "What it reads is not a table.";
	return rte->tablesample != NULL ? "It uses TABLESAMPLE." : NULL;
}

static void
require_filter_of_one_table(const Query *query)
{
	const char *detail = obstacle(query);

	if (detail != NULL)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("query must be a single SELECT over one table"), errdetail("%s", detail),
				 errhint("Write it as SELECT ... FROM table WHERE ...")));
	statsx_require_table(linitial_node(RangeTblEntry, query->rtable)->relid);
}

/* The planner has no use for a scan of a foreign table, or of a partitioned one by unique key. */
static StatsxTableScan *
scan_of(PlannerInfo *root, int rti)
{
	const StatsxQueryRows *query = statsx_query_rows(root);
	StatsxRelStats *rel_stats = statsx_plan_rel_stats(root->simple_rte_array[rti]);

	if (query == NULL || rel_stats == NULL)
		return NULL;
	if (query->scans[rti] != NULL)
		return query->scans[rti];
	return statsx_new_scan(query, root->simple_rel_array[rti], rel_stats);
}

/* NIL if there are none, or nothing is known of one. */
static List *
remaining_leaves(PlannerInfo *root)
{
	List *leaves = NIL;

	for (int rti = 2; rti < root->simple_rel_array_size; rti++)
	{
		RelOptInfo *rel = root->simple_rel_array[rti];

		if (rel == NULL || root->simple_rte_array[rti]->inh || IS_DUMMY_REL(rel))
			continue;
		leaves = lappend(leaves, scan_of(root, rti));
		if (llast(leaves) == NULL)
			return NIL;
	}
	return leaves;
}

static StatsxRow *
column_row(const char *name, const StatsxSynopsis *synopsis, const Var *column)
{
	StatsxRow *row = palloc0(sizeof(StatsxRow));
	StatsxType type =
		synopsis->has_range ? statsx_type(column->vartype, column->varcollid) : (StatsxType){0};

	statsx_row_add_text(row, name);
	statsx_row_add_count(row, synopsis->data_size);
	statsx_row_add_count(row, synopsis->distinct);
	statsx_row_add_count(row, synopsis->nulls);
	statsx_row_add_count(row, -1);
	statsx_row_add_text(row, synopsis->has_range ? statsx_value_text(&type, synopsis->low) : NULL);
	statsx_row_add_text(row, synopsis->has_range ? statsx_value_text(&type, synopsis->high) : NULL);
	return row;
}

static StatsxRow *
count_row(double rows)
{
	StatsxRow *row = palloc0(sizeof(StatsxRow));

	statsx_row_add_text(row, NULL);
	for (int i = 0; i < 3; i++)
		statsx_row_add_count(row, -1);
	statsx_row_add_count(row, rows);
	statsx_row_add_text(row, NULL);
	statsx_row_add_text(row, NULL);
	return row;
}

/* The rows are kept back until the user's privileges on the query have been checked. */
static void
describe_output(PlannerInfo *root, List **rows)
{
	RelOptInfo *rel = find_base_rel(root, 1);
	StatsxTableScan *scan = IS_DUMMY_REL(rel) ? NULL : scan_of(root, 1);
	List *leaves = remaining_leaves(root);
	ListCell *cell;

	/* A parent's own statistics are the best there are while nothing is filtered. */
	if (rel->baserestrictinfo == NIL && scan != NULL && scan->rel_stats->version != NULL)
		leaves = NIL;
	foreach(cell, IS_DUMMY_REL(rel) ? NIL : root->parse->targetList)
	{
		const TargetEntry *entry = lfirst(cell);
		Var *column = IsA(entry->expr, Var) ? statsx_column_of((Node *) entry->expr, 1) : NULL;
		StatsxSynopsis synopsis = {.data_size = -1, .distinct = -1, .nulls = -1};

		if (entry->resjunk)
			continue;
		if (scan != NULL && column != NULL &&
			statsx_may_see_column(root->simple_rte_array[1]->relid, column->varattno))
			synopsis = statsx_synopsis(scan, leaves, column);
		*rows = lappend(*rows, column_row(entry->resname, &synopsis, column));
	}
	*rows = lappend(*rows, count_row(rel->rows));
}

/* Subqueries can still come from row-level security policies. */
static void
describe_level(PlannerInfo *root, List **rows)
{
	if (root->parent_root == NULL)
		describe_output(root, rows);
}

Datum
statsx_show_query_stats(PG_FUNCTION_ARGS)
{
	List *rows = NIL;
	StatsxQueryText given;
	ListCell *cell;

	statsx_require_available();
	given = statsx_analyze_query_text(TextDatumGetCString(statsx_arg(fcinfo, 0, "query")));
	statsx_require_values(&given);
	require_filter_of_one_table(given.query);
	statsx_rewrite_query_text(&given);
	statsx_plan_query_text(&given, true, describe_level, &rows);

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, rows)
		statsx_row_emit(lfirst(cell), fcinfo);
	return (Datum) 0;
}
