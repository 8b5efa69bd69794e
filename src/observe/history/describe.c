/*
 * describe.c
 *    Puts a statement and its plan into words, and reads them back.
 *
 * A plan is described before it runs, since the worst ones never reach the end.
 * That calls output functions, and the code of foreign and custom scans, so it
 * is guarded.
 *
 * A statement's context is a run of strings: the search path, and then each
 * parameter's type and value.  A value begins with '=' unless it is NULL.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "common/guard.h"
#include "compat.h"
#include "observe/history/describe.h"
#include "observe/plans/query_id.h"

/* After compression.  Two plans always fit beside the statement. */
#define QUERY_ROOM 2048
#define CONTEXT_ROOM 448
#define PLAN_ROOM 1792

#define LIMIT_US 200000

#define LOGGED_TEXT 200

typedef struct Description
{
	QueryDesc *query;
	uint64 planid;
	List *texts;
} Description;

static void
add_text(Description *description, uint64 id, const char *text, int length, int room)
{
	description->texts = lappend(description->texts, statsx_text_pack(id, text, length, room));
}

static void
append_string(StringInfo context, const char *string)
{
	appendBinaryStringInfo(context, string, (int) strlen(string) + 1);
}

static void
append_param(StringInfo context, const ParamExternData *param)
{
	Oid output;
	bool is_varlena;

	append_string(context, psprintf("%u", param->ptype));
	if (param->isnull || !OidIsValid(param->ptype))
	{
		append_string(context, "");
		return;
	}
	getTypeOutputInfo(param->ptype, &output, &is_varlena);
	append_string(context, psprintf("=%s", OidOutputFunctionCall(output, param->value)));
}

/* The subtransaction's end undoes the settings. */
static void
describe_context(Description *description)
{
	const ParamListInfoData *params = description->query->params;
	StringInfo context = makeStringInfo();

	if (params != NULL && params->paramFetch != NULL)
		return;
	append_string(context, namespace_search_path);
	if (params != NULL)
		set_config_option("datestyle", "ISO", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0,
						  false);
	for (int i = 0; params != NULL && i < params->numParams; i++)
		append_param(context, &params->params[i]);
	add_text(description, STATSX_CONTEXT_TEXT, context->data, context->len, CONTEXT_ROOM);
}

char *
statsx_plan_text(QueryDesc *query)
{
	ExplainState *state = NewExplainState();

	ExplainBeginOutput(state);
	ExplainPrintPlan(state, query);
	ExplainEndOutput(state);
	return pnstrdup(state->str->data, Max(state->str->len - 1, 0));
}

static void
describe_plan(Description *description)
{
	const char *text = statsx_plan_text(description->query);

	add_text(description, description->planid, text, (int) strlen(text), PLAN_ROOM);
}

static void
describe(void *arg)
{
	Description *description = arg;
	bool with_statement = description->texts != NIL;

	describe_plan(description);
	if (with_statement)
		describe_context(description);
}

List *
statsx_describe(QueryDesc *query, uint64 planid, bool with_statement)
{
	Description description = {query, planid, NIL};
	StatsxTimeLimit limit = {.cpu_us = LIMIT_US};

	if (with_statement)
	{
		int length;
		const char *text = statsx_statement_text(query, &length);

		add_text(&description, STATSX_QUERY_TEXT, text, length, QUERY_ROOM);
	}
	statsx_guarded(describe, &description, &limit, "describe a plan", InvalidOid);
	return description.texts;
}

char *
statsx_described(const StatsxTexts *texts, uint64 id)
{
	bool was_cut;
	StringInfo text = statsx_texts_read(texts, id, &was_cut);

	if (text != NULL && was_cut)
		appendStringInfoString(text, " ...");
	return text ? text->data : NULL;
}

/* A doubled quote does not end it, but the end of a text that was cut does. */
static const char *
skip_quoted(const char *next)
{
	char quote = *next++;

	while (*next != '\0')
		if (*next++ == quote && (*next != quote || *next++ != quote))
			break;
	return next;
}

static const char *
skip_word(const char *next)
{
	while (isalnum((unsigned char) *next) || *next == '_' || *next == '$' || *next == '.')
		next++;
	return next;
}

/* These end in a figure of EXPLAIN's own. */
static const char *
skip_label(const char *next)
{
	static const char *const labels[] = {"(cost=",	  "rows=",	   "width=",	"SubPlan ",
										 "InitPlan ", "Planned: ", "Removed: ", "Partitions: "};

	for (size_t i = 0; i < lengthof(labels); i++)
		if (strncmp(next, labels[i], strlen(labels[i])) == 0)
			return skip_word(next + strlen(labels[i]));
	return next;
}

/* EXPLAIN quotes all constants but some numbers and the booleans, and all names that are not ASCII. */
char *
statsx_without_constants(const char *plan)
{
	StringInfo text = makeStringInfo();
	const char *end;

	for (const char *next = plan; *next != '\0'; next = end)
	{
		if (*next == '\'' || *next == '"')
			end = skip_quoted(next);
		else
			end = Max(Max(skip_label(next), skip_word(next)), next + 1);
		if (*next == '\'' || isdigit((unsigned char) *next))
			appendStringInfoChar(text, '?');
		else
			appendBinaryStringInfo(text, next, (int) (end - next));
	}
	return text->data;
}

/* The rule is the one by which the server adds its own statement to such a message. */
int
statsx_errdetail_statement(const char *text)
{
	if (text == NULL || log_min_error_statement > ERROR)
		return 0;
	return errdetail_log("The statement begins: %.*s",
						 pg_mbcliplen(text, (int) strlen(text), LOGGED_TEXT), text);
}

static StringInfo
read_whole(const StatsxTexts *texts, uint64 id)
{
	bool was_cut;
	StringInfo text = statsx_texts_read(texts, id, &was_cut);

	return text != NULL && !was_cut ? text : NULL;
}

StatsxStatementSource *
statsx_statement_source(const StatsxTexts *texts)
{
	const StringInfoData *query = read_whole(texts, STATSX_QUERY_TEXT);
	const StringInfoData *context = read_whole(texts, STATSX_CONTEXT_TEXT);
	StatsxStatementSource *source;
	List *strings = NIL;

	if (query == NULL || context == NULL)
		return NULL;
	for (int at = 0; at < context->len; at += (int) strlen(context->data + at) + 1)
		strings = lappend(strings, context->data + at);

	source = palloc(sizeof(StatsxStatementSource));
	source->query = query->data;
	source->search_path = linitial(strings);
	source->nparams = list_length(strings) / 2;
	source->types = palloc(source->nparams * sizeof(Oid));
	source->values = palloc(source->nparams * sizeof(char *));
	for (int i = 0; i < source->nparams; i++)
	{
		char *value = list_nth(strings, 2 * i + 2);

		source->types[i] = atooid(list_nth(strings, 2 * i + 1));
		source->values[i] = value[0] != '\0' ? value + 1 : NULL;
	}
	return source;
}
