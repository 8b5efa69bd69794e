/*
 * plan_columns.h
 *    Traces the expressions of a finished plan back to the columns of tables.
 */
#ifndef STATSX_OBSERVE_FEEDBACK_PLAN_COLUMNS_H
#define STATSX_OBSERVE_FEEDBACK_PLAN_COLUMNS_H

#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

typedef struct StatsxPlanMap
{
	const List *rtable;
	const AppendRelInfo **parents; /* by range table index; NULL for all but partitions */
} StatsxPlanMap;

/* Columns of one entry of the range table, which is a table that the statement names. */
typedef struct StatsxTableColumns
{
	Index varno;
	Bitmapset *attnums;
} StatsxTableColumns;

/* What some expressions refer to.  Start it with zeros. */
typedef struct StatsxReferences
{
	List *tables;	   /* StatsxTableColumns */
	Bitmapset *params; /* those set by other nodes of the plan */
	bool generic;	   /* a parameter of the statement, whose value the planner did not have */
	bool computed;	   /* something other than a plain comparison of a column */
	bool united;	   /* the output of a UNION, which no table's statistics describe */
} StatsxReferences;

extern StatsxPlanMap statsx_plan_map(const PlannedStmt *statement);

/* The table that the statement names, for it or a partition or child of it. */
extern Index statsx_named_varno(const StatsxPlanMap *map, Index varno);

/* OIDs of all tables that the statement names. */
extern List *statsx_named_tables(const StatsxPlanMap *map);

/* These add a clause or expression of a node, and a column of its output. */
extern void statsx_refer_to_clause(StatsxReferences *references, const StatsxPlanMap *map,
								   const Plan *plan, Node *clause);
extern void statsx_refer_to_output(StatsxReferences *references, const StatsxPlanMap *map,
								   const Plan *plan, AttrNumber position);

#endif
