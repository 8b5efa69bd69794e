/*
 * parent.h
 *    Makes a parent's version by merging those of the tables in its tree.
 */
#ifndef STATSX_COLLECT_PARENT_H
#define STATSX_COLLECT_PARENT_H

#include "collect/scan/relation_state.h"

/* Merges the newest version of each into the parent's inherited statistics. */
extern void statsx_merge_parent(StatsxCollection *collection, Oid relid);

#endif
