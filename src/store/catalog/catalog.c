/*
 * catalog.c
 *    Reads and writes the extension's own tables.
 *
 * A scan runs with SnapshotAny and tests each row against a fresh snapshot
 * itself.  Handing that snapshot to the scan would take predicate locks under
 * SERIALIZABLE, and so let planning cause serialization failures.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "commands/extension.h"
#include "executor/executor.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/fmgrprotos.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "common/shmem.h"
#include "compat.h"
#include "sketch/hash.h"
#include "store/catalog/catalog.h"
#include "store/catalog/commit_count.h"

struct StatsxScan
{
	Relation table;
	Relation index;
	Snapshot snapshot;
	SysScanDesc rows;
	HeapTuple current;
	bool owns_table;
	List *locked; /* OIDs of the relations that were locked for this scan */
};

bool statsx_preloaded;

/* While this table is there, the extension is installed. */
static StatsxCatalog anchor = {.name = "stored_version"};
static uint64 invalidations = 1;
static uint64 installed_as_of;

/* Hashes of the tables that some backend has checked.  Those that collide are checked again. */
#define VERIFIED_SLOTS 1024
static pg_atomic_uint64 *verified_tables;

static void
init_verified_tables(void)
{
	for (int i = 0; i < VERIFIED_SLOTS; i++)
		pg_atomic_init_u64(&verified_tables[i], 0);
}

void
statsx_catalog_init(void)
{
	statsx_shmem_register((StatsxShmemArea){.name = "statsx verified tables",
											.size = VERIFIED_SLOTS * sizeof(pg_atomic_uint64),
											.address = (void **) &verified_tables,
											.init = init_verified_tables});
	statsx_commit_count_init();
}

static Oid
lookup_name(const char *name)
{
	Oid schema = get_namespace_oid(STATSX_SCHEMA, true);

	return OidIsValid(schema) ? get_relname_relid(name, schema) : InvalidOid;
}

/* Anyone may make a schema of that name where the extension is not, so check whose table it is. */
static bool
is_ours(Oid relid)
{
	Oid extension = get_extension_oid("statsx", true);

	return OidIsValid(extension) && getExtensionOfObject(RelationRelationId, relid) == extension;
}

/* Reads only the catalogs, so that asking waits for no lock on the table. */
static bool
has_expected_layout(const StatsxCatalog *catalog, Oid relid)
{
	if (get_rel_relkind(relid) != RELKIND_MATVIEW)
		return false;
	for (int i = 0; i < catalog->ncolumns; i++)
		if (get_atttype(relid, i + 1) != catalog->types[i])
			return false;
	return catalog->types == NULL || get_atttype(relid, catalog->ncolumns + 1) == InvalidOid;
}

static void
report_mismatch_once(const StatsxCatalog *catalog)
{
	static bool reported;

	if (!reported)
		ereport(LOG, (errmsg("table statsx.%s does not match the loaded library", catalog->name),
					  errdetail("The planner uses stock statistics."),
					  errhint("Run ALTER EXTENSION statsx UPDATE.")));
	reported = true;
}

static bool
verify(const StatsxCatalog *catalog, Oid relid)
{
	if (!is_ours(relid))
		return false;
	if (has_expected_layout(catalog, relid))
		return true;
	report_mismatch_once(catalog);
	return false;
}

/* A check reads two catalogs that a new backend would otherwise not open. */
static bool
verify_once(const StatsxCatalog *catalog, Oid relid)
{
	uint64 hash = statsx_hash_combine(statsx_hash_bytes(catalog->name, strlen(catalog->name)),
									  (uint64) MyDatabaseId << 32 | relid) +
				  catalog->ncolumns;

	if (verified_tables == NULL)
		return verify(catalog, relid);
	if (pg_atomic_read_u64(&verified_tables[hash % VERIFIED_SLOTS]) == hash)
		return true;
	if (!verify(catalog, relid))
		return false;
	pg_atomic_write_u64(&verified_tables[hash % VERIFIED_SLOTS], hash);
	return true;
}

/* The columns of a materialized view cannot be altered, so one check lasts as long as its OID. */
static Oid
lookup_table(StatsxCatalog *catalog)
{
	Oid relid = lookup_name(catalog->name);

	if (!OidIsValid(relid) || relid == catalog->verified)
		return relid;
	if (!verify_once(catalog, relid))
		return InvalidOid;
	catalog->verified = relid;
	return relid;
}

/* Every planning asks, so a yes is remembered until the table is invalidated. */
static bool
is_installed(void)
{
	uint64 before = invalidations;

	if (installed_as_of != before && OidIsValid(lookup_table(&anchor)))
		installed_as_of = before;
	return installed_as_of == before;
}

bool
statsx_catalog_invalidate(Oid relid)
{
	bool affects_all = !OidIsValid(relid) || relid == anchor.verified;

	invalidations += affects_all;
	return affects_all;
}

bool
statsx_available(void)
{
	return statsx_preloaded && IsTransactionState() && OidIsValid(MyDatabaseId) &&
		   !IsBinaryUpgrade && !creating_extension && !IgnoreSystemIndexes &&
		   !HistoricSnapshotActive() && is_installed();
}

static void
report_mismatch(const StatsxCatalog *catalog)
{
	ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("table statsx.%s is missing or does not match the loaded library",
						   catalog->name),
					errhint("Run ALTER EXTENSION statsx UPDATE.")));
}

void
statsx_require_available(void)
{
	if (statsx_available())
		return;
	if (!statsx_preloaded)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("statsx was not loaded at server start"),
						errhint("Add statsx to shared_preload_libraries and restart the server.")));
	if (!is_installed())
		report_mismatch(&anchor);
	ereport(ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg("statsx cannot be used here"),
			 IgnoreSystemIndexes ? errdetail("The session has ignore_system_indexes on.") :
								   errdetail("An extension script or pg_upgrade is running.")));
}

Oid
statsx_installation_oid(void)
{
	return anchor.verified;
}

/* REINDEX CONCURRENTLY hands the name to the new index as it makes that one valid. */
static Oid
lookup_key(const char *table_name)
{
	char name[NAMEDATALEN];

	snprintf(name, sizeof(name), "%.58s_pkey", table_name);
	return lookup_name(name);
}

/* DROP EXTENSION takes the index first. */
static Oid
lookup_intact(StatsxCatalog *catalog)
{
	return OidIsValid(lookup_key(catalog->name)) ? lookup_table(catalog) : InvalidOid;
}

bool
statsx_catalog_intact(StatsxCatalog *catalog)
{
	return OidIsValid(lookup_intact(catalog));
}

Relation
statsx_catalog_open(StatsxCatalog *catalog, LOCKMODE mode)
{
	Oid relid = lookup_intact(catalog);
	Relation table = OidIsValid(relid) ? try_table_open(relid, mode) : NULL;

	if (table == NULL)
		report_mismatch(catalog);
	return table;
}

static bool
try_lock_one(Oid relid, LOCKMODE mode, List **locked)
{
	if (!OidIsValid(relid) || !ConditionalLockRelationOid(relid, mode))
		return false;
	*locked = lappend_oid(*locked, relid);
	return true;
}

/* REINDEX leaves a table open to readers, and locks only an index, its TOAST table's included. */
static bool
try_lock_with_indexes(Oid relid, LOCKMODE mode, List **locked)
{
	Relation table = try_lock_one(relid, mode, locked) ? try_table_open(relid, NoLock) : NULL;
	List *indexes;
	Oid toast;
	bool all = true;

	if (table == NULL)
		return false;
	indexes = RelationGetIndexList(table);
	toast = table->rd_rel->reltoastrelid;
	table_close(table, NoLock);
	for (int i = 0; i < list_length(indexes) && all; i++)
		all = try_lock_one(list_nth_oid(indexes, i), mode, locked);
	list_free(indexes);
	return all && (!OidIsValid(toast) || try_lock_with_indexes(toast, mode, locked));
}

static void
unlock_all(List *locked, LOCKMODE mode)
{
	ListCell *cell;

	foreach(cell, locked)
		UnlockRelationOid(lfirst_oid(cell), mode);
	list_free(locked);
}

/* The relations that it has locked, the table first; NIL if it could not have them all. */
static List *
try_lock(StatsxCatalog *catalog, LOCKMODE mode)
{
	List *locked = NIL;

	if (try_lock_with_indexes(lookup_intact(catalog), mode, &locked))
		return locked;
	unlock_all(locked, mode);
	return NIL;
}

bool
statsx_catalog_try_lock(StatsxCatalog *catalog)
{
	List *locked = try_lock(catalog, RowExclusiveLock);
	bool succeeded = locked != NIL;

	list_free(locked);
	return succeeded;
}

static void
init_key(ScanKey key, Relation index, int column, const Datum *value)
{
	AttrNumber attnum = index->rd_index->indkey.values[column];
	Oid type = index->rd_opcintype[column];
	Oid equals = get_opfamily_member(index->rd_opfamily[column], type, type, BTEqualStrategyNumber);

	if (value != NULL)
		ScanKeyEntryInitialize(key, 0, attnum, BTEqualStrategyNumber, InvalidOid,
							   index->rd_indcollation[column], get_opcode(equals), *value);
	else
		ScanKeyEntryInitialize(key, SK_ISNULL | SK_SEARCHNULL, attnum, InvalidStrategy, InvalidOid,
							   InvalidOid, InvalidOid, (Datum) 0);
}

static StatsxScan *
begin_scan(Relation table, Oid index, int nkeys, const Datum *keys)
{
	StatsxScan *scan = palloc0(sizeof(StatsxScan));
	ScanKeyData scan_keys[INDEX_MAX_KEYS];

	scan->table = table;
	scan->index = index_open(index, AccessShareLock);
	for (int i = 0; i < nkeys; i++)
		init_key(&scan_keys[i], scan->index, i, keys ? &keys[i] : NULL);
	scan->snapshot = RegisterSnapshot(GetCatalogSnapshot(RelationGetRelid(table)));
	scan->rows = systable_beginscan_ordered(table, scan->index, SnapshotAny, nkeys, scan_keys);
	return scan;
}

StatsxScan *
statsx_scan_begin(Relation table, int nkeys, const Datum *keys)
{
	return begin_scan(table, lookup_key(RelationGetRelationName(table)), nkeys, keys);
}

StatsxScan *
statsx_scan_open_index(StatsxCatalog *catalog, const char *index_name, bool wait, int nkeys,
					   const Datum *keys)
{
	List *locked = NIL;
	Relation table;
	Oid index;
	StatsxScan *scan;

	if (!wait && (index_name == NULL || OidIsValid(lookup_name(index_name))))
		locked = try_lock(catalog, AccessShareLock);
	if (!wait && locked == NIL)
		return NULL;
	table = statsx_catalog_open(catalog, AccessShareLock);
	index = index_name ? lookup_name(index_name) : lookup_key(catalog->name);
	if (!OidIsValid(index))
		report_mismatch(catalog);
	scan = begin_scan(table, index, nkeys, keys);
	scan->owns_table = true;
	scan->locked = locked;
	return scan;
}

StatsxScan *
statsx_scan_open(StatsxCatalog *catalog, bool wait, int nkeys, const Datum *keys)
{
	return statsx_scan_open_index(catalog, NULL, wait, nkeys, keys);
}

static bool
next_visible(StatsxScan *scan)
{
	while ((scan->current = systable_getnext_ordered(scan->rows, ForwardScanDirection)) != NULL)
		if (table_tuple_satisfies_snapshot(scan->table, scan->rows->slot, scan->snapshot))
			return true;
	return false;
}

bool
statsx_scan_next(StatsxScan *scan, Datum *values, bool *nulls)
{
	if (!next_visible(scan))
		return false;
	heap_deform_tuple(scan->current, RelationGetDescr(scan->table), values, nulls);
	return true;
}

TransactionId
statsx_scan_committed_xmin(const StatsxScan *scan)
{
	HeapTupleHeader row = scan->current->t_data;

	return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row)) ?
			   InvalidTransactionId :
			   HeapTupleHeaderGetRawXmin(row);
}

void
statsx_scan_end(StatsxScan *scan)
{
	systable_endscan_ordered(scan->rows);
	UnregisterSnapshot(scan->snapshot);
	index_close(scan->index, AccessShareLock);
	if (scan->owns_table)
		table_close(scan->table, AccessShareLock);
	unlock_all(scan->locked, AccessShareLock);
	pfree(scan);
}

bool
statsx_catalog_try_find(StatsxCatalog *catalog, Oid relid)
{
	const Datum key = ObjectIdGetDatum(relid);
	StatsxScan *scan = statsx_scan_open(catalog, false, OidIsValid(relid) ? 1 : 0, &key);
	bool found = scan != NULL && next_visible(scan);

	if (scan != NULL)
		statsx_scan_end(scan);
	return found;
}

/* Into every index that is ready: during REINDEX CONCURRENTLY there are two for the key. */
static void
insert_index_tuples(Relation table, HeapTuple tuple)
{
	EState *estate = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	TupleTableSlot *slot = MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsHeapTuple);
	ResultRelInfo *result = CatalogOpenIndexes(table);

	ExecStoreHeapTuple(tuple, slot, false);
	(void) statsx_insert_index_tuples(result, slot, estate, HeapTupleIsHeapOnly(tuple));
	CatalogCloseIndexes(result);
	ExecDropSingleTupleTableSlot(slot);
	MemoryContextSwitchTo(caller);
	FreeExecutorState(estate);
}

/* A table that can be toasted is written under a snapshot, and a worker may hold none just now. */
void
statsx_catalog_add_row(StatsxCatalog *catalog, Datum *values, bool *nulls)
{
	Relation table = statsx_catalog_open(catalog, RowExclusiveLock);
	Snapshot snapshot = RegisterSnapshot(GetCatalogSnapshot(RelationGetRelid(table)));
	HeapTuple tuple = heap_form_tuple(RelationGetDescr(table), values, nulls);

	simple_heap_insert(table, tuple);
	insert_index_tuples(table, tuple);
	UnregisterSnapshot(snapshot);
	heap_freetuple(tuple);
	table_close(table, NoLock);
}

/* Locks the current row unless that means waiting; heap_update() and heap_delete() always wait. */
static bool
try_lock_row(StatsxScan *scan)
{
	HeapTupleData row = {.t_self = scan->current->t_self};
	TM_FailureData failure;
	Buffer buffer;
	TM_Result result = heap_lock_tuple(scan->table, &row, GetCurrentCommandId(true),
									   LockTupleExclusive, LockWaitSkip, false, &buffer, &failure);

	ReleaseBuffer(buffer);
	return result == TM_Ok;
}

bool
statsx_scan_update(StatsxScan *scan, Datum *values, bool *nulls, bool wait)
{
	HeapTuple tuple;
	TM_FailureData failure;
	LockTupleMode mode;
	TM_Result result;

	if (!wait && !try_lock_row(scan))
		return false;
	tuple = heap_form_tuple(RelationGetDescr(scan->table), values, nulls);
	result = statsx_catalog_heap_update(scan->table, &scan->current->t_self, tuple,
										GetCurrentCommandId(true), &failure, &mode);
	if (result == TM_Ok)
		insert_index_tuples(scan->table, tuple);
	heap_freetuple(tuple);
	return result == TM_Ok;
}

bool
statsx_scan_delete(StatsxScan *scan, bool wait)
{
	TM_FailureData failure;

	if (!wait && !try_lock_row(scan))
		return false;
	return heap_delete(scan->table, &scan->current->t_self, GetCurrentCommandId(true),
					   InvalidSnapshot, true, &failure, false) == TM_Ok;
}

static int
delete_rows(StatsxCatalog *catalog, int nkeys, const Datum *keys, bool wait)
{
	Relation table = statsx_catalog_open(catalog, RowExclusiveLock);
	int deleted = 0;
	bool raced;

	do
	{
		StatsxScan *scan = statsx_scan_begin(table, nkeys, keys);

		raced = false;
		while (next_visible(scan))
			if (statsx_scan_delete(scan, wait))
				deleted++;
			else
				raced = wait;
		statsx_scan_end(scan);
		if (deleted > 0 || raced)
			CommandCounterIncrement();
	} while (raced);
	table_close(table, deleted > 0 ? NoLock : RowExclusiveLock);
	return deleted;
}

int
statsx_catalog_delete(StatsxCatalog *catalog, int nkeys, const Datum *keys)
{
	return delete_rows(catalog, nkeys, keys, true);
}

void
statsx_catalog_try_delete(StatsxCatalog *catalog, int nkeys, const Datum *keys)
{
	delete_rows(catalog, nkeys, keys, false);
}

void
statsx_catalog_sweep(StatsxCatalog *catalog)
{
	Relation table = statsx_catalog_open(catalog, RowExclusiveLock);
	Datum *values = palloc(catalog->ncolumns * sizeof(Datum));
	bool *nulls = palloc(catalog->ncolumns * sizeof(bool));
	StatsxScan *scan = statsx_scan_begin(table, 0, NULL);

	/* A table that was created with its row must not look missing. */
	AcceptInvalidationMessages();
	while (statsx_scan_next(scan, values, nulls))
		if (!SearchSysCacheExists1(RELOID, values[0]))
			statsx_scan_delete(scan, false);
	statsx_scan_end(scan);
	table_close(table, NoLock);
	CommandCounterIncrement();
}

void
statsx_invalidate_table(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));

	statsx_count_commit(relid);
	if (!HeapTupleIsValid(tuple))
		return;
	CacheInvalidateRelcacheByTuple(tuple);
	ReleaseSysCache(tuple);
	/* A command that wrote nothing would not deliver the message to this backend. */
	GetCurrentCommandId(true);
	CommandCounterIncrement();
}

/* The caller must keep others out. */
static int64
advance(Oid sequence, int64 least)
{
	LOCAL_FCINFO(call, 1);
	int64 next;

	InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){ObjectIdGetDatum(sequence), false};
	next = DatumGetInt64(pg_sequence_last_value(call));
	next = Max(call->isnull ? 1 : next + 1, least);
	DirectFunctionCall2(setval_oid, ObjectIdGetDatum(sequence), Int64GetDatum(next));
	return next;
}

/*
 * nextval() would change what lastval() tells the user after an ANALYZE or a
 * load.  ANALYZE writes statistics in a read-only transaction too.  An abort
 * restores both the flag and the user.
 */
int64
statsx_catalog_nextval_from(const char *sequence, int64 least)
{
	Oid relid = lookup_name(sequence);
	bool read_only = XactReadOnly;
	Oid user;
	int security;
	int64 value;

	if (!OidIsValid(relid))
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("sequence statsx.%s is missing", sequence)));
	LockRelationOid(relid, RowExclusiveLock);
	LockDatabaseObject(RelationRelationId, relid, STATSX_SEQUENCE_LOCK, ExclusiveLock);
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, security | SECURITY_LOCAL_USERID_CHANGE);
	XactReadOnly = false;
	value = advance(relid, least);
	XactReadOnly = read_only;
	SetUserIdAndSecContext(user, security);
	UnlockDatabaseObject(RelationRelationId, relid, STATSX_SEQUENCE_LOCK, ExclusiveLock);
	return value;
}

int64
statsx_catalog_nextval(const char *sequence)
{
	return statsx_catalog_nextval_from(sequence, 1);
}
