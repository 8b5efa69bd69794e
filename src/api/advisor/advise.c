/*
 * advise.c
 *    advise(): gathers what is known of each table, and ranks the advice that the rules give.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "api/advisor/advice.h"
#include "api/args.h"
#include "common/columns.h"
#include "common/family.h"
#include "observe/feedback/observations.h"
#include "policy/misestimate.h"
#include "policy/schedule.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "store/catalog/former_name.h"
#include "store/store.h"
#include "worker/schedule/job_scope.h"

/* As long as automatic collection backs off after a rejection, at most. */
#define REJECTION_MEMORY USECS_PER_DAY

PG_FUNCTION_INFO_V1(statsx_advise);

typedef struct RankedRow
{
	bool mends_estimate;
	double harm; /* of its table, so that one table's steps stay in their order */
	int position;
	Oid relid;
	Datum columns; /* 0 for none */
	StatsxAdvice advice;
} RankedRow;

typedef struct AdviseState
{
	MemoryContext context; /* of the rows */
	List *jobs;
	List *successions; /* StatsxSuccession */
	List *rows;
} AdviseState;

static const char *const kind_names[] = {
	[STATSX_ADVISE_RENAMED] = "RENAMED",	 [STATSX_ADVISE_MISSING] = "MISSING",
	[STATSX_ADVISE_STALE] = "STALE",		 [STATSX_ADVISE_GROUP] = "GROUP",
	[STATSX_ADVISE_HISTOGRAM] = "HISTOGRAM", [STATSX_ADVISE_CANARY] = "CANARY",
	[STATSX_ADVISE_SAMPLE] = "SAMPLE",		 [STATSX_ADVISE_UNUSED] = "UNUSED",
};

static bool
is_left_to_extension(Oid relid)
{
	return statsx_is_extension_table(relid) && !statsx_may_have_versions(relid, false);
}

/* Those that the user could act on, or monitors. */
static List *
tables_to_advise_on(void)
{
	bool monitors = has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
	Relation catalog = table_open(RelationRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	List *tables = NIL;
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_class class = (Form_pg_class) GETSTRUCT(tuple);

		if (class->oid >= FirstNormalObjectId && class->relpersistence != RELPERSISTENCE_TEMP &&
			statsx_is_collectable(class->oid) && (monitors || statsx_may_analyze(class->oid)) &&
			!is_left_to_extension(class->oid))
			tables = lappend_oid(tables, class->oid);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	list_sort(tables, list_oid_cmp);
	return tables;
}

static double
q_error_of(const StatsxObservation *entry)
{
	return statsx_q_error(entry->misestimate.estimated, entry->misestimate.actual);
}

static int
worst_first(const ListCell *a, const ListCell *b)
{
	double first = q_error_of(lfirst(a));
	double second = q_error_of(lfirst(b));

	return (first < second) - (first > second);
}

/* Those from before the last collection may have been cured by it. */
static List *
open_misestimates(Oid relid, const StatsxHeader *newest)
{
	List *open = NIL;
	ListCell *cell;

	foreach(cell, statsx_observations(STATSX_MISESTIMATES, relid))
		if (statsx_misestimate_persists(lfirst(cell), newest ? newest->checked_at : 0) &&
			statsx_may_see_misestimate(lfirst(cell)))
			open = lappend(open, lfirst(cell));
	list_sort(open, worst_first);
	return open;
}

static bool
was_just_rejected(Oid relid)
{
	const List *headers = statsx_store_headers(relid, statsx_is_parent(relid));
	const StatsxHeader *latest = headers ? linitial(headers) : NULL;

	return latest != NULL && latest->status == STATSX_REJECTED &&
		   latest->trial.end > GetCurrentTimestamp() - REJECTION_MEMORY;
}

static List *
predecessors_of(const AdviseState *state, Oid relid)
{
	List *predecessors = NIL;
	ListCell *cell;

	foreach(cell, state->successions)
	{
		const StatsxSuccession *succession = lfirst(cell);

		if (succession->successor == relid)
			predecessors = list_append_unique_oid(predecessors, succession->predecessor);
	}
	return predecessors;
}

/* False for a partition that no statement names: the advice on its parent covers it. */
static bool
gather_input(StatsxAdviceInput *input)
{
	Relation rel = input->rel;
	Oid relid = input->relid;
	const StatsxTopic topic = statsx_topic(relid, STATSX_USE_TABLE, NULL);
	StatsxObservation reads;
	const StatsxHeader *newest;

	input->uses = statsx_usage_read(&topic, &reads) ? reads.calls : 0;
	if (rel->rd_rel->relispartition && input->uses == 0 && input->predecessors == NIL)
		return false;
	newest = statsx_store_newest(relid, statsx_is_parent(relid));
	input->literal = statsx_table_literal(relid);
	input->config = statsx_config_read(relid);
	input->version = newest ? statsx_version_open(newest) : NULL;
	input->health = statsx_table_health(relid);
	input->declarations = statsx_declarations(relid);
	input->dropped_groups = statsx_dropped_groups(relid);
	input->rejected = was_just_rejected(relid);
	input->usage = statsx_observations(STATSX_USAGE, relid);
	input->misestimates = open_misestimates(relid, newest);
	return true;
}

static void
keep_rows(AdviseState *state, const StatsxAdviceInput *input)
{
	MemoryContext caller = MemoryContextSwitchTo(state->context);
	double worst = input->misestimates ? q_error_of(linitial(input->misestimates)) : 1;
	ListCell *cell;

	foreach(cell, input->advice)
	{
		const StatsxAdvice *advice = lfirst(cell);
		RankedRow *row = palloc(sizeof(RankedRow));

		*row = (RankedRow){
			.mends_estimate = advice->kind < STATSX_ADVISE_CANARY,
			.harm = statsx_harm(input->health.known ? input->health.health : 1,
								(double) input->uses, worst),
			.position = list_length(state->rows),
			.relid = input->relid,
			.columns = advice->attnums ? statsx_column_names(input->relid, advice->attnums) : 0,
			.advice = {advice->kind, NULL, pstrdup(advice->reason), pstrdup(advice->command)},
		};
		state->rows = lappend(state->rows, row);
	}
	MemoryContextSwitchTo(caller);
}

/* A table under DDL is passed over.  Locks are not kept, as there may be more than fit. */
static void
advise_on_table(AdviseState *state, Oid relid)
{
	StatsxAdviceInput input = {
		.relid = relid, .jobs = state->jobs, .predecessors = predecessors_of(state, relid)};

	if (!ConditionalLockRelationOid(relid, AccessShareLock))
		return;
	input.rel = try_table_open(relid, NoLock);
	if (input.rel != NULL)
	{
		if (gather_input(&input))
			statsx_apply_advice_rules(&input);
		keep_rows(state, &input);
		table_close(input.rel, NoLock);
	}
	UnlockRelationOid(relid, AccessShareLock);
}

static int
most_useful_first(const ListCell *a, const ListCell *b)
{
	const RankedRow *first = lfirst(a);
	const RankedRow *second = lfirst(b);

	if (first->mends_estimate != second->mends_estimate)
		return first->mends_estimate ? -1 : 1;
	if (first->harm != second->harm)
		return first->harm > second->harm ? -1 : 1;
	return first->position - second->position;
}

static void
emit_row(FunctionCallInfo fcinfo, const RankedRow *ranked)
{
	const char *table = get_rel_name(ranked->relid);
	const char *schema = get_namespace_name(get_rel_namespace(ranked->relid));
	StatsxRow row = {0};

	if (table == NULL || schema == NULL)
		return;
	statsx_row_add(&row, ObjectIdGetDatum(ranked->relid));
	statsx_row_add(&row, DirectFunctionCall1(namein, CStringGetDatum(schema)));
	statsx_row_add(&row, DirectFunctionCall1(namein, CStringGetDatum(table)));
	statsx_row_add_if(&row, ranked->columns != 0, ranked->columns);
	statsx_row_add_text(&row, kind_names[ranked->advice.kind]);
	statsx_row_add_text(&row, ranked->advice.reason);
	statsx_row_add_text(&row, ranked->advice.command);
	statsx_row_emit(&row, fcinfo);
}

Datum
statsx_advise(PG_FUNCTION_ARGS)
{
	AdviseState state = {.context = CurrentMemoryContext};
	MemoryContext scratch;
	ListCell *cell;

	statsx_require_available();
	InitMaterializedSRF(fcinfo, 0);
	state.jobs = statsx_jobs_by_table();
	state.successions = statsx_successions();
	scratch = AllocSetContextCreate(state.context, "statsx advice", ALLOCSET_DEFAULT_SIZES);
	foreach(cell, tables_to_advise_on())
	{
		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(scratch);
		advise_on_table(&state, lfirst_oid(cell));
		MemoryContextSwitchTo(state.context);
		MemoryContextReset(scratch);
	}
	MemoryContextDelete(scratch);
	list_sort(state.rows, most_useful_first);
	foreach(cell, state.rows)
		emit_row(fcinfo, lfirst(cell));
	PG_RETURN_VOID();
}
