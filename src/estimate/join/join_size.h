/*
 * join_size.h
 *    The rows of a join as the planner builds it, of any type and of any inputs.
 */
#ifndef STATSX_ESTIMATE_JOIN_JOIN_SIZE_H
#define STATSX_ESTIMATE_JOIN_JOIN_SIZE_H

#include "estimate/join/join_graph.h"

/* The sampled tables whose rows reach a join's output as they do in an inner join. */
extern StatsxTableSet statsx_visible_tables(const StatsxJoinGraph *graph, const Bitmapset *relids);

typedef struct StatsxJoinSize
{
	double rows;

	/* The clauses that were estimated from samples, and their joint selectivity. */
	List *clauses;
	Selectivity selectivity;
	Selectivity matched; /* as a semi-join's; negative for an inner join */
} StatsxJoinSize;

/*
 * Core's estimate must still be in joinrel->rows.  The inputs may come in either
 * order.  Returns false if no clause joins two sampled tables.
 */
extern bool statsx_join_size(StatsxJoinGraph *graph, const RelOptInfo *joinrel,
							 const RelOptInfo *outer, const RelOptInfo *inner,
							 SpecialJoinInfo *sjinfo, const List *restrictlist,
							 StatsxJoinSize *size);

/* The rows that a scan returns for each row of the relations it takes values from; or negative. */
extern double statsx_parameterized_rows(StatsxJoinGraph *graph, const RelOptInfo *rel,
										const ParamPathInfo *parameters);

#endif
