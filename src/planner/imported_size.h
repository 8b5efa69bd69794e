/*
 * imported_size.h
 *    Shows the planner the index sizes that came with a locked import.
 */
#ifndef STATSX_PLANNER_IMPORTED_SIZE_H
#define STATSX_PLANNER_IMPORTED_SIZE_H

extern void statsx_imported_size_init(void);

#endif
