/*
 * observations.c
 *    Two set-associative tables: column usage and misestimates.
 *
 * As in trial_table.c, a topic can only be in one set of a few slots, under that
 * set's spinlock, so recording takes constant time however full the table is.
 * Each log has sets of its own: a flood of distinct statements may displace
 * misestimates, but never what is known of usage.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/acl.h"
#include "utils/timestamp.h"

#include "common/shmem.h"
#include "observe/feedback/observation_file.h"
#include "observe/feedback/observations.h"
#include "policy/misestimate.h"
#include "store/access.h"

#define WAYS 16
#define USAGE_SETS 512
#define MISESTIMATE_SETS 128
#define ALL_SETS (USAGE_SETS + MISESTIMATE_SETS)

/* Each doubling of its calls lets an entry outlast newer ones by this long. */
#define LIFE_PER_DOUBLING (6 * USECS_PER_HOUR)

/* What has not been seen for this long is over.  A monthly report still counts. */
#define MAX_AGE (35 * USECS_PER_DAY)

typedef struct Set
{
	slock_t mutex;
	Oid relids[WAYS]; /* together, for a quick search; InvalidOid means free */
	StatsxObservation entries[WAYS];
} Set;

static const int first_set[STATSX_LOGS + 1] = {0, USAGE_SETS, ALL_SETS};
static Set *sets;

static Size
table_size(void)
{
	return ALL_SETS * sizeof(Set);
}

static void
attach_table(LWLockPadded *locks)
{
	bool found;

	sets = ShmemInitStruct("statsx observations", table_size(), &found);
	if (found)
		return;
	memset(sets, 0, table_size());
	for (int i = 0; i < ALL_SETS; i++)
		SpinLockInit(&sets[i].mutex);
	statsx_observation_file_start();
}

void
statsx_observations_init(void)
{
	static const StatsxShmemArea area = {"statsx observations", table_size, 0, attach_table};

	statsx_shmem_register(&area);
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

/* Locks the topic's set, and returns its entry or NULL. */
static StatsxObservation *
lock_entry(StatsxLog log, const StatsxTopic *topic, Set **locked)
{
	uint32 hash = hash_bytes((const unsigned char *) topic, sizeof(StatsxTopic));
	Set *set = &sets[first_set[log] + hash % (first_set[log + 1] - first_set[log])];

	*locked = set;
	SpinLockAcquire(&set->mutex);
	for (int way = 0; way < WAYS; way++)
		if (set->relids[way] == topic->relid &&
			memcmp(&set->entries[way].topic, topic, sizeof(StatsxTopic)) == 0)
			return &set->entries[way];
	return NULL;
}

static TimestampTz
worth(const StatsxObservation *entry)
{
	return entry->last_seen + LIFE_PER_DOUBLING * pg_leftmost_one_pos64(entry->calls | 1);
}

static int
choose_victim(const Set *set)
{
	int victim = 0;

	for (int way = 0; way < WAYS; way++)
	{
		if (!OidIsValid(set->relids[way]))
			return way;
		if (worth(&set->entries[way]) < worth(&set->entries[victim]))
			victim = way;
	}
	return victim;
}

/* The same as lock_entry(), but adds the entry if there is none. */
static StatsxObservation *
lock_or_add_entry(StatsxLog log, const StatsxTopic *topic, Set **locked)
{
	StatsxObservation *entry = lock_entry(log, topic, locked);

	if (entry == NULL)
	{
		int way = choose_victim(*locked);

		(*locked)->relids[way] = topic->relid;
		entry = memset(&(*locked)->entries[way], 0, sizeof(StatsxObservation));
		entry->topic = *topic;
	}
	return entry;
}

static StatsxObservation
count_and_unlock(StatsxObservation *entry, Set *set, TimestampTz now)
{
	StatsxObservation sum;

	entry->calls++;
	entry->last_seen = now;
	sum = *entry;
	SpinLockRelease(&set->mutex);
	return sum;
}

void
statsx_observe_usage(const StatsxTopic *topic, bool generic, TimestampTz now)
{
	Set *set;
	StatsxObservation *entry = lock_or_add_entry(STATSX_USAGE, topic, &set);

	entry->generic_calls += generic;
	count_and_unlock(entry, set, now);
}

StatsxObservation
statsx_observe_misestimate(const StatsxTopic *topic, const StatsxMisestimate *seen, TimestampTz now)
{
	bool large = statsx_q_error(seen->estimated, seen->actual) >= STATSX_LARGE_Q_ERROR;
	Set *set;
	StatsxObservation *entry = lock_or_add_entry(STATSX_MISESTIMATES, topic, &set);
	int64 large_calls = entry->misestimate.large_calls + large;
	bool secured = entry->misestimate.secured || seen->secured;

	entry->misestimate = *seen;
	entry->misestimate.large_calls = large_calls;
	entry->misestimate.secured = secured;
	return count_and_unlock(entry, set, now);
}

bool
statsx_usage_read(const StatsxTopic *topic, StatsxObservation *copy)
{
	Set *set;
	const StatsxObservation *entry = lock_entry(STATSX_USAGE, topic, &set);

	if (entry != NULL)
		*copy = *entry;
	SpinLockRelease(&set->mutex);
	return entry != NULL;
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
	Set *set;
	StatsxObservation *entry = lock_entry(STATSX_USAGE, &read->topic, &set);
	bool unchanged = entry != NULL && same_notes(&entry->usage, &read->usage);

	if (unchanged)
		entry->usage = *notes;
	SpinLockRelease(&set->mutex);
	return unchanged;
}

static bool
is_ours(const Set *set, int way, Oid relid)
{
	return (OidIsValid(relid) ? set->relids[way] == relid : OidIsValid(set->relids[way])) &&
		   set->entries[way].topic.database == MyDatabaseId;
}

static int
compare_calls(const ListCell *a, const ListCell *b)
{
	const StatsxObservation *first = lfirst(a);
	const StatsxObservation *second = lfirst(b);

	return (first->calls < second->calls) - (first->calls > second->calls);
}

List *
statsx_observations(StatsxLog log, Oid relid)
{
	TimestampTz oldest = GetCurrentTimestamp() - MAX_AGE;
	List *entries = NIL;

	for (Set *set = &sets[first_set[log]]; set < &sets[first_set[log + 1]]; set++)
	{
		StatsxObservation copies[WAYS];
		int n = 0;

		SpinLockAcquire(&set->mutex);
		for (int way = 0; way < WAYS; way++)
			if (is_ours(set, way, relid) && set->entries[way].last_seen >= oldest)
				copies[n++] = set->entries[way];
		SpinLockRelease(&set->mutex);
		for (int i = 0; i < n; i++)
			entries =
				lappend(entries, memcpy(palloc(sizeof(*copies)), &copies[i], sizeof(*copies)));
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
	for (Set *set = sets; set < &sets[ALL_SETS]; set++)
	{
		SpinLockAcquire(&set->mutex);
		for (int way = 0; way < WAYS; way++)
			if (is_ours(set, way, InvalidOid))
				set->relids[way] = InvalidOid;
		SpinLockRelease(&set->mutex);
	}
}

void
statsx_observations_visit(StatsxLog log, void (*visit)(const StatsxObservation *entry, void *arg),
						  void *arg)
{
	for (const Set *set = &sets[first_set[log]]; set < &sets[first_set[log + 1]]; set++)
		for (int way = 0; way < WAYS; way++)
			if (OidIsValid(set->relids[way]))
				visit(&set->entries[way], arg);
}

void
statsx_observation_restore(StatsxLog log, const StatsxObservation *entry)
{
	Set *set;

	*lock_or_add_entry(log, &entry->topic, &set) = *entry;
	SpinLockRelease(&set->mutex);
}
