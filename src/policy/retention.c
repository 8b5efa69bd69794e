/*
 * retention.c
 *    Thins out a table's history.
 *
 * Beside the newest few versions, two are kept around each landmark age: the
 * youngest that has reached it, and the oldest that has not, which will take
 * its place.  Without the second, a table that is collected every minute would
 * never come to have a version of an hour ago.
 */
#include "policy/retention.h"

#define HOUR 3600.0

/* Younger versions are the last few, not a past worth returning to. */
#define LEAST_LANDMARK_AGE 300

static const double landmarks[] = {HOUR, 24 * HOUR, 7 * 24 * HOUR};

static void
keep_landmark(StatsxRetention *versions, int count, double landmark)
{
	int below = -1;
	int above = -1;

	/* A restored version is out of order, so look at all. */
	for (int i = 0; i < count; i++)
	{
		double age = versions[i].age;

		if (age < LEAST_LANDMARK_AGE || age > 2 * landmark)
			continue;
		if (age < landmark && (below < 0 || age > versions[below].age))
			below = i;
		if (age >= landmark && (above < 0 || age < versions[above].age))
			above = i;
	}
	if (below >= 0)
		versions[below].keep = true;
	if (above >= 0)
		versions[above].keep = true;
}

void
statsx_retain(StatsxRetention *versions, int count, int max_versions, double retention)
{
	int room = max_versions;

	for (int i = 0; i < count; i++)
		room -= versions[i].in_force;
	for (int i = 0; i < count; i++)
	{
		StatsxRetention *version = &versions[i];

		version->keep = version->in_force || (version->replaced < retention && room-- > 0);
		version->keep_sample = version->in_force || version->previous_stable;
	}
	for (unsigned i = 0; i < sizeof(landmarks) / sizeof(landmarks[0]); i++)
		keep_landmark(versions, count, landmarks[i]);
}
