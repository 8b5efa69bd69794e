/*
 * misestimate.c
 *    The arithmetic of row-count feedback.
 */
#include <math.h>

#include "policy/misestimate.h"

#define TOLERATED_Q_ERROR 2

/* No plan turns on fewer rows, and chance alone makes small counts differ severalfold. */
#define NEGLIGIBLE_ROWS 10

/* In seconds, but for the factor. */
#define COOL_DOWN_FACTOR 10
#define SHORTEST_COOL_DOWN 5
#define LONGEST_COOL_DOWN (24 * 3600)

/* Well above the error of a distinct count, and below that of an estimate that is wrong. */
#define DEPENDENCE 1.5

double
statsx_q_error(double estimated, double actual)
{
	return fmax(fmax(estimated, actual), 1) / fmax(fmin(estimated, actual), 1);
}

bool
statsx_is_misestimate(double estimated, double actual)
{
	return statsx_q_error(estimated, actual) > TOLERATED_Q_ERROR &&
		   fabs(estimated - actual) >= NEGLIGIBLE_ROWS;
}

/* An input's error may pass through in full, as in an inner join, or not at all. */
StatsxInputError
statsx_add_input_error(StatsxInputError error, double ratio)
{
	return (StatsxInputError){error.low * fmin(ratio, 1), error.high * fmax(ratio, 1)};
}

double
statsx_corrected_estimate(double estimated, double actual, StatsxInputError error)
{
	return fmin(fmax(actual, estimated * error.low), estimated * error.high);
}

/* It doubles because no collection cures some misestimates. */
double
statsx_cool_down(double min_collect_interval, int times_queued)
{
	double first = fmax(COOL_DOWN_FACTOR * min_collect_interval, SHORTEST_COOL_DOWN);

	return times_queued == 0 ? 0 : fmin(LONGEST_COOL_DOWN, first * exp2(times_queued - 1));
}

bool
statsx_group_is_helpful(const StatsxGroupFacts *facts)
{
	/* The combinations that this many rows hit if each draws one of them at random. */
	double possible = fmax(facts->ndv_product, 1);
	double expected_ndv = -possible * expm1(-facts->rows / possible);

	return expected_ndv > DEPENDENCE * facts->ndv ||
		   facts->top_count > DEPENDENCE * facts->rows * facts->top_product + NEGLIGIBLE_ROWS;
}
