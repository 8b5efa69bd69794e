/*
 * one_row.h
 *    The budget's first question, asked of the parsed query: does a unique key bound it to one row?
 */
#ifndef STATSX_PLANNER_ONE_ROW_H
#define STATSX_PLANNER_ONE_ROW_H

#include "nodes/parsenodes.h"

/* Does it read one row at worst, in a way that stock plans as well as we would? */
extern bool statsx_reads_one_row(const Query *query);

/* Has that been found of one like it, which no canary still has to count?  Reads no catalog. */
extern bool statsx_known_to_read_one_row(const Query *query);

#endif
