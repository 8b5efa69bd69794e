/*
 * relation_size.h
 *    Gives the planner a table's row count and column widths.
 */
#ifndef STATSX_PLANNER_RELATION_SIZE_H
#define STATSX_PLANNER_RELATION_SIZE_H

#include "nodes/pathnodes.h"

/* Replaces the sizes that core has just read for a table, not counting its children. */
extern void statsx_set_relation_size(PlannerInfo *root, Oid relid, RelOptInfo *rel);

/* Zero if we do not know it. */
extern int32 statsx_average_width(Oid relid, AttrNumber attnum);

/* Sizes the leaves that still wait for a sibling.  Call it before using a table's statistics. */
extern void statsx_size_overdue_leaves(void);

/* Estimates such leaves again, once core has estimated the level.  Their parents are not summed. */
extern void statsx_finish_relation_sizes(PlannerInfo *root);

#endif
