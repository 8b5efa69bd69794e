/*
 * samples.h
 *    Makes the samples of a relation from values, and changes what they stand for.
 */
#ifndef STATSX_ESTIMATE_RELATION_SAMPLES_H
#define STATSX_ESTIMATE_RELATION_SAMPLES_H

#include "estimate/join/probe.h"
#include "estimate/join/sampler.h"

/* The most rows in a sample that is made for one plan. */
#define STATSX_MAX_TRANSIENT_ROWS 4096

/* One column of some rows.  Arrays of these count from one. */
typedef struct StatsxColumnValues
{
	StatsxType type;
	Datum *values; /* NULL if they are not known */
	bool *isnull;
} StatsxColumnValues;

extern StatsxColumnValues statsx_column_values(StatsxType type, int nrows);

/* Without a stratum so far. */
extern StatsxSamples *statsx_samples_create(int ncolumns);

/* Adds a stratum that stands for "rows" rows, unless nrows is zero. */
extern void statsx_samples_add(StatsxSamples *samples, const StatsxColumnValues *columns, int nrows,
							   double rows, Oid relid);

/* The rows of a stratum that pass, and that each of its known columns has. */
extern StatsxRowSet *statsx_samples_passing(const StatsxSamples *samples, int stratum);

/* About "limit" of those at most, from each stratum in proportion to what it stands for. */
extern StatsxRowId *statsx_samples_draw(const StatsxSamples *samples, int limit, int *count);

/* One column, or all columns, of some rows. */
extern StatsxColumnValues statsx_column_at(const StatsxRelSample *strata, int column,
										   const StatsxRowId *ids, int count);
extern StatsxColumnValues *statsx_samples_at(const StatsxSamples *samples, const StatsxRowId *ids,
											 int count);

/* One stratum that holds drawn rows and nothing else.  NULL if there are none. */
extern StatsxSamples *statsx_samples_merge(const StatsxSamples *samples);

/* The rows of both, in the first.  NULL if either is. */
extern StatsxSamples *statsx_samples_append(StatsxSamples *samples, const StatsxSamples *more);

extern double statsx_samples_rows(const StatsxSamples *samples);

/* Thins out or multiplies all rows alike.  Returns its argument, which may be NULL. */
extern StatsxSamples *statsx_samples_scale(StatsxSamples *samples, double rows);

/* Keeps those rows of a stratum that are in the set. */
extern void statsx_stratum_narrow(StatsxRelSample *stratum, const StatsxRowSet *rows);

/* A column to sort by, or none if it is 0. */
typedef struct StatsxOrder
{
	int column;
	bool descending;
} StatsxOrder;

/* Keeps the sampled rows that are most like the first "rows" rows in that order. */
extern void statsx_samples_keep_first(StatsxSamples *samples, StatsxOrder order, double rows);

#endif
