/*
 * cdf.h
 *    A collected column's distribution in ascending order, to be compared with block samples.
 */
#ifndef STATSX_ESTIMATE_DYNAMIC_CDF_H
#define STATSX_ESTIMATE_DYNAMIC_CDF_H

#include "estimate/dynamic/sample_counts.h"

typedef struct StatsxCdfPoint
{
	Datum value;
	bool is_mcv;	  /* else it stands for the infrequent values since the point before */
	double collected; /* rows, when the column was collected */
	double rows;	  /* of those, the ones that are left */
} StatsxCdfPoint;

typedef struct StatsxCdf
{
	StatsxOps *ops;
	int npoints;
	StatsxCdfPoint *points; /* and after them one for NULL */
	bool exhaustive;		/* every value is frequent */
	bool fine;				/* it has more detail than the column's histogram */
	double rows_per_value;	/* of an infrequent one */
} StatsxCdf;

/* Where a value lies in a CDF. */
typedef struct StatsxPlace
{
	int point;	/* the first that is not below it; npoints if all are */
	bool equal; /* to that point's value */
	bool novel; /* the collected rows cannot have had it */
} StatsxPlace;

/* The first code from start on whose value is not below this one.  Fast if it is near. */
extern int statsx_seek_code(const StatsxSampleColumn *sample, StatsxOps *ops, int start,
							Datum value);

/*
 * The column, which may be NULL, scaled to that many rows.  The row sample may
 * be NULL too.  The type must have a sort order.
 */
extern StatsxCdf *statsx_cdf(const StatsxColumn *column, const StatsxSampleColumn *sample,
							 StatsxOps *ops, double rows);

/* The place of each value of the sample's dictionary. */
extern StatsxPlace *statsx_cdf_locate(const StatsxCdf *cdf, const StatsxSampleCounts *seen);

/*
 * Reduces the CDF to that many rows.  They are removed evenly, except where a
 * sample of the remaining rows, which may be NULL, shows otherwise; returns
 * whether it did.
 */
extern bool statsx_cdf_remove_rows(StatsxCdf *cdf, double rows,
								   const StatsxSampleCounts *survivors);

/* Could this be a sample of the rows as they were collected? */
extern bool statsx_cdf_fits(const StatsxCdf *cdf, const StatsxSampleCounts *seen,
							const StatsxPlace *places);

/* The distinct values in the rows that are left. */
extern double statsx_cdf_distinct(const StatsxCdf *cdf);

#endif
