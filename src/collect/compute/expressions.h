/*
 * expressions.h
 *    Statistics of the expressions that a table's indexes are on.
 */
#ifndef STATSX_COLLECT_COMPUTE_EXPRESSIONS_H
#define STATSX_COLLECT_COMPUTE_EXPRESSIONS_H

#include "collect/finish.h"

/* OIDs of the valid indexes that are on expressions and cover every row. */
extern List *statsx_expression_indexes(Relation rel);

/* Evaluates, on the sampled rows, the expressions whose columns the spec summarizes. */
extern void statsx_put_expressions(StatsxVersion *version, Relation rel, const StatsxSpec *spec,
								   const StatsxSampledRows *rows);

#endif
