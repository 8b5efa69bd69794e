/*
 * citus.c
 *    Finds the shards of a Citus table, and runs queries where they are.
 *
 * No other file knows Citus, and this one only its catalogs and SQL functions.
 * Queries go the way of run_command_on_placements(), so Citus makes the
 * connections, by its own rules on authentication, and passes on a cancellation.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "common/citus.h"
#include "compat.h"

/* For calls that take no time; each needs a connection. */
#define QUICK_CALLS_PER_NODE 8

/* shard_name() leaves out the schema if that is "public". */
static const char *const placements_query =
	"SELECT p.placementid, name[cardinality(name)], n.nodename, n.nodeport,"
	" row_number() OVER (PARTITION BY n.nodeid ORDER BY s.shardid)::int - 1 AS turn,"
	" row_number() OVER (PARTITION BY s.shardid ORDER BY p.placementid) = 1"
	" FROM pg_dist_shard s"
	" CROSS JOIN parse_ident(shard_name(s.logicalrelid, s.shardid)) AS name"
	" LEFT JOIN (pg_dist_placement p JOIN pg_dist_node n ON n.groupid = p.groupid"
	" AND n.noderole = 'primary' AND n.isactive AND p.shardstate = 1) ON p.shardid = s.shardid"
	" WHERE s.logicalrelid::oid = $1 ORDER BY turn, n.nodeid";

/* Its rows are in the order of the arrays. */
static const char *const calls_query =
	"SELECT success, result FROM master_run_on_worker($1, $2, $3, true)";

bool
statsx_is_distributed(Oid relid)
{
	Oid catalog = get_relname_relid("pg_dist_partition", PG_CATALOG_NAMESPACE);
	Relation tables = OidIsValid(catalog) ? try_table_open(catalog, AccessShareLock) : NULL;
	Oid index;
	ScanKeyData key;
	SysScanDesc scan;
	bool found;

	if (tables == NULL)
		return false;
	index = get_relname_relid("pg_dist_partition_logical_relid_index", PG_CATALOG_NAMESPACE);
	ScanKeyInit(&key, get_attnum(catalog, "logicalrelid"), BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan = systable_beginscan(tables, index, OidIsValid(index), NULL, 1, &key);
	found = systable_getnext(scan) != NULL;
	systable_endscan(scan);
	table_close(tables, AccessShareLock);
	return found;
}

bool
statsx_rows_are_remote(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE || statsx_is_distributed(relid);
}

/* Returns a level for end_query(), until which the result is in SPI_tuptable. */
static int
begin_query(const char *sql, int nargs, Oid *types, Datum *args)
{
	int guc_level = NewGUCNestLevel();

	statsx_restrict_search_path();
	SPI_connect();
	if (SPI_execute_with_args(sql, nargs, types, args, NULL, false, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not run \"%s\"", sql);
	return guc_level;
}

static void
end_query(int guc_level)
{
	SPI_finish();
	AtEOXact_GUC(false, guc_level);
}

/* Zero for NULL. */
static Datum
field(uint64 row, int column)
{
	bool isnull;
	Datum value = SPI_getbinval(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, column, &isnull);

	return isnull ? 0 : value;
}

/* Another connection would miss this transaction's rows, or wait for its locks for ever. */
static void
require_unchanged(Oid relid)
{
	Relation rel = RelationIdGetRelation(relid);

	if (rel == NULL)
		return;
	for (LOCKMODE mode = RowExclusiveLock; mode <= AccessExclusiveLock; mode++)
		if (mode != ShareUpdateExclusiveLock && CheckRelationLockedByMe(rel, mode, false))
			ereport(ERROR, (errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
							errmsg("cannot reach the shards of \"%s\" from a transaction that has "
								   "changed the table",
								   get_rel_name(relid)),
							errhint("Commit first, or collect it with async => true.")));
	RelationClose(rel);
}

static StatsxPlacement *
read_placement(Oid relid, uint64 row)
{
	StatsxPlacement *placement = palloc(sizeof(StatsxPlacement));
	char *name = quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)),
											TextDatumGetCString(field(row, 2)));

	if (field(row, 3) == 0)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("shard %s is on no active node", name)));
	*placement = (StatsxPlacement){.id = DatumGetInt64(field(row, 1)),
								   .name = name,
								   .host = TextDatumGetCString(field(row, 3)),
								   .port = DatumGetInt32(field(row, 4)),
								   .turn = DatumGetInt32(field(row, 5)),
								   .is_first = DatumGetBool(field(row, 6))};
	return placement;
}

List *
statsx_placements(Oid relid)
{
	MemoryContext caller = CurrentMemoryContext;
	List *placements = NIL;
	int guc_level;

	require_unchanged(relid);
	guc_level =
		begin_query(placements_query, 1, (Oid[]){OIDOID}, (Datum[]){ObjectIdGetDatum(relid)});
	MemoryContextSwitchTo(caller);
	for (uint64 row = 0; row < SPI_processed; row++)
		placements = lappend(placements, read_placement(relid, row));
	end_query(guc_level);
	return placements;
}

StatsxShardCall *
statsx_shard_call(const StatsxPlacement *placement, const char *query)
{
	StatsxShardCall *call = palloc0(sizeof(StatsxShardCall));

	call->placement = placement;
	call->query = query;
	return call;
}

static void
make_arguments(const List *calls, Datum *args)
{
	ArrayBuildState *hosts = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ArrayBuildState *ports = initArrayResult(INT4OID, CurrentMemoryContext, false);
	ArrayBuildState *queries = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	const ListCell *cell;

	foreach(cell, calls)
	{
		const StatsxShardCall *call = lfirst(cell);
		const char *query = psprintf("SELECT (%s) FROM CAST(%s AS pg_catalog.regclass) AS rel",
									 call->query, quote_literal_cstr(call->placement->name));

		accumArrayResult(hosts, CStringGetTextDatum(call->placement->host), false, TEXTOID, NULL);
		accumArrayResult(ports, Int32GetDatum(call->placement->port), false, INT4OID, NULL);
		accumArrayResult(queries, CStringGetTextDatum(query), false, TEXTOID, NULL);
	}
	args[0] = makeArrayResult(hosts, CurrentMemoryContext);
	args[1] = makeArrayResult(ports, CurrentMemoryContext);
	args[2] = makeArrayResult(queries, CurrentMemoryContext);
}

void
statsx_call_shards(const List *calls, Oid role)
{
	MemoryContext caller = CurrentMemoryContext;
	Datum args[3];
	Oid user;
	int security;
	int guc_level;
	const ListCell *cell;

	make_arguments(calls, args);
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(role, security | SECURITY_LOCAL_USERID_CHANGE);
	guc_level =
		begin_query(calls_query, 3, (Oid[]){TEXTARRAYOID, INT4ARRAYOID, TEXTARRAYOID}, args);
	if (SPI_processed != (uint64) list_length(calls))
		elog(ERROR, "Citus has not answered for every shard");
	MemoryContextSwitchTo(caller);
	foreach(cell, calls)
	{
		StatsxShardCall *call = lfirst(cell);
		Datum result = field(foreach_current_index(cell), 2);

		call->result = result ? TextDatumGetCString(result) : pstrdup("");
		if (!DatumGetBool(field(foreach_current_index(cell), 1)))
			ereport(ERROR,
					(errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
					 errmsg("statsx failed on shard %s of node %s:%d: %s", call->placement->name,
							call->placement->host, call->placement->port, call->result)));
	}
	end_query(guc_level);
	SetUserIdAndSecContext(user, security);
}

static int
turn_of(const StatsxShardCall *call)
{
	return call->placement->turn;
}

List *
statsx_next_shard_calls(List **calls, int per_node)
{
	int end = turn_of(linitial(*calls)) + per_node;
	List *next = NIL;

	while (*calls != NIL && turn_of(linitial(*calls)) < end)
	{
		next = lappend(next, linitial(*calls));
		*calls = list_delete_first(*calls);
	}
	return next;
}

void
statsx_call_shards_in_turn(const List *calls, Oid role)
{
	List *rest = list_copy(calls);

	while (rest != NIL)
		statsx_call_shards(statsx_next_shard_calls(&rest, QUICK_CALLS_PER_NODE), role);
}
