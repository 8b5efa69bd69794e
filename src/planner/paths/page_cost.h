/*
 * page_cost.h
 *    Lowers the cost of pages for tables and indexes that live in memory.
 */
#ifndef STATSX_PLANNER_PATHS_PAGE_COST_H
#define STATSX_PLANNER_PATHS_PAGE_COST_H

#include "estimate/filter/scan.h"

/* May the table's paths cost less than stock's? */
extern bool statsx_has_cached_pages(const StatsxTableScan *scan);

/*
 * These put in force the settings for one relation's pages, until statsx_restore_settings().
 * The table's are for a scan through this index, which may be NULL.
 */
extern void statsx_use_index_page_cost(const StatsxTableScan *scan, const IndexOptInfo *index);
extern void statsx_use_table_page_cost(const StatsxTableScan *scan, const IndexOptInfo *index);

/* Likewise, and prices the table's sequential scans again if they have no rival yet. */
extern void statsx_reprice_seqscan(const StatsxTableScan *scan, const IndexOptInfo *index);

#endif
