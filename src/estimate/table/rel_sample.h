/*
 * rel_sample.h
 *    A row sample as one scan sees it: its columns, and the rows that pass the filter.
 */
#ifndef STATSX_ESTIMATE_TABLE_REL_SAMPLE_H
#define STATSX_ESTIMATE_TABLE_REL_SAMPLE_H

#include "estimate/table/rowset.h"

typedef struct StatsxRelSample
{
	StatsxVersion *version;
	double rows;				  /* that the sample stands for */
	StatsxSampleColumn **columns; /* by the scanned relation's attribute numbers */

	StatsxRowSet *passing;		 /* rows that pass the clauses that could be evaluated */
	double selectivity;			 /* of those clauses; above zero even without a hit */
	double residual_selectivity; /* selectivity of the other clauses */
	int hits;					 /* members of passing */

	Oid relid;		   /* the table that the rows come from, if any */
	bool under_policy; /* it has only the rows that the role may see; see row_security.c */

	/* It was made for one plan, perhaps from the rows of that table's own sample. */
	bool transient;
	StatsxVersion *other_groups; /* of a sample of groups: one of others, or NULL */
} StatsxRelSample;

/* The rows that are expected to pass the whole filter. */
static inline double
statsx_rel_sample_output(const StatsxRelSample *rel_sample)
{
	return rel_sample->rows * rel_sample->selectivity * rel_sample->residual_selectivity;
}

#endif
