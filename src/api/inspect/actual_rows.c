/*
 * actual_rows.c
 *    Runs a plan, and tells how many rows each of the planner's relations had.
 *
 * A finished plan does not say which relation a node stands for, and its range
 * table is a new one.  But each entry shares its alias with the planner's, and a
 * relation is produced by the lowest node that has all its scans below it.
 */
#include "postgres.h"

#include <math.h>

#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/snapmgr.h"

#include "api/inspect/actual_rows.h"
#include "common/subxact.h"
#include "compat.h"
#include "observe/feedback/plan_rows.h"

#define UNKNOWN (-1.0)

typedef struct CountedNode
{
	const Plan *plan;
	struct CountedNode *parent; /* NULL at the top of a subplan, too */
	const Alias *alias;			/* of a scan */
	const Alias *first_alias;	/* of any scan at or below it */
	int nscans;					/* at or below it */
	bool partial;				/* parallel workers share its rows */
	double rows;				/* for one loop */
} CountedNode;

typedef struct Run
{
	PlannedStmt *plan;
	const StatsxQueryText *text;
	Bitmapset *subplans; /* a subplan may be reached by several ways */
	List *scans;
} Run;

typedef struct Visit
{
	Run *run;
	PlanState *state;
	StatsxPosition position;
	CountedNode *node;
} Visit;

static CountedNode *count_node(Run *run, PlanState *state, StatsxPosition position);

static const Alias *
scanned_alias(const Run *run, const Plan *plan)
{
	const Scan *scan = (const Scan *) plan;

	switch (nodeTag(plan))
	{
		case T_SeqScan:
		case T_SampleScan:
		case T_IndexScan:
		case T_IndexOnlyScan:
		case T_BitmapHeapScan:
		case T_TidScan:
		case T_TidRangeScan:
		case T_SubqueryScan:
		case T_FunctionScan:
		case T_TableFuncScan:
		case T_ValuesScan:
		case T_CteScan:
		case T_NamedTuplestoreScan:
		case T_WorkTableScan:
		case T_ForeignScan:
		case T_CustomScan:
			return scan->scanrelid > 0 ? rt_fetch(scan->scanrelid, run->plan->rtable)->eref : NULL;
		default:
			return NULL;
	}
}

static bool
count_child(PlanState *state, void *arg)
{
	const Visit *visit = arg;
	const SubPlan *subplan = statsx_subplan_of(visit->state, state);
	StatsxPosition position = statsx_child_position(visit->state, &visit->position, state);
	CountedNode *parent = visit->node;

	if (subplan == NULL)
	{
		CountedNode *child = count_node(visit->run, state, position);

		child->parent = parent;
		parent->nscans += child->nscans;
		parent->partial |= child->partial && position.gather != visit->state;
		if (parent->first_alias == NULL)
			parent->first_alias = child->first_alias;
	}
	else if (!bms_is_member(subplan->plan_id, visit->run->subplans))
	{
		visit->run->subplans = bms_add_member(visit->run->subplans, subplan->plan_id);
		count_node(visit->run, state, position);
	}
	return false;
}

static CountedNode *
count_node(Run *run, PlanState *state, StatsxPosition position)
{
	CountedNode *node = palloc0(sizeof(CountedNode));

	node->plan = state->plan;
	node->partial = state->plan->parallel_aware;
	node->first_alias = node->alias = scanned_alias(run, state->plan);
	if (node->alias != NULL)
	{
		node->nscans = 1;
		run->scans = lappend(run->scans, node);
	}
	planstate_tree_walker(state, count_child, (&(Visit){run, state, position, node}));
	node->rows = position.demand == STATSX_DRAINED && statsx_node_loops(state) > 0 ?
					 rint(statsx_node_rows(state, &position, node->partial).actual) :
					 UNKNOWN;
	return node;
}

/* The end of the subtransaction restores XactReadOnly. */
static void
run_read_only(void *arg)
{
	Run *run = arg;
	QueryDesc *query;

	XactReadOnly = true;
	PushActiveSnapshot(GetActiveSnapshot());
	query = CreateQueryDesc(run->plan, run->text->source, GetActiveSnapshot(), InvalidSnapshot,
							None_Receiver, run->text->params, NULL, INSTRUMENT_ROWS);
	ExecutorStart(query, 0);
	statsx_run_to_completion(query);
	ExecutorFinish(query);
	count_node(run, query->planstate, (StatsxPosition){.demand = STATSX_DRAINED});
	ExecutorEnd(query);
	FreeQueryDesc(query);
	PopActiveSnapshot();
}

List *
statsx_count_scans(PlannedStmt *plan, const StatsxQueryText *text)
{
	Run run = {.plan = plan, .text = text};
	ErrorData *error = statsx_subxact_run(run_read_only, &run, STATSX_SUBXACT_ROLLBACK);

	if (error != NULL)
		statsx_subxact_rethrow(error);
	return run.scans;
}

static List *level_aliases(const PlannerInfo *root);

/* The relation's own, and those of its partitions or of its subquery's relations. */
static List *
relation_aliases(const PlannerInfo *root, int rti)
{
	const RangeTblEntry *rte = root->simple_rte_array[rti];
	const RelOptInfo *rel = root->simple_rel_array[rti];
	List *aliases = list_make1(rte->eref);
	ListCell *cell;

	check_stack_depth();
	if (rel != NULL && rel->subroot != NULL)
		aliases = list_concat(aliases, level_aliases(rel->subroot));
	foreach(cell, rte->inh ? root->append_rel_list : NIL)
	{
		const AppendRelInfo *child = lfirst(cell);

		if ((int) child->parent_relid == rti)
			aliases = list_concat(aliases, relation_aliases(root, (int) child->child_relid));
	}
	return aliases;
}

static List *
level_aliases(const PlannerInfo *root)
{
	List *aliases = NIL;

	for (int rti = 1; rti < root->simple_rel_array_size; rti++)
		if (root->simple_rel_array[rti] != NULL)
			aliases = list_concat(aliases, relation_aliases(root, rti));
	return aliases;
}

/* NIL if one of the relations was not scanned. */
static List *
scans_of(const List *scans, const PlannerInfo *root, const Bitmapset *relids)
{
	List *found = NIL;

	for (int rti = -1; (rti = bms_next_member(relids, rti)) >= 0;)
	{
		const List *aliases = relation_aliases(root, rti);
		int before = list_length(found);
		ListCell *cell;

		foreach(cell, scans)
			if (list_member_ptr(aliases, ((CountedNode *) lfirst(cell))->alias))
				found = lappend(found, lfirst(cell));
		if (list_length(found) == before && root->simple_rte_array[rti]->rtekind != RTE_JOIN)
			return NIL;
	}
	return found;
}

static bool
is_below(const CountedNode *node, const CountedNode *above)
{
	while (node != NULL && node != above)
		node = node->parent;
	return node != NULL;
}

/* The lowest node that has these scans below it; NULL if it has others too. */
static const CountedNode *
node_above(const List *scans)
{
	const CountedNode *node = scans != NIL ? linitial(scans) : NULL;
	ListCell *cell;

	foreach(cell, scans)
		while (node != NULL && !is_below(lfirst(cell), node))
			node = node->parent;
	return node != NULL && node->nscans == list_length(scans) ? node : NULL;
}

/* Does a nested loop of the same level give it a key, so that it returns only the matches? */
static bool
is_parameterized(const CountedNode *node, const PlannerInfo *root)
{
	for (const CountedNode *above = node->parent; above != NULL; above = above->parent)
	{
		ListCell *cell;

		foreach(cell,
				IsA(above->plan, NestLoop) ? ((const NestLoop *) above->plan)->nestParams : NIL)
			if (bms_is_member(lfirst_node(NestLoopParam, cell)->paramno, node->plan->extParam) &&
				list_member_ptr(level_aliases(root), above->first_alias))
				return true;
	}
	return false;
}

static bool
is_grouping(const Plan *plan)
{
	return IsA(plan, Agg) || IsA(plan, Group) || IsA(plan, Unique);
}

/* An Append of partitions that were each aggregated has groups, not their rows. */
static bool
appends_groups(const CountedNode *node, const CountedNode *scan)
{
	if (IsA(node->plan, Append) || IsA(node->plan, MergeAppend))
		for (; scan != node; scan = scan->parent)
			if (is_grouping(scan->plan))
				return true;
	return false;
}

double
statsx_actual_rows(const List *scans, const PlannerInfo *root, const Bitmapset *relids)
{
	const List *own = scans_of(scans, root, relids);
	const CountedNode *node = node_above(own);

	if (node == NULL || is_parameterized(node, root) || appends_groups(node, linitial(own)))
		return UNKNOWN;
	return node->rows;
}

/* A subquery's grouping or a partial one may come first, but costs less or has other rows. */
double
statsx_actual_groups(const List *scans, const PlannerInfo *root, const Path *path)
{
	const CountedNode *node = node_above(scans_of(scans, root, root->all_baserels));

	for (; node != NULL; node = node->parent)
		if (is_grouping(node->plan) && !node->partial && node->plan->plan_rows == path->rows &&
			node->plan->total_cost >= path->total_cost)
			return node->rows;
	return UNKNOWN;
}
