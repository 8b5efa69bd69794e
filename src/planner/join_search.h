/*
 * join_search.h
 *    Tells whether another extension directs the search for a join order.
 */
#ifndef STATSX_PLANNER_JOIN_SEARCH_H
#define STATSX_PLANNER_JOIN_SEARCH_H

#include "planner/planner.h"

extern void statsx_join_search_init(void);

/* Was an extension with a join search of its own, such as pg_hint_plan, loaded before statsx? */
extern bool statsx_chains_join_search(void);

/* Might one that was loaded after statsx have read hints for this planning? */
extern bool statsx_may_have_outer_hints(void);

/* Called as a planning begins. */
extern void statsx_join_search_prepare(StatsxPlanning *planning);

#endif
