/*
 * column_stats.h
 *    Serves column and index-expression statistics to core's estimators.
 */
#ifndef STATSX_PLANNER_COLUMN_STATS_H
#define STATSX_PLANNER_COLUMN_STATS_H

extern void statsx_column_stats_init(void);

#endif
