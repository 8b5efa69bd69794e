/*
 * routine.h
 *    Remembers the statements whose budget is nothing.
 */
#ifndef STATSX_PLANNER_ROUTINE_H
#define STATSX_PLANNER_ROUTINE_H

#include "nodes/plannodes.h"

#include "observe/history/recipes.h"

/* What this backend knows of one statement.  Good until the client's next is planned. */
typedef struct StatsxRoutine StatsxRoutine;

extern void statsx_routine_init(void);

/*
 * NULL if the statement is not to be considered now.  Sets *is_known if stock may be asked
 * for its plan.  If not, it is to be planned in full, and its plan noted.
 */
extern StatsxRoutine *statsx_routine(const StatsxChoice *choice, const Query *query,
									 bool has_values, bool *is_known);

extern uint64 statsx_routine_query_id(const StatsxRoutine *routine);

/* Is stock's plan the one that was noted?  Then it is tagged like that one. */
extern bool statsx_routine_accepts(StatsxRoutine *routine, PlannedStmt *plan);

/* For the tag of its next plan. */
extern uint8 statsx_routine_thinning(const StatsxRoutine *routine);

/* plan is NULL unless it is small for any values. */
extern void statsx_routine_note(StatsxRoutine *routine, uint64 queryid, const PlannedStmt *plan,
								TimestampTz until);

#endif
