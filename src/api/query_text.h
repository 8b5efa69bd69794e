/*
 * query_text.h
 *    Plans a query that a user passed as text, under the checks that EXPLAIN makes.
 */
#ifndef STATSX_API_QUERY_TEXT_H
#define STATSX_API_QUERY_TEXT_H

#include "planner/levels.h"

typedef struct StatsxQueryText
{
	const char *source;	  /* for EXECUTE, the prepared statement's */
	Query *query;		  /* not rewritten at first */
	ParamListInfo params; /* EXECUTE's arguments, or else all null */
	bool lacks_values;	  /* it has parameters, and no arguments */
} StatsxQueryText;

/* Raises an error if the text has none, or several. */
extern RawStmt *statsx_parse_one_statement(const char *source);

/* Raises an error unless the text is exactly one statement that has a plan, or an EXECUTE of one. */
extern StatsxQueryText statsx_analyze_query_text(const char *source);

/* Raises an error if it lacks them. */
extern void statsx_require_values(const StatsxQueryText *text);

/* Raises an error if rules turn it into none or several. */
extern void statsx_rewrite_query_text(StatsxQueryText *text);

/* Plans with statsx.enabled as given; raises an error if the user may not run the plan. */
extern PlannedStmt *statsx_plan_query_text(const StatsxQueryText *text, bool enabled,
										   StatsxLevelVisitor visit, List **results);

#endif
