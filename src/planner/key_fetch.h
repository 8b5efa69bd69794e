/*
 * key_fetch.h
 *    Recognises the statements whose plan no statistics can change.
 */
#ifndef STATSX_PLANNER_KEY_FETCH_H
#define STATSX_PLANNER_KEY_FETCH_H

#include "nodes/parsenodes.h"

/* Does the statement only find one row by primary key, which stock plans as well as we would? */
extern bool statsx_key_fetch_needs_no_statistics(const Query *query);

/* Has that been found of one like it, which no canary still has to count?  Reads no catalog. */
extern bool statsx_key_fetch_is_known(const Query *query);

#endif
