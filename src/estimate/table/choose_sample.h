/*
 * choose_sample.h
 *    Decides which block samples a table's estimates need, and fetches them.
 */
#ifndef STATSX_ESTIMATE_TABLE_CHOOSE_SAMPLE_H
#define STATSX_ESTIMATE_TABLE_CHOOSE_SAMPLE_H

#include "estimate/table/rel_stats_types.h"

/* Should its version be corrected for later changes? */
extern bool statsx_wants_extrapolation(const StatsxRelStats *rel_stats);

/* Should its row count, or that column's statistics, come from a dynamic sample? */
extern bool statsx_wants_sampled_rows(StatsxRelStats *rel_stats);
extern bool statsx_wants_sampled_column(StatsxRelStats *rel_stats, AttrNumber attnum);

/* The state of a plain table, compared with its version if it has one. */
extern StatsxSampledRel *statsx_rel_stats_sampled_rel(StatsxRelStats *rel_stats);

/* For a list of StatsxRelStats, the StatsxSampledRel with which all their rows are sampled. */
extern List *statsx_whole_sampled_rels(const List *all_rel_stats);

/* The block sample of changes, or of all rows; NULL if there is none. */
extern StatsxCachedSample *statsx_rel_stats_changes(StatsxRelStats *rel_stats);
extern StatsxCachedSample *statsx_rel_stats_whole(StatsxRelStats *rel_stats);

#endif
