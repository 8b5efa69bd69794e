/*
 * sampler.h
 *    How to get a sample of any relation's rows: a table's, a subquery's, a function's.
 *
 * The estimators of subqueries and of joins need each other, so each reaches
 * the other through this struct.  estimate/relation/relation.c fills it in.
 */
#ifndef STATSX_ESTIMATE_JOIN_SAMPLER_H
#define STATSX_ESTIMATE_JOIN_SAMPLER_H

#include "estimate/filter/scan.h"

/*
 * Uniform samples of parts of a relation, which together cover it.  Column i of
 * each, counted from one, holds the i'th expression that was asked for.  It is
 * NULL if the values are not known.
 */
typedef struct StatsxSamples
{
	int ncolumns;
	int nstrata;
	StatsxRelSample strata[STATSX_MAX_REL_SAMPLES];
} StatsxSamples;

/* One for each planning.  It allocates in the current memory context throughout. */
typedef struct StatsxSampler StatsxSampler;

struct StatsxSampler
{
	/* NULL for what is no table with statistics of ours. */
	StatsxTableScan *(*table_scan)(const PlannerInfo *root, const RelOptInfo *rel);

	/*
	 * The expressions, which may be NULL, in the rows that pass the relation's
	 * filter.  The samples stand for rel->rows rows.  NULL if there are none.
	 */
	StatsxSamples *(*read)(StatsxSampler *sampler, PlannerInfo *root, RelOptInfo *rel,
						   const List *exprs);

	bool enabled;	 /* if not, the plan must stay stock's, and nothing may be read */
	double *budget;	 /* for expression.h */
	int levels_left; /* that may still be read */

	List *calls;	  /* private to function_call.c */
	List *recursions; /* private to recursion.c */
};

static inline bool
statsx_samples_have(const StatsxSamples *samples, int column)
{
	for (int s = 0; s < samples->nstrata; s++)
		if (samples->strata[s].columns[column] == NULL)
			return false;
	return true;
}

#endif
