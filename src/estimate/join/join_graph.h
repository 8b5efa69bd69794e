/*
 * join_graph.h
 *    The sampled tables of one query, and the equalities that join them.
 *
 * A class is a set of columns that the query equates: an EquivalenceClass, or
 * an outer join's clause. All classes that two tables share make up their join
 * key, so composite keys need no declaration.  A "table" is any base relation
 * that has samples, and a "column" may be an expression.
 */
#ifndef STATSX_ESTIMATE_JOIN_JOIN_GRAPH_H
#define STATSX_ESTIMATE_JOIN_JOIN_GRAPH_H

#include "estimate/budget/budget.h"
#include "estimate/join/probe.h"
#include "estimate/join/sampler.h"

/* Sets of tables and of classes are bit masks.  What does not fit is left to core. */
#define STATSX_MASK_BITS 64

typedef uint64 StatsxTableSet;
typedef uint64 StatsxClassSet;

#define STATSX_BIT(n) (UINT64CONST(1) << (n))
#define statsx_foreach_bit(n, mask) \
	for (int(n) = statsx_next_bit(mask, -1); (n) >= 0; (n) = statsx_next_bit(mask, n))

static inline int
statsx_next_bit(uint64 mask, int previous)
{
	if (previous >= 0)
		mask &= ~UINT64CONST(1) << previous;
	return mask == 0 ? -1 : pg_rightmost_one_pos64(mask);
}

typedef struct StatsxJoinTable
{
	RelOptInfo *rel;
	StatsxTableScan *scan; /* NULL for a subquery or the like */
	List *exprs;		   /* that its samples hold; see statsx_graph_column() */
	StatsxClassSet classes;
	AttrNumber attnums[STATSX_MASK_BITS]; /* by class */
	StatsxTableSet neighbors;			  /* through inner joins */
	int nsamples;
	StatsxRelSample rel_samples[STATSX_MAX_REL_SAMPLES];
	double rows;   /* that pass its filter */
	double tuples; /* that the relation samples stand for */
	int hits;

	List *edges; /* private */
	List *lookups;
} StatsxJoinTable;

typedef struct StatsxEdge
{
	int from;
	int to;
	StatsxClassSet classes;
	StatsxProbe *probes; /* one for each pair of relation samples; the source's varies fastest */
	double corrections[STATSX_MAX_REL_SAMPLES]; /* of the matches in each of the target's */

	/* Before filters.  See StatsxKeyMap. */
	double fanout;
	double skew;
	double rate; /* the share of the target that is sampled */

	double filtered_fanout; /* see statsx_join_fanout(); negative until it is known */

	/* Among the source's filtered rows, for key_count.c; negative until they are known. */
	double source_keys;
	double rows_per_key; /* as a row finds them */
} StatsxEdge;

typedef struct StatsxJoinGraph
{
	PlannerInfo *root;
	StatsxSampler *sampler;
	MemoryContext context;
	StatsxBudget *budget; /* the planner sets it, if indexes may be probed */
	int ntables;
	StatsxJoinTable *tables[STATSX_MASK_BITS];
	int nrels;
	int *table_numbers;		/* see statsx_graph_table_number() */
	StatsxTableSet outputs; /* whose rows every join sample keeps */

	int nclasses;
	const void *origins[STATSX_MASK_BITS]; /* EquivalenceClass; NULL for an outer join's clause */
	StatsxClassSet inner_classes;

	struct JoinSampleIndex_hash *join_samples; /* for join.c */
	MemoryContext scratch;
	struct StatsxKeyLookups *key_lookups; /* for key_lookup.c */
} StatsxJoinGraph;

/*
 * NULL unless two sampled tables are joined.  The samples also hold "outputs",
 * a list of StatsxJoinKey, where they can.
 */
extern StatsxJoinGraph *statsx_join_graph(StatsxSampler *sampler, PlannerInfo *root,
										  const List *outputs);

/* Where the table's samples hold an expression.  Others come after its own columns. */
extern AttrNumber statsx_graph_column(const StatsxJoinTable *table, const Node *expr);

/* -1 for a relation that is not in the graph, such as one that an extension has added since. */
static inline int
statsx_graph_table_number(const StatsxJoinGraph *graph, int rti)
{
	return graph != NULL && rti < graph->nrels ? graph->table_numbers[rti] : -1;
}

extern StatsxTableSet statsx_graph_tables(const StatsxJoinGraph *graph, const Bitmapset *relids);
extern StatsxClassSet statsx_graph_classes(const StatsxJoinGraph *graph, StatsxTableSet tables);

/* The class whose equality a join clause states, as a set; empty if there is none. */
extern StatsxClassSet statsx_graph_class_of(const StatsxJoinGraph *graph,
											const RestrictInfo *rinfo);

/* The tables of a set that inner joins within it connect with one of them. */
extern StatsxTableSet statsx_graph_component(const StatsxJoinGraph *graph, StatsxTableSet tables,
											 int table);

/* Both tables must have these classes.  The edge may use fewer, if they are very many. */
extern StatsxEdge *statsx_graph_edge(StatsxJoinGraph *graph, int from, int to,
									 StatsxClassSet classes);

#endif
