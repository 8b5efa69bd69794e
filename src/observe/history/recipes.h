/*
 * recipes.h
 *    Chooses the recipe of each plan, and learns from its executions whether to try another.
 */
#ifndef STATSX_OBSERVE_HISTORY_RECIPES_H
#define STATSX_OBSERVE_HISTORY_RECIPES_H

#include "observe/history/statements.h"

/* How one plan is to be made. */
typedef struct StatsxChoice
{
	uint64 queryid;
	uint32 signature;
	uint64 fingerprint; /* or 0 */
	bool is_clients;	/* the statement is the client's own, and no EXPLAIN */
	bool plans_once;	/* a second planning would lose its hints */
	StatsxRemedy remedy;
	StatsxPinKind pin;
	TimestampTz until; /* when the pin expires */
	uint16 round;	   /* of the trial that has drawn the recipe; 0 if none has */

	/* The current recipe comes first, and remedy only if that gives its slow plan. */
	bool unless_changed;

	/* The recipe of a plan to run beside it, and for how long at most; 0 for none. */
	StatsxRemedy dry_run;
	double dry_run_ms;

	struct StatsxRoutine *routine; /* where the plan is to be noted, if anywhere */
} StatsxChoice;

/* What is to follow on an execution. */
typedef struct StatsxSequel
{
	bool replan;		/* none of the statement's cached plans is to run again */
	bool wants_dry_run; /* of stock's plan, beside the next execution that is planned */
	bool to_store;		/* a pin is to be added or removed */
} StatsxSequel;

extern void statsx_recipes_init(void);

/* For a query that is about to be planned.  choice has its id, and the current recipe. */
extern void statsx_choose_recipe(Query *query, StatsxChoice *choice);

/* For a plan of a trial that is explained, and not run. */
extern void statsx_return_draw(const StatsxPlanTag *tag);

/* Sets execution->judged, and what goes with it. */
extern void statsx_prepare_judging(StatsxTimedExecution *execution);

/* Call with the entry locked, once the execution is recorded in it. */
extern StatsxSequel statsx_judge_execution(StatsxStatement *entry, StatsxPlanUse *use,
										   const StatsxTimedExecution *execution, TimestampTz now);

/* Likewise for StatsxTimedExecution that are running. */
extern void statsx_judge_running(StatsxStatement *entry, const List *running, TimestampTz now);

#endif
