/*
 * drop.c
 *    drop_stats(), drop_histogram() and drop_group().
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "api/args.h"
#include "api/manage/shards.h"
#include "collect/learnt_groups.h"
#include "collect/partition/shard.h"
#include "common/columns.h"
#include "common/family.h"
#include "queue/remerge.h"
#include "store/access.h"
#include "store/add.h"
#include "store/catalog/config.h"
#include "store/format/parts.h"
#include "store/pending_version.h"
#include "store/state.h"
#include "store/store.h"
#include "store/trial.h"

PG_FUNCTION_INFO_V1(statsx_drop_stats);
PG_FUNCTION_INFO_V1(statsx_drop_histogram);
PG_FUNCTION_INFO_V1(statsx_drop_group);

/* Collecting a parent collects the tables below it, so dropping does the same. */
Datum
statsx_drop_stats(PG_FUNCTION_ARGS)
{
	Oid relid = statsx_arg_own_table(fcinfo, "statsx.drop_stats()");
	ListCell *cell;

	foreach(cell, statsx_tree_of(relid))
	{
		if (!statsx_may_analyze_member(lfirst_oid(cell)))
			continue;
		statsx_require_unlocked(lfirst_oid(cell));
		statsx_store_remove_all(lfirst_oid(cell));
	}
	statsx_merge_parents_later(relid);
	statsx_repeat_on_shards(relid, "SELECT statsx.drop_stats(rel)");
	PG_RETURN_VOID();
}

static int64
part_key(StatsxMethod kind, const Bitmapset *attnums)
{
	return kind == STATSX_GROUP ? statsx_group_key(attnums) : bms_singleton_member(attnums);
}

/* Versions are immutable, so this stores a copy of the newest that lacks the parts. */
static void
store_without(Oid relid, bool inherited, StatsxMethod kind, const List *column_sets)
{
	const StatsxPartKind *part = kind == STATSX_GROUP ? &statsx_group_part : &statsx_histogram_part;
	StatsxHeader *newest = statsx_store_newest(relid, inherited);
	StatsxHeader header;
	StatsxVersion *version;
	StatsxUntriedGroups untried;
	ListCell *cell;

	statsx_retire_pending(relid, inherited);
	if (newest == NULL)
		return;
	header = *newest;
	header.id = 0;
	header.sample_rows = 0;
	header.reason = NULL;
	header.automatic = statsx_yield_to_copy(newest) && newest->automatic;
	version = statsx_version_open(&header);
	foreach(cell, column_sets)
		statsx_version_put(version, part, part_key(kind, lfirst(cell)), lfirst(cell), NULL);
	untried = statsx_withhold_groups(version, newest);
	statsx_store_add(version, newest);
	statsx_try_groups(&version->header, &untried);
	statsx_version_close(version);
}

/* A table below keeps what is declared on itself or on another of its parents. */
static void
drop_from_member(Oid parent, Oid member, StatsxMethod kind, const List *column_sets)
{
	const List *remaining = statsx_declarations(member);
	List *dropped = NIL;
	ListCell *cell;

	foreach(cell, column_sets)
	{
		Bitmapset *attnums = statsx_map_columns(parent, lfirst(cell), member);

		if (attnums != NULL && statsx_find_declaration(remaining, kind, attnums) == NULL)
			dropped = lappend(dropped, attnums);
	}
	if (dropped == NIL)
		return;
	statsx_require_unlocked(member);
	store_without(member, false, kind, dropped);
	store_without(member, true, kind, dropped);
	statsx_undeclare_on_shard(member, kind, dropped);
	statsx_drop_parts_on_shards(member, kind, dropped);
}

static bool
holds_group(const StatsxHeader *header, const Bitmapset *attnums)
{
	return header != NULL && attnums != NULL &&
		   statsx_version_group(statsx_version_open(header), attnums) != NULL;
}

/* Is the group in force on the table or below it? */
static bool
has_group(Oid relid, const Bitmapset *attnums)
{
	ListCell *cell;

	foreach(cell, statsx_tree_of(relid))
		for (int inherited = 0; inherited <= 1; inherited++)
		{
			StatsxInForce in_force = statsx_in_force_now(lfirst_oid(cell), inherited);
			const Bitmapset *own = statsx_map_columns(relid, attnums, lfirst_oid(cell));

			if (holds_group(in_force.stable, own) || holds_group(in_force.canary, own))
				return true;
		}
	return false;
}

static void
undeclare(Oid relid, StatsxMethod kind, const Bitmapset *attnums)
{
	bool from_parent;

	if (statsx_undeclare(relid, kind, attnums))
		return;
	from_parent = statsx_find_declaration(statsx_declarations(relid), kind, attnums) != NULL;
	if (kind == STATSX_GROUP && !from_parent && has_group(relid, attnums))
		return;
	ereport(
		ERROR,
		(errcode(ERRCODE_UNDEFINED_OBJECT),
		 kind == STATSX_GROUP ?
			 errmsg("table \"%s\" has no group of these columns", get_rel_name(relid)) :
			 errmsg("column \"%s\" of table \"%s\" has no histogram",
					get_attname(relid, bms_singleton_member(attnums), false), get_rel_name(relid)),
		 from_parent ? errhint("It is declared on a parent of the table; drop it there.") : 0));
}

static void
drop_from_tree(Oid relid, StatsxMethod kind, const List *column_sets)
{
	ListCell *cell;

	statsx_require_unlocked(relid);
	foreach(cell, column_sets)
	{
		undeclare(relid, kind, lfirst(cell));
		if (kind == STATSX_GROUP)
			statsx_declare_dropped_group(relid, lfirst(cell));
	}
	foreach(cell, statsx_tree_of(relid))
		if (statsx_is_collectable(lfirst_oid(cell)) && statsx_may_analyze_member(lfirst_oid(cell)))
			drop_from_member(relid, lfirst_oid(cell), kind, column_sets);
}

static Bitmapset *
required_columns(FunctionCallInfo fcinfo, Oid relid)
{
	statsx_arg(fcinfo, 1, "columns");
	return statsx_arg_columns(fcinfo, 1, relid);
}

Datum
statsx_drop_histogram(PG_FUNCTION_ARGS)
{
	Oid relid = statsx_arg_own_table(fcinfo, "statsx.drop_histogram()");
	const Bitmapset *attnums = required_columns(fcinfo, relid);
	List *column_sets = NIL;
	int attnum = -1;

	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
		column_sets = lappend(column_sets, bms_make_singleton(attnum));
	drop_from_tree(relid, STATSX_HISTOGRAM, column_sets);
	PG_RETURN_VOID();
}

Datum
statsx_drop_group(PG_FUNCTION_ARGS)
{
	Oid relid = statsx_arg_own_table(fcinfo, "statsx.drop_group()");

	drop_from_tree(relid, STATSX_GROUP, list_make1(required_columns(fcinfo, relid)));
	PG_RETURN_VOID();
}
