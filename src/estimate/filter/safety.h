/*
 * safety.h
 *    Which expressions may run on sampled rows.
 */
#ifndef STATSX_ESTIMATE_FILTER_SAFETY_H
#define STATSX_ESTIMATE_FILTER_SAFETY_H

#include "nodes/pathnodes.h"

/* The columns that an expression reads, if it may run on this relation's sample; else NULL. */
extern Bitmapset *statsx_safe_columns(const PlannerInfo *root, Node *expr, Index varno);

/* Of such an expression: does it run nothing but the server's own code? */
extern bool statsx_is_built_in(Node *expr);

/* May its stable functions of constants be evaluated, with the query's parameters? */
extern bool statsx_safe_to_fold(PlannerInfo *root, Node *expr);

#endif
