/*
 * execution.c
 *    Keeps one record for each execution that is timed or counted.
 *
 * A tagged plan is timed for the history and for its canaries, and feedback counts
 * the rows of a random share of all executions.  Any other execution has no record.
 *
 * ExecutorEnd() is skipped after an error, and the worst plans end in one, so a
 * time is recorded when the execution's memory is released instead.  That
 * happens however it ends, but perhaps after its plan is gone, and in the midst
 * of an abort.  Row counts are forgotten after an error.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/parallel.h"
#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "common/pg_prng.h"
#include "lib/ilist.h"
#include "utils/syscache.h"

#include "common/guard.h"
#include "common/settings.h"
#include "observe/canary/apply_verdicts.h"
#include "observe/canary/trial_table.h"
#include "observe/execution.h"
#include "observe/feedback/feedback.h"
#include "observe/history/apply_pins.h"
#include "observe/history/dry_run.h"
#include "observe/history/recipes.h"
#include "observe/measure.h"
#include "observe/plans/query_id.h"
#include "observe/plans/sampling.h"
#include "store/catalog/catalog.h"

/* Lives in the execution's own memory context. */
typedef struct Record
{
	dlist_node link;
	MemoryContextCallback on_release;
	const QueryDesc *query;
	StatsxMeasurement *measurement; /* NULL unless it is timed */
	bool counted;

	bool ran;
	bool running;
	bool reached_end;
	bool went_back;
	bool opaque; /* it calls a function that may read data */
} Record;

dlist_head statsx_records = DLIST_STATIC_INIT(statsx_records);

/* During the start of a counted execution. */
static bool listening;
static bool calls_reader;

void
statsx_observe_init(void)
{
	statsx_tag_init();
	statsx_query_id_init();
	statsx_sampling_init();
	statsx_statements_init();
	statsx_recipes_init();
	statsx_apply_pins_init();
	statsx_trials_init();
	statsx_running_init();
	statsx_verdicts_init();
	statsx_observations_init();
}

static void
release_record(void *arg)
{
	Record *record = arg;

	dlist_delete(&record->link);
	if (record->measurement != NULL)
		statsx_measure_end(record->measurement);
}

static Record *
find_record(const QueryDesc *query)
{
	dlist_iter iter;

	dlist_foreach(iter, &statsx_records)
	{
		Record *record = dlist_container(Record, link, iter.cur);

		if (record->query == query)
			return record;
	}
	return NULL;
}

/* The server's own that read files, sequences or large objects are restricted or parallel unsafe. */
static bool
may_read_data(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	const FormData_pg_proc *form;
	bool reads;

	if (tuple == NULL)
		return true;
	form = (Form_pg_proc) GETSTRUCT(tuple);
	reads = form->provolatile != PROVOLATILE_IMMUTABLE &&
			(function >= FirstUnpinnedObjectId || form->proparallel == PROPARALLEL_UNSAFE ||
			 !heap_attisnull(tuple, Anum_pg_proc_proacl, NULL));
	ReleaseSysCache(tuple);
	return reads;
}

void
statsx_observe_function(Oid function)
{
	statsx_dry_run_check_function(function);
	if (listening && !calls_reader)
		calls_reader = may_read_data(function);
}

/*
 * Returns whether the plan calls a function that may read data.  The executor
 * announces each as it starts, which spares a walk over every kind of plan
 * node, and covers what parallel workers will call.
 */
static bool
start_noting_functions(ExecutorStart_hook_type start, QueryDesc *query, int flags)
{
	/* Partition pruning may run a query while another starts, and is using such a function then. */
	if (listening)
	{
		start(query, flags);
		calls_reader = true;
		return true;
	}
	calls_reader = false;
	listening = true;
	PG_TRY();
	{
		start(query, flags);
	}
	PG_FINALLY();
	{
		listening = false;
	}
	PG_END_TRY();
	return calls_reader;
}

/* Whatever a function is declared to be, a query that starts within another shows that it reads. */
static void
note_nested_query(void)
{
	dlist_iter iter;

	dlist_foreach(iter, &statsx_records)
	{
		Record *record = dlist_container(Record, link, iter.cur);

		record->opaque |= record->running;
	}
}

/* A draw for each execution would cost a cache miss or two, so the gap to the next hit is drawn. */
static bool
draw(double chance)
{
	static double drawn_for = -1;
	static double misses_left;

	if (chance != drawn_for || misses_left < 0)
	{
		drawn_for = chance;
		misses_left = chance > 0 ?
						  floor(log1p(-pg_prng_double(&pg_global_prng_state)) / log1p(-chance)) :
						  INFINITY;
	}
	return misses_left-- == 0;
}

/* A parallel worker counts if its leader does, and hands its counts over. */
static bool
is_drawn_for_feedback(const QueryDesc *query, int flags)
{
	return draw(statsx_settings.feedback_rate) && !(flags & EXEC_FLAG_EXPLAIN_ONLY) &&
		   !IsParallelWorker() && query->plannedstmt->relationOids != NIL && statsx_available();
}

/* prepared may be NULL. */
static void
start_with_record(ExecutorStart_hook_type start, QueryDesc *query, int flags,
				  const StatsxMeasurement *prepared, bool counted)
{
	bool opaque = false;
	MemoryContext caller;
	Record *record;

	if (counted)
	{
		query->instrument_options |= INSTRUMENT_ROWS;
		opaque = start_noting_functions(start, query, flags);
	}
	else
		start(query, flags);

	caller = MemoryContextSwitchTo(query->estate->es_query_cxt);
	record = palloc(sizeof(Record));
	*record = (Record){.on_release = {.func = release_record, .arg = record},
					   .query = query,
					   .counted = counted,
					   .opaque = opaque};
	if (prepared != NULL)
	{
		record->measurement = memcpy(palloc(sizeof(*prepared)), prepared, sizeof(*prepared));
		statsx_measure_begin(record->measurement, query, flags);
	}
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &record->on_release);
	dlist_push_head(&statsx_records, &record->link);
	MemoryContextSwitchTo(caller);
}

/* What runs for a dry run or an estimate is not the application's, and to stop it is no timeout. */
void
statsx_observe_start(ExecutorStart_hook_type start, QueryDesc *query, int flags)
{
	StatsxMeasurement measurement;
	bool timed = !statsx_is_guarded() && statsx_measure_prepare(&measurement, query, flags);
	bool counted = is_drawn_for_feedback(query, flags) && !statsx_is_guarded();

	note_nested_query();
	if (timed || counted)
		start_with_record(start, query, flags, timed ? &measurement : NULL, counted);
	else
		start(query, flags);
}

void
statsx_observe_run(ExecutorRun_hook_type run, STATSX_RUN_PARAMS)
{
	Record *record = find_record(query);

	if (record == NULL)
	{
		run(STATSX_RUN_ARGS);
		return;
	}
	record->running = true;
	statsx_measure_run(record->measurement, run, STATSX_RUN_ARGS);
	record->running = false;
	if (ScanDirectionIsNoMovement(direction))
		return;
	record->ran = true;
	record->went_back |= ScanDirectionIsBackward(direction);
	record->reached_end = count == 0 || query->estate->es_processed < count;
}

void
statsx_observe_finish(ExecutorFinish_hook_type finish, QueryDesc *query)
{
	const Record *record = find_record(query);

	statsx_measure_finish(record ? record->measurement : NULL, finish, query);
}

/* A cursor that has scrolled or was rewound has returned some rows twice. */
static StatsxDemand
demand_of(const Record *record)
{
	if (record->went_back || statsx_node_loops(record->query->planstate) > 1)
		return STATSX_REPLAYED;
	return record->reached_end ? STATSX_DRAINED : STATSX_STOPPED;
}

void
statsx_observe_end(const QueryDesc *query)
{
	const Record *record = find_record(query);

	if (record != NULL && record->counted && record->ran && statsx_available())
		statsx_feedback_record(query, demand_of(record), record->opaque);
}
