/*
 * eval_cost.h
 *    What evaluating an expression costs.
 *
 * The unit is that of a function's COST: one cheap operator on one narrow value.
 */
#ifndef STATSX_ESTIMATE_FILTER_EVAL_COST_H
#define STATSX_ESTIMATE_FILTER_EVAL_COST_H

#include "nodes/pathnodes.h"

/* A value of this many bytes doubles the cost of an evaluation. */
#define STATSX_BYTES_PER_COST 128.0

/* One evaluation on narrow values; at least one. */
extern double statsx_evaluation_cost(Node *expr);

/*
 * Core runs a filter's operators on each frequent value of a column, once for
 * every member of an IN list.  Can the relation's filter afford this many?
 * InvalidAttrNumber stands for an expression, which any clause may be about.
 */
extern bool statsx_filter_affords(const RelOptInfo *rel, AttrNumber attnum, int nvalues);

#endif
