/*
 * review.c
 *    Walks an executed plan, and checks its scans, joins and groupings.
 *
 * A join or grouping is blamed only for the error that its inputs do not
 * explain.  A scan that a nested loop drives by a key is part of that join: its
 * key columns are the join's, and so is the error of its estimate.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_class.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/relcache.h"
#include "utils/syscache.h"

#include "observe/feedback/plan_columns.h"
#include "observe/feedback/review.h"
#include "policy/misestimate.h"

typedef struct Walk
{
	StatsxPlanMap map;
	List *findings;
	Bitmapset *subplans; /* those already visited; several nodes may share one */
	bool limited;
} Walk;

/* One node on the way down. */
typedef struct Visit
{
	Walk *walk;
	struct Visit *above;
	PlanState *node;
	StatsxPosition position;
	bool partial; /* parallel workers share its rows among them */
	StatsxInputError input_error;
	StatsxReferences keys; /* of a join; the scans below a nested loop add theirs */
} Visit;

static double visit_node(Visit *visit);

static StatsxFinding *
finding_for(Walk *walk, Index varno, StatsxUse use, Bitmapset *attnums)
{
	StatsxFinding *finding;
	ListCell *cell;

	foreach(cell, walk->findings)
	{
		finding = lfirst(cell);
		if (finding->varno == varno && finding->use == use && bms_equal(finding->attnums, attnums))
			return finding;
	}
	finding = palloc(sizeof(StatsxFinding));
	*finding = (StatsxFinding){.varno = varno,
							   .relid = rt_fetch(varno, walk->map.rtable)->relid,
							   .use = use,
							   .attnums = attnums};
	walk->findings = lappend(walk->findings, finding);
	return finding;
}

static bool
is_conclusive(const Visit *visit, StatsxRowCounts rows)
{
	StatsxDemand demand = visit->position.demand;

	return demand == STATSX_DRAINED || (demand == STATSX_STOPPED && rows.actual > rows.estimated);
}

static void
add_rows(StatsxFinding *finding, const StatsxReferences *references, StatsxRowCounts rows)
{
	finding->generic |= references->generic;
	finding->computed |= references->computed;
	finding->rows.estimated += rows.estimated;
	finding->rows.actual += rows.actual;
}

/* The nested loop above that sets one of these parameters, or NULL. */
static Visit *
driving_join(const Visit *visit, const Bitmapset *params)
{
	ListCell *cell;

	for (Visit *join = visit->above; join != NULL && params != NULL; join = join->above)
		if (IsA(join->node, NestLoopState))
			foreach(cell, ((NestLoop *) join->node->plan)->nestParams)
				if (bms_is_member(lfirst_node(NestLoopParam, cell)->paramno, params))
					return join;
	return NULL;
}

/* The planner leaves out the clauses that a partial index's predicate implies. */
static List *
index_scan_clauses(const Plan *plan, Relation index, const List *conditions)
{
	List *predicate = RelationGetIndexPredicate(index);

	ChangeVarNodes((Node *) predicate, 1, (int) ((const Scan *) plan)->scanrelid, 0);
	return list_concat(list_concat(predicate, conditions), plan->qual);
}

static List *
scan_clauses(const PlanState *node)
{
	const Plan *plan = node->plan;

	switch (nodeTag(plan))
	{
		case T_IndexScan:
			return index_scan_clauses(plan, ((const IndexScanState *) node)->iss_RelationDesc,
									  ((const IndexScan *) plan)->indexqualorig);
		case T_IndexOnlyScan:
			return index_scan_clauses(plan, ((const IndexOnlyScanState *) node)->ioss_RelationDesc,
									  ((const IndexOnlyScan *) plan)->recheckqual);
		case T_BitmapHeapScan:
			return list_concat_copy(((const BitmapHeapScan *) plan)->bitmapqualorig, plan->qual);
		case T_ForeignScan:
			return list_concat_copy(((const ForeignScan *) plan)->fdw_recheck_quals, plan->qual);
		default:
			return plan->qual;
	}
}

/* Sorts a scan's clauses into its filter and the keys of joins.  True if there is such a key. */
static bool
sort_clauses(const Visit *visit, StatsxReferences *filter, Bitmapset **parameterized)
{
	const Plan *plan = visit->node->plan;
	bool driven = false;
	ListCell *cell;

	foreach(cell, scan_clauses(visit->node))
	{
		StatsxReferences own = {0};
		Visit *join;

		statsx_refer_to_clause(&own, &visit->walk->map, plan, lfirst(cell));
		join = driving_join(visit, own.params);
		driven |= join != NULL;
		if (own.generic && own.tables != NIL)
			*parameterized = bms_add_members(
				*parameterized, ((StatsxTableColumns *) linitial(own.tables))->attnums);
		statsx_refer_to_clause(join ? &join->keys : filter, &visit->walk->map, plan, lfirst(cell));
	}

	/* A value from a subquery is one that no statistics could have foreseen. */
	filter->computed |= filter->params != NULL;
	return driven;
}

/* Returns whether the scan's estimate is its own. */
static bool
review_scan(const Visit *visit, StatsxRowCounts rows)
{
	Walk *walk = visit->walk;
	Index scanned = ((Scan *) visit->node->plan)->scanrelid;
	Index named = statsx_named_varno(&walk->map, scanned);
	Oid leaf = rt_fetch(scanned, walk->map.rtable)->relid;
	StatsxFinding *finding = finding_for(walk, named, STATSX_USE_TABLE, NULL);
	StatsxReferences filter = {0};
	Bitmapset *parameterized = NULL;
	bool driven = sort_clauses(visit, &filter, &parameterized);

	if (statsx_node_loops(visit->node) > 0)
		finding->leaves = lappend_oid(finding->leaves, leaf);
	finding = finding_for(
		walk, named, STATSX_USE_FILTER,
		filter.tables ? ((StatsxTableColumns *) linitial(filter.tables))->attnums : NULL);
	finding->generic |= filter.generic;
	finding->parameterized = bms_join(finding->parameterized, parameterized);
	if (driven)
		return false;
	if (is_conclusive(visit, rows))
	{
		add_rows(finding, &filter, rows);
		finding->stopped |= visit->position.demand != STATSX_DRAINED;
		if (statsx_is_misestimate(rows.estimated, rows.actual))
			finding->leaves = lappend_oid(finding->leaves, leaf);
	}
	return true;
}

/* Notes the columns of a join or grouping, and blames each of their tables for its own error. */
static void
review_columns(const Visit *visit, StatsxUse use, const StatsxReferences *references,
			   StatsxRowCounts rows)
{
	double corrected = statsx_corrected_estimate(rows.estimated, rows.actual, visit->input_error);
	bool blamed = !references->united && is_conclusive(visit, rows) &&
				  statsx_is_misestimate(corrected, rows.actual);
	ListCell *cell;

	foreach(cell, references->tables)
	{
		const StatsxTableColumns *table = lfirst(cell);
		StatsxFinding *finding = finding_for(visit->walk, table->varno, use, table->attnums);

		if (blamed)
			add_rows(finding, references, rows);
	}
}

static List *
join_clauses(const Plan *plan)
{
	List *clauses = list_copy(((const Join *) plan)->joinqual);
	ListCell *cell;

	if (IsA(plan, HashJoin))
		return list_concat(clauses, ((const HashJoin *) plan)->hashclauses);
	if (IsA(plan, MergeJoin))
		return list_concat(clauses, ((const MergeJoin *) plan)->mergeclauses);
	foreach(cell, ((const NestLoop *) plan)->nestParams)
		clauses = lappend(clauses, lfirst_node(NestLoopParam, cell)->paramval);
	return clauses;
}

static void
review_join(Visit *visit, StatsxRowCounts rows)
{
	const Plan *plan = visit->node->plan;
	ListCell *cell;

	foreach(cell, join_clauses(plan))
		statsx_refer_to_clause(&visit->keys, &visit->walk->map, plan, lfirst(cell));

	/* An outer join's own filter is part of its estimate, but no key. */
	visit->keys.computed |= plan->qual != NIL;
	review_columns(visit, STATSX_USE_JOIN, &visit->keys, rows);
}

/* Under HAVING, and in each worker's share, the rows are not the number of groups. */
static void
review_grouping(const Visit *visit, int ncolumns, const AttrNumber *positions, StatsxRowCounts rows)
{
	const Plan *plan = visit->node->plan;
	bool in_sets = IsA(plan, Agg) && ((const Agg *) plan)->groupingSets != NIL;
	StatsxReferences columns = {0};

	for (int i = 0; i < ncolumns; i++)
		statsx_refer_to_output(&columns, &visit->walk->map, plan->lefttree, positions[i]);
	if (in_sets || plan->qual != NIL || visit->partial)
		rows = (StatsxRowCounts){0};
	review_columns(visit, STATSX_USE_GROUP, &columns, rows);
}

/* Could the planner answer it with the first row of an index, as it can min() and max()? */
static bool
wants_extremes(const AggState *node)
{
	ListCell *cell;

	foreach(cell, node->aggs)
	{
		Oid aggregate = lfirst_node(Aggref, cell)->aggfnoid;

		if (!OidIsValid(GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop,
										ObjectIdGetDatum(aggregate))))
			return false;
	}
	return node->aggs != NIL;
}

/* Returns whether the node's estimate is one that the nodes above it have built on. */
static bool
review_node(Visit *visit, StatsxRowCounts rows)
{
	const Plan *plan = visit->node->plan;
	const ForeignScan *foreign = (const ForeignScan *) plan;
	const Agg *agg = (const Agg *) plan;
	const Group *group = (const Group *) plan;
	const Unique *unique = (const Unique *) plan;

	switch (nodeTag(plan))
	{
		case T_SeqScan:
		case T_IndexScan:
		case T_IndexOnlyScan:
		case T_BitmapHeapScan:
			return review_scan(visit, rows);
		case T_ForeignScan:
			/* A join or a change that was pushed down is no scan of one table. */
			return foreign->scan.scanrelid == 0 || foreign->operation != CMD_SELECT ||
				   review_scan(visit, rows);
		case T_NestLoop:
		case T_HashJoin:
		case T_MergeJoin:
			review_join(visit, rows);
			break;
		case T_Limit:
			visit->walk->limited = true;
			break;
		case T_Agg:
			visit->walk->limited |= agg->numCols == 0 && wants_extremes((AggState *) visit->node);
			review_grouping(visit, agg->numCols, agg->grpColIdx, rows);
			break;
		case T_Group:
			review_grouping(visit, group->numCols, group->grpColIdx, rows);
			break;
		case T_Unique:
			review_grouping(visit, unique->numCols, unique->uniqColIdx, rows);
			break;
		default:
			break;
	}
	return true;
}

static bool
visit_child(PlanState *child, Visit *parent)
{
	Walk *walk = parent->walk;
	const SubPlan *subplan = statsx_subplan_of(parent->node, child);
	Visit visit = {.walk = walk,
				   .above = parent,
				   .node = child,
				   .position = statsx_child_position(parent->node, &parent->position, child)};

	if (subplan == NULL)
	{
		parent->input_error = statsx_add_input_error(parent->input_error, visit_node(&visit));
		parent->partial |= visit.partial && visit.position.gather != parent->node;
	}
	else if (!bms_is_member(subplan->plan_id, walk->subplans))
	{
		walk->subplans = bms_add_member(walk->subplans, subplan->plan_id);
		visit_node(&visit);
	}
	return false;
}

/* These return their input's rows, but a rescan or a worker may have counted them otherwise. */
static bool
passes_rows_on(const PlanState *node)
{
	return IsA(node, HashState) || IsA(node, SortState) || IsA(node, MaterialState) ||
		   IsA(node, MemoizeState) || IsA(node, GatherState) || IsA(node, GatherMergeState);
}

static bool
is_partial_grouping(const Visit *visit)
{
	const PlanState *node = visit->node;

	return visit->partial &&
		   (IsA(node, AggState) || IsA(node, GroupState) || IsA(node, UniqueState));
}

/* Returns the node's actual rows over its estimate; 1 if that is unknown or not its own fault. */
static double
visit_node(Visit *visit)
{
	StatsxRowCounts rows;

	visit->input_error = STATSX_NO_INPUT_ERROR;
	visit->partial = visit->node->plan->parallel_aware;
	planstate_tree_walker(visit->node, visit_child, visit);
	rows = statsx_node_rows(visit->node, &visit->position, visit->partial);
	if (!review_node(visit, rows) || rows.estimated == 0)
		return 1;
	if (passes_rows_on(visit->node) || is_partial_grouping(visit))
		return visit->input_error.low * visit->input_error.high;
	return rows.actual / rows.estimated;
}

StatsxReview
statsx_review(const QueryDesc *query, StatsxDemand demand)
{
	Walk walk = {.map = statsx_plan_map(query->plannedstmt)};
	Visit top = {.walk = &walk, .node = query->planstate, .position.demand = demand};
	StatsxReview review = {.tables = statsx_named_tables(&walk.map)};
	ListCell *cell;

	visit_node(&top);
	review.findings = walk.findings;
	review.limited = walk.limited;
	foreach(cell, walk.map.rtable)
	{
		const RangeTblEntry *rte = lfirst(cell);

		review.opaque |= rte->rtekind == RTE_RELATION && rte->relkind == RELKIND_FOREIGN_TABLE;
	}
	return review;
}
