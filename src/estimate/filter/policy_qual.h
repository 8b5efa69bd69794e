/*
 * policy_qual.h
 *    Brings a policy's qual into the simplest form that it has for this role and its settings.
 */
#ifndef STATSX_ESTIMATE_FILTER_POLICY_QUAL_H
#define STATSX_ESTIMATE_FILTER_POLICY_QUAL_H

#include "nodes/pathnodes.h"

/*
 * A qual that passes the same rows, with settings and stable functions replaced
 * by their values; it may be a Const.  NULL if only the executor will know them.
 */
extern Expr *statsx_policy_simplify(PlannerInfo *root, Expr *qual, Oid relid, double *budget);

#endif
