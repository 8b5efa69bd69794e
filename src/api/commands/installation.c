/*
 * installation.c
 *    Keeps an installation sound: preloaded, whole, private, and out of logical replication.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_publication.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "api/commands/installation.h"
#include "compat.h"
#include "queue/work_item.h"
#include "store/catalog/catalog.h"

PG_FUNCTION_INFO_V1(statsx_warn_unless_preloaded);
PG_FUNCTION_INFO_V1(statsx_present_rows);

Datum
statsx_warn_unless_preloaded(PG_FUNCTION_ARGS)
{
	if (!statsx_preloaded)
		ereport(WARNING,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("statsx was not loaded at server start, and will do nothing"),
				 errhint("Add statsx to shared_preload_libraries and restart the server.")));
	PG_RETURN_VOID();
}

static void
require_same_columns(Relation table, TupleDesc wanted)
{
	TupleDesc stored = RelationGetDescr(table);
	bool same = stored->natts == wanted->natts;

	for (int i = 0; i < stored->natts && same; i++)
		same = TupleDescAttr(stored, i)->atttypid == TupleDescAttr(wanted, i)->atttypid;
	if (!same)
		ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
						errmsg("statsx.%s has other columns", RelationGetRelationName(table))));
}

/* What REFRESH puts into one of our tables.  Its own snapshot is from before it had the lock. */
Datum
statsx_present_rows(PG_FUNCTION_ARGS)
{
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	RangeVar *name = makeRangeVar(STATSX_SCHEMA, text_to_cstring(PG_GETARG_TEXT_PP(0)), -1);
	Relation table;
	Snapshot snapshot;
	TableScanDesc scan;
	HeapTuple row;

	if (!superuser())
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, "present_rows");
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	table = table_openrv(name, AccessShareLock);
	require_same_columns(table, result->setDesc);
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	scan = table_beginscan(table, snapshot, 0, NULL);
	while ((row = heap_getnext(scan, ForwardScanDirection)) != NULL)
		tuplestore_puttuple(result->setResult, row);
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	table_close(table, NoLock);
	return (Datum) 0;
}

/* Is it the table of that name, or its TOAST table? */
static bool
is_storage_of(Oid relid, const char *name)
{
	Oid table = get_relname_relid(name, get_namespace_oid(STATSX_SCHEMA, true));
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
	Oid toast;

	if (!HeapTupleIsValid(tuple))
		return false;
	toast = ((Form_pg_class) GETSTRUCT(tuple))->reltoastrelid;
	ReleaseSysCache(tuple);
	return relid == table || relid == toast;
}

static bool
holds_values(const RangeTblEntry *rte)
{
	return rte->rtekind == RTE_RELATION &&
		   (rte->relkind == RELKIND_MATVIEW || rte->relkind == RELKIND_TOASTVALUE) &&
		   (is_storage_of(rte->relid, "stored_part") || is_storage_of(rte->relid, "task_log"));
}

/*
 * pg_read_all_data, or a default privilege that applied when the extension was
 * created, would let a role read rows that a policy or a grant keeps from it.
 */
bool
statsx_check_stored_values_access(const List *range_table, bool report)
{
	ListCell *cell;

	foreach(cell, range_table)
	{
		const RangeTblEntry *rte = lfirst(cell);

		if (!holds_values(rte) || superuser())
			continue;
		if (report)
			aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(rte->relid));
		return false;
	}
	return true;
}

/* The SQL function tests this too, but each call of it shows in the logs of auditors. */
static bool
is_out_of_step(void)
{
	Oid schema = get_namespace_oid(STATSX_SCHEMA, true);
	Oid carrier = get_relname_relid("dumped_setting", schema);
	bool covered = GetAllTablesPublications() != NIL || GetSchemaPublications(schema) != NIL;

	return OidIsValid(carrier) && GetRelationPublications(carrier) == NIL &&
		   covered != (get_rel_persistence(carrier) == RELPERSISTENCE_UNLOGGED);
}

static void
follow_publications(Oid relid, int64 argument)
{
	CommandCounterIncrement(); /* to see a publication that has just changed */
	if (!is_out_of_step())
		return;
	SPI_connect();
	if (SPI_execute("SELECT statsx.follow_publications()", false, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not run statsx.follow_publications()");
	SPI_finish();
}

static const StatsxWorkItem publication_work_item = {
	.name = "follow publications", .run = follow_publications, .at_every_check = true};

/* Only a superuser can publish all tables, or a schema's, and only those kinds cover ours. */
void
statsx_follow_publications(void)
{
	if (superuser() && statsx_available())
		follow_publications(InvalidOid, 0);
}

/*
 * A dump creates our schema before the extension.  For a restore by a plain
 * role a superuser has created both beforehand, which must not count as an error.
 */
void
statsx_accept_existing_schema(StatsxUtility *call)
{
	const CreateSchemaStmt *statement = (const CreateSchemaStmt *) call->statement->utilityStmt;

	if (statement->schemaname != NULL && strcmp(statement->schemaname, STATSX_SCHEMA) == 0 &&
		statement->schemaElts == NIL && statsx_available())
		castNode(CreateSchemaStmt, statsx_utility_editable(call))->if_not_exists = true;
}

void
statsx_installation_init(void)
{
	statsx_work_item_register(&publication_work_item);
}
