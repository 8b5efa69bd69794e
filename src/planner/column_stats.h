/*
 * column_stats.h
 *    Serves column and index-expression statistics to core's estimators.
 */
#ifndef STATSX_PLANNER_COLUMN_STATS_H
#define STATSX_PLANNER_COLUMN_STATS_H

#include "utils/selfuncs.h"

/* These fill in vardata as the statistics hooks must, or return false. */
extern bool statsx_serve_column_stats(PlannerInfo *root, RangeTblEntry *rte, AttrNumber attnum,
									  VariableStatData *vardata);
extern bool statsx_serve_index_stats(PlannerInfo *root, Oid index, AttrNumber attnum,
									 VariableStatData *vardata);

/* Serves a row that holds no values, so that anyone may see it. */
extern void statsx_serve_distinct_count(VariableStatData *vardata, double distinct,
										double null_share);

/* From here on, the level is served the truncated MCV lists that suit joins. */
extern void statsx_end_filter_estimates(PlannerInfo *root);

#endif
