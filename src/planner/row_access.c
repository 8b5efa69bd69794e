/*
 * row_access.c
 *    Which of a table's rows the querying role may read: all, those that pass a policy, or none.
 *
 * "Policy" stands for whatever hides rows: the securityQuals of row-level
 * security, and the WHERE clause of a security-barrier view.
 *
 * Neither can be read off the table's restrictions.  Given "tenant = 7" from the
 * query and "tenant = setting" from a policy, core leaves only the former there,
 * at the policy's security level.  And what it has pushed into a view looks like
 * the view's own clauses.  So the quals are taken from where they were written.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "estimate/filter/clause.h"
#include "estimate/table/leaves.h"
#include "planner/planning.h"
#include "planner/row_access.h"
#include "store/access.h"

static bool
may_be_behind_barrier(const PlannerInfo *root)
{
	for (root = root->parent_root; root != NULL; root = root->parent_root)
	{
		ListCell *cell;

		foreach(cell, root->parse->rtable)
			if (((RangeTblEntry *) lfirst(cell))->security_barrier)
				return true;
	}
	return false;
}

/*
 * Inside a view, core's rule goes by the owner's rights.  But a user's clauses
 * are pushed below a security barrier too, where their joint estimates would
 * tell about the rows that it hides.
 */
bool
statsx_may_read_all_rows(PlannerInfo *root, Index varno, const Bitmapset *attnums)
{
	return statsx_may_read_columns(root, varno, attnums) &&
		   (!may_be_behind_barrier(root) ||
			statsx_may_see_columns(root->simple_rte_array[varno]->relid, attnums));
}

/*
 * The entry of the parent level for which a level is being planned.  Core sizes
 * relations in order, so it is the first that has no size yet.  NULL for a
 * SubLink or a CTE, which come before there are any relations.
 */
static const RangeTblEntry *
entry_being_planned(const PlannerInfo *root)
{
	const PlannerInfo *parent = root->parent_root;

	for (int rti = 1; rti < parent->simple_rel_array_size; rti++)
	{
		RelOptInfo *rel = parent->simple_rel_array[rti];

		if (rel != NULL && rel->reloptkind == RELOPT_BASEREL && rel->rows == 0 &&
			!IS_DUMMY_REL(rel))
			return parent->simple_rte_array[rti];
	}
	return NULL;
}

/* Does the query return each row of this table that passes its WHERE clause? */
static bool
only_filters(const Query *query, Index varno, Oid relid)
{
	const List *from = query->jointree->fromlist;

	return list_length(from) == 1 && IsA(linitial(from), RangeTblRef) &&
		   (Index) linitial_node(RangeTblRef, from)->rtindex == varno &&
		   rt_fetch(varno, query->rtable)->relid == relid && !query->hasAggs &&
		   !query->hasTargetSRFs && query->groupClause == NIL && query->groupingSets == NIL &&
		   query->havingQual == NULL && query->distinctClause == NIL && query->limitCount == NULL &&
		   query->limitOffset == NULL && !checkExprHasSubLink(query->jointree->quals);
}

/* The view that this level is, as it was defined, if nothing but its WHERE clause hides rows. */
static const Query *
filtering_view(const PlannerInfo *root, Index varno)
{
	const RangeTblEntry *view = entry_being_planned(root);

	if (view == NULL || view->rtekind != RTE_SUBQUERY || view->inh || !view->security_barrier ||
		view->securityQuals != NIL || may_be_behind_barrier(root->parent_root) ||
		!only_filters(view->subquery, varno, root->simple_rte_array[varno]->relid))
		return NULL;
	return view->subquery;
}

/* Core's check of privileges, without its objection to securityQuals. */
static bool
has_privileges(PlannerInfo *root, Index varno, const Bitmapset *attnums, RangeTblEntry *named)
{
	List *security_quals = named->securityQuals;
	bool allowed;

	if (attnums == NULL)
		return true;
	named->securityQuals = NIL;
	allowed = statsx_may_read_columns(root, varno, attnums);
	named->securityQuals = security_quals;
	return allowed;
}

static List *
hiding_quals(PlannerInfo *root, const RangeTblEntry *named, const Query *view)
{
	List *quals = NIL;
	ListCell *cell;

	foreach(cell, named->securityQuals)
		quals = list_concat(quals, lfirst(cell));
	if (view != NULL && view->jointree->quals != NULL)
	{
		/* As core has prepared its own copy, so that the two are equal. */
		Node *where = eval_const_expressions(root, view->jointree->quals);

		quals = list_concat(quals, make_ands_implicit(canonicalize_qual((Expr *) where, false)));
	}
	return quals;
}

static List *
translate_quals(PlannerInfo *root, List *quals, Index named, Index varno)
{
	AppendRelInfo *appinfo;

	if (varno == named)
		return quals;
	appinfo = root->append_rel_array[varno];
	quals = translate_quals(root, quals, named, appinfo->parent_relid);
	return (List *) adjust_appendrel_attrs(root, (Node *) quals, 1, &appinfo);
}

bool
statsx_may_read_visible_rows(PlannerInfo *root, Index varno, const Bitmapset *attnums, List **quals)
{
	Index ancestor = statsx_named_ancestor(root, varno);
	Index named = ancestor != 0 ? ancestor : varno;
	RangeTblEntry *rte = root->simple_rte_array[named];
	const Query *view = NULL;

	if (may_be_behind_barrier(root))
	{
		view = filtering_view(root, named);
		if (view == NULL)
			return false;
	}
	else if (rte->securityQuals == NIL)
		return false;
	if (!has_privileges(root, varno, attnums, rte))
		return false;
	if (quals == NULL)
		return true;
	*quals = translate_quals(root, hiding_quals(root, rte, view), named, varno);

	/* A table's policies may read any of its columns, but anyone can write a view. */
	return view == NULL ||
		   has_privileges(root, named, statsx_columns_in(view->jointree->quals, named), rte);
}
