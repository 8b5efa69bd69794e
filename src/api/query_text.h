/*
 * query_text.h
 *    Plans a query that a user passed as text, under the checks that EXPLAIN makes.
 */
#ifndef STATSX_API_QUERY_TEXT_H
#define STATSX_API_QUERY_TEXT_H

#include "planner/levels.h"

/* Raises an error unless the text is exactly one statement that has a plan.  Not rewritten. */
extern Query *statsx_analyze_query_text(const char *text);

/* Raises an error if rules turn it into none or several. */
extern Query *statsx_rewrite_query(Query *query);

/* Plans with statsx.enabled as given; raises an error if the user may not run the plan. */
extern void statsx_plan_query_text(const Query *query, const char *text, bool enabled,
								   StatsxLevelVisitor visit, List **results);

#endif
