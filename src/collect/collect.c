/*
 * collect.c
 *    Carries out a request: on one table, or on each table of a tree and then
 *    on the parents in it.
 */
#include "postgres.h"

#include "commands/progress.h"
#include "pgstat.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "collect/collect.h"
#include "collect/parent.h"
#include "collect/partition/distributed.h"
#include "collect/table.h"
#include "common/family.h"
#include "common/settings.h"
#include "store/access.h"
#include "store/catalog/config.h"

typedef struct Member
{
	Oid relid;
	double pages; /* negative for a foreign table, whose size is not known here */
	double share; /* of the tree's size */
	StatsxQuota quota;
} Member;

static Member
measure_member(const StatsxCollection *collection, Oid relid)
{
	Member member = {.relid = relid};

	if (!statsx_collection_lock(collection, relid))
		return member;
	member.pages = statsx_table_pages(relid);
	UnlockRelationOid(relid, AccessShareLock);
	return member;
}

/* As in ANALYZE, owning a parent gives no rights over another role's child. */
static bool
is_to_be_read(const StatsxCollection *collection, Oid relid)
{
	if (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE || !statsx_is_collectable(relid))
		return false;
	return collection->request->automatic || relid == collection->request->relid ||
		   statsx_may_analyze_member(relid);
}

/* Shares the request out by size.  A foreign table counts as one of average size. */
static void
assign_quotas(const StatsxRequest *request, Member *members, int nmembers)
{
	double local_pages = 0;
	int nlocal = 0;
	bool too_large;

	for (int i = 0; i < nmembers; i++)
	{
		local_pages += Max(members[i].pages, 0);
		nlocal += members[i].pages >= 0;
	}
	too_large = request->params.sample_large &&
				local_pages * BLCKSZ > statsx_settings.small_table_size_kb * 1024.0;
	for (Member *member = members; member < members + nmembers; member++)
	{
		if (member->pages < 0 || local_pages == 0)
			member->share = 1.0 / nmembers;
		else
			member->share = member->pages / local_pages * nlocal / nmembers;
		member->quota =
			statsx_request_quota(request, member->share, too_large && member->pages >= 0);
	}
}

static void
collect_shards(StatsxCollection *collection, const Member *members, int nmembers)
{
	StatsxShardBatch batch = {0};

	for (int i = 0; i < nmembers; i++)
		if (members[i].pages < 0)
			statsx_prepare_shard(&batch, collection, members[i].relid, &members[i].quota);
	collection->collected_shards = statsx_shard_batch_run(&batch, collection);
}

static void
collect_members(StatsxCollection *collection, const List *tree, MemoryContext scratch)
{
	bool in_tree = list_length(tree) > 1;
	Member *members = palloc(list_length(tree) * sizeof(Member));
	int nmembers = 0;
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, tree)
		if (is_to_be_read(collection, lfirst_oid(cell)))
			members[nmembers++] = measure_member(collection, lfirst_oid(cell));
	assign_quotas(collection->request, members, nmembers);
	if (in_tree)
	{
		pgstat_progress_update_param(PROGRESS_ANALYZE_CHILD_TABLES_TOTAL, nmembers);
		collect_shards(collection, members, nmembers);
	}
	caller = MemoryContextSwitchTo(scratch);
	for (int i = 0; i < nmembers; i++)
	{
		if (in_tree)
			pgstat_progress_update_param(PROGRESS_ANALYZE_CURRENT_CHILD_TABLE_RELID,
										 members[i].relid);
		collection->span = members[i].share;
		statsx_collect_table(collection, members[i].relid, &members[i].quota);
		collection->done += members[i].share;
		MemoryContextReset(scratch);
		if (in_tree)
		{
			pgstat_progress_update_param(PROGRESS_ANALYZE_CHILD_TABLES_DONE, i + 1);
			statsx_collection_commit(collection);
		}
	}
	MemoryContextSwitchTo(caller);
}

/* An inheritance parent that has lost its last child is planned as a plain table, and not merged. */
static void
merge_parents(StatsxCollection *collection, const List *tree, MemoryContext scratch)
{
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	for (int i = list_length(tree) - 1; i >= 0; i--)
	{
		if (statsx_is_parent(list_nth_oid(tree, i)))
		{
			statsx_merge_parent(collection, list_nth_oid(tree, i));
			if (i > 0)
				statsx_collection_commit(collection);
		}
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
}

static List *
temporary_ancestors(Oid relid)
{
	List *ancestors = statsx_ancestors(relid);
	ListCell *cell;

	foreach(cell, ancestors)
		if (!statsx_is_temporary(lfirst_oid(cell)))
			ancestors = foreach_delete_current(ancestors, cell);
	return ancestors;
}

static void
send_settings(const List *tree)
{
	const ListCell *cell;

	foreach(cell, tree)
		statsx_send_settings_to_shards(lfirst_oid(cell));
}

StatsxOutcome
statsx_collect(const StatsxRequest *request)
{
	StatsxCollection collection = {.request = request, .context = CurrentMemoryContext};
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx collection", ALLOCSET_DEFAULT_SIZES);
	StatsxOutcome *outcome = &collection.outcome;
	List *tree;

	statsx_collection_lock(&collection, request->relid);
	statsx_require_table(request->relid);
	if (!request->automatic && request->method != STATSX_MERGE)
	{
		statsx_require_unlocked(request->relid);
		statsx_check_columns(request);
	}
	statsx_request_declare(request);
	tree = request->params.only ? list_make1_oid(request->relid) : statsx_tree_of(request->relid);
	collection.keeps_locks = list_length(tree) <= max_locks_per_xact;
	collection.skips_unchanged = request->method == STATSX_FULL && !request->params.force &&
								 !request->params.pending &&
								 (list_length(tree) > 1 || request->params.sample_large);

	if (request->method != STATSX_MERGE)
		send_settings(tree);

	pgstat_progress_start_command(PROGRESS_COMMAND_ANALYZE, request->relid);
	if (request->method != STATSX_MERGE)
		collect_members(&collection, tree, scratch);
	merge_parents(&collection, tree, scratch);
	/* No worker can reach the parents of a temporary table. */
	if (statsx_is_temporary(request->relid))
		merge_parents(&collection, temporary_ancestors(request->relid), scratch);
	pgstat_progress_end_command();
	MemoryContextDelete(scratch);

	outcome->method = request->method;
	if (request->method == STATSX_FULL || request->method == STATSX_SAMPLE)
		outcome->method = collection.sampled ? STATSX_SAMPLE : STATSX_FULL;
	outcome->properties =
		statsx_request_properties(request, outcome->rows_scanned, collection.workers);
	return *outcome;
}
