/*
 * retention.h
 *    Which of a table's versions, and which of their row samples, are kept.
 *    Durations are seconds.
 */
#ifndef STATSX_POLICY_RETENTION_H
#define STATSX_POLICY_RETENTION_H

#include <stdbool.h>

typedef struct StatsxRetention
{
	double age;		 /* since it was collected */
	double replaced; /* since it stopped being the newest */
	bool in_force;
	bool previous_stable;

	/* The result. */
	bool keep;
	bool keep_sample;
} StatsxRetention;

/* Decides for a table's own or its inherited versions, given newest first. */
extern void statsx_retain(StatsxRetention *versions, int count, int max_versions, double retention);

#endif
