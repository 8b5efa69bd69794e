/*
 * activity.c
 *    Counts each table's recent writes, and limits the rate at which it is resampled.
 *
 * A backend reports its writes to the cumulative statistics up to ten seconds
 * after they commit, and the first queries on new rows come sooner. So each
 * commit also adds its counts to a fixed array in shared memory.
 *
 * The array takes no locks, and tables that hash alike displace each other. A
 * race or a collision costs at most one needless sample, or the wait for the
 * server's own counters.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/pgstat_internal.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "common/shmem.h"
#include "compat.h"
#include "estimate/dynamic/activity.h"

#define NSLOTS 4096

/* Writes stay "recent" for one to two of these; an idle backend reports within ten seconds. */
#define REPORT_DELAY (15 * USECS_PER_SEC)

/*
 * A sample and its columns take about 10 ms, so these intervals hold resampling
 * to 1% of one core per table and per backend, after an initial burst.  Minor
 * changes, which a busy table always has, get a fifth of that.
 */
#define TABLE_INTERVAL USECS_PER_SEC
#define MINOR_INTERVAL (5 * USECS_PER_SEC)
#define TABLE_BURST 25
#define MINOR_BURST 10
#define BACKEND_INTERVAL USECS_PER_SEC
#define BACKEND_BURST 100

typedef struct Slot
{
	pg_atomic_uint64 table; /* its last writer's table_key() */
	pg_atomic_uint64 committed;
	pg_atomic_uint64 last_commit;
	pg_atomic_uint64 period_start;
	pg_atomic_uint64 before_period;		 /* "committed" as this period began */
	pg_atomic_uint64 before_last_period; /* and as the one before it did */
	pg_atomic_uint64 spent_until[2];	 /* see take_token(); the second is for minor changes */
} Slot;

static Slot *slots;
static int64 *own_committed; /* per slot */
static uint32 *own_truncations;
static TimestampTz backend_spent_until;

static uint64
table_key(Oid relid)
{
	return (uint64) MyDatabaseId << 32 | relid;
}

static int
slot_number(Oid relid)
{
	return (int) (hash_combine(murmurhash32(MyDatabaseId), murmurhash32(relid)) % NSLOTS);
}

static int64
rows_written(const PgStat_TableXactStatus *status)
{
	return status->tuples_inserted + status->tuples_updated + status->tuples_deleted;
}

static void
publish_commit(Oid relid, int64 rows, TimestampTz now)
{
	int number = slot_number(relid);
	Slot *slot = &slots[number];

	if (pg_atomic_read_u64(&slot->table) != table_key(relid))
	{
		pg_atomic_write_u64(&slot->table, table_key(relid));
		pg_atomic_write_u64(&slot->committed, 0);
		pg_atomic_write_u64(&slot->last_commit, 0);
		pg_atomic_write_u64(&slot->period_start, 0);
	}
	if (now - (TimestampTz) pg_atomic_read_u64(&slot->period_start) > REPORT_DELAY)
	{
		uint64 committed = pg_atomic_read_u64(&slot->committed);
		bool paused = now - (TimestampTz) pg_atomic_read_u64(&slot->last_commit) > REPORT_DELAY;

		pg_atomic_write_u64(&slot->before_last_period,
							paused ? committed : pg_atomic_read_u64(&slot->before_period));
		pg_atomic_write_u64(&slot->before_period, committed);
		pg_atomic_write_u64(&slot->period_start, now);
	}
	pg_atomic_fetch_add_u64(&slot->committed, rows);
	pg_atomic_write_u64(&slot->last_commit, now);
	own_committed[number] += rows;
}

/*
 * The counts must not be published before the rows are visible, and by then
 * nothing may fail.  So the list of them, which may be allocated, is fetched
 * before the commit.
 */
static void
at_transaction_event(XactEvent event, void *arg)
{
	static PgStat_SubXactStatus *committing;

	if (event == XACT_EVENT_COMMIT && committing != NULL)
		for (const PgStat_TableXactStatus *table = committing->first; table; table = table->next)
		{
			Oid relid = STATSX_PENDING_TABLE(table->parent);

			if (relid >= FirstNormalObjectId && rows_written(table) > 0)
				publish_commit(relid, rows_written(table), GetCurrentTransactionStopTimestamp());
		}
	committing = NULL;
	if (event == XACT_EVENT_PRE_COMMIT && TransactionIdIsValid(GetTopTransactionIdIfAny()))
		committing = pgstat_get_xact_stack_level(1);
}

/* TRUNCATE of a table created in this transaction keeps its file, so it is counted here. */
void
statsx_activity_note_truncation(Oid relid)
{
	own_truncations[slot_number(relid)]++;
}

static int64
open_writes(Relation rel)
{
	int64 rows = 0;

	if (pgstat_should_count_relation(rel))
		for (const PgStat_TableXactStatus *open = rel->pgstat_info->trans; open; open = open->upper)
			rows += rows_written(open);
	return rows;
}

StatsxActivity
statsx_activity_read(Relation rel)
{
	int number = slot_number(RelationGetRelid(rel));
	Slot *slot = &slots[number];
	StatsxActivity activity = {.own = own_committed[number],
							   .truncations = own_truncations[number]};

	if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
	{
		activity.open = open_writes(rel);
		activity.own += activity.open;
		activity.exclusive = CheckRelationLockedByMe(rel, AccessExclusiveLock, false);
	}

	if (pg_atomic_read_u64(&slot->table) == table_key(RelationGetRelid(rel)))
	{
		int64 reported = (int64) pg_atomic_read_u64(&slot->before_last_period);

		activity.committed = (int64) pg_atomic_read_u64(&slot->committed);
		activity.last_commit = (TimestampTz) pg_atomic_read_u64(&slot->last_commit);
		if (GetCurrentStatementStartTimestamp() - activity.last_commit < 4 * REPORT_DELAY)
			activity.recent = Max(activity.committed - reported, 0);
	}
	return activity;
}

int64
statsx_activity_writes(Relation rel)
{
	Slot *slot = &slots[slot_number(RelationGetRelid(rel))];

	return (int64) pg_atomic_read_u64(&slot->committed) + open_writes(rel);
}

bool
statsx_activity_is_counted(void)
{
	return pgstat_track_counts && !RecoveryInProgress();
}

/* A token bucket in one number: each grant spends an interval of the time that has passed. */
static TimestampTz
take_token(TimestampTz spent_until, TimestampTz now, int64 interval, int burst)
{
	return Max(Min(spent_until, now), now - burst * interval) + interval;
}

bool
statsx_activity_may_resample(Oid relid, bool minor_change, bool *is_hot)
{
	pg_atomic_uint64 *shared = &slots[slot_number(relid)].spent_until[minor_change];
	uint64 seen = pg_atomic_read_u64(shared);
	TimestampTz now = GetCurrentTimestamp();
	int64 interval = minor_change ? MINOR_INTERVAL : TABLE_INTERVAL;
	TimestampTz table =
		take_token((TimestampTz) seen, now, interval, minor_change ? MINOR_BURST : TABLE_BURST);
	TimestampTz backend = take_token(backend_spent_until, now, BACKEND_INTERVAL, BACKEND_BURST);

	if (table > now || backend > now || !pg_atomic_compare_exchange_u64(shared, &seen, table))
		return false;
	backend_spent_until = backend;
	*is_hot = table + interval > now;
	return true;
}

static void
init_slots(void)
{
	for (int i = 0; i < NSLOTS; i++)
	{
		pg_atomic_init_u64(&slots[i].table, 0);
		pg_atomic_init_u64(&slots[i].committed, 0);
		pg_atomic_init_u64(&slots[i].last_commit, 0);
		pg_atomic_init_u64(&slots[i].period_start, 0);
		pg_atomic_init_u64(&slots[i].before_period, 0);
		pg_atomic_init_u64(&slots[i].before_last_period, 0);
		pg_atomic_init_u64(&slots[i].spent_until[0], 0);
		pg_atomic_init_u64(&slots[i].spent_until[1], 0);
	}
}

void
statsx_activity_init(void)
{
	statsx_shmem_register((StatsxShmemArea){.name = "statsx activity",
											.size = NSLOTS * sizeof(Slot),
											.address = (void **) &slots,
											.init = init_slots});
	own_committed = MemoryContextAllocZero(TopMemoryContext, NSLOTS * sizeof(int64));
	own_truncations = MemoryContextAllocZero(TopMemoryContext, NSLOTS * sizeof(uint32));
	RegisterXactCallback(at_transaction_event, NULL);
}
