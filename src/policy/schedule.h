/*
 * schedule.h
 *    When and how a table is collected automatically.  Durations are seconds, and
 *    INFINITY stands for something that never happened.
 */
#ifndef STATSX_POLICY_SCHEDULE_H
#define STATSX_POLICY_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum StatsxPreference
{
	STATSX_BY_SIZE, /* the default policy */
	STATSX_PREFER_FULL,
	STATSX_ALWAYS_SAMPLE
} StatsxPreference;

/* The settings, with a job's properties applied. */
typedef struct StatsxRules
{
	StatsxPreference preference;
	bool follows_autovacuum;
	double ratio;
	double sample_threshold;
	double small_bytes;
	double max_full_bytes;
	double small_interval;
	double large_interval;
	double foreign_small_rows;
	double foreign_small_interval;
	double min_interval;
} StatsxRules;

typedef struct StatsxFacts
{
	bool foreign;
	double age; /* of the newest version's last check */
	double rows;
	double bytes; /* to be read, with its due siblings */

	bool changed;
	double health;
	bool suspect;	   /* to be collected whatever its health, as after lost counters */
	bool autoanalyzed; /* stock statistics have seen changes that the version has not */

	double since_attempt; /* since the last automatic collection ended, well or badly */
	double last_duration;
	int failures; /* in a row */
	double since_rejection;
	int rejections; /* in a row */
} StatsxFacts;

typedef struct StatsxDecision
{
	bool wanted;
	double wait; /* until it is due; 0 if it is now */
	bool sample;
} StatsxDecision;

/* Between two times in microseconds.  then is 0 for never. */
extern double statsx_seconds_since(int64_t then, int64_t now);

/* Are its statistics stale?  Looks at neither its size nor its past attempts. */
extern bool statsx_is_stale(const StatsxRules *rules, const StatsxFacts *facts);
extern StatsxDecision statsx_decide(const StatsxRules *rules, const StatsxFacts *facts);

/* The pause after so many failures in a row. */
extern double statsx_failure_backoff(double min_interval, int failures);

/* Seconds until the daily window opens; 0 inside it.  Both ends belong to it. */
extern int statsx_window_wait(int start, int end, int second_of_day);

/* The pause after a merge of that duration, when that share of the leaves has changed since. */
extern double statsx_merge_pause(double last_duration, double changed_share);

/* The harm that stale statistics do; a large misestimate outweighs what only may do some. */
extern double statsx_harm(double health, double uses, double misestimation);

#endif
