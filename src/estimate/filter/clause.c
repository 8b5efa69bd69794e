/*
 * clause.c
 *    One clause of a scan's filter, classified by how it can be evaluated on stored rows.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"

#include "estimate/filter/clause.h"

/*
 * A clause that an index may serve can belong to a query that runs in
 * microseconds.  This much work still uncovers a gross error.
 */
#define INDEXED_CLAUSE_BUDGET 1000.0

Bitmapset *
statsx_columns_in(Node *node, Index varno)
{
	Bitmapset *offset = NULL;
	Bitmapset *attnums = NULL;
	int member = -1;

	pull_varattnos(node, varno, &offset);
	while ((member = bms_next_member(offset, member)) >= 0)
	{
		if (member + FirstLowInvalidHeapAttributeNumber <= 0)
			return NULL;
		attnums = bms_add_member(attnums, member + FirstLowInvalidHeapAttributeNumber);
	}
	return attnums;
}

void
statsx_clause_restate(StatsxClause *clause, Expr *expr, Index varno)
{
	clause->expr = expr;
	clause->attnums = statsx_columns_in((Node *) expr, varno);
	clause->predicate = clause->attnums != NULL ? statsx_predicate_parse(expr, varno) : NULL;
	clause->one_value =
		clause->predicate != NULL && statsx_predicate_shape(clause->predicate) == STATSX_ONE_VALUE;
}

StatsxClause *
statsx_clause_parse(RestrictInfo *rinfo, Index varno)
{
	StatsxClause *clause = palloc0(sizeof(StatsxClause));

	clause->rinfo = rinfo;
	statsx_clause_restate(clause, rinfo->clause, varno);
	return clause;
}

static bool
may_use_index(const StatsxClause *clause, const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);
		Node *operand =
			is_opclause(clause->rinfo->clause) ? get_leftop(clause->rinfo->clause) : NULL;

		if (operand != NULL && match_index_to_operand(operand, 0, index))
			return true;
	}
	return false;
}

void
statsx_clause_bind(StatsxClause *clause, PlannerInfo *root, RelOptInfo *rel, double *budget)
{
	if (!clause->readable && !clause->visible)
		clause->predicate = NULL;
	else if (clause->predicate != NULL)
	{
		if (!statsx_predicate_bind(clause->predicate, root,
								   root->simple_rte_array[rel->relid]->relid, budget))
			clause->predicate = NULL;
	}
	else
	{
		clause->expression = statsx_expression_prepare(root, clause->expr, rel->relid, budget);
		if (clause->expression != NULL && may_use_index(clause, rel))
			clause->expression->limit = INDEXED_CLAUSE_BUDGET;
	}
}

bool
statsx_clause_names_values(const StatsxClause *clause)
{
	return clause->predicate != NULL &&
		   statsx_predicate_shape(clause->predicate) <= STATSX_SOME_VALUES;
}

Selectivity
statsx_core_selectivity(PlannerInfo *root, const List *clauses)
{
	List *rinfos = NIL;
	Selectivity selectivity;
	ListCell *cell;

	foreach(cell, clauses)
		rinfos = lappend(rinfos, ((StatsxClause *) lfirst(cell))->rinfo);
	selectivity = clauselist_selectivity(root, rinfos, 0, JOIN_INNER, NULL);
	list_free(rinfos);
	return selectivity;
}
