/*
 * storage.h
 *    Where headers and encoded parts are kept: in the extension's tables, or
 *    for a temporary table in backend memory.  Private to src/store.
 */
#ifndef STATSX_STORE_CATALOG_STORAGE_H
#define STATSX_STORE_CATALOG_STORAGE_H

#include "store/format/version.h"

typedef struct StatsxStoredPart
{
	char kind;
	int64 key;
	Bitmapset *attnums;
	TimestampTz collected_at;
	bytea *bytes; /* plain and MAXALIGNed; NULL in a listing */
} StatsxStoredPart;

#define STATSX_ANY_KIND '\0'
#define STATSX_HOLDS_ROWS(kind) ((kind) >= 'A' && (kind) <= 'Z')

typedef void (*StatsxHeaderChange)(StatsxHeader *header, void *arg);
typedef bool (*StatsxPartTest)(const StatsxStoredPart *part, const void *arg);

/* Readers copy into the current context.  Without wait they return false if they cannot read. */
typedef struct StatsxStorage
{
	/* Of both lines, in any order. */
	bool (*headers)(Oid relid, bool wait, List **headers);
	/* part->bytes is NULL if there is no such part. */
	bool (*read_part)(const StatsxHeader *header, char kind, int64 key, bool wait,
					  StatsxStoredPart *part);
	/* By kind and key. */
	bool (*list_parts)(const StatsxHeader *header, char kind, bool wait, List **parts);

	/* A version's parts are added before its header. */
	void (*add_part)(const StatsxHeader *header, const StatsxStoredPart *part);
	void (*add_header)(const StatsxHeader *header);

	/* These return false if the version is gone or, without wait, being changed. */
	bool (*update_header)(const StatsxHeader *header, StatsxHeaderChange change, void *arg,
						  bool wait);
	bool (*remove_header)(const StatsxHeader *header, bool wait);

	/* Call only after changing or removing the header, which keeps other writers out. */
	int64 (*remove_parts)(const StatsxHeader *header, StatsxPartTest test, const void *arg);
} StatsxStorage;

extern const StatsxStorage statsx_table_storage;
extern const StatsxStorage statsx_memory_storage;

extern const StatsxStorage *statsx_storage_of(Oid relid);

/* Are the tables there, and as this library expects them? */
extern bool statsx_table_storage_intact(void);

/* Takes the locks that writing them needs, until the transaction ends, or none if one is busy. */
extern bool statsx_table_storage_try_lock(void);

extern StatsxHeader *statsx_header_copy(const StatsxHeader *header);

/* Copies a listed part into another version of the table, and adds to that header's size. */
extern void statsx_copy_part(const StatsxHeader *from, const StatsxStoredPart *listed,
							 StatsxHeader *to);

/* A change to a stored version, in place.  Every field may be zero. */
typedef struct StatsxRevision
{
	StatsxHeaderChange change;
	StatsxPartTest obsolete;	/* the parts to remove */
	void *arg;					/* for those two */
	const StatsxVersion *added; /* has the parts to add, as of its header's collected_at */
	bool keeps_plans;			/* no estimate changes */
} StatsxRevision;

/* False, with nothing done, if the version is gone or another transaction is changing it. */
extern bool statsx_try_revise(const StatsxHeader *header, const StatsxRevision *revision);

extern bool statsx_any_part(const StatsxStoredPart *part, const void *arg);

/* For a version whose own transaction could not do it.  False if that must be tried again. */
extern bool statsx_reconcile_committed(Oid relid, int64 id);

/* Notes, for concurrent.c, a stored version and the header that it builds on or replaces. */
extern void statsx_note_addition(const StatsxHeader *added, const StatsxHeader *known);

#endif
