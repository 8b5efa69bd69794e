/*
 * guessed_loop.h
 *    Replaces the nested loops that are cheap only if a guess of few rows holds.
 */
#ifndef STATSX_PLANNER_PATHS_GUESSED_LOOP_H
#define STATSX_PLANNER_PATHS_GUESSED_LOOP_H

#include "nodes/pathnodes.h"

/* For the relation that a join search has returned. */
extern void statsx_replace_guessed_loops(PlannerInfo *root, RelOptInfo *rel);

#endif
