/*
 * index_selectivity.c
 *    Makes index scans cost what the corrected row counts imply.
 *
 * An access method multiplies the selectivities of the index's clauses itself.
 * So it is shown a copy of the path in which each clause has a preset
 * selectivity: its share of the rows that pass the clauses before it.  That
 * serves a B-tree, which also asks about the leading clauses alone.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "optimizer/optimizer.h"

#include "compat.h"
#include "estimate/filter/selectivity.h"
#include "estimate/join/join.h"
#include "planner/paths/index_selectivity.h"

/* The access method's own function for one index. */
typedef struct Replaced
{
	Oid access_method;
	amcostestimate_function estimate;
} Replaced;

/* One clause of an index path, and the selectivity of it and those of its kind before it. */
typedef struct Link
{
	IndexClause *clause;
	Selectivity joint;
} Link;

typedef struct Chain
{
	int count;
	Link *links;
} Chain;

static void
extend_chain(Chain *chain, IndexClause *clause)
{
	chain->links[chain->count++].clause = clause;
}

/* A clause of no relation is cached whatever the caller, and never paired into a range. */
static void
preset_selectivity(IndexClause *clause, Selectivity selectivity)
{
	RestrictInfo *rinfo = palloc(sizeof(RestrictInfo));

	*rinfo = *linitial_node(RestrictInfo, clause->indexquals);
	statsx_forget_clause_relations(rinfo);
	rinfo->norm_selec = selectivity;
	clause->indexquals = list_make1(rinfo);
}

static void
preset_chain(const Chain *chain)
{
	Selectivity last = chain->links[chain->count - 1].joint;
	Selectivity before = 1;

	for (int i = 0; i < chain->count; i++)
	{
		Selectivity joint = Min(Max(chain->links[i].joint, last), before);

		preset_selectivity(chain->links[i].clause, before > 0 ? joint / before : 1);
		before = joint;
	}
}

/* The clauses of a partial index's predicate are given: core multiplies by them afterwards. */
static bool
correct_filter_clauses(const StatsxQueryRows *query, const IndexOptInfo *index, Chain *chain)
{
	RelOptInfo *rel = index->rel;
	StatsxTableScan *scan = query->scans[rel->relid];
	List *prefix = list_difference_ptr(rel->baserestrictinfo, index->indrestrictinfo);
	Selectivity given;

	if (chain->count == 0 || (scan->method == STATSX_BY_COLUMNS && query->factors[rel->relid] == 1))
		return false;
	given = prefix != NIL ? statsx_scan_selectivity(scan, prefix) : 1;
	if (given <= 0 || rel->tuples <= 0)
		return false;
	for (int i = 0; i < chain->count; i++)
	{
		prefix = list_append_unique_ptr(prefix, chain->links[i].clause->rinfo);
		if (list_length(prefix) == list_length(rel->baserestrictinfo))
			chain->links[i].joint = rel->rows / rel->tuples / given;
		else
			chain->links[i].joint =
				Max(statsx_scan_selectivity(scan, prefix), rel->rows / rel->tuples) / given;
	}
	preset_chain(chain);
	return true;
}

static bool
correct_join_clauses(const StatsxQueryRows *query, const RelOptInfo *rel, Chain *chain)
{
	StatsxJoinGraph *graph = query->graph;
	StatsxTableSet own = statsx_graph_tables(graph, rel->relids);
	StatsxTableSet sources = 0;
	StatsxClassSet classes = 0;
	Selectivity joint = 1;
	int from;
	int to;

	for (int i = 0; i < chain->count; i++)
	{
		RestrictInfo *rinfo = chain->links[i].clause->rinfo;

		classes |= statsx_graph_class_of(graph, rinfo);
		sources |= statsx_graph_tables(graph, rinfo->clause_relids) & ~own;
		if (i + 1 < chain->count)
			joint *=
				clause_selectivity(query->root, (Node *) rinfo, (int) rel->relid, JOIN_INNER, NULL);
		chain->links[i].joint = joint;
	}
	if (own == 0 || pg_popcount64(sources) != 1 || chain->count > STATSX_MAX_KEY_COLUMNS)
		return false;
	from = statsx_next_bit(sources, -1);
	to = statsx_next_bit(own, -1);

	/* Only the whole key of the two tables: a part of it would need an index of its own. */
	if (classes == 0 || classes != (graph->tables[from]->classes & graph->tables[to]->classes))
		return false;
	chain->links[chain->count - 1].joint =
		statsx_join_fanout(graph, from, to, classes) / graph->tables[to]->tuples;
	preset_chain(chain);
	return true;
}

/* The path itself if there is nothing to correct. */
static IndexPath *
corrected_path(const StatsxQueryRows *query, IndexPath *path)
{
	const RelOptInfo *rel = path->indexinfo->rel;
	int nclauses = list_length(path->indexclauses);
	IndexPath *copy = memcpy(palloc(sizeof(IndexPath)), path, sizeof(IndexPath));
	Chain filters = {.links = palloc(nclauses * sizeof(Link))};
	Chain joins = {.links = palloc(nclauses * sizeof(Link))};
	bool corrected;
	ListCell *cell;

	copy->indexclauses = NIL;
	foreach(cell, path->indexclauses)
	{
		IndexClause *clause =
			memcpy(palloc(sizeof(IndexClause)), lfirst(cell), sizeof(IndexClause));

		copy->indexclauses = lappend(copy->indexclauses, clause);
		if (clause->lossy || list_length(clause->indexquals) != 1)
			continue;
		if (list_member_ptr(rel->baserestrictinfo, clause->rinfo))
			extend_chain(&filters, clause);
		else if (query->graph != NULL && statsx_graph_class_of(query->graph, clause->rinfo) != 0)
			extend_chain(&joins, clause);
	}
	corrected = correct_filter_clauses(query, path->indexinfo, &filters);
	if (joins.count > 0)
		corrected |= correct_join_clauses(query, rel, &joins);
	return corrected ? copy : path;
}

static amcostestimate_function
original_function(const StatsxQueryRows *query, Oid access_method)
{
	ListCell *cell;

	foreach(cell, query->index_cost)
		if (((Replaced *) lfirst(cell))->access_method == access_method)
			return ((Replaced *) lfirst(cell))->estimate;
	return NULL;
}

/* Another extension may have expanded the table since, or copied its index to another relation. */
static bool
is_estimated(const StatsxQueryRows *query, const RelOptInfo *rel)
{
	return query->scans[rel->relid] != NULL && query->scans[rel->relid]->rel == rel;
}

static void
estimate_index_cost(PlannerInfo *root, IndexPath *path, double loops, Cost *startup, Cost *total,
					Selectivity *selectivity, double *correlation, double *pages)
{
	StatsxQueryRows *query = statsx_query_rows(root);
	Oid access_method = path->indexinfo->relam;
	amcostestimate_function estimate = query ? original_function(query, access_method) : NULL;

	if (estimate == NULL)
		estimate = GetIndexAmRoutineByAmId(access_method, false)->amcostestimate;
	else if (path->indexclauses != NIL && is_estimated(query, path->indexinfo->rel))
	{
		MemoryContext caller = MemoryContextSwitchTo(query->context);

		path = corrected_path(query, path);
		MemoryContextSwitchTo(caller);
	}
	estimate(root, path, loops, startup, total, selectivity, correlation, pages);
}

/* An index to which another extension has given a function of its own is left alone. */
void
statsx_correct_index_costs(StatsxQueryRows *query, RelOptInfo *rel)
{
	MemoryContext caller = MemoryContextSwitchTo(query->context);
	ListCell *cell;

	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);
		amcostestimate_function own = (amcostestimate_function) index->amcostestimate;

		if (original_function(query, index->relam) == NULL)
		{
			Replaced *replaced = palloc(sizeof(Replaced));

			*replaced = (Replaced){index->relam, own};
			query->index_cost = lappend(query->index_cost, replaced);
		}
		if (original_function(query, index->relam) == own)
			index->amcostestimate = estimate_index_cost;
	}
	MemoryContextSwitchTo(caller);
}
