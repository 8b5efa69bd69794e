/*
 * expressions.h
 *    Statistics of the expressions that a table's indexes are on.
 */
#ifndef STATSX_COLLECT_COMPUTE_EXPRESSIONS_H
#define STATSX_COLLECT_COMPUTE_EXPRESSIONS_H

#include "collect/compute/spec.h"
#include "datum/sample.h"

/* Evaluates, on the sampled rows, the expressions whose columns the spec summarizes. */
extern void statsx_put_expressions(StatsxVersion *version, Relation rel, const StatsxSpec *spec,
								   const StatsxSampledRows *rows);

#endif
