/*
 * hints.h
 *    Tells whether another extension directs the search for a join order.
 */
#ifndef STATSX_PLANNER_HINTS_H
#define STATSX_PLANNER_HINTS_H

#include "planner/planning.h"

/* Called as a planning begins. */
extern void statsx_hints_prepare(void);

/* Has an extension that was loaded before statsx, such as pg_hint_plan, read hints since then? */
extern bool statsx_has_inner_hints(void);

/* Might one that was loaded after statsx have read hints?  They last for one planning. */
extern bool statsx_may_have_outer_hints(StatsxOtherHooks other_hooks);

#endif
