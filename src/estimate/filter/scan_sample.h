/*
 * scan_sample.h
 *    Gets the row samples of a scan, and applies its filter to them.
 */
#ifndef STATSX_ESTIMATE_FILTER_SCAN_SAMPLE_H
#define STATSX_ESTIMATE_FILTER_SCAN_SAMPLE_H

#include "estimate/filter/scan.h"

/*
 * Filtered samples that cover the relation and hold these columns, once
 * rel->rows is final.  Returns how many; none if the role may not read them.
 */
extern int statsx_scan_rel_samples(StatsxTableScan *scan, const Bitmapset *attnums,
								   StatsxRelSample rel_samples[STATSX_MAX_REL_SAMPLES]);

/* Loads a bound scan's own samples, with its filter's columns and these; false if it has none. */
extern bool statsx_scan_read_samples(StatsxTableScan *scan, const Bitmapset *more_attnums);

/* What the samples say about the number of rows that pass some clauses. */
typedef struct StatsxSampleEstimate
{
	double rows;
	double dispersion;
	int hits;
	bool dense; /* most of the table is in the sample */
} StatsxSampleEstimate;

/* The rows that pass the given predicates, or with NIL all clauses that were evaluated. */
extern StatsxSampleEstimate statsx_scan_count_sampled(const StatsxTableScan *scan,
													  const List *clauses);

/*
 * Of the evaluated clauses, the most selective equality or IN list, provided
 * that exactly "passing" sampled rows satisfy it; else NULL.  A sample that
 * lacks a rare value adds nothing to what the column's statistics say of it.
 */
extern const StatsxClause *statsx_find_rare_values(const StatsxTableScan *scan, const List *clauses,
												   int passing);

/* Those of a list of StatsxClause that were evaluated on the samples, or that were not. */
extern List *statsx_select_sampled(const List *clauses, bool sampled);

/* Core's selectivity for the latter; never zero. */
extern Selectivity statsx_unsampled_selectivity(const StatsxTableScan *scan, const List *clauses);

#endif
