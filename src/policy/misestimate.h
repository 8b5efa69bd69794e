/*
 * misestimate.h
 *    When an estimate counts as wrong, whose fault that is, and what it is worth doing about it.
 */
#ifndef STATSX_POLICY_MISESTIMATE_H
#define STATSX_POLICY_MISESTIMATE_H

#include <stdbool.h>

/* A misestimate is acted on once it has been this large this often. */
#define STATSX_LARGE_Q_ERROR 3
#define STATSX_REPEATED 3

/* The least and the most that a node's inputs may have multiplied its rows by. */
typedef struct StatsxInputError
{
	double low;
	double high;
} StatsxInputError;

#define STATSX_NO_INPUT_ERROR ((StatsxInputError){1, 1})

/* What the statistics of a column group, and of its columns one by one, say. */
typedef struct StatsxGroupFacts
{
	double rows;
	double ndv;
	double top_count;	/* of the commonest combination; 0 if none stands out */
	double ndv_product; /* of the columns' distinct counts */
	double top_product; /* of the shares of the columns' commonest values */
} StatsxGroupFacts;

/* The factor between two row counts, each floored at one. */
extern double statsx_q_error(double estimated, double actual);

/* Is the estimate off by more than twice, and by enough rows to matter? */
extern bool statsx_is_misestimate(double estimated, double actual);

/* Adds one more input, which returned ratio times its estimate. */
extern StatsxInputError statsx_add_input_error(StatsxInputError error, double ratio);

/* The estimate, moved as near to the actual rows as its inputs' error explains. */
extern double statsx_corrected_estimate(double estimated, double actual, StatsxInputError error);

/* Seconds for which feedback leaves a table alone after queueing it so many times in a row. */
extern double statsx_cool_down(double min_collect_interval, int times_queued);

/* Does the group tell anything that its columns, taken as independent, do not? */
extern bool statsx_group_is_helpful(const StatsxGroupFacts *facts);

#endif
