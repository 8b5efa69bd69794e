/*
 * index_selectivity.c
 *    The selectivities of an index scan's clauses that the corrected row counts imply.
 *
 * An access method multiplies the selectivities of the index's clauses itself.
 * So each clause gets a conditional one: its share of the rows that pass the
 * clauses before it.  That serves a B-tree, which also asks about the leading
 * clauses alone.
 */
#include "postgres.h"

#include <math.h>

#include "optimizer/optimizer.h"

#include "estimate/filter/selectivity.h"
#include "estimate/join/join.h"
#include "planner/paths/index_selectivity.h"

/* A path's restriction clauses, or its join clauses, in the order of the index. */
typedef struct Clause
{
	RestrictInfo *rinfo;
	int position;	   /* in the path's list */
	Selectivity joint; /* of this clause and those before it */
} Clause;

typedef struct Clauses
{
	int count;
	Clause *items;
} Clauses;

static void
set_conditional(const Clauses *clauses, Selectivity *selectivities)
{
	Selectivity last = clauses->items[clauses->count - 1].joint;
	Selectivity before = 1;

	for (int i = 0; i < clauses->count; i++)
	{
		Selectivity joint = Min(Max(clauses->items[i].joint, last), before);

		selectivities[clauses->items[i].position] = before > 0 ? joint / before : 1;
		before = joint;
	}
}

/* The clauses of a partial index's predicate are given: core multiplies by them afterwards. */
static bool
estimate_restrictions(const StatsxQueryRows *query, const IndexOptInfo *index, Clauses *clauses)
{
	RelOptInfo *rel = index->rel;
	StatsxTableScan *scan = query->scans[rel->relid];
	List *prefix = list_difference_ptr(rel->baserestrictinfo, index->indrestrictinfo);
	Selectivity given;

	if (!statsx_has_corrected_filter(query, rel->relid))
		return false;
	given = prefix != NIL ? statsx_scan_selectivity(scan, prefix) : 1;
	if (given <= 0 || rel->tuples <= 0)
		return false;
	for (int i = 0; i < clauses->count; i++)
	{
		Selectivity joint = rel->rows / rel->tuples;

		prefix = list_append_unique_ptr(prefix, clauses->items[i].rinfo);
		if (list_length(prefix) != list_length(rel->baserestrictinfo))
			joint = fmax(statsx_scan_selectivity(scan, prefix), joint);
		clauses->items[i].joint = joint / given;
	}
	return true;
}

/* Does the scan also find rows that a policy hides, and of which the samples know nothing? */
static bool
finds_hidden_rows(const StatsxQueryRows *query, const IndexPath *path)
{
	const RelOptInfo *rel = path->indexinfo->rel;
	const StatsxTableScan *scan = query->scans[rel->relid];
	List *conditions;
	ListCell *cell;

	if (scan == NULL || scan->policy == NULL)
		return false;
	conditions = list_difference_ptr(rel->baserestrictinfo, path->indexinfo->indrestrictinfo);
	foreach(cell, path->indexclauses)
		conditions = lappend(conditions, lfirst_node(IndexClause, cell)->rinfo);
	return !statsx_policy_is_stated(scan->policy, conditions);
}

static bool
estimate_join_clauses(const StatsxQueryRows *query, const IndexPath *path, Clauses *clauses)
{
	const RelOptInfo *rel = path->indexinfo->rel;
	StatsxJoinGraph *graph = query->graph;
	StatsxTableSet own = statsx_graph_tables(graph, rel->relids);
	StatsxTableSet sources = 0;
	StatsxClassSet classes = 0;
	StatsxClassSet key;
	bool with_hidden_rows = finds_hidden_rows(query, path);
	Selectivity joint = 1;
	double fanout;
	int from;
	int to;

	for (int i = 0; i < clauses->count; i++)
	{
		RestrictInfo *rinfo = clauses->items[i].rinfo;

		classes |= statsx_graph_class_of(graph, rinfo);
		sources |= statsx_graph_tables(graph, rinfo->clause_relids) & ~own;
		if (i + 1 < clauses->count || with_hidden_rows)
			joint *=
				clause_selectivity(query->root, (Node *) rinfo, (int) rel->relid, JOIN_INNER, NULL);
		clauses->items[i].joint = joint;
	}
	if (own == 0 || pg_popcount64(sources) != 1 || clauses->count > STATSX_MAX_KEY_COLUMNS)
		return false;
	from = statsx_next_bit(sources, -1);
	to = statsx_next_bit(own, -1);
	key = graph->tables[from]->classes & graph->tables[to]->classes;

	/* The samples may lack a column that the query equates. */
	if (classes == 0 || (classes & ~key) != 0)
		return false;

	/* A part of the key needs a sample index of its own.  Core's average will do for two tables. */
	if (graph->tables[from]->scan != NULL && classes != key)
		return false;
	fanout = statsx_join_fanout(graph, from, to, classes);
	clauses->items[clauses->count - 1].joint = with_hidden_rows ?
												   Max(fanout / Max(rel->tuples, 1), joint) :
												   fanout / graph->tables[to]->tuples;
	return true;
}

static bool
has_constant(const EquivalenceClass *class)
{
	while (class != NULL && class->ec_merged != NULL)
		class = class->ec_merged;
	return class != NULL && class->ec_has_const;
}

/*
 * Before 16, core keeps an outer or anti join's "a.tenant = b.tenant" although it has
 * given both sides the same constant.  A partition's copy loses the mark that it is
 * redundant, and its index seems to find a tenant's share of one tenant's rows.
 */
static bool
repeats_restriction(const IndexPath *path, const IndexClause *clause)
{
	const List *restrictions = path->indexinfo->rel->baserestrictinfo;
	ListCell *cell;

	if (list_member_ptr(restrictions, clause->rinfo) || !has_constant(clause->rinfo->left_ec) ||
		!has_constant(clause->rinfo->right_ec))
		return false;
	foreach(cell, path->indexclauses)
	{
		const IndexClause *other = lfirst(cell);

		if (other->indexcol == clause->indexcol && list_member_ptr(restrictions, other->rinfo))
			return true;
	}
	return false;
}

Selectivity *
statsx_index_selectivities(const StatsxQueryRows *query, const IndexPath *path)
{
	const RelOptInfo *rel = path->indexinfo->rel;
	int nclauses = list_length(path->indexclauses);
	Selectivity *selectivities = palloc(nclauses * sizeof(Selectivity));
	Clauses restrictions = {.items = palloc(nclauses * sizeof(Clause))};
	Clauses joins = {.items = palloc(nclauses * sizeof(Clause))};
	bool has_repeats = false;
	bool has_restrictions;
	bool has_joins;

	for (int i = 0; i < nclauses; i++)
	{
		const IndexClause *clause = list_nth(path->indexclauses, i);

		selectivities[i] = -1;
		if (clause->lossy || list_length(clause->indexquals) != 1)
			continue;
		if (repeats_restriction(path, clause))
		{
			selectivities[i] = 1;
			has_repeats = true;
		}
		else if (list_member_ptr(rel->baserestrictinfo, clause->rinfo))
			restrictions.items[restrictions.count++] = (Clause){clause->rinfo, i, 1};
		else if (query->graph != NULL && statsx_graph_class_of(query->graph, clause->rinfo) != 0)
			joins.items[joins.count++] = (Clause){clause->rinfo, i, 1};
	}
	has_restrictions =
		restrictions.count > 0 && estimate_restrictions(query, path->indexinfo, &restrictions);
	has_joins = joins.count > 0 && estimate_join_clauses(query, path, &joins);
	if (has_restrictions)
		set_conditional(&restrictions, selectivities);
	if (has_joins)
		set_conditional(&joins, selectivities);
	return has_repeats || has_restrictions || has_joins ? selectivities : NULL;
}
