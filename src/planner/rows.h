/*
 * rows.h
 *    Replaces the planner's row counts for scans, joins and groupings.
 */
#ifndef STATSX_ROWS_H
#define STATSX_ROWS_H

extern void statsx_rows_init(void);

#endif
