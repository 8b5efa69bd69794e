/*
 * correction.c
 *    What all corrections of costs share: their report, and keeping them from starting JIT.
 *
 * Core compiles a plan whose cost passes jit_above_cost, which takes tens of
 * milliseconds.  A startup cost that we have raised may be no more than a
 * precaution against a long scan, and must not make a short one pay for that.
 */
#include "postgres.h"

#include "jit/jit.h"
#include "miscadmin.h"
#include "utils/float.h"

#include "planner/correction.h"
#include "planner/levels.h"
#include "planner/planning.h"

typedef struct Report
{
	const PlannerInfo *root;
	StatsxCorrection correction;
} Report;

/* A plan node inherits its path's startup cost, by which it is recognized. */
typedef struct Delay
{
	Cost startup_cost;
	Cost added;
} Delay;

bool
statsx_explaining_costs(void)
{
	return statsx_level_watch != NULL;
}

static bool
is_reported(const PlannerInfo *root, Relids relids, const char *text)
{
	ListCell *cell;

	foreach(cell, statsx_planning->corrections)
	{
		const Report *report = lfirst(cell);

		if (report->root == root && bms_equal(report->correction.relids, relids) &&
			strcmp(report->correction.text, text) == 0)
			return true;
	}
	return false;
}

void
statsx_report_correction(PlannerInfo *root, Relids relids, const char *name, const char *evidence,
						 ...)
{
	MemoryContext caller;
	StringInfoData text;
	int needed = 0;

	if (!statsx_explaining_costs())
		return;
	caller = MemoryContextSwitchTo(statsx_planning->context);
	initStringInfo(&text);
	appendStringInfo(&text, "%s: ", name);
	do
	{
		va_list arguments;

		enlargeStringInfo(&text, needed);
		va_start(arguments, evidence);
		needed = appendStringInfoVA(&text, evidence, arguments);
		va_end(arguments);
	} while (needed > 0);

	if (!is_reported(root, relids, text.data))
	{
		Report *report = palloc(sizeof(Report));

		*report = (Report){root, {bms_copy(relids), text.data}};
		statsx_planning->corrections = lappend(statsx_planning->corrections, report);
	}
	MemoryContextSwitchTo(caller);
}

List *
statsx_reported_corrections(const PlannerInfo *root)
{
	List *corrections = NIL;
	ListCell *cell;

	foreach(cell, statsx_planning != NULL ? statsx_planning->corrections : NIL)
		if (((Report *) lfirst(cell))->root == root)
			corrections = lappend(corrections, &((Report *) lfirst(cell))->correction);
	return corrections;
}

static void
note_added_cost(const Path *path, Cost added)
{
	MemoryContext caller = MemoryContextSwitchTo(statsx_planning->context);
	Delay *record = palloc(sizeof(Delay));

	*record = (Delay){path->startup_cost, added};
	statsx_planning->delays = lappend(statsx_planning->delays, record);
	MemoryContextSwitchTo(caller);
}

void
statsx_delay_path(Path *path, Cost delay)
{
	delay = Min(delay, path->total_cost - path->startup_cost);
	path->startup_cost += delay;
	note_added_cost(path, delay);
}

void
statsx_raise_path(Path *path, Cost startup, Cost run)
{
	path->startup_cost += startup;
	path->total_cost += startup + run;
	note_added_cost(path, startup + run);
}

List *
statsx_input_plans(const Plan *plan)
{
	if (IsA(plan, Append))
		return ((const Append *) plan)->appendplans;
	if (IsA(plan, MergeAppend))
		return ((const MergeAppend *) plan)->mergeplans;
	if (IsA(plan, SubqueryScan))
		return list_make1(((const SubqueryScan *) plan)->subplan);
	return list_make2(plan->lefttree, plan->righttree);
}

/* Infinite where the delayed node may run any number of times. */
static Cost
added_cost(const Plan *plan, const List *delays, bool repeated)
{
	Cost own = 0;
	Cost below = 0;
	ListCell *cell;

	if (plan == NULL)
		return 0;
	check_stack_depth();
	foreach(cell, delays)
		if (((Delay *) lfirst(cell))->startup_cost == plan->startup_cost)
			own = Max(own, ((Delay *) lfirst(cell))->added);
	foreach(cell, statsx_input_plans(plan))
		below += added_cost(lfirst(cell), delays,
							repeated || (IsA(plan, NestLoop) && lfirst(cell) == plan->righttree));
	return own > 0 && repeated ? get_float8_infinity() : own + below;
}

static bool
exceeds(Cost cost, double threshold)
{
	return threshold >= 0 && cost > threshold;
}

void
statsx_limit_jit(PlannedStmt *plan, const List *delays)
{
	Cost added;
	ListCell *cell;

	if (plan->jitFlags == PGJIT_NONE || delays == NIL)
		return;
	added = added_cost(plan->planTree, delays, false);
	foreach(cell, plan->subplans)
		added += added_cost(lfirst(cell), delays, true);

	if (!exceeds(plan->planTree->total_cost - added, jit_optimize_above_cost))
		plan->jitFlags &= ~PGJIT_OPT3;
	if (!exceeds(plan->planTree->total_cost - added, jit_inline_above_cost))
		plan->jitFlags &= ~PGJIT_INLINE;
	if (!exceeds(plan->planTree->total_cost - added, jit_above_cost))
		plan->jitFlags = PGJIT_NONE;
}
