/*
 * assoc_table.h
 *    A set-associative table in shared memory, which evicts instead of growing.
 *
 * A key can only be in one set of a few slots, and each set has its own LWLock.
 * So finding, adding and evicting take constant time however full the table is,
 * and nobody waits for a sweep of the whole table.  Only statsx_assoc_copy() can
 * raise an error; the rest is safe while a transaction aborts.
 */
#ifndef STATSX_COMMON_ASSOC_TABLE_H
#define STATSX_COMMON_ASSOC_TABLE_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "storage/lwlock.h"

/* The part of a key that is kept apart from the entries, so that a search reads little memory. */
typedef struct StatsxAssocTag
{
	Oid database; /* InvalidOid in a free slot */
	uint32 label;
} StatsxAssocTag;

typedef struct StatsxAssocTable
{
	const char *name;
	int nsets;
	int ways;
	Size key_size; /* an entry begins with its key, which is compared as bytes */
	Size entry_size;
	StatsxAssocTag (*tag_of)(const void *key);
	int64 (*worth)(const void *entry, TimestampTz now); /* the lowest of a set is evicted */

	/* In shared memory. */
	LWLockPadded *locks;  /* one for each set */
	StatsxAssocTag *tags; /* the entries follow them */
} StatsxAssocTable;

/* Call from an init function.  init is as for a StatsxShmemArea. */
extern void statsx_assoc_register(StatsxAssocTable *table, void (*init)(void));

/* Returns the key's entry, locked, or NULL. */
extern void *statsx_assoc_find(const StatsxAssocTable *table, const void *key, LWLockMode mode);

/* Returns it locked exclusively.  If there was none, all but its key is zero. */
extern void *statsx_assoc_enter(const StatsxAssocTable *table, const void *key, TimestampTz now);
extern void statsx_assoc_unlock(const StatsxAssocTable *table, const void *entry);

/* Copies of this database's entries with that label, or for 0 with any. */
extern List *statsx_assoc_copy(const StatsxAssocTable *table, uint32 label);

/* Removes this database's entries. */
extern void statsx_assoc_reset(const StatsxAssocTable *table);

/* Copies the entry in a slot, of whatever database; false if the slot is free. */
extern bool statsx_assoc_read_slot(const StatsxAssocTable *table, int slot, void *copy);

#endif
