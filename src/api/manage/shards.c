/*
 * shards.c
 *    Repeats on a Citus table's shards what a function has done to the table.
 *
 * The shards of a partitioned table are partitioned alike, so what covers a
 * tree here covers theirs too.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "api/manage/shards.h"
#include "collect/partition/distributed.h"
#include "collect/partition/shard.h"
#include "common/citus.h"
#include "common/family.h"
#include "store/catalog/collectable.h"
#include "store/catalog/config.h"
#include "store/state.h"

static void
call_each(const List *placements, const char *query)
{
	List *calls = NIL;
	const ListCell *cell;

	foreach(cell, placements)
		calls = lappend(calls, statsx_shard_call(lfirst(cell), query));
	statsx_call_shards_in_turn(calls, GetUserId());
}

/* Each node must answer before any is changed. */
static List *
reachable_placements(Oid relid)
{
	List *placements;
	List *one_per_node = NIL;
	ListCell *cell;

	if (IsTransactionBlock() || IsSubTransaction())
		ereport(ERROR, (errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
						errmsg("cannot manage the statistics of distributed table \"%s\" inside a "
							   "transaction block",
							   get_rel_name(relid)),
						errdetail("A rollback would not reach its shards.")));
	placements = statsx_placements(relid);
	foreach(cell, placements)
		if (((const StatsxPlacement *) lfirst(cell))->turn == 0)
			one_per_node = lappend(one_per_node, lfirst(cell));
	call_each(one_per_node, "SELECT pg_catalog.count(*) FROM statsx.version_rows(rel)");
	return placements;
}

void
statsx_repeat_on_shards(Oid relid, const char *query)
{
	if (statsx_is_distributed(relid))
		call_each(reachable_placements(relid), query);
}

/* A shard may have been moved since, or have dropped that version from its history. */
static void
restore_leaf(Oid relid)
{
	const StatsxHeader *stable = statsx_in_force_now(relid, false).stable;
	StatsxVersion *version;
	List *calls = NIL;
	int nmissing = 0;
	ListCell *cell;

	if (stable == NULL)
		return;
	version = statsx_version_open(stable);
	foreach(cell, statsx_placements(relid))
	{
		const StatsxPlacement *placement = lfirst(cell);
		const char *query = psprintf(
			"SELECT statsx.restore_stats(rel, version, lock => false) FROM statsx.version_rows(rel)"
			" WHERE version OPERATOR(pg_catalog.=) " INT64_FORMAT
			" AND state OPERATOR(pg_catalog.<>) 'REJECTED'",
			statsx_shard_version(version, placement->id));

		calls = lappend(calls, statsx_shard_call(placement, query));
	}
	statsx_call_shards_in_turn(calls, GetUserId());
	foreach(cell, calls)
		nmissing += ((const StatsxShardCall *) lfirst(cell))->result[0] == '\0';
	if (nmissing > 0)
		ereport(WARNING, (errmsg("%d of the %d shards of \"%s\" keep their present statistics",
								 nmissing, list_length(calls), get_rel_name(relid)),
						  errdetail("They do not have what went into that version.")));
}

void
statsx_restore_on_shards(Oid relid)
{
	bool locked = statsx_config_read(relid).locked_by == relid;
	const List *placements;
	ListCell *cell;

	if (!statsx_is_distributed(relid))
		return;
	placements = reachable_placements(relid);

	/* A lock on a parent would bar the restore of its partitions. */
	if (locked && statsx_is_parent(relid))
		call_each(placements, "SELECT statsx.unlock_stats(rel)");
	foreach(cell, statsx_tree_tables(relid))
	{
		Oid holder = statsx_config_read(lfirst_oid(cell)).locked_by;

		if (!OidIsValid(holder) || holder == relid)
			restore_leaf(lfirst_oid(cell));
	}
	if (locked)
		call_each(placements, "SELECT statsx.lock_stats(rel)");
}

/* One that has been moved since may never have had it. */
static char *
undeclare_query(Oid relid, StatsxMethod kind, const Bitmapset *attnums)
{
	const char *columns = statsx_shard_columns(relid, attnums);

	return psprintf("SELECT statsx.%s(rel, %s) FROM (SELECT columns FROM statsx.declaration d"
					" WHERE d.rel OPERATOR(pg_catalog.=) rel.rel"
					" AND kind OPERATOR(pg_catalog.=) '%c'"
					" UNION SELECT columns FROM statsx.group_rows(rel) WHERE NOT declared) AS known"
					" WHERE columns OPERATOR(pg_catalog.@>) %s"
					" AND columns OPERATOR(pg_catalog.<@) %s LIMIT 1",
					kind == STATSX_GROUP ? "drop_group" : "drop_histogram", columns, kind, columns,
					columns);
}

void
statsx_drop_parts_on_shards(Oid relid, StatsxMethod kind, const List *column_sets)
{
	const ListCell *cell;

	foreach(cell, statsx_is_distributed(relid) ? column_sets : NIL)
		statsx_repeat_on_shards(relid, undeclare_query(relid, kind, lfirst(cell)));
}
