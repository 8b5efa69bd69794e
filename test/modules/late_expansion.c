/*
 * late_expansion.c
 *    Expands inheritance parents while paths are being built, as TimescaleDB does.
 *
 * With late_expansion.size_first off, each child is given paths before the next
 * is sized.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "fmgr.h"
#include "optimizer/appendinfo.h"
#include "optimizer/cost.h"
#include "optimizer/inherit.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "utils/guc.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

static planner_hook_type previous_planner;
static set_rel_pathlist_hook_type previous_rel_pathlist;
static bool size_first = true;

/* A table's entry has no other use for this field. */
#define DEFERRED(rte) ((rte)->ctename)

static PlannedStmt *
defer_expansion(Query *query, const char *text, int options, ParamListInfo params)
{
	ListCell *cell;

	foreach(cell, query->commandType == CMD_SELECT ? query->rtable : NIL)
	{
		RangeTblEntry *rte = lfirst(cell);

		if (rte->relkind == RELKIND_RELATION && rte->inh && has_subclass(rte->relid))
		{
			rte->inh = false;
			DEFERRED(rte) = "deferred";
		}
	}
	return (previous_planner ? previous_planner : standard_planner)(query, text, options, params);
}

static void
size_child(PlannerInfo *root, RelOptInfo *parent, RelOptInfo *child)
{
	AppendRelInfo *link = root->append_rel_array[child->relid];

	child->reltarget->exprs =
		(List *) adjust_appendrel_attrs(root, (Node *) parent->reltarget->exprs, 1, &link);
	child->has_eclass_joins = parent->has_eclass_joins;
	add_child_rel_equivalences(root, link, parent, child);
	check_index_predicates(root, child);
	set_baserel_size_estimates(root, child);
	parent->tuples = parent->rows += child->rows;
}

static void
expand(PlannerInfo *root, RelOptInfo *parent, RangeTblEntry *rte)
{
	int first_child = root->simple_rel_array_size;
	List *children = NIL;
	ListCell *cell;

	rte->inh = true;
	expand_inherited_rtentry(root, parent, rte, parent->relid);
	parent->rows = 0;
	parent->pathlist = parent->partial_pathlist = parent->ppilist = NIL;
	for (int rti = first_child; rti < root->simple_rel_array_size; rti++)
		children = lappend(children, root->simple_rel_array[rti]);
	foreach(cell, size_first ? children : NIL)
		size_child(root, parent, lfirst(cell));
	foreach(cell, children)
	{
		RelOptInfo *child = lfirst(cell);

		if (!size_first)
			size_child(root, parent, child);
		add_path(child, create_seqscan_path(root, child, NULL, 0));
		create_index_paths(root, child);
		set_rel_pathlist_hook(root, child, child->relid, root->simple_rte_array[child->relid]);
		set_cheapest(child);
	}
	add_paths_to_append_rel(root, parent, children);
}

static void
rel_pathlist(PlannerInfo *root, RelOptInfo *rel, Index rti, RangeTblEntry *rte)
{
	if (rte->rtekind == RTE_RELATION && DEFERRED(rte) != NULL)
	{
		DEFERRED(rte) = NULL;
		expand(root, rel, rte);
	}
	if (previous_rel_pathlist)
		previous_rel_pathlist(root, rel, rti, rte);
}

void
_PG_init(void)
{
	DefineCustomBoolVariable("late_expansion.size_first",
							 "Sizes all children before any has paths.", NULL, &size_first, true,
							 PGC_USERSET, 0, NULL, NULL, NULL);
	previous_planner = planner_hook;
	planner_hook = defer_expansion;
	previous_rel_pathlist = set_rel_pathlist_hook;
	set_rel_pathlist_hook = rel_pathlist;
}
