/*
 * query_text.c
 *    Plans a query that a user passed as text, under the checks that EXPLAIN makes.
 */
#include "postgres.h"

#include "commands/prepare.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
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

RawStmt *
statsx_parse_one_statement(const char *source)
{
	List *statements = pg_parse_query(source);

	if (list_length(statements) != 1)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("query must be exactly one statement"),
						errdetail("The text has %d statements.", list_length(statements))));
	return linitial(statements);
}

static ParamListInfo
null_params(const Oid *types, int ntypes)
{
	ParamListInfo params = makeParamList(ntypes);

	for (int i = 0; i < ntypes; i++)
		params->params[i] =
			(ParamExternData){.isnull = true, .pflags = PARAM_FLAG_CONST, .ptype = types[i]};
	return params;
}

static StatsxQueryText
analyze_statement(RawStmt *statement, const char *source)
{
	Oid *types = NULL;
	int ntypes = 0;
	Query *query = parse_analyze_varparams(statement, source, &types, &ntypes, NULL);

	return (StatsxQueryText){source, query, null_params(types, ntypes), ntypes > 0};
}

static void
evaluate_argument(ParamExternData *param, Node *argument, const char *source)
{
	ParseState *parser = make_parsestate(NULL);
	Node *given;
	Node *cast;

	parser->p_sourcetext = source;
	given = transformExpr(parser, argument, EXPR_KIND_EXECUTE_PARAMETER);
	cast = coerce_to_target_type(parser, given, exprType(given), param->ptype, -1,
								 COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
	if (cast == NULL)
		ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
						errmsg("argument of type %s cannot be cast to the parameter's type %s",
							   format_type_be(exprType(given)), format_type_be(param->ptype)),
						parser_errposition(parser, exprLocation(given))));
	assign_expr_collations(parser, cast);
	param->value = ExecEvalExpr(ExecInitExpr(expression_planner((Expr *) cast), NULL),
								CreateStandaloneExprContext(), &param->isnull);
}

/* An argument may deallocate the statement, so all is copied first.  Returns its parse tree. */
static RawStmt *
read_execute(StatsxQueryText *text, const ExecuteStmt *execute, const char *source)
{
	const CachedPlanSource *prepared = FetchPreparedStatement(execute->name, true)->plansource;
	RawStmt *statement = copyObjectImpl(prepared->raw_parse_tree);
	ListCell *cell;

	if (statement == NULL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("prepared statement \"%s\" is empty", execute->name)));
	if (list_length(execute->params) != prepared->num_params)
		ereport(ERROR,
				(errcode(ERRCODE_SYNTAX_ERROR),
				 errmsg("wrong number of parameters for prepared statement \"%s\"", execute->name),
				 errdetail("Expected %d parameters but got %d.", prepared->num_params,
						   list_length(execute->params))));
	text->source = pstrdup(prepared->query_string);
	text->params = null_params(prepared->param_types, prepared->num_params);
	foreach(cell, execute->params)
		evaluate_argument(&text->params->params[foreach_current_index(cell)], lfirst(cell), source);
	return statement;
}

static Query *
analyze_prepared(RawStmt *statement, const StatsxQueryText *text)
{
	int ntypes = text->params->numParams;
	Oid *types = palloc(ntypes * sizeof(Oid));

	for (int i = 0; i < ntypes; i++)
		types[i] = text->params->params[i].ptype;
	return parse_analyze_fixedparams(statement, text->source, types, ntypes, NULL);
}

StatsxQueryText
statsx_analyze_query_text(const char *source)
{
	ErrorContextCallback callback = {error_context_stack, point_into_text,
									 unconstify(char *, source)};
	StatsxQueryText text = {0};
	RawStmt *statement;

	error_context_stack = &callback;
	statement = statsx_parse_one_statement(source);
	if (IsA(statement->stmt, ExecuteStmt))
	{
		statement = read_execute(&text, (ExecuteStmt *) statement->stmt, source);
		callback.arg = unconstify(char *, text.source);
		text.query = analyze_prepared(statement, &text);
	}
	else
		text = analyze_statement(statement, source);
	error_context_stack = callback.previous;

	if (text.query->commandType == CMD_UTILITY)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot estimate a utility statement"),
				 errhint("Pass the query itself, without EXPLAIN, INTO or CREATE TABLE AS.")));
	return text;
}

void
statsx_require_values(const StatsxQueryText *text)
{
	if (text->lacks_values)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_PARAMETER),
						errmsg("the query's parameters have no values"),
						errhint("PREPARE it, and pass \"EXECUTE name(values)\".")));
}

void
statsx_rewrite_query_text(StatsxQueryText *text)
{
	List *queries = QueryRewrite(text->query);

	if (list_length(queries) != 1 || linitial_node(Query, queries)->commandType == CMD_UTILITY)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot estimate a statement that rules replace or add to")));
	text->query = linitial(queries);
}

/* Partitions are pruned as the executor starts, for which the parameters must exist. */
static void
check_privileges(PlannedStmt *plan, const StatsxQueryText *text)
{
	QueryDesc *execution = CreateQueryDesc(plan, text->source, GetActiveSnapshot(), InvalidSnapshot,
										   None_Receiver, text->params, NULL, 0);

	ExecutorStart(execution, EXEC_FLAG_EXPLAIN_ONLY);
	ExecutorEnd(execution);
	FreeQueryDesc(execution);
}

PlannedStmt *
statsx_plan_query_text(const StatsxQueryText *text, bool enabled, StatsxLevelVisitor visit,
					   List **results)
{
	bool generic = text->lacks_values || text->params->numParams == 0 ||
				   plan_cache_mode == PLAN_CACHE_MODE_FORCE_GENERIC_PLAN;
	int level = NewGUCNestLevel();
	PlannedStmt *plan;

	set_config_option("statsx.enabled", enabled ? "on" : "off", PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);
	plan = statsx_plan_levels(text->query, text->source, generic ? NULL : text->params, visit,
							  results);
	check_privileges(plan, text);
	AtEOXact_GUC(true, level);
	return plan;
}
