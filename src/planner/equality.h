/*
 * equality.h
 *    Looks up the constants of a filter in a long list of MCVs, in core's stead.
 */
#ifndef STATSX_PLANNER_EQUALITY_H
#define STATSX_PLANNER_EQUALITY_H

#include "nodes/pathnodes.h"

#include "store/format/parts.h"

/*
 * If core is about to estimate that this column equals a constant, or one of a list,
 * the share of the rows that it would arrive at for each.  Otherwise negative.
 */
extern Selectivity statsx_pending_equality_share(const RelOptInfo *rel, AttrNumber attnum,
												 StatsxColumn *column);

#endif
