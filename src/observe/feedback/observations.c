/*
 * observations.c
 *    Two set-associative tables: column usage and misestimates.
 *
 * They are apart so that a flood of distinct statements may displace
 * misestimates, but never what is known of usage.
 *
 * A file carries them over a clean restart.  It is removed once read, which
 * keeps it out of base backups and of the start-up after a crash.
 */
#include "postgres.h"

#include <unistd.h>

#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "port/pg_bitutils.h"
#include "utils/acl.h"
#include "utils/timestamp.h"

#include "common/assoc_file.h"
#include "observe/feedback/observations.h"
#include "policy/misestimate.h"
#include "store/access.h"

#define WAYS 16
#define USAGE_SETS 512
#define MISESTIMATE_SETS 128

/* Each doubling of its calls lets an entry outlast newer ones by this long. */
#define LIFE_PER_DOUBLING (6 * USECS_PER_HOUR)

/* What has not been seen for this long is over.  A monthly report still counts. */
#define MAX_AGE (35 * USECS_PER_DAY)

#define PATH PGSTAT_STAT_PERMANENT_DIRECTORY "/statsx.stat"

/* Change it with the layout of StatsxObservation. */
#define FORMAT 0x73780004

static StatsxAssocTag
tag_of(const void *key)
{
	const StatsxTopic *topic = key;

	return (StatsxAssocTag){topic->database, topic->relid};
}

static int64
worth(const void *arg, TimestampTz now)
{
	const StatsxObservation *entry = arg;

	return entry->last_seen + LIFE_PER_DOUBLING * pg_leftmost_one_pos64(entry->calls | 1);
}

static StatsxAssocTable tables[STATSX_OBSERVATION_KINDS] = {
	{"statsx usage", USAGE_SETS, WAYS, sizeof(StatsxTopic), sizeof(StatsxObservation), tag_of,
	 .worth = worth},
	{"statsx misestimates", MISESTIMATE_SETS, WAYS, sizeof(StatsxTopic), sizeof(StatsxObservation),
	 tag_of, .worth = worth},
};

static const StatsxAssocFile file = {PATH, FORMAT, STATSX_OBSERVATION_KINDS, tables};

static void
load(void)
{
	statsx_assoc_load(&file);
	unlink(PATH);
}

void
statsx_observations_init(void)
{
	statsx_assoc_register(&tables[STATSX_USAGE], NULL);
	statsx_assoc_register(&tables[STATSX_MISESTIMATES], load);
}

StatsxTopic
statsx_topic(Oid relid, StatsxUse use, const Bitmapset *attnums)
{
	StatsxTopic topic = {.database = MyDatabaseId, .relid = relid, .use = use};
	int attnum = -1;

	for (int i = 0; i < Min(bms_num_members(attnums), STATSX_MAX_GROUP_COLUMNS); i++)
	{
		attnum = bms_next_member(attnums, attnum);
		topic.attnums[i] = (AttrNumber) attnum;
	}
	return topic;
}

Bitmapset *
statsx_topic_attnums(const StatsxTopic *topic)
{
	Bitmapset *attnums = NULL;

	for (int i = 0; i < STATSX_MAX_GROUP_COLUMNS && topic->attnums[i] > 0; i++)
		attnums = bms_add_member(attnums, topic->attnums[i]);
	return attnums;
}

void
statsx_observe_usage(const StatsxTopic *topic, TimestampTz now)
{
	StatsxObservation *entry = statsx_assoc_enter(&tables[STATSX_USAGE], topic, now);

	entry->calls++;
	entry->last_seen = now;
	statsx_assoc_unlock(&tables[STATSX_USAGE], entry);
}

StatsxObservation
statsx_observe_misestimate(const StatsxTopic *topic, const StatsxMisestimate *seen, TimestampTz now)
{
	bool large = statsx_q_error(seen->estimated, seen->actual) >= STATSX_LARGE_Q_ERROR;
	StatsxObservation *entry = statsx_assoc_enter(&tables[STATSX_MISESTIMATES], topic, now);
	StatsxObservation sum = {
		.topic = *topic, .calls = entry->calls + 1, .last_seen = now, .misestimate = *seen};

	sum.misestimate.large_calls = entry->misestimate.large_calls + large;
	sum.misestimate.secured |= entry->misestimate.secured;
	*entry = sum;
	statsx_assoc_unlock(&tables[STATSX_MISESTIMATES], entry);
	return sum;
}

bool
statsx_usage_read(const StatsxTopic *topic, StatsxObservation *copy)
{
	const StatsxObservation *entry = statsx_assoc_find(&tables[STATSX_USAGE], topic, LW_SHARED);

	if (entry == NULL)
		return false;
	*copy = *entry;
	statsx_assoc_unlock(&tables[STATSX_USAGE], entry);
	return true;
}

static bool
same_notes(const StatsxUsage *a, const StatsxUsage *b)
{
	return a->dismissed_at == b->dismissed_at && a->considered_at == b->considered_at &&
		   a->queued_at == b->queued_at;
}

bool
statsx_usage_annotate(const StatsxObservation *read, const StatsxUsage *notes)
{
	StatsxObservation *entry = statsx_assoc_find(&tables[STATSX_USAGE], &read->topic, LW_EXCLUSIVE);
	bool unchanged;

	if (entry == NULL)
		return false;
	unchanged = same_notes(&entry->usage, &read->usage);
	if (unchanged)
		entry->usage = *notes;
	statsx_assoc_unlock(&tables[STATSX_USAGE], entry);
	return unchanged;
}

static int
compare_calls(const ListCell *a, const ListCell *b)
{
	const StatsxObservation *first = lfirst(a);
	const StatsxObservation *second = lfirst(b);

	return (first->calls < second->calls) - (first->calls > second->calls);
}

List *
statsx_observations(StatsxObservationKind kind, Oid relid)
{
	TimestampTz oldest = GetCurrentTimestamp() - MAX_AGE;
	List *entries = statsx_assoc_copy(&tables[kind], relid);
	ListCell *cell;

	foreach(cell, entries)
	{
		if (((StatsxObservation *) lfirst(cell))->last_seen < oldest)
			entries = foreach_delete_current(entries, cell);
	}
	list_sort(entries, compare_calls);
	return entries;
}

bool
statsx_misestimate_persists(const StatsxObservation *entry, TimestampTz since)
{
	const StatsxMisestimate *seen = &entry->misestimate;

	return entry->last_seen > since && seen->large_calls >= STATSX_REPEATED &&
		   statsx_q_error(seen->estimated, seen->actual) >= STATSX_LARGE_Q_ERROR;
}

/*
 * A row count is a query's answer, so it is for those who could have asked: a
 * plain filter that ran to its end needs its columns, and anything else every
 * table of the statement.  What functions and foreign servers have read cannot
 * be listed, so there only the role that ran the statement could have asked.
 */
bool
statsx_may_see_misestimate(const StatsxObservation *entry)
{
	const StatsxTopic *topic = &entry->topic;
	const StatsxMisestimate *seen = &entry->misestimate;

	if (has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS))
		return true;
	if (seen->opaque && !has_privs_of_role(GetUserId(), seen->user))
		return false;
	if (seen->ntables == 1 && topic->use == STATSX_USE_FILTER && !seen->computed &&
		!seen->stopped && topic->attnums[0] != 0 &&
		topic->attnums[STATSX_MAX_GROUP_COLUMNS - 1] == 0)
		return statsx_may_see_columns(topic->relid, statsx_topic_attnums(topic));
	if (seen->ntables > STATSX_MAX_STATEMENT_TABLES)
		return false;

	/* No column has this number, so only a privilege on the whole table will do. */
	for (int i = 0; i < seen->ntables; i++)
		if (!statsx_may_see_column(seen->tables[i], InvalidAttrNumber))
			return false;
	return true;
}

void
statsx_observations_reset(void)
{
	statsx_assoc_reset(&tables[STATSX_USAGE]);
	statsx_assoc_reset(&tables[STATSX_MISESTIMATES]);
}
