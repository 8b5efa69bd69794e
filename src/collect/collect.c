/*
 * collect.c
 *    Carries out a request: on one table, or on each table of a tree and then
 *    on the parents in it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "commands/progress.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "collect/collect.h"
#include "collect/parent.h"
#include "collect/table.h"
#include "common/family.h"
#include "common/settings.h"
#include "compat.h"
#include "store/access.h"
#include "store/catalog/config.h"

/*
 * However many tables share a sample, each gets enough rows to say something
 * about it.  Filters are estimated table by table, so where the user has named
 * no total, each gets enough to say something useful.
 */
#define MIN_ROWS_PER_TABLE 100
#define MIN_DEFAULT_ROWS_PER_TABLE 10000

typedef struct Member
{
	Oid relid;
	double pages; /* negative for a foreign table, whose size is not known here */
	double share; /* of the tree's size */
} Member;

/* The request's quota for a table that makes up this share of what is collected. */
static StatsxQuota
quota_for(const StatsxRequest *request, double share, bool too_large)
{
	double rows = request->rows > 0 ? (double) request->rows : statsx_settings.sample_rows;
	double least = Min(rows, request->rows > 0 ? MIN_ROWS_PER_TABLE : MIN_DEFAULT_ROWS_PER_TABLE);

	if (too_large)
		return (StatsxQuota){.rows = Max(rows * share, Min(rows, STATSX_WORKING_SAMPLE_ROWS))};
	if (request->method == STATSX_HISTOGRAM)
		return (StatsxQuota){.rows = Max(rows * share, least),
							 .row_share = request->sample_ratio,
							 .max_rows = Max((double) request->max_rows * share,
											 Min((double) request->max_rows, MIN_ROWS_PER_TABLE))};
	if (request->method != STATSX_SAMPLE)
		return (StatsxQuota){0};
	if (request->percent > 0)
		return (StatsxQuota){.page_share = request->percent / 100};
	return (StatsxQuota){.rows = Max(rows * share, least)};
}

static Member
measure_member(const StatsxCollection *collection, Oid relid)
{
	Member member = {.relid = relid};
	Relation rel;

	if (!statsx_collection_lock(collection, relid))
		return member;
	rel = try_table_open(relid, NoLock);
	if (rel != NULL)
	{
		member.pages = RELKIND_HAS_STORAGE(rel->rd_rel->relkind) ?
						   (double) RelationGetNumberOfBlocks(rel) :
						   -1;
		table_close(rel, NoLock);
	}
	UnlockRelationOid(relid, AccessShareLock);
	return member;
}

/* As in ANALYZE, owning a parent gives no rights over another role's child. */
static bool
is_to_be_read(const StatsxCollection *collection, Oid relid)
{
	if (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE || !statsx_is_collectable(relid))
		return false;
	return collection->options->automatic || relid == collection->request->relid ||
		   statsx_may_analyze_member(relid);
}

/* The tables that are to be read count together. */
static bool
is_too_large(const StatsxRequest *request, const Member *members, int nmembers)
{
	double pages = 0;

	for (int i = 0; i < nmembers; i++)
		pages += Max(members[i].pages, 0);
	return request->sample_large && pages * BLCKSZ > statsx_settings.small_table_size_kb * 1024.0;
}

/* The tables of the tree that hold rows.  A foreign one counts as one of average size. */
static Member *
weigh_members(const StatsxCollection *collection, const List *tree, int *nmembers)
{
	Member *members = palloc(list_length(tree) * sizeof(Member));
	double local_pages = 0;
	int nlocal = 0;
	ListCell *cell;

	*nmembers = 0;
	foreach(cell, tree)
	{
		Member member;

		if (!is_to_be_read(collection, lfirst_oid(cell)))
			continue;
		member = members[(*nmembers)++] = measure_member(collection, lfirst_oid(cell));
		local_pages += Max(member.pages, 0);
		nlocal += member.pages >= 0;
	}
	for (int i = 0; i < *nmembers; i++)
		if (members[i].pages < 0 || local_pages == 0)
			members[i].share = 1.0 / *nmembers;
		else
			members[i].share = members[i].pages / local_pages * nlocal / *nmembers;
	return members;
}

/* In a tree, a child may have columns of its own; a request for all columns includes them. */
static void
collect_member(StatsxCollection *collection, const Member *member, bool in_tree, bool too_large)
{
	const StatsxRequest *request = collection->request;
	Bitmapset *attnums = statsx_map_columns(request->relid, request->attnums, member->relid);
	const StatsxQuota quota = quota_for(request, member->share, too_large && member->pages >= 0);

	if (request->attnums != NULL && attnums == NULL)
		return;
	statsx_collect_table(collection, member->relid, attnums, &quota,
						 request->method == STATSX_FULL && !request->force &&
							 (in_tree || request->sample_large));
}

static void
start_shards(StatsxCollection *collection, const Member *members, int nmembers)
{
	const StatsxRequest *request = collection->request;
	StatsxHeadStart start = {0};

	for (int i = 0; i < nmembers; i++)
	{
		const StatsxQuota quota = quota_for(request, members[i].share, false);

		if (members[i].pages < 0)
			statsx_offer_head_start(
				&start, collection, members[i].relid,
				statsx_map_columns(request->relid, request->attnums, members[i].relid), &quota);
	}
	collection->collected_shards = statsx_give_head_start(&start, collection);
}

static void
collect_members(StatsxCollection *collection, const List *tree, MemoryContext scratch)
{
	bool in_tree = list_length(tree) > 1;
	int nmembers;
	const Member *members = weigh_members(collection, tree, &nmembers);
	bool too_large = is_too_large(collection->request, members, nmembers);
	MemoryContext caller;

	if (in_tree)
	{
		pgstat_progress_update_param(PROGRESS_ANALYZE_CHILD_TABLES_TOTAL, nmembers);
		start_shards(collection, members, nmembers);
	}
	caller = MemoryContextSwitchTo(scratch);
	for (int i = 0; i < nmembers; i++)
	{
		if (in_tree)
			pgstat_progress_update_param(PROGRESS_ANALYZE_CURRENT_CHILD_TABLE_RELID,
										 members[i].relid);
		collection->span = members[i].share;
		collect_member(collection, &members[i], in_tree, too_large);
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

StatsxOutcome
statsx_collect(const StatsxRequest *request, const StatsxCollectOptions *options)
{
	StatsxCollection collection = {
		.request = request, .options = options, .context = CurrentMemoryContext};
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx collection", ALLOCSET_DEFAULT_SIZES);
	StatsxOutcome *outcome = &collection.outcome;
	List *tree;

	statsx_collection_lock(&collection, request->relid);
	statsx_require_table(request->relid);
	if (!options->automatic && request->method != STATSX_MERGE)
	{
		statsx_require_unlocked(request->relid);
		statsx_check_columns(request);
	}
	statsx_request_declare(request);
	tree = request->only ? list_make1_oid(request->relid) : statsx_tree_of(request->relid);
	collection.keeps_locks = list_length(tree) <= max_locks_per_xact;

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
