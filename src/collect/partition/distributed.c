/*
 * distributed.c
 *    Has a Citus table's shards collected where they are, and merges the results.
 *
 * A shard runs the request and exports its version, as one of postgres_fdw does
 * (shard.c).  The versions then merge like those of partitions.  Queries are planned
 * where the shards are, so the row samples stay there.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "collect/partition/distributed.h"
#include "collect/partition/members.h"
#include "collect/partition/shard.h"
#include "collect/transfer/transfer.h"
#include "common/citus.h"
#include "store/access.h"
#include "store/catalog/config.h"
#include "store/format/parts.h"

/* More versions than this are merged into one before the next are fetched, to bound memory. */
#define MAX_UNMERGED 64

#define NEWEST_VERSION \
	"(SELECT pg_catalog.max(version) FROM statsx.version_rows(rel)" \
	" WHERE state OPERATOR(pg_catalog.=) ANY ('{STABLE, CANARY}'))"

typedef struct ShardVersion
{
	int64 placement;
	int64 version;
} ShardVersion;

typedef struct ShardVersions
{
	int count;
	ShardVersion *items;
} ShardVersions;

/* What the shards have sent so far. */
typedef struct Fetched
{
	MemoryContext context; /* the parent of the versions' */
	List *versions;		   /* of the shards that have rows */
	bool with_exports;
	double pages;
	ShardVersions sources;
} Fetched;

static void
write_shard_versions(StringInfo out, const void *object)
{
	const ShardVersions *sources = object;

	statsx_write_array(out, sources->items, sources->count, sizeof(ShardVersion));
}

static void *
read_shard_versions(StatsxReader *in)
{
	ShardVersions *sources = palloc(sizeof(ShardVersions));

	sources->items = statsx_read_array(in, &sources->count, sizeof(ShardVersion));
	return sources;
}

const StatsxPartKind statsx_shard_versions_part = {'n', write_shard_versions, read_shard_versions};

int64
statsx_shard_version(StatsxVersion *version, int64 placement)
{
	const ShardVersions *sources = statsx_version_get(version, &statsx_shard_versions_part, 0);

	for (int i = 0; sources != NULL && i < sources->count; i++)
		if (sources->items[i].placement == placement)
			return sources->items[i].version;
	return 0;
}

/* As a JSON array of what a dump would have.  NULL if there are none. */
static char *
settings_of(Oid relid, const char *table_name)
{
	const char *name =
		quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)), table_name);
	const char *sql = psprintf("SELECT pg_catalog.jsonb_agg(s) FROM statsx.settings_to_dump() s"
							   " WHERE rel OPERATOR(pg_catalog.=) %s"
							   " AND kind OPERATOR(pg_catalog.<>) ALL ('{lock, job}')",
							   quote_literal_cstr(name));
	MemoryContext caller = CurrentMemoryContext;
	char *settings;

	SPI_connect();
	if (SPI_execute(sql, false, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not read the settings of table %u", relid);
	MemoryContextSwitchTo(caller);
	settings = SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1);
	SPI_finish();
	return settings;
}

/* A shard that was moved or split is a new table, and has none of them. */
void
statsx_send_settings_to_shards(Oid relid)
{
	const char *name = get_rel_name(relid); /* a partition is not locked, and may be gone */
	const char *settings;
	List *calls = NIL;
	ListCell *cell;

	if (name == NULL || !statsx_is_distributed(relid) || !statsx_config_exists(relid))
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	settings = settings_of(relid, name);
	foreach(cell, settings ? statsx_placements(relid) : NIL)
		calls = lappend(
			calls,
			statsx_shard_call(
				lfirst(cell),
				psprintf("SELECT pg_catalog.count(statsx.restore_setting(rel, kind, setting))"
						 " FROM pg_catalog.jsonb_to_recordset(%s)"
						 " AS s (kind pg_catalog.text, setting pg_catalog.jsonb)",
						 quote_literal_cstr(settings))));
	statsx_call_shards_in_turn(calls, GetUserId());
	PopActiveSnapshot();
}

/*
 * Selects the version's number and its export.  Each node keeps its own shards
 * healthy, so an automatic request has only those collected that have no version.
 */
static char *
shard_query(const StatsxRelationState *relstate, bool with_export)
{
	return psprintf("SELECT CASE WHEN %s OR statsx.%s IS NOT NULL THEN"
					" (SELECT pg_catalog.concat(v, ' ', %s) FROM " NEWEST_VERSION
					" AS newest (v)) END",
					relstate->request->automatic ? NEWEST_VERSION " IS NOT NULL" : "false",
					statsx_shard_request(relstate),
					with_export ? "statsx.export_stats(rel, v, row_sample => false)" : "''");
}

static StatsxVersion *
merge_fetched(const StatsxRelationState *relstate, const Fetched *fetched)
{
	StatsxVersion *merged = statsx_version_open(&relstate->header);
	MemoryContext caller = MemoryContextSwitchTo(merged->context);
	const StatsxMembers members = statsx_unstored_members(relstate->relid, fetched->versions);

	merged->header.rows = members.rows;
	statsx_put_merged_parts(merged, relstate->rel, &members,
							statsx_spec_create(relstate->rel, NULL, false));
	MemoryContextSwitchTo(caller);
	return merged;
}

static void
keep_version(Fetched *fetched, StatsxVersion *version)
{
	MemoryContext caller = MemoryContextSwitchTo(fetched->context);

	MemoryContextSetParent(version->context, fetched->context);
	fetched->versions = lappend(fetched->versions, version);
	MemoryContextSwitchTo(caller);
}

static void
make_room(Fetched *fetched, const StatsxRelationState *relstate)
{
	StatsxVersion *merged;

	if (list_length(fetched->versions) < MAX_UNMERGED)
		return;
	merged = merge_fetched(relstate, fetched);
	MemoryContextReset(fetched->context);
	fetched->versions = NIL;
	keep_version(fetched, merged);
}

/* Returns the shard's rows.  The document is checked as any import is. */
static double
take_result(Fetched *fetched, const StatsxRelationState *relstate, const StatsxShardCall *call)
{
	char *text;
	Jsonb *document;
	StatsxVersion *version;

	fetched->sources.items[fetched->sources.count++] =
		(ShardVersion){call->placement->id, strtoi64(call->result, &text, 10)};
	if (!call->placement->is_first || !fetched->with_exports)
		return 0;
	document = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(text)));
	if (!JB_ROOT_IS_OBJECT(document))
		elog(ERROR, "shard %s sent no statistics", call->placement->name);
	version = statsx_import_version(&document->root, relstate->relid, false, NULL);
	fetched->pages += version->header.pages;
	if (version->header.rows > 0)
	{
		make_room(fetched, relstate);
		keep_version(fetched, version);
	}
	return version->header.rows;
}

static List *
shard_calls(const StatsxRelationState *relstate, bool with_exports)
{
	const char *for_first = shard_query(relstate, with_exports);
	const char *for_copy = shard_query(relstate, false);
	List *calls = NIL;
	ListCell *cell;

	foreach(cell, statsx_placements(relstate->relid))
	{
		const StatsxPlacement *placement = lfirst(cell);

		calls = lappend(calls,
						statsx_shard_call(placement, placement->is_first ? for_first : for_copy));
	}
	return calls;
}

/* The caller makes the connections, as in Citus's ANALYZE: an owner may be unable to log in. */
static void
fetch_all(Fetched *fetched, StatsxRelationState *relstate)
{
	List *calls = shard_calls(relstate, fetched->with_exports);
	int ncalls = list_length(calls);
	int per_node = relstate->request->background ? 1 : Max(max_parallel_maintenance_workers, 1);
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx shard calls", ALLOCSET_DEFAULT_SIZES);
	double rows_read = 0;

	fetched->sources.items = palloc(ncalls * sizeof(ShardVersion));
	while (calls != NIL)
	{
		const List *next = statsx_next_shard_calls(&calls, per_node);
		MemoryContext caller = MemoryContextSwitchTo(scratch);
		const ListCell *cell;

		statsx_call_shards(next, relstate->caller);
		foreach(cell, next)
		{
			double rows = take_result(fetched, relstate, lfirst(cell));

			rows_read += Min(statsx_quota_rows(&relstate->quota, rows), rows);
		}
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
		statsx_relation_state_report(relstate, (double) fetched->sources.count / ncalls,
									 (int64) rows_read);
		statsx_relation_state_checkpoint(relstate);
	}
}

static bool
all_columns_are_full(StatsxVersion *version)
{
	ListCell *cell;

	foreach(cell, statsx_version_get_all(version, &statsx_column_part))
		if (((const StatsxColumn *) lfirst(cell))->method != STATSX_FULL)
			return false;
	return true;
}

/* Not so the database's owner, or the table's under FORCE ROW LEVEL SECURITY. */
static bool
caller_may_export(const StatsxRelationState *relstate)
{
	Oid user;
	int security;
	bool allowed;

	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(relstate->caller, relstate->caller_context);
	allowed = statsx_may_read_all(relstate->relid);
	SetUserIdAndSecContext(user, security);
	return allowed;
}

StatsxVersion *
statsx_collect_distributed(StatsxRelationState *relstate)
{
	Fetched *fetched = palloc0(sizeof(Fetched));
	StatsxVersion *version;

	fetched->context =
		AllocSetContextCreate(CurrentMemoryContext, "statsx shards", ALLOCSET_DEFAULT_SIZES);
	fetched->with_exports = caller_may_export(relstate);
	fetch_all(fetched, relstate);
	version = fetched->with_exports ? merge_fetched(relstate, fetched) : NULL;
	MemoryContextDelete(fetched->context);
	if (version == NULL)
		return NULL;
	version->header.pages = (BlockNumber) Min(fetched->pages, MaxBlockNumber);
	version->header.complete = all_columns_are_full(version);
	statsx_version_put(version, &statsx_shard_versions_part, 0, NULL, &fetched->sources);
	return version;
}
