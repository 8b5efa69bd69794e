/*
 * scan_rows.h
 *    Gives the planner the row counts of filtered tables.
 */
#ifndef STATSX_PLANNER_PATHS_SCAN_ROWS_H
#define STATSX_PLANNER_PATHS_SCAN_ROWS_H

extern void statsx_scan_rows_init(void);

#endif
