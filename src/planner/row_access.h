/*
 * row_access.h
 *    Which of a table's rows the querying role may read: all, those that pass a policy, or none.
 */
#ifndef STATSX_PLANNER_ROW_ACCESS_H
#define STATSX_PLANNER_ROW_ACCESS_H

#include "nodes/pathnodes.h"

/* May it read every row of these columns, with no security barrier in between? */
extern bool statsx_may_read_all_rows(PlannerInfo *root, Index varno, const Bitmapset *attnums);

/*
 * Is it under row-level security or behind a security barrier, and may it read
 * these columns in just the rows that pass some quals on this table?  If so,
 * and "quals" is not NULL, that is set to their implicitly ANDed list.
 */
extern bool statsx_may_read_visible_rows(PlannerInfo *root, Index varno, const Bitmapset *attnums,
										 List **quals);

#endif
