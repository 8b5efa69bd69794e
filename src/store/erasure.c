/*
 * erasure.c
 *    Erases a table's values from its versions, and from its parents'.
 *
 * The history goes.  A version that must stay in force, because it is locked or
 * is a parent's and awaits the next merge, is trimmed to what pg_stats keeps
 * after the same command, and goes when it is replaced.  Of an emptied table one
 * bare header remains, which tells ANALYZE that the table had a version.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/lsyscache.h"

#include "common/family.h"
#include "queue/remerge.h"
#include "store/catalog/config.h"
#include "store/erasure.h"
#include "store/format/parts.h"
#include "store/state.h"
#include "store/store.h"

#define MEMBER_GONE "a table below it was truncated, dropped or detached"

static void
mark_erased(StatsxHeader *header, void *arg)
{
	header->spec = STATSX_ERASED_SPEC;
	header->complete = false;
	header->sample_rows = 0;
}

static void
mark_emptied(StatsxHeader *header, void *reason)
{
	mark_erased(header, NULL);
	header->status = STATSX_RETIRED;
	header->reason = reason;
}

static bool
try_empty(const StatsxHeader *header, const char *reason)
{
	const StatsxRevision revision = {
		.change = mark_emptied, .obsolete = statsx_any_part, .arg = unconstify(char *, reason)};

	return (header->status == STATSX_RETIRED && header->size_bytes == 0) ||
		   statsx_try_revise(header, &revision);
}

/* The lists that joins see are as long as the statistics target. */
static void
trim_columns(StatsxVersion *version, const StatsxPartKind *kind)
{
	ListCell *cell;

	foreach(cell, statsx_version_get_all(version, kind))
	{
		StatsxColumn *column = lfirst(cell);

		if (column->njoin_mcv == column->nmcv)
			continue;
		column->nmcv = column->njoin_mcv;
		column->nbounds = column->njoin_bounds;
		column->bounds = column->join_bounds;
		column->njoin_bounds = 0;
	}
}

static void
trim_groups(StatsxVersion *version)
{
	ListCell *cell;

	foreach(cell, statsx_version_get_all(version, &statsx_group_part))
	{
		StatsxGroup *group = lfirst(cell);

		group->nmcv = 0;
		group->sketch.size = 0;
	}
}

static bool
holds_values(const StatsxStoredPart *part, const void *arg)
{
	return part->attnums != NULL || part->kind == statsx_expression_part.code ||
		   STATSX_HOLDS_ROWS(part->kind);
}

/* The header is marked first, so that nobody changes the parts after they are read. */
static bool
try_trim(const StatsxHeader *header)
{
	const StatsxRevision marking = {.change = mark_erased};
	StatsxVersion *kept;
	bool done;

	if (header->spec == STATSX_ERASED_SPEC && header->sample_rows == 0)
		return true;
	if (!statsx_try_revise(header, &marking))
		return false;
	kept = statsx_version_open(header);
	trim_columns(kept, &statsx_column_part);
	trim_columns(kept, &statsx_expression_part);
	trim_groups(kept);
	done = statsx_try_revise(header, &(StatsxRevision){.obsolete = holds_values, .added = kept});
	statsx_version_close(kept);
	if (header->inherited)
		statsx_merge_later(header->relid, STATSX_BY_HAND);
	return done;
}

static void
mark_incomplete(StatsxHeader *header, void *arg)
{
	header->complete = false;
}

static bool
involves_column(const StatsxStoredPart *part, const void *attnum)
{
	return bms_is_member((int) *(const int64 *) attnum, part->attnums);
}

static bool
try_erase_column(const StatsxHeader *header, int64 attnum)
{
	const StatsxRevision revision = {
		.change = mark_incomplete, .obsolete = involves_column, .arg = &attnum};

	return statsx_try_revise(header, &revision);
}

/* No worker merges a temporary table, nor a parent that has lost its last child. */
static bool
will_be_merged(const StatsxPending *erasure)
{
	return erasure->kind == STATSX_ERASE_MEMBER && !statsx_is_temporary(erasure->relid) &&
		   statsx_is_parent(erasure->relid);
}

static const char *
reason_for(const StatsxPending *erasure)
{
	if (erasure->kind == STATSX_ERASE_MEMBER)
		return MEMBER_GONE;
	return get_rel_relkind(erasure->relid) == RELKIND_MATVIEW ?
			   "the view was refreshed with no data" :
			   "the table was truncated";
}

static bool
try_erase_version(const StatsxHeader *header, const StatsxPending *erasure, bool locked,
				  bool is_latest)
{
	if (erasure->kind == STATSX_ERASE_COLUMN)
		return try_erase_column(header, erasure->argument);
	if (erasure->kind == STATSX_ERASE_TABLE)
		return statsx_store_remove(header);

	/* Each child of a tree comes here in turn, and the worker looks again after the commit. */
	if (erasure->kind == STATSX_ERASE_MEMBER && header->spec == STATSX_ERASED_SPEC &&
		header->sample_rows == 0 && !TransactionIdIsValid(erasure->xid))
		return true;
	if ((locked || will_be_merged(erasure)) && statsx_is_in_force(header))
		return try_trim(header);
	return is_latest ? try_empty(header, reason_for(erasure)) : statsx_store_remove(header);
}

/* An import has read no table, and records no snapshot. */
static bool
is_older(const StatsxHeader *header, const StatsxPending *erasure)
{
	if (!TransactionIdIsValid(erasure->xid))
		return true;
	if (header->method == STATSX_IMPORT)
		return header->collected_at < erasure->noted_at;
	return !statsx_saw_transaction(header, erasure->xid);
}

/* Oldest first, so that a removal never brings an earlier version into force. */
static bool
try_erase_versions(const List *headers, const StatsxPending *erasure)
{
	StatsxTableConfig config;
	bool readable = statsx_config_try_read(erasure->relid, &config);
	bool done = true;

	if (!statsx_is_temporary(erasure->relid) && !(readable && statsx_table_storage_try_lock()))
		return false;
	for (int i = list_length(headers) - 1; i >= 0; i--)
		if (is_older(list_nth(headers, i), erasure))
			done &= try_erase_version(list_nth(headers, i), erasure, OidIsValid(config.locked_by),
									  i == 0);
	return done;
}

bool
statsx_try_erase(const StatsxPending *erasure)
{
	bool done = true;

	for (int inherited = erasure->kind == STATSX_ERASE_MEMBER; inherited <= 1; inherited++)
	{
		List *headers;

		if (!statsx_store_try_headers(erasure->relid, inherited, &headers))
			return false;
		done &= headers == NIL || try_erase_versions(headers, erasure);
		list_free_deep(headers);
	}
	return done;
}

/* Only its own session sees a temporary table's versions, so they are never busy. */
static void
erase(Oid relid, StatsxPendingKind kind, AttrNumber attnum)
{
	const StatsxPending erasure = {.relid = relid, .kind = kind, .argument = attnum};

	if (!statsx_try_erase(&erasure))
		statsx_pending_add(&erasure);
}

/* A merge that is under way cannot be seen, so the erasure is left pending even if it is done. */
static void
erase_from_parents(const List *parents, Oid child)
{
	bool was_collected = parents != NIL && statsx_may_have_versions(child, false);
	ListCell *cell;

	foreach(cell, parents)
	{
		const StatsxPending erasure = {.relid = lfirst_oid(cell), .kind = STATSX_ERASE_MEMBER};

		if (statsx_is_temporary(erasure.relid) != statsx_is_temporary(child) ||
			!(was_collected || statsx_may_have_versions(erasure.relid, true)))
			continue;
		statsx_try_erase(&erasure);
		if (!statsx_is_temporary(child))
			statsx_pending_add(&erasure);
	}
}

static void
erase_above(Oid relid)
{
	erase_from_parents(statsx_ancestors(relid), relid);
}

void
statsx_erase_merged(Oid relid)
{
	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE && statsx_is_parent(relid))
		erase_from_parents(list_make1_oid(relid), relid);
	erase_above(relid);
}

void
statsx_erase_table(Oid relid)
{
	erase_above(relid);
	erase(relid, STATSX_ERASE_TABLE, InvalidAttrNumber);
}

void
statsx_erase_rows(Oid relid)
{
	erase_above(relid);
	erase(relid, STATSX_ERASE_ROWS, InvalidAttrNumber);
}

void
statsx_erase_detached(Oid parent, Oid child)
{
	erase_from_parents(lcons_oid(parent, statsx_ancestors(parent)), child);
}

void
statsx_erase_column(Oid relid, AttrNumber attnum)
{
	erase(relid, STATSX_ERASE_COLUMN, attnum);
}

void
statsx_erase_late_version(const StatsxHeader *header)
{
	erase_above(header->relid);
	try_empty(header, "the table was truncated, rewritten or dropped during the collection");
}

void
statsx_remove_erased_versions(Oid relid, bool inherited)
{
	ListCell *cell;

	foreach(cell, statsx_store_headers(relid, inherited))
	{
		const StatsxHeader *header = lfirst(cell);

		if (header->spec != STATSX_ERASED_SPEC || statsx_is_in_force(header))
			continue;
		if (foreach_current_index(cell) == 0)
			try_empty(header, header->reason ? header->reason : MEMBER_GONE);
		else
			statsx_store_remove(header);
	}
}
