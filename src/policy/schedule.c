/*
 * schedule.c
 *    Decides when and how a table is collected.
 */
#include <math.h>

#include "policy/misestimate.h"
#include "policy/schedule.h"

#define HOUR 3600
#define DAY (24 * HOUR)

/* A table is left alone for ten times as long as its collection took. */
#define PAUSE_FACTOR 10

/* More harm than staleness and any count of uses can come to. */
#define PROVEN_HARM 100

double
statsx_seconds_since(int64_t then, int64_t now)
{
	return then == 0 ? INFINITY : fmax((double) (now - then), 0) / 1e6;
}

static bool
is_unhealthy(const StatsxRules *rules, const StatsxFacts *facts)
{
	return facts->suspect || facts->health < rules->ratio;
}

static bool
trails_autovacuum(const StatsxRules *rules, const StatsxFacts *facts)
{
	return rules->follows_autovacuum && facts->autoanalyzed;
}

static bool
is_small(const StatsxRules *rules, const StatsxFacts *facts)
{
	if (facts->foreign)
		return facts->rows <= rules->foreign_small_rows;
	return facts->bytes <= rules->small_bytes;
}

static double
interval_left(const StatsxRules *rules, const StatsxFacts *facts)
{
	double small = facts->foreign ? rules->foreign_small_interval : rules->small_interval;

	return fmax(0, (is_small(rules, facts) ? small : rules->large_interval) - facts->age);
}

bool
statsx_is_stale(const StatsxRules *rules, const StatsxFacts *facts)
{
	if (facts->foreign)
		return interval_left(rules, facts) == 0;
	return facts->changed && (is_unhealthy(rules, facts) || trails_autovacuum(rules, facts));
}

/* Doubles with each failure after the first, up to a day. */
static double
back_off(double first, int failures)
{
	return failures == 0 ? 0 : fmin(DAY, first * exp2(failures - 1));
}

double
statsx_failure_backoff(double min_interval, int failures)
{
	return back_off(2 * fmax(min_interval, 1), failures);
}

static double
pause_left(const StatsxRules *rules, const StatsxFacts *facts)
{
	double pause = fmax(rules->min_interval, PAUSE_FACTOR * facts->last_duration);
	double after_failure = statsx_failure_backoff(rules->min_interval, facts->failures);

	return fmax(fmax(pause, after_failure) - facts->since_attempt,
				back_off(HOUR, facts->rejections) - facts->since_rejection);
}

static bool
takes_sample(const StatsxRules *rules, const StatsxFacts *facts)
{
	if (rules->preference == STATSX_ALWAYS_SAMPLE || facts->bytes > rules->max_full_bytes)
		return true;
	if (rules->preference == STATSX_PREFER_FULL)
		return false;

	/* The size of a foreign table is unknown until it has been sampled. */
	if (facts->foreign)
		return isinf(facts->age) || !is_small(rules, facts);
	return !is_small(rules, facts) && facts->health < rules->sample_threshold;
}

StatsxDecision
statsx_decide(const StatsxRules *rules, const StatsxFacts *facts)
{
	StatsxDecision decision = {.wanted = statsx_is_stale(rules, facts)};

	if (!decision.wanted)
		return decision;
	decision.wait = interval_left(rules, facts);
	decision.sample = takes_sample(rules, facts);
	if (decision.wait > 0 && trails_autovacuum(rules, facts))
	{
		decision.wait = 0;
		decision.sample |= !is_small(rules, facts);
	}
	decision.wait = fmax(decision.wait, pause_left(rules, facts));
	return decision;
}

int
statsx_window_wait(int start, int end, int second_of_day)
{
	bool after_start = second_of_day >= start;
	bool before_end = second_of_day <= end;

	if (start <= end ? after_start && before_end : after_start || before_end)
		return 0;
	return (start - second_of_day + DAY) % DAY;
}

double
statsx_merge_pause(double last_duration, double changed_share)
{
	/* None if every leaf has changed, and a table's usual pause for a small share. */
	return last_duration * (1 / fmin(1, fmax(changed_share, 1.0 / (PAUSE_FACTOR + 1))) - 1);
}

double
statsx_harm(double health, double uses, double misestimation)
{
	/* Logarithms, so that neither one hot table nor one wild estimate outweighs all else. */
	double harm = (1 - health + log10(fmax(misestimation, 1))) * (1 + log10(1 + uses));

	return misestimation >= STATSX_LARGE_Q_ERROR ? PROVEN_HARM + harm : harm;
}
