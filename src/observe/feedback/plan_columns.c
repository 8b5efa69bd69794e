/*
 * plan_columns.c
 *    Follows a Var down through target lists until it reaches a scan.
 *
 * A partition's column is reported as its parent's.  The plan has all that
 * this needs, so no catalog is read.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"

#include "observe/feedback/plan_columns.h"

typedef struct Trace
{
	StatsxReferences *references;
	const StatsxPlanMap *map;
	const Plan *plan; /* the node that the expression belongs to */

	/* A computed output is looked into only once: nested ones could multiply without bound. */
	bool in_computed_output;
} Trace;

static bool trace_expression(Node *node, Trace *trace);

StatsxPlanMap
statsx_plan_map(const PlannedStmt *statement)
{
	StatsxPlanMap map = {statement->rtable,
						 palloc0((list_length(statement->rtable) + 1) * sizeof(AppendRelInfo *))};
	ListCell *cell;

	foreach(cell, statement->appendRelations)
	{
		const AppendRelInfo *link = lfirst_node(AppendRelInfo, cell);

		/* The branches of a UNION ALL have no table for a parent. */
		if (OidIsValid(link->parent_reloid))
			map.parents[link->child_relid] = link;
	}
	return map;
}

Index
statsx_named_varno(const StatsxPlanMap *map, Index varno)
{
	while (map->parents[varno] != NULL)
		varno = map->parents[varno]->parent_relid;
	return varno;
}

List *
statsx_named_tables(const StatsxPlanMap *map)
{
	List *tables = NIL;

	for (int varno = 1; varno <= list_length(map->rtable); varno++)
	{
		const RangeTblEntry *rte = rt_fetch(varno, map->rtable);

		if (rte->rtekind == RTE_RELATION && rte->relkind != RELKIND_VIEW && !map->parents[varno])
			tables = list_append_unique_oid(tables, rte->relid);
	}
	return tables;
}

static StatsxTableColumns *
columns_of(StatsxReferences *references, Index varno)
{
	StatsxTableColumns *table;
	ListCell *cell;

	foreach(cell, references->tables)
		if (((StatsxTableColumns *) lfirst(cell))->varno == varno)
			return lfirst(cell);
	table = palloc0(sizeof(StatsxTableColumns));
	table->varno = varno;
	references->tables = lappend(references->tables, table);
	return table;
}

static void
add_column(const Trace *trace, Index varno, AttrNumber attnum)
{
	const AppendRelInfo *link;
	StatsxTableColumns *table;

	while ((link = trace->map->parents[varno]) != NULL && attnum > 0)
	{
		attnum = attnum <= link->num_child_cols ? link->parent_colnos[attnum - 1] : 0;
		varno = link->parent_relid;
	}
	if (attnum <= 0 || rt_fetch(varno, trace->map->rtable)->rtekind != RTE_RELATION)
	{
		trace->references->computed = true;
		return;
	}
	table = columns_of(trace->references, varno);
	table->attnums = bms_add_member(table->attnums, attnum);
}

static bool
is_column(const Node *node)
{
	return IsA(node, RelabelType) ? is_column((Node *) ((const RelabelType *) node)->arg) :
									IsA(node, Var);
}

static void
trace_entry(const Trace *trace, const Plan *plan, List *target_list, AttrNumber position)
{
	const TargetEntry *entry = get_tle_by_resno(target_list, position);
	Trace below = *trace;

	if (entry == NULL)
		return;
	below.plan = plan;
	if (!is_column((Node *) entry->expr))
	{
		trace->references->computed = true;
		if (trace->in_computed_output)
			return;
		below.in_computed_output = true;
	}
	trace_expression((Node *) entry->expr, &below);
}

static void
trace_output(const Trace *trace, const Plan *plan, AttrNumber position)
{
	if (plan != NULL)
		trace_entry(trace, plan, plan->targetlist, position);
}

static bool
is_union(const StatsxPlanMap *map, const Bitmapset *appended)
{
	int varno = -1;

	while ((varno = bms_next_member(appended, varno)) >= 0)
		if (rt_fetch(varno, map->rtable)->rtekind == RTE_SUBQUERY)
			return true;
	return false;
}

/* The first partition speaks for all, but each branch of a UNION only for itself. */
static void
trace_members(const Trace *trace, const List *members, const Bitmapset *appended,
			  AttrNumber position)
{
	bool united = is_union(trace->map, appended);
	ListCell *cell;

	trace->references->united |= united;
	foreach(cell, members)
	{
		trace_output(trace, lfirst(cell), position);
		if (!united)
			break;
	}
}

static void
trace_outer_input(const Trace *trace, AttrNumber position)
{
	const Append *append = (const Append *) trace->plan;
	const MergeAppend *merge = (const MergeAppend *) trace->plan;

	if (IsA(trace->plan, Append))
		trace_members(trace, append->appendplans, append->apprelids, position);
	else if (IsA(trace->plan, MergeAppend))
		trace_members(trace, merge->mergeplans, merge->apprelids, position);
	else
		trace_output(trace, trace->plan->lefttree, position);
}

/* What INDEX_VAR refers to. */
static List *
scan_target_list(const Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_IndexOnlyScan:
			return ((const IndexOnlyScan *) plan)->indextlist;
		case T_ForeignScan:
			return ((const ForeignScan *) plan)->fdw_scan_tlist;
		case T_CustomScan:
			return ((const CustomScan *) plan)->custom_scan_tlist;
		default:
			return NIL;
	}
}

static void
trace_var(const Trace *trace, const Var *var)
{
	const Plan *plan = trace->plan;

	check_stack_depth();
	if (var->varno == OUTER_VAR)
		trace_outer_input(trace, var->varattno);
	else if (var->varno == INNER_VAR)
		trace_output(trace, plan->righttree, var->varattno);
	else if (var->varno == INDEX_VAR)
		trace_entry(trace, plan, scan_target_list(plan), var->varattno);
	else if (IsA(plan, SubqueryScan))
		trace_output(trace, ((const SubqueryScan *) plan)->subplan, var->varattno);
	else if (var->varno > 0 && var->varno <= list_length(trace->map->rtable))
		add_column(trace, var->varno, var->varattno);
}

static bool
trace_expression(Node *node, Trace *trace)
{
	StatsxReferences *references = trace->references;

	/* Statistics of a column say nothing about an aggregate of it. */
	if (node == NULL || IsA(node, Aggref) || IsA(node, WindowFunc) || IsA(node, GroupingFunc))
		return false;
	if (IsA(node, Var))
		trace_var(trace, (Var *) node);
	else if (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXEC)
		references->params = bms_add_member(references->params, ((Param *) node)->paramid);
	else if (IsA(node, Param))
		references->generic = true;
	return expression_tree_walker(node, trace_expression, trace);
}

static bool
has_plain_operands(const List *operands, int most_columns)
{
	ListCell *cell;

	foreach(cell, operands)
		if (is_column(lfirst(cell)) ? --most_columns < 0 : contain_var_clause(lfirst(cell)))
			return false;
	return true;
}

/* Is it of a form that the statistics of columns and groups can estimate? */
static bool
is_plain(const Node *clause, int most_columns)
{
	ListCell *cell;

	switch (nodeTag(clause))
	{
		case T_OpExpr:
			return has_plain_operands(((const OpExpr *) clause)->args, most_columns);
		case T_ScalarArrayOpExpr:
			return has_plain_operands(((const ScalarArrayOpExpr *) clause)->args, most_columns);
		case T_NullTest:
			return is_column((Node *) ((const NullTest *) clause)->arg);
		case T_BoolExpr:
			foreach(cell, ((const BoolExpr *) clause)->args)
				if (!is_plain(lfirst(cell), most_columns))
					return false;
			return true;
		default:
			return is_column(clause);
	}
}

void
statsx_refer_to_clause(StatsxReferences *references, const StatsxPlanMap *map, const Plan *plan,
					   Node *clause)
{
	Trace trace = {references, map, plan, false};

	/* Tracing comes first, for its check of the stack's depth. */
	trace_expression(clause, &trace);
	references->computed |= !is_plain(clause, plan->righttree ? 2 : 1);
}

void
statsx_refer_to_output(StatsxReferences *references, const StatsxPlanMap *map, const Plan *plan,
					   AttrNumber position)
{
	const Trace trace = {references, map, plan, false};

	trace_output(&trace, plan, position);
}
