/*
 * values.c
 *    Evaluates the unknown values of a cached plan, as an execution starts.
 *
 * An error here is not the statement's: the executor may never need the value.
 * So an expression runs under guard.c, which takes a subtransaction and some
 * system calls.  A parameter is read directly, and so is a setting, because a
 * tenant's policy reads one in every small statement.
 */
#include "postgres.h"

#include <ctype.h>

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"

#include "estimate/filter/expression.h"
#include "planner/cached/values.h"

static bool
fetch_param(const Param *param, ParamListInfo params, StatsxValue *value)
{
	ParamExternData workspace;
	const ParamExternData *data;

	if (params == NULL || param->paramid > params->numParams)
		return false;
	data = params->paramFetch ? params->paramFetch(params, param->paramid, true, &workspace) :
								&params->params[param->paramid - 1];
	*value = (StatsxValue){data->value, data->isnull, data->ptype};
	return data->ptype == param->paramtype;
}

/* The text of current_setting('prefix.name'); else NULL.  The server's own may be secret. */
static const char *
read_setting(const Node *expr)
{
	const FuncExpr *call = (const FuncExpr *) expr;
	const Const *name;
	const char *setting;

	if (!IsA(expr, FuncExpr) ||
		(call->funcid != F_CURRENT_SETTING_TEXT && call->funcid != F_CURRENT_SETTING_TEXT_BOOL))
		return NULL;
	name = linitial(call->args);
	if (!IsA(name, Const) || name->constisnull)
		return NULL;
	setting = TextDatumGetCString(name->constvalue);
	return GetConfigOptionFlags(setting, true) & GUC_CUSTOM_PLACEHOLDER ?
			   GetConfigOption(setting, true, false) :
			   NULL;
}

static bool
is_digits(const char *string, size_t most)
{
	size_t length = strlen(string);

	return length > 0 && length <= most && strspn(string, "0123456789") == length;
}

static bool
is_uuid(const char *string)
{
	static const char pattern[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

	for (size_t i = 0; i < sizeof(pattern); i++)
		if (pattern[i] == 'x' ? !isxdigit((unsigned char) string[i]) : string[i] != pattern[i])
			return false;
	return true;
}

/* Accepts only what the type's input function cannot fail on.  Before 16 it cannot be asked. */
static bool
parse(const char *string, StatsxValue *value)
{
	if (value->type == TEXTOID)
		value->datum = CStringGetTextDatum(string);
	else if (value->type == INT4OID && is_digits(string, 9))
		value->datum = DirectFunctionCall1(int4in, CStringGetDatum(string));
	else if (value->type == INT8OID && is_digits(string, 18))
		value->datum = DirectFunctionCall1(int8in, CStringGetDatum(string));
	else if (value->type == UUIDOID && is_uuid(string))
		value->datum = DirectFunctionCall1(uuid_in, CStringGetDatum(string));
	else
		return false;
	return true;
}

/* With or without a cast, and NULLIF(..., '') for a setting that was reset. */
static bool
fetch_setting(const Node *expr, StatsxValue *value)
{
	const char *string;

	*value = (StatsxValue){.type = exprType(expr)};
	if (IsA(expr, CoerceViaIO))
		expr = (const Node *) ((const CoerceViaIO *) expr)->arg;
	if (IsA(expr, NullIfExpr))
		expr = linitial(((const NullIfExpr *) expr)->args);
	string = read_setting(expr);
	return string != NULL && parse(string, value);
}

static bool
read_const(const Node *expr, StatsxValue *value)
{
	const Const *constant = (const Const *) expr;

	if (expr == NULL || !IsA(expr, Const))
		return false;
	*value = (StatsxValue){constant->constvalue, constant->constisnull, constant->consttype};
	return true;
}

static bool
fetch(const Node *expr, ParamListInfo params, StatsxValue *value)
{
	if (IsA(expr, Param))
		return fetch_param((const Param *) expr, params, value);
	return read_const(expr, value) || fetch_setting(expr, value);
}

static bool
fold_all(const StatsxUnknowns *unknowns, ParamListInfo params, StatsxValue *values)
{
	PlannerGlobal glob = {.type = T_PlannerGlobal, .boundParams = params};
	PlannerInfo root = {.type = T_PlannerInfo, .glob = &glob};
	double budget = STATSX_EXPRESSION_BUDGET;
	Oid relid = ((const StatsxUnknownFilter *) linitial(unknowns->filters))->relid;
	const List *folded = (const List *) statsx_expression_fold(
		&root, copyObjectImpl(unknowns->values), relid, &budget);

	for (int i = 0; i < list_length(folded); i++)
		if (!read_const(list_nth(folded, i), &values[i]))
			return false;
	return folded != NIL;
}

StatsxValue *
statsx_evaluate_unknowns(const StatsxUnknowns *unknowns, ParamListInfo params)
{
	StatsxValue *values;

	if (unknowns->values == NIL)
		return NULL;
	values = palloc(list_length(unknowns->values) * sizeof(StatsxValue));
	for (int i = 0; i < list_length(unknowns->values); i++)
		if (!fetch(list_nth(unknowns->values, i), params, &values[i]))
			return fold_all(unknowns, params, values) ? values : NULL;
	return values;
}
