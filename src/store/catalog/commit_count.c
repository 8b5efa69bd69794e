/*
 * commit_count.c
 *    Counts the commits that changed each table's headers or settings.
 *
 * A count rises after the commit is visible, and before its invalidations are
 * sent.  So a backend that reads the old count has yet to get those, and is no
 * further behind than its relcache is.  Tables that hash alike share a count.
 *
 * No callback runs when a commit is replayed, or a prepared transaction commits.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/twophase.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/atomics.h"

#include "common/shmem.h"
#include "store/catalog/commit_count.h"

#define NSLOTS 4096

static pg_atomic_uint64 *counts;
static uint8 changed[NSLOTS / BITS_PER_BYTE]; /* by this transaction */
static bool any_changed;

static int
slot_number(Oid relid)
{
	return (int) (hash_combine(murmurhash32(MyDatabaseId), murmurhash32(relid)) % NSLOTS);
}

static bool
is_changed(int slot)
{
	return changed[slot / BITS_PER_BYTE] >> slot % BITS_PER_BYTE & 1;
}

void
statsx_count_commit(Oid relid)
{
	int slot = slot_number(relid);

	changed[slot / BITS_PER_BYTE] |= 1 << slot % BITS_PER_BYTE;
	any_changed = true;
}

bool
statsx_commit_count(Oid relid, uint64 *count)
{
	if (is_changed(slot_number(relid)) || IsParallelWorker() || max_prepared_xacts > 0 ||
		RecoveryInProgress())
		return false;
	*count = pg_atomic_read_u64(&counts[slot_number(relid)]);
	pg_read_barrier();
	return true;
}

static void
at_transaction_end(XactEvent event, void *arg)
{
	if (!any_changed || event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE ||
		event == XACT_EVENT_PARALLEL_PRE_COMMIT)
		return;
	for (int i = 0; i < NSLOTS; i++)
		if (is_changed(i) && event == XACT_EVENT_COMMIT)
			pg_atomic_fetch_add_u64(&counts[i], 1);
	memset(changed, 0, sizeof(changed));
	any_changed = false;
}

static void
init_counts(void)
{
	for (int i = 0; i < NSLOTS; i++)
		pg_atomic_init_u64(&counts[i], 0);
}

void
statsx_commit_count_init(void)
{
	statsx_shmem_register((StatsxShmemArea){.name = "statsx commit counts",
											.size = NSLOTS * sizeof(pg_atomic_uint64),
											.address = (void **) &counts,
											.init = init_counts});
	RegisterXactCallback(at_transaction_end, NULL);
}
