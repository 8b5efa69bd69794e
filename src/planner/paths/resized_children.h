/*
 * resized_children.h
 *    Corrects a parent whose children another extension has added or sized.
 */
#ifndef STATSX_PLANNER_PATHS_RESIZED_CHILDREN_H
#define STATSX_PLANNER_PATHS_RESIZED_CHILDREN_H

#include "nodes/pathnodes.h"

/* For set_rel_pathlist_hook, which sees a parent after its children: before and after the next hook. */
extern void statsx_note_child_filter(PlannerInfo *root, RelOptInfo *rel);
extern void statsx_correct_resized_children(PlannerInfo *root, RelOptInfo *rel);

#endif
