/*
 * approximate.h
 *    Leaves to the stock planner every statement that an approximate index could serve.
 */
#ifndef STATSX_PLANNER_APPROXIMATE_H
#define STATSX_PLANNER_APPROXIMATE_H

#include "nodes/pathnodes.h"

extern void statsx_approximate_init(void);

/* Does the database have an index access method that is not known to be exact? */
extern bool statsx_may_have_approximate_index(void);

/* What can be told of a statement before it is planned.  Other cases show meanwhile. */
extern bool statsx_expects_approximate_scan(Query *query);

/* Ends our part in the planning if the relation turns out to allow such a scan. */
extern void statsx_check_approximate_scan(PlannerInfo *root, RelOptInfo *rel);

#endif
