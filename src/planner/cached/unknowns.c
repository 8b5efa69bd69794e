/*
 * unknowns.c
 *    Finds the filters of a cached plan whose values may differ at each execution.
 *
 * For a parameter the plan assumes an average value, and for a stable expression
 * like current_setting() the one that it has now.
 *
 * Whether a statement is planned again tells its role how frequent a value is.
 * So the statistics are used only where core would show as much in EXPLAIN: if
 * the role may read the column, or compare it with a leakproof operator.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/typcache.h"

#include "estimate/filter/expression.h"
#include "estimate/table/lookup.h"
#include "planner/cached/comparison.h"
#include "planner/cached/fan_out.h"
#include "planner/cached/unknowns.h"
#include "planner/paths/rows.h"

/* What core assumes of an array that it cannot see. */
#define ASSUMED_ELEMENTS 10

/* Each costs every execution a little. */
#define MAX_FILTERS 16

static const StatsxColumn *
usable_statistics(StatsxTableScan *scan, const StatsxComparison *comparison)
{
	const Var *var = comparison->column;
	Oid opno = comparison->as_text ? lookup_type_cache(var->vartype, TYPECACHE_EQ_OPR)->eq_opr :
									 comparison->opno;

	if (!scan->may_read(scan->root, scan->rel->relid, bms_make_singleton(var->varattno)) &&
		!(OidIsValid(opno) && get_func_leakproof(get_opcode(opno))))
		return NULL;
	return statsx_rel_stats_column(scan->rel_stats, var->varattno);
}

static bool
is_full(const StatsxUnknowns *unknowns)
{
	return list_length(unknowns->filters) >= MAX_FILTERS;
}

/* Returns the value's place. */
static int
add_value(StatsxUnknowns *unknowns, Node *value)
{
	MemoryContext caller;

	if (IsA(value, RelabelType))
		value = (Node *) ((RelabelType *) value)->arg;
	for (int i = 0; i < list_length(unknowns->values); i++)
		if (equal(value, list_nth(unknowns->values, i)))
			return i;
	caller = MemoryContextSwitchTo(unknowns->context);
	unknowns->values = lappend(unknowns->values, copyObjectImpl(value));
	MemoryContextSwitchTo(caller);
	return list_length(unknowns->values) - 1;
}

static StatsxUnknownFilter *
add_filter(StatsxUnknowns *unknowns, const StatsxTableScan *scan,
		   const StatsxComparison *comparison)
{
	MemoryContext caller = MemoryContextSwitchTo(unknowns->context);
	StatsxUnknownFilter *filter = palloc(sizeof(StatsxUnknownFilter));

	*filter = (StatsxUnknownFilter){.relid = statsx_scan_table(scan),
									.attnum = comparison->column->varattno,
									.tuples = scan->tuples,
									.lower = -1,
									.upper = -1};
	unknowns->filters = lappend(unknowns->filters, filter);
	MemoryContextSwitchTo(caller);
	return filter;
}

static void
set_assumption(StatsxUnknownFilter *filter, StatsxTableScan *scan,
			   const StatsxComparison *comparison)
{
	int nvalues = comparison->in_array ? ASSUMED_ELEMENTS : list_length(comparison->values);
	const Const *today = NULL;

	if (nvalues == 1)
		today = (const Const *) statsx_expression_fold(scan->root, linitial(comparison->values),
													   filter->relid, scan->budget);
	if (today == NULL || !IsA(today, Const))
		filter->assumed_rows = nvalues * filter->value_rows->average;
	else if (!today->constisnull)
	{
		filter->assumed_hash = statsx_value_hash(filter->value_rows, today->constvalue);
		filter->assumed_rows = statsx_value_rows(filter->value_rows, filter->assumed_hash);
	}
}

/* Some releases' op_hashjoinable() does not ask whether a range's subtype has a hash function. */
static bool
can_hash(const StatsxComparison *comparison, StatsxEquality *equality)
{
	Oid type = comparison->as_text ? TEXTOID : comparison->column->vartype;

	*equality =
		(StatsxEquality){.collation = comparison->collation, .as_text = comparison->as_text};
	return !type_is_rowtype(type) && !type_is_array(type) &&
		   (OidIsValid(comparison->collation) || !type_is_collatable(type)) &&
		   OidIsValid(lookup_type_cache(type, TYPECACHE_HASH_PROC)->hash_proc) &&
		   op_hashjoinable(comparison->opno, type) &&
		   get_op_hash_functions(comparison->opno, &equality->column_hash, &equality->value_hash);
}

/* "column" has the rows that each value selects, of so many tuples.  Returns whether they are known. */
static bool
add_equality(StatsxUnknowns *unknowns, StatsxTableScan *scan, const StatsxComparison *comparison,
			 const StatsxColumn *column, double tuples)
{
	StatsxEquality equality;
	StatsxValueRows *rows;
	StatsxUnknownFilter *filter;
	MemoryContext caller;
	ListCell *cell;

	if (column == NULL || is_full(unknowns) || !can_hash(comparison, &equality))
		return false;
	rows = statsx_value_rows_create(column, tuples, &equality, unknowns->context);
	if (rows->most == rows->rest && !comparison->in_array)
	{
		pfree(rows);
		return true;
	}
	filter = add_filter(unknowns, scan, comparison);
	filter->tuples = tuples;
	filter->value_rows = rows;
	filter->in_array = comparison->in_array;
	set_assumption(filter, scan, comparison);
	unknowns->has_settings |= !statsx_contains_param((Node *) comparison->values);
	caller = MemoryContextSwitchTo(unknowns->context);
	foreach(cell, comparison->values)
		filter->choices = lappend_int(filter->choices, add_value(unknowns, lfirst(cell)));
	MemoryContextSwitchTo(caller);
	return true;
}

/* The latest filter, if it is a range on the same column that lacks this end. */
static StatsxUnknownFilter *
open_range(const StatsxUnknowns *unknowns, Oid relid, AttrNumber attnum, bool lower)
{
	StatsxUnknownFilter *filter = unknowns->filters ? llast(unknowns->filters) : NULL;

	return filter != NULL && filter->range_rows != NULL && filter->relid == relid &&
				   filter->attnum == attnum && (lower ? filter->lower : filter->upper) < 0 ?
			   filter :
			   NULL;
}

/* Only parameters count: a bound like now() moves slowly, and the planner has seen it. */
static bool
add_bound(StatsxUnknowns *unknowns, StatsxTableScan *scan, const StatsxComparison *comparison,
		  bool lower)
{
	Node *value = linitial(comparison->values);
	const StatsxColumn *column = usable_statistics(scan, comparison);
	StatsxUnknownFilter *filter;

	if (column == NULL || column->nbounds < 2 || comparison->as_text || is_full(unknowns) ||
		!statsx_contains_param(value) || !statsx_on_one_scale(column->type.typid, exprType(value)))
		return false;
	filter = open_range(unknowns, statsx_scan_table(scan), column->attnum, lower);
	if (filter != NULL)
		filter->assumed_rows = DEFAULT_RANGE_INEQ_SEL * scan->tuples;
	else
	{
		filter = add_filter(unknowns, scan, comparison);
		filter->range_rows = statsx_range_rows_create(column, unknowns->context);
		filter->assumed_rows = DEFAULT_INEQ_SEL * scan->tuples;
	}
	*(lower ? &filter->lower : &filter->upper) = add_value(unknowns, value);
	return true;
}

static bool
is_equality(const StatsxComparison *comparison)
{
	return get_oprrest(comparison->opno) == F_EQSEL;
}

/* As for "tenants.name = $1", whose value selects rows of a table that is joined with tenants. */
static void
add_through_key(StatsxUnknowns *unknowns, StatsxTableScan *scan, const StatsxComparison *comparison,
				const StatsxReference *reference)
{
	add_equality(unknowns, scan, comparison,
				 statsx_fan_out(scan, comparison->column->varattno, reference),
				 reference->scan->tuples);
}

/* "column = (SELECT key FROM table WHERE ...)" is such a join too. */
static void
add_subquery(StatsxUnknowns *unknowns, StatsxTableScan *outer, const StatsxComparison *comparison)
{
	PlannerInfo *root = comparison->subquery;
	const Var *key = (const Var *) linitial_node(TargetEntry, root->parse->targetList)->expr;
	const StatsxQueryRows *query = statsx_query_rows(root);
	StatsxTableScan *scan = query != NULL && IsA(key, Var) ? query->scans[key->varno] : NULL;
	StatsxComparison inner;
	ListCell *cell;

	if (scan == NULL || comparison->as_text)
		return;
	foreach(cell, scan->rel->baserestrictinfo)
		if (statsx_read_comparison(&inner, root,
								   (Node *) lfirst_node(RestrictInfo, cell)->clause) &&
			inner.values != NIL && is_equality(&inner))
			add_through_key(unknowns, scan, &inner,
							&(StatsxReference){key, outer, comparison->column});
}

/* Returns whether its rows are known for any value. */
static bool
add_comparison(StatsxUnknowns *unknowns, StatsxTableScan *scan, const StatsxComparison *comparison)
{
	Oid estimator = get_oprrest(comparison->opno);

	if (estimator == F_EQSEL && comparison->subquery != NULL)
	{
		add_subquery(unknowns, scan, comparison);
		return false;
	}
	if (estimator == F_EQSEL)
		return add_equality(unknowns, scan, comparison, usable_statistics(scan, comparison),
							scan->tuples);
	if (list_length(comparison->values) != 1 || comparison->in_array)
		return false;
	if (estimator == F_SCALARGTSEL || estimator == F_SCALARGESEL)
		return add_bound(unknowns, scan, comparison, true);
	return (estimator == F_SCALARLTSEL || estimator == F_SCALARLESEL) &&
		   add_bound(unknowns, scan, comparison, false);
}

/* Likewise, for any clause. */
static bool
add_condition(StatsxUnknowns *unknowns, StatsxTableScan *scan, const Node *clause)
{
	bool sized = scan->tuples <= STATSX_FEW_ROWS || statsx_is_unique_lookup(scan->rel);
	StatsxComparison comparison;
	ListCell *cell;

	if (!statsx_read_comparison(&comparison, scan->root, clause))
		return sized;
	sized = sized || add_comparison(unknowns, scan, &comparison);
	if (comparison.values != NIL && is_equality(&comparison))
		foreach(cell, statsx_references(scan))
			add_through_key(unknowns, scan, &comparison, lfirst(cell));
	return sized;
}

static void
add_clause(StatsxUnknowns *unknowns, StatsxTableScan *scan, Node *clause)
{
	ListCell *cell;

	if (is_andclause(clause) || is_orclause(clause))
		foreach(cell, ((const BoolExpr *) clause)->args)
			add_clause(unknowns, scan, lfirst(cell));
	else if (add_condition(unknowns, scan, clause))
		unknowns->sized_params = bms_join(unknowns->sized_params, statsx_params_in(clause));
	else
		unknowns->other_params = bms_join(unknowns->other_params, statsx_params_in(clause));
}

void
statsx_add_unknowns(StatsxUnknowns *unknowns, StatsxTableScan *scan)
{
	ListCell *cell;

	foreach(cell, scan->rel->baserestrictinfo)
		add_clause(unknowns, scan, (Node *) lfirst_node(RestrictInfo, cell)->clause);
	unknowns->has_params = unknowns->sized_params != NULL || unknowns->other_params != NULL;
}

bool
statsx_all_params_are_sized(const StatsxUnknowns *unknowns, Query *query)
{
	return unknowns->other_params == NULL &&
		   bms_is_subset(statsx_params_in((Node *) query), unknowns->sized_params);
}
