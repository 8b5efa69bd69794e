/*
 * dry_run.h
 *    Times another plan beside an execution, with the same values and for a limited time.
 */
#ifndef STATSX_OBSERVE_HISTORY_DRY_RUN_H
#define STATSX_OBSERVE_HISTORY_DRY_RUN_H

#include "executor/execdesc.h"

#include "observe/plans/running.h"

/* Could the query run twice with nothing to show for it but the time?  It is not yet planned. */
extern bool statsx_is_repeatable(Query *query);

/* Keeps a copy of the other plan for the first execution of the tagged one, in this transaction. */
extern void statsx_prepare_dry_run(const PlannedStmt *other, double plan_ms,
								   const PlannedStmt *tagged, double limit_ms);

/* Call for each function that the executor announces.  A volatile one ends a dry run. */
extern void statsx_dry_run_check_function(Oid function);

/* Call once the executor has started.  Runs the plan that was kept for it, if any. */
extern StatsxDryRun statsx_dry_run(const QueryDesc *query, const StatsxPlanTag *tag);

#endif
