/*
 * projection.h
 *    Samples of expressions over the columns of a table, or of a list of constants.
 */
#ifndef STATSX_ESTIMATE_RELATION_PROJECTION_H
#define STATSX_ESTIMATE_RELATION_PROJECTION_H

#include "estimate/relation/samples.h"

/* The relation's columns that some expressions read. */
extern Bitmapset *statsx_needed_columns(const List *exprs, const RelOptInfo *rel);

/* The input has the relation's columns under their own numbers.  Either may be NULL. */
extern StatsxSamples *statsx_project(StatsxSampler *sampler, PlannerInfo *root,
									 const RelOptInfo *rel, const StatsxSamples *input,
									 const List *exprs);

/* StatsxSampler.read, for a table. */
extern StatsxSamples *statsx_table_samples(StatsxSampler *sampler, StatsxTableScan *scan,
										   const List *exprs);

/* False for a type whose values cannot be kept in a sample, such as an anonymous record. */
extern bool statsx_sampled_type(Oid typid, Oid collation, StatsxType *type);

/* A Const for each expression, if all their values are known while planning; else NIL. */
extern List *statsx_as_constants(StatsxSampler *sampler, PlannerInfo *root, List *exprs);

#endif
