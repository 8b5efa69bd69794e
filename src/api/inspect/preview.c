/*
 * preview.c
 *    preview_stats(): plans the recorded statements with and without the versions that wait.
 *
 * Parsing and planning run a statement's own code: input functions, domain checks, immutable
 * functions.  So all of it, the plan's text included, happens as the statement's role, as a
 * security-restricted operation, and under a guard that undoes whatever it sets.  The caller's
 * settings reach that code, so the caller must be one who could become the role anyway.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "parser/analyze.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/plancache.h"
#include "utils/snapmgr.h"

#include "api/args.h"
#include "api/query_text.h"
#include "common/guard.h"
#include "compat.h"
#include "observe/history/describe.h"
#include "observe/history/statements.h"
#include "observe/plans/plan_shape.h"
#include "planner/arm.h"
#include "store/catalog/catalog.h"
#include "store/pending_version.h"
#include "store/store.h"

PG_FUNCTION_INFO_V1(statsx_preview_stats);

/* For one statement, so that no role's code can hold up the caller for long. */
#define LIMIT_US (10 * USECS_PER_SEC)

#define LISTED_FAILURES 10

typedef struct Preview
{
	FunctionCallInfo fcinfo;
	List *tables;	/* OIDs of those whose waiting version is tried */
	List *affected; /* the same with their ancestors */
	int foreign;	/* statements of roles that the caller cannot become */
	int failed;
	StringInfoData failures; /* the first of their ids */
} Preview;

typedef struct Comparison
{
	const StatsxStatement *statement;
	const StatsxStatementSource *source;
	const List *tables;
	char *plans[STATSX_ARMS]; /* NULL unless they differ */
	Cost costs[STATSX_ARMS];
} Comparison;

static void
set_locally(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);
}

/* The end of the subtransaction undoes this.  The caller's temporary tables must hide no other. */
static void
become_role(Oid role, const char *search_path)
{
	Oid caller;
	int context;

	GetUserIdAndSecContext(&caller, &context);
	SetUserIdAndSecContext(role,
						   context | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
	set_locally("search_path",
				psprintf("%s%spg_temp", search_path, search_path[0] != '\0' ? ", " : ""));
	set_locally("row_security", "on");
}

static ParamListInfo
read_values(const StatsxStatementSource *source)
{
	ParamListInfo params = makeParamList(source->nparams);

	for (int i = 0; i < source->nparams; i++)
	{
		ParamExternData *param = &params->params[i];
		Oid input;
		Oid input_param;

		*param = (ParamExternData){.isnull = source->values[i] == NULL,
								   .pflags = PARAM_FLAG_CONST,
								   .ptype = source->types[i]};
		if (param->isnull)
			continue;
		getTypeInputInfo(param->ptype, &input, &input_param);
		param->value = OidInputFunctionCall(input, source->values[i], input_param, -1);
	}
	return params;
}

/* A query's recorded text may be that of the command around it. */
static StatsxQueryText
analyze_source(const StatsxStatementSource *source)
{
	StatsxQueryText text = {.source = source->query, .params = read_values(source)};
	RawStmt *raw = statsx_parse_one_statement(source->query);

	if (IsA(raw->stmt, PrepareStmt))
		raw->stmt = ((PrepareStmt *) raw->stmt)->query;
	else if (IsA(raw->stmt, CopyStmt) && ((CopyStmt *) raw->stmt)->query != NULL)
		raw->stmt = ((CopyStmt *) raw->stmt)->query;
	text.query = parse_analyze_fixedparams(raw, text.source, source->types, source->nparams, NULL);
	if (text.query->commandType == CMD_UTILITY)
		text.query = UtilityContainsQuery(text.query->utilityStmt);
	if (text.query == NULL)
		elog(ERROR, "recorded statement has no plan");
	statsx_rewrite_query_text(&text);
	return text;
}

/* Starting the executor checks the role's privileges. */
static char *
explain(PlannedStmt *plan, const StatsxQueryText *text)
{
	QueryDesc *query = CreateQueryDesc(plan, text->source, GetActiveSnapshot(), InvalidSnapshot,
									   None_Receiver, text->params, NULL, 0);
	char *result;

	ExecutorStart(query, EXEC_FLAG_EXPLAIN_ONLY);
	result = statsx_plan_text(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
	return result;
}

/* Returns whether the plans differ. */
static bool
compare_plans(Comparison *comparison, const StatsxQueryText *text, ParamListInfo params)
{
	PlannedStmt *plans[STATSX_ARMS];

	for (int arm = 0; arm < STATSX_ARMS; arm++)
	{
		statsx_previewed_tables = arm == STATSX_ARM_CANARY ? comparison->tables : NIL;
		plans[arm] = pg_plan_query(copyObjectImpl(text->query), text->source,
								   CURSOR_OPT_PARALLEL_OK, params);
	}
	if (statsx_plan_shape(plans[STATSX_ARM_STABLE]) == statsx_plan_shape(plans[STATSX_ARM_CANARY]))
		return false;
	for (int arm = 0; arm < STATSX_ARMS; arm++)
	{
		comparison->plans[arm] = explain(plans[arm], text);
		comparison->costs[arm] = plans[arm]->planTree->total_cost;
	}
	return true;
}

static bool
has_cached_plan(const StatsxStatement *statement)
{
	for (int i = 0; i < statement->uses.count; i++)
		if (statement->uses.uses[i].cached)
			return true;
	return false;
}

static void
compare_as_role(void *arg)
{
	Comparison *comparison = arg;
	StatsxQueryText text;

	become_role(comparison->statement->key.role, comparison->source->search_path);
	text = analyze_source(comparison->source);
	if (!compare_plans(comparison, &text, text.params) && text.params->numParams > 0 &&
		has_cached_plan(comparison->statement))
		compare_plans(comparison, &text, NULL);
}

static void
emit_change(FunctionCallInfo fcinfo, const Comparison *comparison)
{
	StatsxRow row = {0};

	statsx_row_add(&row, UInt64GetDatum(comparison->statement->key.queryid));
	statsx_row_add_text(&row, comparison->source->query);
	statsx_row_add(&row, UInt64GetDatum(comparison->statement->total.count));
	statsx_row_add_text(&row, comparison->plans[STATSX_ARM_STABLE]);
	statsx_row_add_text(&row, comparison->plans[STATSX_ARM_CANARY]);
	statsx_row_add(&row, Float8GetDatum(comparison->costs[STATSX_ARM_STABLE]));
	statsx_row_add(&row, Float8GetDatum(comparison->costs[STATSX_ARM_CANARY]));
	statsx_row_add(&row, ObjectIdGetDatum(comparison->statement->key.role));
	statsx_row_emit(&row, fcinfo);
}

static void
preview_statement(Preview *preview, const StatsxStatement *statement)
{
	Comparison comparison = {.statement = statement,
							 .source = statsx_statement_source(&statement->texts),
							 .tables = preview->tables};
	StatsxTimeLimit limit = {.cpu_us = LIMIT_US, .by_the_clock = true};

	if (comparison.source == NULL ||
		!statsx_guarded(compare_as_role, &comparison, &limit, "preview a plan", InvalidOid))
	{
		if (preview->failed++ < LISTED_FAILURES)
			appendStringInfo(&preview->failures, "%s%lld", preview->failed > 1 ? ", " : "",
							 (long long) statement->key.queryid);
	}
	else if (comparison.plans[STATSX_ARM_CANARY] != NULL)
		emit_change(preview->fcinfo, &comparison);
}

static bool
is_affected(const Preview *preview, const StatsxStatement *statement)
{
	const List *tables = statsx_statement_tables(statement);
	ListCell *cell;

	foreach(cell, tables)
		if (list_member_oid(preview->affected, lfirst_oid(cell)))
			return true;
	return tables == NIL;
}

static int
most_called_first(const ListCell *a, const ListCell *b)
{
	uint64 first = ((const StatsxStatement *) lfirst(a))->total.count;
	uint64 second = ((const StatsxStatement *) lfirst(b))->total.count;

	return (first < second) - (first > second);
}

static void
preview_statements(Preview *preview)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx preview", ALLOCSET_DEFAULT_SIZES);
	List *statements = statsx_statements(0);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	ListCell *cell;

	list_sort(statements, most_called_first);
	foreach(cell, statements)
	{
		const StatsxStatement *statement = lfirst(cell);

		MemoryContextReset(scratch);
		if (!is_affected(preview, statement) ||
			GetUserNameFromId(statement->key.role, true) == NULL)
			continue;
		if (statsx_can_set_role(GetUserId(), statement->key.role))
			preview_statement(preview, statement);
		else
			preview->foreign++;
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

/* A forced arm also keeps the plans out of any trial of recipes. */
static void
preview_on_stable_arm(Preview *preview)
{
	const List *outer = statsx_previewed_tables;
	int level = NewGUCNestLevel();

	set_config_option("statsx.canary_mode", "force_stable", PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);
	set_config_option("statsx.enabled", "on", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
					  false);
	PG_TRY();
	{
		preview_statements(preview);
	}
	PG_FINALLY();
	{
		statsx_previewed_tables = outer;

		/* A function that the planner called may have cached a plan of its own. */
		ResetPlanCache();
	}
	PG_END_TRY();
	AtEOXact_GUC(true, level);
}

static void
find_tables(Preview *preview, Oid relid)
{
	ListCell *cell;

	foreach(cell, OidIsValid(relid) ? statsx_tree_candidates(relid) : statsx_store_all_headers())
	{
		const StatsxHeader *header = lfirst(cell);

		if (header->status != STATSX_PENDING && header->trial.left == 0)
			continue;
		preview->tables = list_append_unique_oid(preview->tables, header->relid);
		preview->affected = list_concat_unique_oid(
			preview->affected, lcons_oid(header->relid, statsx_ancestors(header->relid)));
	}
}

static void
report_omissions(const Preview *preview)
{
	if (preview->foreign > 0)
		ereport(WARNING, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						  errmsg_plural("passed over %d statement of another role",
										"passed over %d statements of other roles",
										preview->foreign, preview->foreign),
						  errhint("A preview covers the roles that you can SET ROLE to.")));
	if (preview->failed > 0)
		ereport(
			WARNING,
			(errmsg_plural("could not plan %d statement again",
						   "could not plan %d statements again", preview->failed, preview->failed),
			 errdetail("The query ids are: %s%s.", preview->failures.data,
					   preview->failed > LISTED_FAILURES ? ", and more" : ""),
			 errhint("Such a statement names variables, is too long, waits for a lock or no "
					 "longer works. EXPLAIN it under statsx.canary_mode = force_canary.")));
}

Datum
statsx_preview_stats(PG_FUNCTION_ARGS)
{
	Preview preview = {.fcinfo = fcinfo};

	statsx_require_available();
	find_tables(&preview, PG_ARGISNULL(0) ? InvalidOid : statsx_arg_table(fcinfo));
	InitMaterializedSRF(fcinfo, 0);
	if (preview.tables == NIL)
	{
		ereport(NOTICE, (errmsg("there is no pending version or canary to preview"),
						 errhint("Collect or import one with pending => true.")));
		PG_RETURN_VOID();
	}
	initStringInfo(&preview.failures);
	preview_on_stable_arm(&preview);
	report_omissions(&preview);
	PG_RETURN_VOID();
}
