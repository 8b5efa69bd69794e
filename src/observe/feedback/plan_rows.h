/*
 * plan_rows.h
 *    Makes a node's counted rows comparable with its estimate.
 */
#ifndef STATSX_OBSERVE_FEEDBACK_PLAN_ROWS_H
#define STATSX_OBSERVE_FEEDBACK_PLAN_ROWS_H

#include "nodes/execnodes.h"

/* How much of its result a node was asked for. */
typedef enum StatsxDemand
{
	STATSX_DRAINED, /* all, in every loop */
	STATSX_STOPPED, /* perhaps less, so its count is a lower bound */
	STATSX_REPLAYED /* some rows perhaps twice, so its count means nothing */
} StatsxDemand;

/* A node's place in the plan. */
typedef struct StatsxPosition
{
	StatsxDemand demand;
	const PlanState *gather; /* the nearest above it, or NULL */
	bool on_branch;			 /* the way from there leads through an Append or a join's inner side */
} StatsxPosition;

/* For one loop, over all parallel workers.  Both are zero if nothing can be said. */
typedef struct StatsxRowCounts
{
	double estimated;
	double actual;
} StatsxRowCounts;

extern double statsx_node_loops(const PlanState *node);

/* The SubPlan by which a node runs its child, or NULL if the child is one of its inputs. */
extern const SubPlan *statsx_subplan_of(const PlanState *node, const PlanState *child);

extern StatsxPosition statsx_child_position(const PlanState *node, const StatsxPosition *position,
											const PlanState *child);

/* partial says that the workers shared the node's rows among them. */
extern StatsxRowCounts statsx_node_rows(const PlanState *node, const StatsxPosition *position,
										bool partial);

#endif
