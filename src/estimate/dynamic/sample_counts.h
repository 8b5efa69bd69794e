/*
 * sample_counts.h
 *    Counts one column of a subsample, allowing for values that are stored together.
 */
#ifndef STATSX_ESTIMATE_DYNAMIC_SAMPLE_COUNTS_H
#define STATSX_ESTIMATE_DYNAMIC_SAMPLE_COUNTS_H

#include "estimate/dynamic/subsample.h"

/* The arrays follow the sample's dictionary, with one more element for NULL. */
typedef struct StatsxSampleCounts
{
	const StatsxSampleColumn *sample;
	bool complete;	   /* it holds every row, so all counts are exact */
	double rows;	   /* that it stands for */
	double fraction;   /* of those that it holds */
	double toasted;	   /* rows whose value was not read; neither NULL nor in the dictionary */
	double *weights;   /* rows per value */
	int *pages;		   /* pages per value */
	int *run_starts;   /* rows per value that follow a row with another value */
	int adjacent_rows; /* rows that follow another on their page */
	bool *frequent;	   /* seen often enough for its weight to mean something */
	double noise;	   /* the rows that one independent observation stands for */
	double correlation;
} StatsxSampleCounts;

/* NULL for NULL. */
extern StatsxSampleCounts *statsx_sample_counts(StatsxSubsample *sample, AttrNumber attnum,
												StatsxOps *ops);

/* Distinct values in all the rows, among those like the chosen ones; NULL chooses all. */
extern double statsx_sample_counts_distinct(const StatsxSampleCounts *seen, const bool *chosen);

#endif
