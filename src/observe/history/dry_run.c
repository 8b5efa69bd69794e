/*
 * dry_run.c
 *    Times another plan beside an execution, with the same values and for a limited time.
 *
 * The other plan can take a thousand times as long, and an execution whose rows
 * the client gets cannot be taken back.  This one's rows go nowhere, so it can
 * be stopped.  It is guarded, and passes other extensions' executor hooks by.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "jit/jit.h"
#include "optimizer/optimizer.h"
#include "storage/proc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "common/citus.h"
#include "common/guard.h"
#include "common/own_executor.h"
#include "compat.h"
#include "observe/history/dry_run.h"
#include "observe/plans/plan_shape.h"

/* How long the guard may take to notice that a limit has passed. */
#define REACTION_MS 10

/* JIT compilation cannot be stopped, so it needs a limit of at least this. */
#define COMPILING_MS 1000

/* Of a statement_timeout. */
#define TIMEOUT_SHARE 0.1

/* Its tables were locked by its planning, so it is good for that subtransaction only. */
typedef struct KeptPlan
{
	MemoryContextCallback on_delete;
	MemoryContext context;
	SubTransactionId subtransaction;
	uint32 serial;	   /* of the tagged plan */
	PlannedStmt *plan; /* NULL if it has the same shape */
	double plan_ms;
	double limit_ms;
} KeptPlan;

typedef struct Run
{
	const QueryDesc *beside;
	PlannedStmt *plan;
	double ms;
	uint64 rows;
	bool refused;
} Run;

static KeptPlan *kept;
static Run *active_run;

/* Under SERIALIZABLE, what it reads could fail another transaction. */
bool
statsx_is_repeatable(Query *query)
{
	return query->commandType == CMD_SELECT && !query->hasModifyingCTE && query->rowMarks == NIL &&
		   !IsolationIsSerializable() && !contain_volatile_functions((Node *) query);
}

static bool
only_reads_here(const PlannedStmt *plan)
{
	ListCell *cell;

	foreach(cell, plan->rtable)
		if (statsx_rows_are_remote(lfirst_node(RangeTblEntry, cell)->relid))
			return false;
	return plan->rowMarks == NIL;
}

static void
forget(void *plan)
{
	if (kept == plan)
		kept = NULL;
}

void
statsx_prepare_dry_run(const PlannedStmt *other, double plan_ms, const PlannedStmt *tagged,
					   double limit_ms)
{
	MemoryContext context;
	MemoryContext caller;
	StatsxPlanTag tag;
	KeptPlan *plan;

	if (StatementTimeout > 0)
		limit_ms = Min(limit_ms, TIMEOUT_SHARE * StatementTimeout);
	if (!statsx_tag_read(tagged, &tag) || !only_reads_here(other) || limit_ms < REACTION_MS)
		return;
	context =
		AllocSetContextCreate(CurTransactionContext, "statsx dry run", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(context);
	plan = palloc(sizeof(KeptPlan));
	*plan = (KeptPlan){.on_delete = {.func = forget, .arg = plan},
					   .context = context,
					   .subtransaction = GetCurrentSubTransactionId(),
					   .serial = tag.serial,
					   .plan = tag.use.planid != statsx_plan_shape(other) ? copyObjectImpl(other) :
																			NULL,
					   .plan_ms = plan_ms,
					   .limit_ms = limit_ms};
	MemoryContextRegisterResetCallback(context, &plan->on_delete);
	MemoryContextSwitchTo(caller);
	kept = plan;
}

/* The query does not show default arguments, an aggregate's functions or a domain's checks. */
void
statsx_dry_run_check_function(Oid function)
{
	if (active_run == NULL || func_volatile(function) != PROVOLATILE_VOLATILE)
		return;
	active_run->refused = true;
	elog(ERROR, "cannot call a volatile function in a dry run");
}

static void
execute(Run *run)
{
	const QueryDesc *beside = run->beside;
	double began_ms = statsx_clock_ms();
	QueryDesc *query =
		CreateQueryDesc(run->plan, beside->sourceText, beside->snapshot, InvalidSnapshot,
						None_Receiver, beside->params, beside->queryEnv, 0);

	PushActiveSnapshot(query->snapshot);
	statsx_start_own_executor(query, 0);
	statsx_standard_executor_run(query);
	standard_ExecutorFinish(query);
	run->ms = statsx_clock_ms() - began_ms;
	run->rows = query->estate->es_processed;
	standard_ExecutorEnd(query);
	FreeQueryDesc(query);
	PopActiveSnapshot();
}

static void
run_plan(void *run)
{
	active_run = run;
	PG_TRY();
	{
		execute(run);
	}
	PG_FINALLY();
	{
		active_run = NULL;
	}
	PG_END_TRY();
}

/* A busy server must not fail a remedy, so a screening is limited by its time on a CPU. */
static void
time_plan(const KeptPlan *plan, const QueryDesc *query, bool screens, StatsxDryRun *result)
{
	StatsxTimeLimit limit = {.cpu_us =
								 (int) Min((plan->limit_ms - REACTION_MS) * 1000, PG_INT32_MAX),
							 .by_the_clock = !screens};
	Run run = {.beside = query, .plan = plan->plan};
	double began_ms = statsx_clock_ms();
	MemoryContext caller;
	bool completed;

	if (plan->limit_ms < COMPILING_MS && (run.plan->jitFlags & PGJIT_PERFORM))
	{
		run.plan->jitFlags = PGJIT_NONE;
		result->is_unlike = true;
	}
	result->is_unlike |= run.plan->parallelModeNeeded;

	/* After an error, the executor's memory goes with this context. */
	caller = MemoryContextSwitchTo(plan->context);
	completed = statsx_guarded(run_plan, &run, &limit, "make a dry run", InvalidOid);

	MemoryContextSwitchTo(caller);
	result->spent_ms += statsx_clock_ms() - began_ms;
	result->outcome = run.refused	 ? STATSX_DRY_REFUSED :
					  completed		 ? STATSX_DRY_COMPLETED :
					  limit.exceeded ? STATSX_DRY_STOPPED :
									   STATSX_DRY_FAILED;
	result->ms = completed ? run.ms : Min(result->spent_ms - plan->plan_ms, plan->limit_ms);
	result->rows = run.rows;
}

StatsxDryRun
statsx_dry_run(const QueryDesc *query, const StatsxPlanTag *tag)
{
	KeptPlan *plan = kept;
	StatsxDryRun result = {0};

	if (plan == NULL || plan->serial != tag->serial ||
		plan->subtransaction != GetCurrentSubTransactionId())
		return result;
	kept = NULL;
	result =
		(StatsxDryRun){STATSX_DRY_SAME_PLAN, .spent_ms = plan->plan_ms, .plan_ms = plan->plan_ms};
	if (plan->plan != NULL)
		time_plan(plan, query, tag->screens, &result);
	MemoryContextDelete(plan->context);
	return result;
}
