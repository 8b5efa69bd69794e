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
#include "access/xlog.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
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

#include "compat.h"
#include "store/catalog.h"

struct StatsxScan
{
	Relation table;
	Relation index;
	Snapshot snapshot;
	SysScanDesc rows;
	HeapTuple current;
};

bool statsx_preloaded;

static StatsxCatalog anchor = {.name = "stored_version"};
static uint64 invalidations = 1;
static uint64 installed_as_of;

static Oid
lookup_name(const char *name)
{
	Oid schema = get_namespace_oid(STATSX_SCHEMA, true);

	return OidIsValid(schema) ? get_relname_relid(name, schema) : InvalidOid;
}

/* Anyone may make a schema of that name where the extension is not, so check whose table it is. */
static Oid
lookup_table(StatsxCatalog *catalog)
{
	Oid relid = lookup_name(catalog->name);

	if (OidIsValid(relid) && relid != catalog->verified)
	{
		Oid extension = get_extension_oid("statsx", true);

		if (!OidIsValid(extension) || getExtensionOfObject(RelationRelationId, relid) != extension)
			return InvalidOid;
		catalog->verified = relid;
	}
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

pg_attribute_hot bool
statsx_available(void)
{
	return statsx_preloaded && IsTransactionState() && OidIsValid(MyDatabaseId) &&
		   !IsBinaryUpgrade && !creating_extension && !HistoricSnapshotActive() && is_installed();
}

void
statsx_require_available(void)
{
	if (!statsx_preloaded)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("statsx was not loaded at server start"),
						errhint("Add statsx to shared_preload_libraries and restart the server.")));
	if (!statsx_available())
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("statsx cannot be used here"),
				 errdetail(
					 "Its tables are missing, or an extension script or pg_upgrade is running.")));
}

Oid
statsx_anchor_relid(void)
{
	return anchor.verified;
}

static bool
has_expected_layout(const StatsxCatalog *catalog, Relation table)
{
	TupleDesc desc = RelationGetDescr(table);

	if (table->rd_rel->relam != HEAP_TABLE_AM_OID || desc->natts != catalog->ncolumns)
		return false;
	for (int i = 0; i < desc->natts; i++)
		if (TupleDescAttr(desc, i)->atttypid != catalog->types[i])
			return false;
	return OidIsValid(statsx_primary_key(table));
}

static Relation
open_if_intact(StatsxCatalog *catalog, LOCKMODE mode)
{
	Oid relid = lookup_table(catalog);
	Relation table = OidIsValid(relid) ? try_table_open(relid, mode) : NULL;

	if (table == NULL || has_expected_layout(catalog, table))
		return table;
	table_close(table, mode);
	return NULL;
}

bool
statsx_catalog_intact(StatsxCatalog *catalog)
{
	Relation table = open_if_intact(catalog, AccessShareLock);

	if (table != NULL)
		table_close(table, AccessShareLock);
	return table != NULL;
}

Relation
statsx_catalog_open(StatsxCatalog *catalog, LOCKMODE mode)
{
	Relation table = open_if_intact(catalog, mode);

	if (table == NULL)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("table statsx.%s is missing or does not match the loaded library",
							   catalog->name),
						errhint("Run ALTER EXTENSION statsx UPDATE.")));
	if (!RelationIsPermanent(table) && RecoveryInProgress())
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot read statsx.%s on a standby", catalog->name),
						errdetail("It is unlogged while a publication covers it.")));
	return table;
}

static bool
is_free(Oid relid)
{
	if (!ConditionalLockRelationOid(relid, AccessShareLock))
		return false;
	UnlockRelationOid(relid, AccessShareLock);
	return true;
}

/* REINDEX leaves the table open to readers, and locks only its index. */
static bool
can_read_at_once(Relation table)
{
	return (RelationIsPermanent(table) || !RecoveryInProgress()) &&
		   is_free(statsx_primary_key(table));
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

Relation
statsx_catalog_try_open(StatsxCatalog *catalog)
{
	Oid relid = lookup_table(catalog);
	Relation table;

	if (!OidIsValid(relid) || !ConditionalLockRelationOid(relid, AccessShareLock))
		return NULL;
	/* This takes the lock a second time, for the caller's table_close() to release. */
	table = try_table_open(relid, AccessShareLock);
	UnlockRelationOid(relid, AccessShareLock);
	if (table == NULL)
		return NULL;
	if (!has_expected_layout(catalog, table))
		report_mismatch_once(catalog);
	else if (can_read_at_once(table))
		return table;
	table_close(table, AccessShareLock);
	return NULL;
}

static void
init_equality_key(ScanKey key, Relation index, int column, Datum value)
{
	Oid type = index->rd_opcintype[column];
	Oid equals = get_opfamily_member(index->rd_opfamily[column], type, type, BTEqualStrategyNumber);

	ScanKeyEntryInitialize(key, 0, index->rd_index->indkey.values[column], BTEqualStrategyNumber,
						   InvalidOid, index->rd_indcollation[column], get_opcode(equals), value);
}

StatsxScan *
statsx_scan_begin(Relation table, int nkeys, const Datum *keys)
{
	StatsxScan *scan = palloc0(sizeof(StatsxScan));
	ScanKeyData scan_keys[INDEX_MAX_KEYS];

	scan->table = table;
	scan->index = index_open(statsx_primary_key(table), AccessShareLock);
	for (int i = 0; i < nkeys; i++)
		init_equality_key(&scan_keys[i], scan->index, i, keys[i]);
	scan->snapshot = RegisterSnapshot(GetCatalogSnapshot(RelationGetRelid(table)));
	scan->rows = systable_beginscan_ordered(table, scan->index, SnapshotAny, nkeys, scan_keys);
	return scan;
}

bool
statsx_scan_next(StatsxScan *scan, Datum *values, bool *nulls)
{
	while ((scan->current = systable_getnext_ordered(scan->rows, ForwardScanDirection)) != NULL)
		if (table_tuple_satisfies_snapshot(scan->table, scan->rows->slot, scan->snapshot))
		{
			heap_deform_tuple(scan->current, RelationGetDescr(scan->table), values, nulls);
			return true;
		}
	return false;
}

void
statsx_scan_end(StatsxScan *scan)
{
	systable_endscan_ordered(scan->rows);
	UnregisterSnapshot(scan->snapshot);
	index_close(scan->index, AccessShareLock);
	pfree(scan);
}

static void
insert_key(Relation table, HeapTuple tuple, const Datum *values)
{
	Relation index = index_open(statsx_primary_key(table), RowExclusiveLock);
	IndexInfo *info = BuildIndexInfo(index);
	Datum key[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS] = {0};

	for (int i = 0; i < info->ii_NumIndexAttrs; i++)
		key[i] = values[info->ii_IndexAttrNumbers[i] - 1];
	index_insert(index, key, nulls, &tuple->t_self, table, UNIQUE_CHECK_YES, false, info);
	index_close(index, RowExclusiveLock);
	pfree(info);
}

/* A table that can be toasted is written under a snapshot, and a worker may hold none just now. */
void
statsx_catalog_insert(Relation table, Datum *values, bool *nulls)
{
	Snapshot snapshot = RegisterSnapshot(GetCatalogSnapshot(RelationGetRelid(table)));
	HeapTuple tuple = heap_form_tuple(RelationGetDescr(table), values, nulls);

	simple_heap_insert(table, tuple);
	insert_key(table, tuple, values);
	UnregisterSnapshot(snapshot);
	heap_freetuple(tuple);
}

/* Locks the current row unless that means waiting; heap_update() and heap_delete() always wait. */
static bool
try_claim(StatsxScan *scan)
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

	if (!wait && !try_claim(scan))
		return false;
	tuple = heap_form_tuple(RelationGetDescr(scan->table), values, nulls);
	result = statsx_catalog_heap_update(scan->table, &scan->current->t_self, tuple,
										GetCurrentCommandId(true), &failure, &mode);
	if (result == TM_Ok && !HeapTupleIsHeapOnly(tuple))
		insert_key(scan->table, tuple, values);
	heap_freetuple(tuple);
	return result == TM_Ok;
}

bool
statsx_scan_delete(StatsxScan *scan, bool wait)
{
	TM_FailureData failure;

	if (!wait && !try_claim(scan))
		return false;
	return heap_delete(scan->table, &scan->current->t_self, GetCurrentCommandId(true),
					   InvalidSnapshot, true, &failure, false) == TM_Ok;
}

int
statsx_catalog_delete(StatsxCatalog *catalog, int nkeys, const Datum *keys)
{
	Relation table = statsx_catalog_open(catalog, RowExclusiveLock);
	Datum *values = palloc(catalog->ncolumns * sizeof(Datum));
	bool *nulls = palloc(catalog->ncolumns * sizeof(bool));
	int deleted = 0;
	bool raced;

	do
	{
		StatsxScan *scan = statsx_scan_begin(table, nkeys, keys);

		raced = false;
		while (statsx_scan_next(scan, values, nulls))
			if (statsx_scan_delete(scan, true))
				deleted++;
			else
				raced = true;
		statsx_scan_end(scan);
		if (deleted > 0 || raced)
			CommandCounterIncrement();
	} while (raced);
	table_close(table, deleted > 0 ? NoLock : RowExclusiveLock);
	pfree(values);
	pfree(nulls);
	return deleted;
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
