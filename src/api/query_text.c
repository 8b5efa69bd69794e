/*
 * query_text.c
 *    Plans a query that a user passed as text, under the checks that EXPLAIN makes.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "parser/analyze.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "api/query_text.h"

/* A syntax error's position is in the argument, not in the statement that passed it. */
static void
point_into_text(void *text)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(text);
	}
}

Query *
statsx_analyze_query_text(const char *text)
{
	ErrorContextCallback callback = {error_context_stack, point_into_text,
									 unconstify(char *, text)};
	List *statements;
	Query *query;

	error_context_stack = &callback;
	statements = pg_parse_query(text);
	if (list_length(statements) != 1)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("query must be exactly one statement"),
						errdetail("The text has %d statements.", list_length(statements))));
	query = parse_analyze_fixedparams(linitial(statements), text, NULL, 0, NULL);
	error_context_stack = callback.previous;

	if (query->commandType == CMD_UTILITY)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot estimate a utility statement"),
				 errhint("Pass the query itself, without EXPLAIN, INTO or CREATE TABLE AS.")));
	return query;
}

Query *
statsx_rewrite_query(Query *query)
{
	List *queries = QueryRewrite(query);

	if (list_length(queries) != 1 || linitial_node(Query, queries)->commandType == CMD_UTILITY)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot estimate a statement that rules replace or add to")));
	return linitial(queries);
}

static void
check_privileges(PlannedStmt *plan, const char *text)
{
	QueryDesc *execution = CreateQueryDesc(plan, text, GetActiveSnapshot(), InvalidSnapshot,
										   None_Receiver, NULL, NULL, 0);

	ExecutorStart(execution, EXEC_FLAG_EXPLAIN_ONLY);
	ExecutorEnd(execution);
	FreeQueryDesc(execution);
}

void
statsx_plan_query_text(const Query *query, const char *text, bool enabled, StatsxLevelVisitor visit,
					   List **results)
{
	int level = NewGUCNestLevel();

	set_config_option("statsx.enabled", enabled ? "on" : "off", PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);
	check_privileges(statsx_plan_levels(query, text, visit, results), text);
	AtEOXact_GUC(true, level);
}
