/*
 * assoc_table.c
 *    A set-associative table in shared memory.  Slot number s is in set s / ways.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"

#include "common/assoc_table.h"
#include "common/shmem.h"

void
statsx_assoc_register(StatsxAssocTable *table, void (*init)(void))
{
	statsx_shmem_register((StatsxShmemArea){.name = table->name,
											.size = (sizeof(StatsxAssocTag) + table->entry_size) *
													table->nsets * table->ways,
											.address = (void **) &table->tags,
											.nlocks = table->nsets,
											.locks = &table->locks,
											.init = init});
}

static void *
entry_at(const StatsxAssocTable *table, int slot)
{
	return (char *) &table->tags[table->nsets * table->ways] + slot * table->entry_size;
}

static int
lock_set(const StatsxAssocTable *table, const void *key, LWLockMode mode)
{
	int set = (int) (hash_bytes(key, (int) table->key_size) % table->nsets);

	LWLockAcquire(&table->locks[set].lock, mode);
	return set;
}

static void *
search_set(const StatsxAssocTable *table, int set, const void *key)
{
	StatsxAssocTag tag = table->tag_of(key);

	for (int slot = set * table->ways; slot < (set + 1) * table->ways; slot++)
		if (table->tags[slot].database == tag.database && table->tags[slot].label == tag.label &&
			memcmp(entry_at(table, slot), key, table->key_size) == 0)
			return entry_at(table, slot);
	return NULL;
}

static int
choose_victim(const StatsxAssocTable *table, int set, TimestampTz now)
{
	int victim = set * table->ways;

	for (int slot = victim; slot < (set + 1) * table->ways; slot++)
	{
		if (!OidIsValid(table->tags[slot].database))
			return slot;
		if (table->worth(entry_at(table, slot), now) < table->worth(entry_at(table, victim), now))
			victim = slot;
	}
	return victim;
}

void *
statsx_assoc_find(const StatsxAssocTable *table, const void *key, LWLockMode mode)
{
	int set = lock_set(table, key, mode);
	void *entry = search_set(table, set, key);

	if (entry == NULL)
		LWLockRelease(&table->locks[set].lock);
	return entry;
}

void *
statsx_assoc_enter(const StatsxAssocTable *table, const void *key, TimestampTz now)
{
	int set = lock_set(table, key, LW_EXCLUSIVE);
	void *entry = search_set(table, set, key);

	if (entry == NULL)
	{
		int slot = choose_victim(table, set, now);

		table->tags[slot] = table->tag_of(key);
		entry = memset(entry_at(table, slot), 0, table->entry_size);
		memcpy(entry, key, table->key_size);
	}
	return entry;
}

void
statsx_assoc_unlock(const StatsxAssocTable *table, const void *entry)
{
	Size set =
		((const char *) entry - (char *) entry_at(table, 0)) / (table->entry_size * table->ways);

	LWLockRelease(&table->locks[set].lock);
}

List *
statsx_assoc_copy(const StatsxAssocTable *table, uint32 label)
{
	List *copies = NIL;

	for (int set = 0; set < table->nsets; set++)
	{
		LWLockAcquire(&table->locks[set].lock, LW_SHARED);
		for (int slot = set * table->ways; slot < (set + 1) * table->ways; slot++)
		{
			StatsxAssocTag tag = table->tags[slot];
			Size size = table->entry_size;

			if (tag.database == MyDatabaseId && (label == 0 || tag.label == label))
				copies = lappend(copies, memcpy(palloc(size), entry_at(table, slot), size));
		}
		LWLockRelease(&table->locks[set].lock);
	}
	return copies;
}

void
statsx_assoc_reset(const StatsxAssocTable *table)
{
	for (int set = 0; set < table->nsets; set++)
	{
		LWLockAcquire(&table->locks[set].lock, LW_EXCLUSIVE);
		for (int slot = set * table->ways; slot < (set + 1) * table->ways; slot++)
			if (table->tags[slot].database == MyDatabaseId)
				table->tags[slot].database = InvalidOid;
		LWLockRelease(&table->locks[set].lock);
	}
}

bool
statsx_assoc_read_slot(const StatsxAssocTable *table, int slot, void *copy)
{
	LWLock *lock = &table->locks[slot / table->ways].lock;
	bool used;

	LWLockAcquire(lock, LW_SHARED);
	used = OidIsValid(table->tags[slot].database);
	if (used)
		memcpy(copy, entry_at(table, slot), table->entry_size);
	LWLockRelease(lock);
	return used;
}
