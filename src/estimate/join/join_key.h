/*
 * join_key.h
 *    Which sides of an equality the samples can compare, and whether that is worth it.
 */
#ifndef STATSX_ESTIMATE_JOIN_JOIN_KEY_H
#define STATSX_ESTIMATE_JOIN_JOIN_KEY_H

#include "estimate/join/sampler.h"

/* A column of one base relation, or an expression over its columns. */
typedef struct StatsxJoinKey
{
	RelOptInfo *rel;
	StatsxTableScan *scan; /* NULL if that is no table */
	Node *expr;
} StatsxJoinKey;

/* NULL if the expression is not over a single relation that may have a sample. */
extern StatsxJoinKey *statsx_join_key(StatsxSampler *sampler, PlannerInfo *root, Node *expr);

/* Of expressions that an operator of these families equates, the StatsxJoinKey to sample. */
extern List *statsx_equated_keys(StatsxSampler *sampler, PlannerInfo *root, const List *exprs,
								 const List *families, Oid collation);

/* Do the two types hash and sort equal values alike? */
extern bool statsx_hash_alike(Oid a, Oid b);

/*
 * A sample that is made for one plan takes some tenths of a millisecond.  So a
 * wrong estimate must be able to cost about this much, in the planner's units.
 */
#define STATSX_MIN_STAKE 1000

/* The share of this many rows that a LIMIT or EXISTS is likely to need; else 1. */
extern double statsx_share_read(PlannerInfo *root, double rows);

/* What producing a share of the rows of a relation that is no table costs, and handling each. */
extern double statsx_relation_stake(const RelOptInfo *rel, double share);

/* The most rows that this many values can find in a table's column; 0 if that is not known. */
extern double statsx_most_matches(StatsxTableScan *scan, AttrNumber attnum, double values);

#endif
