/*
 * stock_run.h
 *    Times stock's plan beside an execution, with the same values and for a limited time.
 */
#ifndef STATSX_OBSERVE_HISTORY_STOCK_RUN_H
#define STATSX_OBSERVE_HISTORY_STOCK_RUN_H

#include "executor/execdesc.h"

#include "observe/plans/running.h"

/* Could the query run twice with nothing to show for it but the time?  It is not yet planned. */
extern bool statsx_is_repeatable(Query *query);

/* Keeps a copy of stock's plan for the first execution of the tagged one, in this transaction. */
extern void statsx_keep_stock_plan(const PlannedStmt *stock, double plan_ms,
								   const PlannedStmt *tagged, double limit_ms);

/* Call once the executor has started.  Runs the plan that was kept for it, if any. */
extern StatsxStockRun statsx_run_stock_plan(const QueryDesc *query, const StatsxPlanTag *tag);

#endif
