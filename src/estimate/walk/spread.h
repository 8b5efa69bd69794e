/*
 * spread.h
 *    Tells from sampled matches how far a scan must go, if that is not what core assumes.
 */
#ifndef STATSX_ESTIMATE_WALK_SPREAD_H
#define STATSX_ESTIMATE_WALK_SPREAD_H

#include "estimate/walk/order.h"

/* With fewer sampled matches than this, no test would notice that they lie far off. */
#define STATSX_FEW_MATCHES 10

typedef enum StatsxSpread
{
	STATSX_SPREAD_EVEN, /* as core assumes, for all that is known */
	STATSX_SPREAD_EARLY,
	STATSX_SPREAD_LATE,
	STATSX_SPREAD_UNKNOWN /* too few sampled rows match */
} StatsxSpread;

typedef struct StatsxWalkEstimate
{
	StatsxSpread spread;
	double share;		 /* of the visited rows that are read before the scan has enough */
	int hits;			 /* the sampled matches that this rests on, */
	int sampled;		 /* among this many visited rows */
	double pages;		 /* that hold late matches; 0 if that is unknown */
	double page_changes; /* per row that a late or uncertain walk reads; see order.h */
} StatsxWalkEstimate;

/* For such a scan as below, if too few of its matches were sampled. */
extern StatsxWalkEstimate statsx_unknown_spread(double fraction);

/*
 * For a scan that stops after that fraction of its matches.  It looks at about
 * max_hits matches of each sample, and cuts the samples accordingly.
 */
extern StatsxWalkEstimate statsx_test_spread(const StatsxScanOrder *order,
											 StatsxWalkSamples *samples, double fraction,
											 int max_hits);

#endif
