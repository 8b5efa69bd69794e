/*
 * verdict.c
 *    The test that rejects a canary.
 *
 * Arms are assigned without regard to a statement's parameters, so if a canary
 * is harmless, the executions that exceed any given time fall into the arms in
 * proportion.  That holds however heavy the tail is, which rules out tests on
 * means.  We compare the shares beyond each time class by their likelihood
 * ratio (a one-sided G-test), and so also see a canary that hurts only a few
 * parameter values.  Whole arms are compared, not single plans: a plan that is
 * slow may merely be the one that gets the hard parameters.
 *
 * A canary is rejected only if it changes the plan, the evidence is strong, and
 * the loss matters.  Evidence is the log of the likelihood ratio.  When the
 * arms do not overlap, each canary execution adds about 3.3 at a fraction of
 * 0.1, and 2.5 at 0.2.
 */
#include <math.h>
#include <stddef.h>

#include "policy/verdict.h"

#define FIRST_CLASS_MS 0.008
#define SQRT_2 1.4142135623730951

/* A loss matters from here on, per execution.  Less is within the effect of cold caches. */
#define SIGNIFICANT_RATIO 1.5
#define SIGNIFICANT_MS 0.05

/* So many of the stable arm's slowest executions may be accidents, which must not hide a loss. */
#define STABLE_OUTLIERS 2

/* That a plan is more common in the canary arm is only a precondition, so little is asked. */
#define SHAPE_EVIDENCE 3.0

/* Timeouts make one test, not one for each class, and each of them is an outage. */
#define TIMEOUT_EVIDENCE 9.0

/*
 * Canary executions beyond a class of at least least_ms are set against stable
 * ones beyond a class that is margin lower.  The grosser the difference, the
 * less often chance makes it, and the fewer executions are needed.
 */
typedef struct Rule
{
	double least_ms;
	int margin;
	double evidence;
} Rule;

static const Rule rules[] = {
	{0, 1, 12.0},	  /* 1.4 times slower: about five executions */
	{1000, 9, 6.0},	  /* a second, and 22 times slower: two or three */
	{10000, 14, 3.0}, /* ten seconds, and 128 times slower: one, if it is among the first */
};

static int
time_class(double ms)
{
	int exponent;
	double mantissa;
	int found;

	if (!(ms >= FIRST_CLASS_MS))
		return 0;
	mantissa = frexp(ms / FIRST_CLASS_MS, &exponent);
	found = 2 * exponent - (mantissa < SQRT_2 / 2);
	return found < STATSX_TIME_CLASSES ? found : STATSX_TIME_CLASSES - 1;
}

static double
class_start_ms(int time)
{
	return FIRST_CLASS_MS * exp2((time - 1) / 2.0);
}

int
statsx_shape_index(StatsxShapes *shapes, uint64_t planid)
{
	for (int shape = 0; shape < shapes->count; shape++)
		if (shapes->planids[shape] == planid)
			return shape;
	if (shapes->count < STATSX_MAX_SHAPES - 1)
		shapes->planids[shapes->count++] = planid;
	else
		shapes->count = STATSX_MAX_SHAPES;
	return shapes->count - 1;
}

void
statsx_times_add(StatsxTimes *times, StatsxArm arm, int shape, double ms, bool timed_out)
{
	StatsxArmTimes *side = &times->arms[arm];

	statsx_time_sum_add(&side->all, 1, ms);
	statsx_time_sum_add(&side->by_shape[shape], 1, ms);
	side->by_time[time_class(ms)]++;
	side->timeouts += timed_out;
}

static double
share(uint64_t part, const StatsxArmTimes *side)
{
	return side->all.count > 0 ? (double) part / (double) side->all.count : 0;
}

/* The Kullback-Leibler divergence of a coin with chance p from one with chance q. */
static double
divergence(double p, double q)
{
	return (p > 0 ? p * log(p / q) : 0) + (p < 1 ? (1 - p) * log((1 - p) / (1 - q)) : 0);
}

/* The evidence that an event is more common in the canary arm. */
static double
evidence(const StatsxTimes *times, uint64_t in_canary, uint64_t in_stable)
{
	const StatsxArmTimes *canary = &times->arms[STATSX_ARM_CANARY];
	const StatsxArmTimes *stable = &times->arms[STATSX_ARM_STABLE];
	double pooled;

	if (stable->all.count == 0 || share(in_canary, canary) <= share(in_stable, stable))
		return 0;
	pooled = (double) (in_canary + in_stable) / (double) (canary->all.count + stable->all.count);
	return (double) canary->all.count * divergence(share(in_canary, canary), pooled) +
		   (double) stable->all.count * divergence(share(in_stable, stable), pooled);
}

/* Do plans that the canary favours account for at least half of its extra time? */
static bool
plans_are_to_blame(const StatsxTimes *times)
{
	const StatsxArmTimes *canary = &times->arms[STATSX_ARM_CANARY];
	const StatsxArmTimes *stable = &times->arms[STATSX_ARM_STABLE];
	double extra_ms =
		canary->all.ms - (double) canary->all.count * statsx_time_sum_mean(&stable->all);
	StatsxTimeSum favoured = {0};

	for (int shape = 0; shape < STATSX_MAX_SHAPES; shape++)
	{
		const StatsxTimeSum *used = &canary->by_shape[shape];

		if (evidence(times, used->count, stable->by_shape[shape].count) >= SHAPE_EVIDENCE)
			statsx_time_sum_add(&favoured, used->count, used->ms);
	}
	return favoured.count > 0 && favoured.ms >= extra_ms / 2;
}

/* The mean time if no execution had gone beyond class cap. */
static double
capped_mean(const StatsxArmTimes *side, int cap)
{
	double mean = 0;

	for (int time = 0; time < STATSX_TIME_CLASSES; time++)
		mean += share(side->by_time[time], side) * class_start_ms(time < cap ? time : cap);
	return mean * sqrt(SQRT_2); /* from the start of each class to its middle */
}

/*
 * Times are capped where the evidence ends, so that one accident makes no loss,
 * but not below the stable arm's usual tail, which the canary may have cured.
 */
static bool
loss_matters(const StatsxTimes *times, int proven, const uint64_t *stable_beyond)
{
	int cap = proven;
	double canary;
	double stable;

	while (stable_beyond[cap + 1] > STABLE_OUTLIERS)
		cap++;
	canary = capped_mean(&times->arms[STATSX_ARM_CANARY], cap);
	stable = capped_mean(&times->arms[STATSX_ARM_STABLE], cap);
	return canary >= SIGNIFICANT_RATIO * stable && canary - stable >= SIGNIFICANT_MS;
}

static bool
is_slower(const StatsxTimes *times)
{
	uint64_t beyond[STATSX_ARMS][STATSX_TIME_CLASSES + 1] = {{0}};
	const uint64_t *canary = beyond[STATSX_ARM_CANARY];
	const uint64_t *stable = beyond[STATSX_ARM_STABLE];

	for (int arm = 0; arm < STATSX_ARMS; arm++)
		for (int time = STATSX_TIME_CLASSES - 1; time >= 0; time--)
			beyond[arm][time] = beyond[arm][time + 1] + times->arms[arm].by_time[time];

	for (size_t i = 0; i < sizeof(rules) / sizeof(rules[0]); i++)
		for (int time = rules[i].margin; time < STATSX_TIME_CLASSES; time++)
			if (canary[time] > canary[time + 1] && class_start_ms(time) >= rules[i].least_ms &&
				evidence(times, canary[time], stable[time - rules[i].margin]) >=
					rules[i].evidence &&
				loss_matters(times, time, stable))
				return true;
	return false;
}

bool
statsx_canary_favours(const StatsxTimes *times, int shape)
{
	const StatsxArmTimes *canary = &times->arms[STATSX_ARM_CANARY];
	const StatsxArmTimes *stable = &times->arms[STATSX_ARM_STABLE];
	uint64_t in_stable = stable->by_shape[shape].count;

	return in_stable == 0 ||
		   share(canary->by_shape[shape].count, canary) > share(in_stable, stable);
}

bool
statsx_may_tip_verdict(const StatsxTimes *times, int shape, double ms, bool timed_out)
{
	return statsx_canary_favours(times, shape) &&
		   (timed_out ||
			ms >= statsx_time_sum_mean(&times->arms[STATSX_ARM_STABLE].all) + SIGNIFICANT_MS);
}

StatsxVerdict
statsx_verdict(const StatsxTimes *times)
{
	StatsxVerdict verdict = {STATSX_NO_HARM};

	for (int arm = 0; arm < STATSX_ARMS; arm++)
	{
		verdict.executions[arm] = times->arms[arm].all;
		verdict.timeouts[arm] = times->arms[arm].timeouts;
	}
	if (!plans_are_to_blame(times))
		return verdict;
	if (evidence(times, verdict.timeouts[STATSX_ARM_CANARY], verdict.timeouts[STATSX_ARM_STABLE]) >=
		TIMEOUT_EVIDENCE)
		verdict.harm = STATSX_TIMES_OUT;
	else if (is_slower(times))
		verdict.harm = STATSX_SLOWER;
	return verdict;
}
