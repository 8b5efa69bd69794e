/*
 * catalog.h
 *    Reads and writes the extension's own tables, without SPI.
 *
 * Like the system catalogs, they are read with a fresh snapshot at every
 * isolation level, take no predicate locks, and know no privileges: callers
 * check those.  Each is a materialized view (sql/install/00-schema.sql says
 * why), whose key is the index NAME_pkey.
 */
#ifndef STATSX_STORE_CATALOG_CATALOG_H
#define STATSX_STORE_CATALOG_CATALOG_H

#include "access/htup.h"
#include "storage/lockdefs.h"
#include "utils/relcache.h"

#define STATSX_SCHEMA "statsx"

/* Sub-ids for LockDatabaseObject() on a relation.  Core takes no such locks on relations. */
enum
{
	STATSX_CONFIG_LOCK = 1001,
	STATSX_COMMIT_LOCK,
	STATSX_SEQUENCE_LOCK,
	STATSX_NAME_LOCK,
	STATSX_PIN_LOCK
};

/* Describes one table; define it once, in static storage. */
typedef struct StatsxCatalog
{
	const char *name;
	int ncolumns;
	const Oid *types; /* checked on opening: the SQL script may be older than the library */
	Oid verified;	  /* private */
} StatsxCatalog;

typedef struct StatsxScan StatsxScan;

/* Was the library in shared_preload_libraries? */
extern bool statsx_preloaded;

extern void statsx_catalog_init(void);

/*
 * May hooks use the store now?  True inside a sound transaction in a database
 * that has the extension, outside pg_upgrade, extension scripts and sessions
 * that ignore the system indexes.  Cheap.
 */
extern bool statsx_available(void);

/* Raises the error that says why not.  Every SQL-callable function begins with it. */
extern void statsx_require_available(void);

/* The OID of statsx.stored_version: another OID means another CREATE EXTENSION. */
extern Oid statsx_installation_oid(void);

/* Takes a relcache invalidation.  Returns true if it means that the extension may be gone. */
extern bool statsx_catalog_invalidate(Oid relid);

/* Opens the table, or raises an error.  Close it with table_close(). */
extern Relation statsx_catalog_open(StatsxCatalog *catalog, LOCKMODE mode);

/* Takes every lock that writing needs, until the transaction ends; false if that means waiting. */
extern bool statsx_catalog_try_lock(StatsxCatalog *catalog);

/* Is the table there, and of this release?  Not while DROP EXTENSION is under way, for one. */
extern bool statsx_catalog_intact(StatsxCatalog *catalog);

/*
 * Scans, in key order, the rows whose first nkeys key columns equal keys.
 * statsx_scan_next() fills one element per column, valid until the next call;
 * detoast values before the scan ends.
 */
extern StatsxScan *statsx_scan_begin(Relation table, int nkeys, const Datum *keys);
extern bool statsx_scan_next(StatsxScan *scan, Datum *values, bool *nulls);
extern void statsx_scan_end(StatsxScan *scan);

/* The transaction that wrote the current row; InvalidTransactionId if it is this one. */
extern TransactionId statsx_scan_committed_xmin(const StatsxScan *scan);

/*
 * A scan for reading, which opens and closes the table itself.  Without wait it
 * returns NULL if the table is missing, or if it or any part of it is locked.
 */
extern StatsxScan *statsx_scan_open(StatsxCatalog *catalog, bool wait, int nkeys,
									const Datum *keys);

/* The same by another index than the key.  With keys NULL, its first nkeys columns must be NULL. */
extern StatsxScan *statsx_scan_open_index(StatsxCatalog *catalog, const char *index_name, bool wait,
										  int nkeys, const Datum *keys);

/* Has it a row for that table or, for InvalidOid, any?  False if finding out means waiting. */
extern bool statsx_catalog_try_find(StatsxCatalog *catalog, Oid relid);

/*
 * Changes become visible at the next CommandCounterIncrement().  Updating and
 * deleting act on the scan's current row, and return false if another
 * transaction changed it first or, without wait, is changing it.
 */
extern void statsx_catalog_add_row(StatsxCatalog *catalog, Datum *values, bool *nulls);
extern bool statsx_scan_update(StatsxScan *scan, Datum *values, bool *nulls, bool wait);
extern bool statsx_scan_delete(StatsxScan *scan, bool wait);

/* Deletes every row with that key prefix, following concurrent updates.  Returns how many. */
extern int statsx_catalog_delete(StatsxCatalog *catalog, int nkeys, const Datum *keys);

/* The same, but leaves the rows that another transaction is changing. */
extern void statsx_catalog_try_delete(StatsxCatalog *catalog, int nkeys, const Datum *keys);

/* Deletes, without waiting, the rows whose first column names a table that no longer exists. */
extern void statsx_catalog_sweep(StatsxCatalog *catalog);

/* Drops cached plans and statistics of the table, if it exists, in every backend at commit. */
extern void statsx_invalidate_table(Oid relid);

/* The next value of one of the extension's sequences. */
extern int64 statsx_catalog_nextval(const char *sequence);

/* The same, after skipping the values below least. */
extern int64 statsx_catalog_nextval_from(const char *sequence, int64 least);

#endif
