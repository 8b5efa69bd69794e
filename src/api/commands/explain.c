/*
 * explain.c
 *    Catches the plans that an EXPLAIN starts, and edits its output.
 *
 * Before PostgreSQL 18 no hook sees the ExplainState of EXPLAIN EXECUTE, so
 * the properties are formatted apart and spliced into the finished text.  That
 * one way serves every version, statement and format.  Output that needs
 * nothing added passes through untouched.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "commands/prepare.h"
#include "executor/executor.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "api/commands/explain.h"
#include "common/family.h"
#include "compat.h"
#include "observe/plans/plan_tag.h"
#include "store/access.h"
#include "store/cache.h"
#include "store/state.h"

typedef struct Format
{
	const char *name;
	ExplainFormat format;
	int indent;				/* of a plan's properties */
	const char *plan_start; /* where a rule's NOTIFY could be taken for a plan */
	const char *plan_end; /* follows a plan's last property; in text and YAML, unless it is last */
} Format;

static const Format formats[] = {
	{"text", EXPLAIN_FORMAT_TEXT, 0, "", "\n\n"},
	{"json", EXPLAIN_FORMAT_JSON, 2, "", "\n  }"},
	{"xml", EXPLAIN_FORMAT_XML, 2, "", "\n  </Query>"},
	{"yaml", EXPLAIN_FORMAT_YAML, 1, "- Plan:", "\n- "},
};

/* An EXPLAIN in progress.  It stands in for the receiver of the output. */
typedef struct Explanation
{
	DestReceiver receiver;
	DestReceiver *client;
	MemoryContext context;
	const Format *format;
	const char *source; /* its plans have this very string; those of called functions do not */
	List *notes;		/* for each plan, the text to add */
	bool has_notes;
	TupleDesc row_type;
	StringInfoData output;
} Explanation;

typedef struct TableWindow
{
	Oid relid;
	int64 window;
} TableWindow;

static Explanation *current;

/* The table's window, or else that of a canary which needs none, while it lasts. */
static int64
table_window(const StatsxCachedTable *table)
{
	StatsxInForce in_force = statsx_in_force(table->headers, GetCurrentTimestamp());
	int64 window = statsx_config_window(&table->config);

	if (window == 0 && in_force.canary != NULL)
		return in_force.canary->trial.length;
	return window;
}

/* Is the table listed already, or an ancestor with the same window? */
static bool
is_covered(const List *windows, Oid relid, int64 window)
{
	List *family = lappend_oid(statsx_ancestors(relid), relid);
	const ListCell *cell;

	foreach(cell, windows)
	{
		const TableWindow *listed = lfirst(cell);

		if (listed->window == window && list_member_oid(family, listed->relid))
			return true;
	}
	return false;
}

static List *
plan_windows(const PlannedStmt *plan)
{
	List *windows = NIL;
	ListCell *cell;

	foreach(cell, plan->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);
		TableWindow found = {entry->relid, 0};

		if (entry->rtekind == RTE_RELATION && statsx_is_collectable(entry->relid))
			found.window = table_window(statsx_cache_lookup(entry->relid, entry->inh));
		if (found.window > 0 && !is_covered(windows, found.relid, found.window))
			windows = lappend(windows, memcpy(palloc(sizeof(found)), &found, sizeof(found)));
	}
	return windows;
}

static List *
pinned_plan_windows(const PlannedStmt *plan)
{
	List *volatile windows = NIL;

	statsx_cache_pin();
	PG_TRY();
	{
		windows = plan_windows(plan);
	}
	PG_FINALLY();
	{
		statsx_cache_unpin();
	}
	PG_END_TRY();
	return windows;
}

static void
explain_window(const TableWindow *table, ExplainState *state)
{
	Interval window = {.time = table->window % USECS_PER_DAY,
					   .day = (int32) (table->window / USECS_PER_DAY)};
	char *length = DatumGetCString(DirectFunctionCall1(interval_out, IntervalPGetDatum(&window)));
	char *name = get_rel_name(table->relid);

	if (state->format == EXPLAIN_FORMAT_TEXT)
	{
		ExplainPropertyText("Canary Window", psprintf("%s on %s", length, quote_identifier(name)),
							state);
		return;
	}
	ExplainOpenGroup("Canary-Window", NULL, true, state);
	ExplainPropertyText("Schema", get_namespace_name_or_temp(get_rel_namespace(table->relid)),
						state);
	ExplainPropertyText("Table", name, state);
	ExplainPropertyText("Window", length, state);
	ExplainCloseGroup("Canary-Window", NULL, true, state);
}

static void
explain_arm(StatsxArm arm, const List *windows, ExplainState *state)
{
	const ListCell *cell;

	ExplainPropertyText("Statistics", arm == STATSX_ARM_CANARY ? "canary" : "stable", state);
	ExplainOpenGroup("Canary-Windows", "Canary Windows", false, state);
	foreach(cell, windows)
		explain_window(lfirst(cell), state);
	ExplainCloseGroup("Canary-Windows", "Canary Windows", false, state);
}

/* What to put after the plan's last property; empty unless it has a recipe or a window. */
static char *
plan_note(const PlannedStmt *plan, const Format *format)
{
	List *windows = pinned_plan_windows(plan);
	ExplainState *state = NewExplainState();
	bool whole_lines =
		format->format == EXPLAIN_FORMAT_TEXT || format->format == EXPLAIN_FORMAT_XML;
	StatsxPlanTag tag = {0};
	bool prescribed = statsx_tag_read(plan, &tag) && (tag.pin != STATSX_NO_PIN || tag.round != 0);

	if (windows == NIL && tag.trial == 0 && !prescribed)
		return "";
	state->format = format->format;
	state->indent = format->indent;
	state->grouping_stack = list_make1_int(1); /* a property has gone before */
	if (whole_lines)
		appendStringInfoChar(state->str, '\n');

	if (prescribed)
		ExplainPropertyText("Recipe", statsx_recipe_name(tag.use.recipe), state);
	if (windows != NIL || tag.trial != 0)
		explain_arm(tag.use.arm, windows, state);
	return pnstrdup(state->str->data, state->str->len - whole_lines);
}

void
statsx_explain_note_plan(const QueryDesc *query)
{
	if (current != NULL && query->sourceText == current->source)
	{
		MemoryContext caller = MemoryContextSwitchTo(current->context);
		char *note = plan_note(query->plannedstmt, current->format);

		current->notes = lappend(current->notes, note);
		current->has_notes |= note[0] != '\0';
		MemoryContextSwitchTo(caller);
	}
}

/* Rules can turn one statement into several plans, each with a note of its own. */
static char *
annotated_output(const Explanation *explanation)
{
	const Format *format = explanation->format;
	bool open_ended = format->format == EXPLAIN_FORMAT_TEXT; /* a literal may hold blank lines */
	const char *rest = explanation->output.data;
	StringInfoData result;
	ListCell *cell;

	initStringInfo(&result);
	foreach(cell, explanation->notes)
	{
		bool last = lnext(explanation->notes, cell) == NULL;
		const char *start = strstr(rest, format->plan_start);
		const char *end =
			start && start[0] && !(last && open_ended) ? strstr(start + 1, format->plan_end) : NULL;

		if (end == NULL)
			end = rest + strlen(rest);
		appendBinaryStringInfo(&result, rest, (int) (end - rest));
		appendStringInfoString(&result, lfirst(cell));
		rest = end;
	}
	appendStringInfoString(&result, rest);
	return result.data;
}

static void
begin_output(DestReceiver *self, int operation, TupleDesc row_type)
{
	Explanation *explanation = (Explanation *) self;

	explanation->row_type = row_type;
	if (!explanation->has_notes)
		explanation->client->rStartup(explanation->client, operation, row_type);
}

static bool
receive_output(TupleTableSlot *slot, DestReceiver *self)
{
	Explanation *explanation = (Explanation *) self;
	bool isnull;

	if (!explanation->has_notes)
		return explanation->client->receiveSlot(slot, explanation->client);
	if (explanation->output.len > 0)
		appendStringInfoChar(&explanation->output, '\n');
	appendStringInfoString(&explanation->output,
						   TextDatumGetCString(slot_getattr(slot, 1, &isnull)));
	return true;
}

static void
end_output(DestReceiver *self)
{
	Explanation *explanation = (Explanation *) self;
	TupOutputState *output;

	if (!explanation->has_notes)
	{
		explanation->client->rShutdown(explanation->client);
		return;
	}
	output = begin_tup_output_tupdesc(explanation->client, explanation->row_type, &TTSOpsVirtual);
	if (explanation->format->format == EXPLAIN_FORMAT_TEXT)
		do_text_output_multiline(output, annotated_output(explanation));
	else
		do_text_output_oneline(output, annotated_output(explanation));
	end_tup_output(output);
}

/* Core refuses a format that it does not know. */
static const Format *
requested_format(const ExplainStmt *statement)
{
	const Format *format = &formats[0];
	ListCell *cell;

	foreach(cell, statement->options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, "format") == 0)
			for (size_t i = 0; i < lengthof(formats); i++)
				if (strcmp(defGetString(lfirst(cell)), formats[i].name) == 0)
					format = &formats[i];
	return format;
}

static const char *
plan_source(const ExplainStmt *statement, const char *query_string)
{
	Node *inner = castNode(Query, statement->query)->utilityStmt;
	const PreparedStatement *prepared = NULL;

	if (inner != NULL && IsA(inner, CreateTableAsStmt))
		inner = castNode(Query, ((CreateTableAsStmt *) inner)->query)->utilityStmt;
	if (inner != NULL && IsA(inner, ExecuteStmt))
		prepared = FetchPreparedStatement(((ExecuteStmt *) inner)->name, false);
	return prepared ? prepared->plansource->query_string : query_string;
}

void
statsx_run_explain(StatsxUtility *call)
{
	const ExplainStmt *statement = castNode(ExplainStmt, call->statement->utilityStmt);
	Explanation *outer = current;
	Explanation explanation = {
		.receiver = {receive_output, begin_output, end_output, NULL, call->destination->mydest},
		.client = call->destination,
		.context = CurrentMemoryContext,
		.format = requested_format(statement),
		.source = plan_source(statement, call->query_string),
	};

	initStringInfo(&explanation.output);
	call->destination = &explanation.receiver;
	current = &explanation;
	PG_TRY();
	{
		statsx_utility_run(call);
	}
	PG_FINALLY();
	{
		current = outer;
		call->destination = explanation.client;
	}
	PG_END_TRY();
}
