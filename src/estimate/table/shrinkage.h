/*
 * shrinkage.h
 *    Combines a count from a sample with the count that was expected without it.
 */
#ifndef STATSX_ESTIMATE_TABLE_SHRINKAGE_H
#define STATSX_ESTIMATE_TABLE_SHRINKAGE_H

/*
 * The best guess at a count that the statistics put at "expected" and a sample
 * at "observed".  The dispersion is the observation's variance over its mean:
 * about the rows that one hit stands for, and zero if it is exact.
 */
extern double statsx_shrink(double expected, double observed, double dispersion);

/* The same, but keeps the expected count against two hits or fewer that chance can explain. */
extern double statsx_reconcile(double expected, double observed, double dispersion);

/* The same, but keeps the expected count unless the sample differs significantly. */
extern double statsx_confirm(double expected, double observed, double dispersion);

/* How often the values of a sample were seen. */
typedef struct StatsxRepeats
{
	double rows;
	double values;
	double once;
	double twice;
} StatsxRepeats;

/* The distinct values that a sample missed, if it holds this share of all rows. */
extern double statsx_unseen_values(const StatsxRepeats *seen, double rate);

#endif
