/*
 * lookup.c
 *    Recognises the tables that a query reads by a unique key.
 *
 * No statistics can improve on "one row", so such a table is neither sampled nor
 * estimated.  The test is whether every column of a unique index is "fixed".
 *
 * Once core has distributed the conditions, a table's own restrictions tell what
 * is fixed.  But sampling is decided earlier, and then the join tree must be
 * read.  There a column is fixed if it equals a constant or a parameter, one of a
 * list of them, another fixed column, or any column of a row that is looked up by
 * its primary key.  A mistake in that costs a sample or its benefit, and nothing
 * else.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "estimate/table/leaves.h"
#include "estimate/table/lookup.h"

/* "target" is fixed as soon as "value" is. */
typedef struct Equality
{
	Node *target;
	Node *value;
} Equality;

struct StatsxLookups
{
	PlannerInfo *root;
	int nrels;
	Bitmapset **fixed;		 /* per relation, offset by FirstLowInvalidHeapAttributeNumber */
	Bitmapset *single;		 /* relations known to give one row */
	List *fixed_expressions; /* whatever is fixed and not in "fixed" */
	List *conditions;
	List *open; /* Equality whose value is not fixed yet */
};

static Node *
strip_relabel(Node *node)
{
	return IsA(node, RelabelType) ? (Node *) ((RelabelType *) node)->arg : node;
}

/* Under an outer join, a condition restricts only the inner relation; 0 means any. */
static void
add_equality(StatsxLookups *lookups, Node *target, Node *value, int only_varno)
{
	Equality *equality;

	target = strip_relabel(target);
	if (IsA(target, Const) || IsA(target, Param) ||
		(only_varno != 0 && (!IsA(target, Var) || (int) ((Var *) target)->varno != only_varno)))
		return;
	equality = palloc(sizeof(Equality));
	*equality = (Equality){target, value};
	lookups->open = lappend(lookups->open, equality);
}

static void
add_condition(StatsxLookups *lookups, Node *node, int only_varno)
{
	lookups->conditions = lappend(lookups->conditions, node);
	if (IsA(node, CurrentOfExpr))
		lookups->single = bms_add_member(lookups->single, (int) ((CurrentOfExpr *) node)->cvarno);
	else if (IsA(node, OpExpr))
	{
		const OpExpr *op = (OpExpr *) node;

		if (list_length(op->args) != 2 || get_oprrest(op->opno) != F_EQSEL)
			return;
		add_equality(lookups, linitial(op->args), lsecond(op->args), only_varno);
		add_equality(lookups, lsecond(op->args), linitial(op->args), only_varno);
	}
	else if (IsA(node, ScalarArrayOpExpr))
	{
		const ScalarArrayOpExpr *op = (ScalarArrayOpExpr *) node;

		if (op->useOr && get_oprrest(op->opno) == F_EQSEL)
			add_equality(lookups, linitial(op->args), lsecond(op->args), only_varno);
	}
}

static void
add_conditions(StatsxLookups *lookups, Node *conditions, int only_varno)
{
	ListCell *cell;

	if (conditions != NULL && IsA(conditions, List))
		foreach(cell, (List *) conditions)
			add_condition(lookups, lfirst(cell), only_varno);
}

static void
read_join_tree(StatsxLookups *lookups, Node *tree)
{
	List *nodes = list_make1(tree);

	for (int i = 0; i < list_length(nodes); i++)
	{
		Node *node = list_nth(nodes, i);

		if (IsA(node, FromExpr))
		{
			nodes = list_concat(nodes, ((FromExpr *) node)->fromlist);
			add_conditions(lookups, ((FromExpr *) node)->quals, 0);
		}
		else if (IsA(node, JoinExpr))
		{
			const JoinExpr *join = (JoinExpr *) node;

			nodes = lappend(lappend(nodes, join->larg), join->rarg);
			if (!IS_OUTER_JOIN(join->jointype))
				add_conditions(lookups, join->quals, 0);
			else if (join->jointype != JOIN_FULL && IsA(join->rarg, RangeTblRef))
				add_conditions(lookups, join->quals, ((RangeTblRef *) join->rarg)->rtindex);
		}
	}
}

static bool
column_is_fixed(const StatsxLookups *lookups, Index varno, AttrNumber attnum)
{
	do
	{
		if ((int) varno < lookups->nrels &&
			bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, lookups->fixed[varno]))
			return true;
	} while (statsx_column_of_parent(lookups->root, &varno, &attnum));
	return false;
}

static bool
has_open_column(Node *node, void *arg)
{
	const StatsxLookups *lookups = arg;
	const Var *var = (const Var *) node;

	if (node == NULL)
		return false;
	if (!IsA(node, Var))
		return expression_tree_walker(node, has_open_column, arg);
	return var->varlevelsup == 0 && !bms_is_member((int) var->varno, lookups->single) &&
		   !column_is_fixed(lookups, var->varno, var->varattno);
}

static bool
primary_key_is_fixed(const StatsxLookups *lookups, int varno)
{
	const RangeTblEntry *rte = planner_rt_fetch(varno, lookups->root);
	Relation rel;
	Bitmapset *key;

	if (rte->rtekind != RTE_RELATION)
		return false;
	rel = table_open(rte->relid, NoLock);
	key = RelationGetIndexAttrBitmap(rel, INDEX_ATTR_BITMAP_PRIMARY_KEY);
	table_close(rel, NoLock);
	return key != NULL && bms_is_subset(key, lookups->fixed[varno]);
}

static void
fix(StatsxLookups *lookups, Node *target)
{
	const Var *var = (const Var *) target;

	if (!IsA(target, Var) || var->varlevelsup != 0)
	{
		lookups->fixed_expressions = lappend(lookups->fixed_expressions, target);
		return;
	}
	lookups->fixed[var->varno] = bms_add_member(lookups->fixed[var->varno],
												var->varattno - FirstLowInvalidHeapAttributeNumber);
	if (var->varattno == SelfItemPointerAttributeNumber ||
		(lookups->open != NIL && lookups->nrels > 2 &&
		 primary_key_is_fixed(lookups, (int) var->varno)))
		lookups->single = bms_add_member(lookups->single, (int) var->varno);
}

StatsxLookups *
statsx_find_lookups(PlannerInfo *root)
{
	StatsxLookups *lookups = palloc0(sizeof(StatsxLookups));
	int before;

	lookups->root = root;
	lookups->nrels = list_length(root->parse->rtable) + 1;
	lookups->fixed = palloc0(lookups->nrels * sizeof(Bitmapset *));
	read_join_tree(lookups, (Node *) root->parse->jointree);
	do
	{
		ListCell *cell;

		before = list_length(lookups->open);
		foreach(cell, lookups->open)
		{
			const Equality *equality = lfirst(cell);

			if (has_open_column(equality->value, lookups))
				continue;
			lookups->open = foreach_delete_current(lookups->open, cell);
			fix(lookups, equality->target);
		}
	} while (list_length(lookups->open) < before);
	return lookups;
}

static bool
index_column_is_fixed(const StatsxLookups *lookups, IndexOptInfo *index, int column)
{
	ListCell *cell;

	foreach(cell, lookups->fixed_expressions)
		if (match_index_to_operand(lfirst(cell), column, index))
			return true;
	return lookups->fixed != NULL && index->indexkeys[column] != 0 &&
		   column_is_fixed(lookups, index->rel->relid, (AttrNumber) index->indexkeys[column]);
}

static bool
key_is_fixed(const StatsxLookups *lookups, IndexOptInfo *index)
{
	for (int column = 0; column < index->nkeycolumns; column++)
		if (!index_column_is_fixed(lookups, index, column))
			return false;
	return index->indpred == NIL || index->predOK ||
		   predicate_implied_by(index->indpred, lookups->conditions, false);
}

bool
statsx_is_lookup(const StatsxLookups *lookups, const RelOptInfo *rel)
{
	ListCell *cell;

	if (bms_is_member((int) rel->relid, lookups->single))
		return true;
	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		if (index->unique && key_is_fixed(lookups, index))
			return true;
	}
	return false;
}

bool
statsx_is_unique_lookup(const RelOptInfo *rel)
{
	StatsxLookups lookups = {0};
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		const RestrictInfo *rinfo = lfirst(cell);
		Node *left;
		Node *right;

		if (rinfo->mergeopfamilies == NIL || !is_opclause(rinfo->clause))
			continue;
		left = get_leftop(rinfo->clause);
		right = get_rightop(rinfo->clause);
		if (!contain_var_clause(right))
			lookups.fixed_expressions = lappend(lookups.fixed_expressions, left);
		else if (!contain_var_clause(left))
			lookups.fixed_expressions = lappend(lookups.fixed_expressions, right);
	}
	return statsx_is_lookup(&lookups, rel);
}
