/*
 * storage.h
 *    Where headers and encoded parts are kept: in the extension's tables, or
 *    for a temporary table in backend memory.
 */
#ifndef STATSX_STORE_CATALOG_STORAGE_H
#define STATSX_STORE_CATALOG_STORAGE_H

#include "common/family.h"
#include "store/catalog/header.h"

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
	/* Inherited or not, in any order. */
	bool (*headers)(Oid relid, bool wait, List **headers);
	/* part->bytes is NULL if there is no such part. */
	bool (*read_part)(const StatsxHeader *header, char kind, int64 key, bool wait,
					  StatsxStoredPart *part);
	/* In any order. */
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

static inline const StatsxStorage *
statsx_storage_of(Oid relid)
{
	return statsx_is_temporary(relid) ? &statsx_memory_storage : &statsx_table_storage;
}

/* Are the tables there, and as this library expects them? */
extern bool statsx_table_storage_intact(void);

/* Takes the locks that writing them needs, until the transaction ends, or none if one is busy. */
extern bool statsx_table_storage_try_lock(void);

/* StatsxHeader of this session's temporary tables, in no order.  The first call is cheap. */
extern bool statsx_has_temporary_versions(void);
extern List *statsx_temporary_headers(void);

#endif
