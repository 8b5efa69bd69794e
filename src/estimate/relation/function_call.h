/*
 * function_call.h
 *    Runs a set-returning function of constants, for the sake of an estimate.
 */
#ifndef STATSX_ESTIMATE_RELATION_FUNCTION_CALL_H
#define STATSX_ESTIMATE_RELATION_FUNCTION_CALL_H

#include "estimate/relation/samples.h"

/* What a function returned. */
typedef struct StatsxCall
{
	const Node *expr;
	int count; /* of all its rows; 0 if it may not run, failed, or returned too many */
	int ncolumns;
	StatsxColumnValues *columns; /* from zero, with no more rows than a sample may have */
} StatsxCall;

/* "entry" is the function's place in FROM, or NULL in a target list.  It runs once for a plan. */
extern const StatsxCall *statsx_call_function(StatsxSampler *sampler, PlannerInfo *root,
											  const Node *expr, const RangeTblFunction *entry);

#endif
