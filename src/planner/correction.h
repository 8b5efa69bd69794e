/*
 * correction.h
 *    What all corrections of costs share: their report, and keeping them from starting JIT.
 */
#ifndef STATSX_PLANNER_CORRECTION_H
#define STATSX_PLANNER_CORRECTION_H

#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

typedef struct StatsxCorrection
{
	Relids relids;
	char *text; /* "name: evidence" */
} StatsxCorrection;

/* Is explain_estimates() watching?  Worth asking only if the evidence is costly to word. */
extern bool statsx_explaining_costs(void);

/* If it is, shows a correction with the scan or join of these relations.  Equal texts show once. */
extern void statsx_report_correction(PlannerInfo *root, Relids relids, const char *name,
									 const char *evidence, ...) pg_attribute_printf(4, 5);

/* The StatsxCorrection of one query level. */
extern List *statsx_reported_corrections(const PlannerInfo *root);

/* Moves part of a path's run cost into its startup cost. */
extern void statsx_delay_path(Path *path, Cost delay);

/* Adds to both. */
extern void statsx_raise_path(Path *path, Cost startup, Cost run);

/* Takes back the JIT compilation that a finished plan owes to those two alone. */
extern void statsx_limit_jit(PlannedStmt *plan, const List *delays);

/* The plans that feed a node, subplans aside.  The list may hold NULLs. */
extern List *statsx_input_plans(const Plan *plan);

#endif
