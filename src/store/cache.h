/*
 * cache.h
 *    This backend's cache of the versions that planning needs.
 *
 * Their arrays mostly lie in the shared cache.  Entries are dropped by relcache
 * invalidation, when one of those was evicted, and least recently used first
 * beyond statsx.cache_size.  Nothing is freed between statsx_cache_pin() and
 * statsx_cache_unpin(), so pointers stay good throughout a planning.
 */
#ifndef STATSX_STORE_CACHE_H
#define STATSX_STORE_CACHE_H

#include "store/catalog/config.h"
#include "store/format/version.h"

typedef struct StatsxCachedTable
{
	Oid relid;
	bool inherited;
	bool readable;	   /* false if the store was locked, so that nothing is known */
	bool of_extension; /* Citus's, or by statsx_is_extension_table() and without a version */
	StatsxTableConfig config;
	List *headers;		   /* the two newest live ones at most */
	StatsxHeader *pending; /* or NULL */
	MemoryContext context; /* lives as long as the entry and counts against the cache size */
	StatsxScope scope;	   /* of what is shared about the table; not for a temporary one */
	TimestampTz as_of;	   /* private, like the next two */
	StatsxHeader *header_as_of;
	List *versions;		 /* private */
	List *block_samples; /* for block_sample_cache.c; allocate in context */
	void *last_check;	 /* for the query trigger; likewise */
} StatsxCachedTable;

/* While this count stands still, every table in the cache is as it was. */
extern uint64 statsx_cache_discards;

extern void statsx_cache_init(void);

/* Pins nest.  Unpin on errors too. */
extern void statsx_cache_pin(void);
extern void statsx_cache_unpin(void);

/* statsx_is_collectable(), with no catalog lookup for a table that has an entry. */
extern bool statsx_cache_is_collectable(Oid relid, bool inherited);

/* Never NULL; a table with no version has no headers. */
extern StatsxCachedTable *statsx_cache_lookup(Oid relid, bool inherited);

/* The header that plans used at an earlier moment; NULL for stock's statistics. */
extern const StatsxHeader *statsx_cache_header_as_of(StatsxCachedTable *table, TimestampTz moment);

/* The version of such a header, or of one of the table's own; NULL for NULL. */
extern StatsxVersion *statsx_cache_version(StatsxCachedTable *table, const StatsxHeader *header);

/* Deletes a context below an entry's when the last pin goes. */
extern void statsx_cache_discard(MemoryContext context);

#endif
