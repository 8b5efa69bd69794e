/*
 * observations.h
 *    What sampled executions have shown, in shared memory of fixed size.
 *    It names tables and columns, and holds no value from any query.
 */
#ifndef STATSX_OBSERVE_FEEDBACK_OBSERVATIONS_H
#define STATSX_OBSERVE_FEEDBACK_OBSERVATIONS_H

#include "datatype/timestamp.h"

#include "store/format/parts.h"

#define STATSX_MAX_STATEMENT_TABLES 12

typedef enum StatsxObservationKind
{
	STATSX_USAGE,
	STATSX_MISESTIMATES,
	STATSX_OBSERVATION_KINDS
} StatsxObservationKind;

typedef enum StatsxUse
{
	STATSX_USE_TABLE, /* the table was read; there are no columns */
	STATSX_USE_FILTER,
	STATSX_USE_JOIN,
	STATSX_USE_GROUP
} StatsxUse;

/* What an observation is about.  It is hashed and compared as bytes, so it has no padding. */
typedef struct StatsxTopic
{
	uint64 queryid; /* 0 for usage */
	Oid database;
	Oid relid; /* as the statement names it: a parent stands for its partitions */
	AttrNumber attnums[STATSX_MAX_GROUP_COLUMNS]; /* ascending, then zeros */
	uint32 use;									  /* StatsxUse */
	uint32 generic; /* for a misestimate: the plan was made without its parameters' values */
} StatsxTopic;

typedef struct StatsxUsage
{
	TimestampTz dismissed_at; /* the columns proved independent */

	/* For STATSX_USE_TABLE: how feedback has queued it. */
	TimestampTz considered_at;
	TimestampTz queued_at;
	int times_queued;
} StatsxUsage;

/* All but large_calls and secured is from the latest execution. */
typedef struct StatsxMisestimate
{
	double estimated; /* per loop, over all parallel workers and partitions */
	double actual;
	int64 large_calls;
	bool computed;	   /* not all columns were used as they are */
	bool stopped;	   /* the rest of the statement may have decided how many rows were read */
	bool limited;	   /* the statement wants only its first rows, as under LIMIT or for min() */
	bool enabled;	   /* statsx.enabled */
	bool secured;	   /* row-level security has been in force on the table */
	bool opaque;	   /* functions or foreign servers may have read more than the tables below */
	Oid user;		   /* with whose rights it ran */
	int parameterized; /* a bit for each of the topic's columns that is compared with a parameter */

	/* The statement's tables, whose contents the row count may betray; not all may fit. */
	int ntables;
	Oid tables[STATSX_MAX_STATEMENT_TABLES];
} StatsxMisestimate;

typedef struct StatsxObservation
{
	StatsxTopic topic;
	int64 calls; /* sampled executions */
	TimestampTz last_seen;
	union
	{
		StatsxUsage usage;
		StatsxMisestimate misestimate;
	};
} StatsxObservation;

extern void statsx_observations_init(void);

/* A topic in this database, with as many of the columns as fit. */
extern StatsxTopic statsx_topic(Oid relid, StatsxUse use, const Bitmapset *attnums);
extern Bitmapset *statsx_topic_attnums(const StatsxTopic *topic);

/* Each counts one execution, perhaps in place of a less useful entry; one returns the sum. */
extern void statsx_observe_usage(const StatsxTopic *topic, TimestampTz now);
extern StatsxObservation statsx_observe_misestimate(const StatsxTopic *topic,
													const StatsxMisestimate *seen, TimestampTz now);

/* False if there is no such entry. */
extern bool statsx_usage_read(const StatsxTopic *topic, StatsxObservation *copy);

/* Replaces a usage entry's notes, unless they have changed since it was read. */
extern bool statsx_usage_annotate(const StatsxObservation *read, const StatsxUsage *notes);

/*
 * Copies of a table's entries, or for InvalidOid of the database's, that were
 * seen in the last five weeks.  The most often seen come first.
 */
extern List *statsx_observations(StatsxObservationKind kind, Oid relid);

/* Is a misestimate large and repeated, and was it seen after that time? */
extern bool statsx_misestimate_persists(const StatsxObservation *entry, TimestampTz since);

/* May the current user know of a misestimate? */
extern bool statsx_may_see_misestimate(const StatsxObservation *entry);

/* Forgets this database's entries. */
extern void statsx_observations_reset(void);

#endif
