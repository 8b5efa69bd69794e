/*
 * parent.c
 *    Makes a parent's version by merging those of the tables in its tree.
 *
 * It reads only stored versions and locks only the parent.
 */
#include "postgres.h"

#include "access/table.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "collect/parent.h"
#include "collect/partition/subtotal.h"
#include "collect/scan/row_location.h"
#include "collect/table.h"
#include "common/columns.h"
#include "common/family.h"
#include "compat.h"
#include "queue/task_intake.h"
#include "sketch/hash.h"
#include "store/format/origin.h"
#include "store/pending_version.h"
#include "store/store.h"

/* A merge must cover this much of the tree to displace the parent's stock statistics. */
#define MIN_COVERAGE 0.9

/* A foreign table, or one that is locked just now, is guessed at core's default size. */
#define UNKNOWN_PAGES 10

typedef struct TreeState
{
	StatsxMembers members;
	bool pending; /* it is made of the members' pending versions, where they have one */
	double pages;
	int nmissing; /* tables that have pages but no version */
	double missing_pages;
	bool complete;
	bool any_version;
	bool any_automatic;
	uint64 identity; /* of exactly these versions */
} TreeState;

/*
 * An empty heap looks healthy, so no periodic check would find a table whose rows
 * are all in a side table.  It is proposed from here.
 */
static double
pages_elsewhere(Oid relid)
{
	Relation rel = try_table_open(relid, NoLock);
	StatsxRowLocation location;
	Oid side_table;

	if (rel == NULL)
		return 0;
	location = statsx_locate_rows(rel, false, &side_table);
	table_close(rel, NoLock);
	if (location == STATSX_IN_SIDE_TABLE)
	{
		StatsxTask task = statsx_task_make(STATSX_POLICY, STATSX_BY_HEALTH, relid);

		task.assume_stale = true;
		statsx_task_propose(&task);
		return statsx_counters_try_read(side_table).pages;
	}
	return location == STATSX_IN_OWN_STORAGE ? 0 : -1;
}

static BlockNumber
current_pages(Oid relid)
{
	double pages;

	if (!ConditionalLockRelationOid(relid, AccessShareLock))
		return UNKNOWN_PAGES;
	pages = statsx_table_pages(relid);
	if (pages == 0)
		pages = pages_elsewhere(relid);
	UnlockRelationOid(relid, AccessShareLock);
	return pages < 0 ? UNKNOWN_PAGES : (BlockNumber) pages;
}

static void
count_member(TreeState *tree, Oid relid)
{
	StatsxHeader *header = statsx_base_version(relid, false, tree->pending);
	BlockNumber pages = header ? header->pages : current_pages(relid);

	tree->identity = statsx_hash_combine(tree->identity, header ? header->id : pages > 0);
	if (header == NULL)
	{
		tree->nmissing += pages > 0;
		tree->missing_pages += pages;
		return;
	}
	tree->any_version = true;
	tree->any_automatic |= header->automatic;
	tree->pages += pages;
	tree->complete &= header->complete;
	if (header->rows > 0)
		tree->members.headers = lappend(tree->members.headers, header);
}

/* A temporary child's rows must not reach a version that other sessions read. */
static TreeState
inspect_tree(Relation parent, const StatsxSpec *spec, bool pending)
{
	TreeState tree = {
		.pending = pending, .complete = true, .identity = statsx_spec_hash(parent, spec)};
	ListCell *cell;

	foreach(cell, statsx_tree_of(RelationGetRelid(parent)))
		if (get_rel_relkind(lfirst_oid(cell)) != RELKIND_PARTITIONED_TABLE &&
			statsx_is_temporary(lfirst_oid(cell)) == RelationUsesLocalBuffers(parent))
			count_member(&tree, lfirst_oid(cell));
	tree.members = statsx_members(RelationGetRelid(parent), tree.members.headers);
	tree.complete &= tree.nmissing == 0;
	return tree;
}

static List *
merge_origins(const StatsxMembers *members)
{
	List *origins = NIL;
	ListCell *cell;

	foreach(cell, members->headers)
	{
		const StatsxHeader *header = lfirst(cell);

		if (!OidIsValid(header->baseline.filenode))
			origins = list_concat(origins, statsx_version_origins(statsx_version_open(header)));
	}
	return origins;
}

static void
store_merged(const StatsxRelationState *relstate, const TreeState *tree)
{
	StatsxHeader header = relstate->header;
	const StatsxSubtotals subtotals = statsx_subtotals_find(
		&tree->members, relstate->spec, statsx_spec_hash(relstate->rel, relstate->spec),
		!relstate->request->params.force);
	StatsxVersion *version;

	/* No first canary where the parent had versions before, and all leaves were collected by hand. */
	header.automatic &= tree->any_automatic || statsx_store_headers(relstate->relid, true) == NIL;
	header.method = STATSX_MERGE;
	header.rows = tree->members.rows;
	header.pages = (BlockNumber) Min(tree->pages, MaxBlockNumber);
	header.complete = tree->complete;
	header.spec = tree->identity;
	header.properties = psprintf("{\"merged_tables\": %d, \"tables_without_statistics\": %d}",
								 list_length(tree->members.headers), tree->nmissing);
	version = statsx_version_open(&header);
	statsx_put_merged_parts(version, relstate->rel, &subtotals.members, relstate->spec);
	statsx_version_put_origins(version, merge_origins(&tree->members));
	statsx_save_version(relstate, version, NULL);
	if (version->header.id != 0)
		statsx_subtotals_store(&subtotals, &version->header);
}

static void
retire_version(StatsxHeader *header, void *arg)
{
	header->status = STATSX_RETIRED;
	header->reason = pstrdup("too few of the tables below it have statistics");
}

static bool
is_worth_having(const TreeState *tree, bool asked)
{
	if (!tree->any_version)
		return asked && tree->nmissing == 0;
	return tree->pages >= MIN_COVERAGE * (tree->pages + tree->missing_pages) ||
		   !statsx_has_stock_statistics(tree->members.parent, true);
}

static void
merge_open_parent(const StatsxRelationState *relstate)
{
	const StatsxRequest *request = relstate->request;
	const StatsxHeader *newest = relstate->known;
	TreeState tree = inspect_tree(relstate->rel, relstate->spec, request->params.pending);
	ListCell *cell;

	if (!is_worth_having(&tree, request->method != STATSX_MERGE))
	{
		if (tree.pending)
			return;
		foreach(cell, statsx_store_headers(relstate->relid, true))
			if (((StatsxHeader *) lfirst(cell))->status == STATSX_LIVE)
				statsx_store_update(lfirst(cell), retire_version, NULL, true);
	}
	else if (newest == NULL || newest->spec != tree.identity || request->params.force ||
			 tree.pending || (newest->sample_rows == 0 && request->method != STATSX_MERGE))
		store_merged(relstate, &tree);
}

void
statsx_merge_parent(StatsxCollection *collection, Oid relid)
{
	StatsxRelationState relstate;

	if (!statsx_relation_state_begin(&relstate, collection, relid, true))
		return;
	if (statsx_may_replace(&relstate))
	{
		relstate.spec = statsx_spec_create(relstate.rel, NULL, true);
		merge_open_parent(&relstate);
	}
	statsx_relation_state_end(&relstate);
}
