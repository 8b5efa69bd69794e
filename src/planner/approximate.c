/*
 * approximate.c
 *    Leaves to the stock planner every statement that an approximate index could serve.
 *
 * An ordered scan of an index such as pgvector's may omit rows, so the choice of
 * plan decides the result.  Any estimate in the statement can sway that choice,
 * and so none of ours may be used.  An access method does not declare whether it
 * is exact; only core's own are taken to be.
 *
 * The sure test needs the level's pathkeys, and by then estimates have been made:
 * the statement must be planned again.  A look at its sort clauses beforehand
 * spares the usual nearest-neighbor query that.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_inherits.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/catcache.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "planner/approximate.h"
#include "planner/hints.h"
#include "planner/planning.h"

/* Changes to pg_am, and their number when it was last read. */
static uint64 method_changes = 1;
static uint64 method_changes_seen;
static bool any_approximate_method;

static void
count_method_change(Datum arg, int cache, uint32 hash)
{
	method_changes++;
}

static bool
is_approximate(HeapTuple tuple)
{
	const FormData_pg_am *method = (Form_pg_am) GETSTRUCT(tuple);

	return method->amtype == AMTYPE_INDEX && method->amhandler >= FirstGenbkiObjectId;
}

static bool
find_approximate_method(void)
{
	Relation catalog = table_open(AccessMethodRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	HeapTuple tuple;
	bool found = false;

	while (!found && HeapTupleIsValid(tuple = systable_getnext(scan)))
		found = is_approximate(tuple);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

bool
statsx_may_have_approximate_index(void)
{
	while (method_changes_seen != method_changes)
	{
		uint64 changes = method_changes;

		any_approximate_method = find_approximate_method();
		method_changes_seen = changes;
	}
	return any_approximate_method;
}

static bool
method_is_approximate(Oid method)
{
	HeapTuple tuple;
	bool approximate;

	if (method < FirstGenbkiObjectId)
		return false;
	tuple = SearchSysCache1(AMOID, ObjectIdGetDatum(method));
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for access method %u", method);
	approximate = is_approximate(tuple);
	ReleaseSysCache(tuple);
	return approximate;
}

/* Can an approximate scan order by the operator?  InvalidOid stands for any family. */
static bool
is_ordering_operator(Oid opno, Oid family)
{
	CatCList *members = SearchSysCacheList1(AMOPOPID, ObjectIdGetDatum(opno));
	bool found = false;

	for (int i = 0; i < members->n_members && !found; i++)
	{
		const FormData_pg_amop *member = (Form_pg_amop) GETSTRUCT(&members->members[i]->tuple);

		found = member->amoppurpose == AMOP_ORDER &&
				(!OidIsValid(family) || member->amopfamily == family) &&
				method_is_approximate(member->amopmethod);
	}
	ReleaseSysCacheList(members);
	return found;
}

static bool
has_distance(const List *keys, Oid family)
{
	ListCell *cell;

	foreach(cell, keys)
	{
		const OpExpr *key = lfirst(cell);

		if (is_opclause(key) && (is_ordering_operator(key->opno, family) ||
								 is_ordering_operator(get_commutator(key->opno), family)))
			return true;
	}
	return false;
}

/* A partial index counts whatever its predicate, which other parameters might meet. */
static bool
may_scan_in_order(const IndexOptInfo *index, const List *keys)
{
	if (index->sortopfamily != NULL)
		return keys != NIL || index->rel->joininfo != NIL || index->rel->has_eclass_joins;
	for (int i = 0; i < index->nkeycolumns && index->amcanorderbyop; i++)
		if (has_distance(keys, index->opfamily[i]))
			return true;
	return false;
}

/*
 * A foreign server that is left to sort may use one.  And parameters may prune
 * the partitions that have one, while the cost of this plan decides whether a
 * generic one is used, for other values as well.
 */
static bool
may_have_unseen_index(const PlannerInfo *root, const RelOptInfo *rel)
{
	const RangeTblEntry *rte = root->simple_rte_array[rel->relid];

	return rte->rtekind == RTE_RELATION &&
		   (rel->fdwroutine != NULL || (rte->inh && root->glob->boundParams != NULL));
}

static bool
may_scan_approximately(const PlannerInfo *root, const RelOptInfo *rel, const List *keys)
{
	ListCell *cell;

	if (may_have_unseen_index(root, rel) && has_distance(keys, InvalidOid))
		return true;
	foreach(cell, rel->indexlist)
	{
		const IndexOptInfo *index = lfirst(cell);

		if (method_is_approximate(index->relam) && may_scan_in_order(index, keys))
			return true;
	}
	return false;
}

/* A branch of a UNION ALL computes the key itself, as one of its outputs. */
static List *
pathkey_exprs(const PlannerInfo *root, const RelOptInfo *rel)
{
	List *keys = NIL;
	ListCell *cell;
	ListCell *member;

	foreach(cell, root->query_pathkeys)
		foreach(member, lfirst_node(PathKey, cell)->pk_eclass->ec_members)
			if (!((EquivalenceMember *) lfirst(member))->em_is_child)
				keys = lappend(keys, ((EquivalenceMember *) lfirst(member))->em_expr);
	return keys != NIL && IS_OTHER_REL(rel) ? list_concat(keys, rel->reltarget->exprs) : keys;
}

void
statsx_check_approximate_scan(PlannerInfo *root, RelOptInfo *rel)
{
	if (statsx_planning->unplanned != NULL &&
		may_scan_approximately(root, rel, pathkey_exprs(root, rel)))
		statsx_leave_to_stock();
}

/* This loads the method's library, as planning a table with such an index is about to. */
static bool
method_can_order(Oid method)
{
	const IndexAmRoutine *routine = GetIndexAmRoutineByAmId(method, false);

	return routine->amcanorder || routine->amcanorderbyop;
}

/* The parser or the plan cache has locked the table. */
static bool
has_approximate_index(Oid relid)
{
	Relation table = table_open(relid, NoLock);
	bool found = false;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		HeapTuple index = SearchSysCache1(RELOID, ObjectIdGetDatum(lfirst_oid(cell)));
		Oid method;

		if (!HeapTupleIsValid(index))
			continue; /* dropped concurrently */
		method = ((Form_pg_class) GETSTRUCT(index))->relam;
		ReleaseSysCache(index);
		found |= method_is_approximate(method) && method_can_order(method);
	}
	table_close(table, NoLock);
	return found;
}

static bool
reads_approximate_index(Node *node, void *arg)
{
	const RangeTblEntry *rte = (const RangeTblEntry *) node;

	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
		return rte->rtekind == RTE_RELATION && has_approximate_index(rte->relid);
	return IsA(node, Query) &&
		   query_tree_walker((Query *) node, reads_approximate_index, arg, QTW_EXAMINE_RTES_BEFORE);
}

static bool
finds_nearest(Node *node, void *arg)
{
	Query *query = (Query *) node;

	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, finds_nearest, arg);
	if (has_distance(get_sortgrouplist_exprs(query->sortClause, query->targetList), InvalidOid) &&
		reads_approximate_index(node, arg))
		return true;
	return query_tree_walker(query, finds_nearest, arg, 0);
}

/* A function may be inlined, and children and foreign tables have indexes of their own. */
static bool
may_reach_approximate_index(Node *node, void *arg)
{
	const RangeTblEntry *rte = (const RangeTblEntry *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, may_reach_approximate_index, arg,
								 QTW_EXAMINE_RTES_BEFORE);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, may_reach_approximate_index, arg);
	if (rte->rtekind != RTE_RELATION)
		return rte->rtekind == RTE_FUNCTION;
	return rte->relkind == RELKIND_FOREIGN_TABLE || has_subclass(rte->relid) ||
		   has_approximate_index(rte->relid);
}

/* Hints that were read before our hook last for one planning, so a second must not be risked. */
bool
statsx_expects_approximate_scan(Query *query)
{
	if (statsx_may_have_outer_hints(statsx_planning->other_hooks))
		return may_reach_approximate_index((Node *) query, NULL);
	return finds_nearest((Node *) query, NULL);
}

void
statsx_approximate_init(void)
{
	CacheRegisterSyscacheCallback(AMOID, count_method_change, 0);
}
