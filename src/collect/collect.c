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

#include "compat.h"
#include "collect/table.h"
#include "store/access.h"
#include "store/config.h"
#include "store/family.h"
#include "store/settings.h"
#include "store/store.h"

/* However many tables share a sample, each gets enough rows to say something about it. */
#define MIN_ROWS_PER_TABLE 100

typedef struct Member
{
	Oid relid;
	double share; /* of the tree's size */
} Member;

char *
statsx_request_properties(const StatsxRequest *request, int64 rows_read, int workers)
{
	StringInfoData json;

	initStringInfo(&json);
	appendStringInfo(&json, "{\"rows_read\": " INT64_FORMAT ", \"parallel_workers\": %d", rows_read,
					 workers);
	if (request->force)
		appendStringInfoString(&json, ", \"force\": true");
	if (request->percent > 0)
		appendStringInfo(&json, ", \"percent\": %g", request->percent);
	else if (request->method == STATSX_SAMPLE || request->method == STATSX_HISTOGRAM)
		appendStringInfo(&json, ", \"rows\": " INT64_FORMAT,
						 request->rows > 0 ? request->rows : (int64) statsx_settings.sample_rows);
	if (request->method == STATSX_HISTOGRAM)
		appendStringInfo(
			&json,
			", \"buckets\": %d, \"mcv_size\": %d, \"sample_ratio\": %g, \"max_rows\": " INT64_FORMAT,
			request->buckets, request->mcv_size, request->sample_ratio, request->max_rows);
	appendStringInfoChar(&json, '}');
	return json.data;
}

/* The request's quota for a table that makes up this share of what is collected. */
static StatsxQuota
quota_for(const StatsxRequest *request, double share)
{
	double rows = request->rows > 0 ? (double) request->rows : statsx_settings.sample_rows;
	double least = share < 1 ? MIN_ROWS_PER_TABLE : 1;

	if (request->method == STATSX_HISTOGRAM)
		return (StatsxQuota){.rows = Max(rows * share, least),
							 .row_share = request->sample_ratio,
							 .max_rows = Max((double) request->max_rows * share, least)};
	if (request->method != STATSX_SAMPLE)
		return (StatsxQuota){0};
	if (request->percent > 0)
		return (StatsxQuota){.page_share = request->percent / 100};
	return (StatsxQuota){.rows = Max(rows * share, least)};
}

static void
declare(const StatsxRequest *request)
{
	StatsxDeclaration declaration = {request->method, request->attnums, request->buckets,
									 request->mcv_size, NULL};
	int attnum = -1;

	if (request->method == STATSX_GROUP)
		statsx_declare(request->relid, &declaration);
	while (request->method == STATSX_HISTOGRAM &&
		   (attnum = bms_next_member(request->attnums, attnum)) >= 0)
	{
		declaration.attnums = bms_make_singleton(attnum);
		declaration.properties = psprintf(
			"{\"buckets\": %d, \"mcv_size\": %d, \"sample_ratio\": %g, \"max_rows\": " INT64_FORMAT
			"}",
			request->buckets, request->mcv_size, request->sample_ratio, request->max_rows);
		statsx_declare(request->relid, &declaration);
	}
}

/* In pages; negative for a foreign table, whose size is not known here. */
static double
table_size(const StatsxCollection *collection, Oid relid)
{
	Relation rel;
	double pages = 0;

	statsx_collection_lock(collection, relid);
	rel = try_table_open(relid, NoLock);
	if (rel != NULL)
	{
		pages = RELKIND_HAS_STORAGE(rel->rd_rel->relkind) ?
					(double) RelationGetNumberOfBlocks(rel) :
					-1;
		table_close(rel, NoLock);
	}
	UnlockRelationOid(relid, AccessShareLock);
	return pages;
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
		Member member = {lfirst_oid(cell), 0};

		if (get_rel_relkind(member.relid) == RELKIND_PARTITIONED_TABLE ||
			!statsx_is_collectable(member.relid))
			continue;
		member.share = table_size(collection, member.relid);
		local_pages += Max(member.share, 0);
		nlocal += member.share >= 0;
		members[(*nmembers)++] = member;
	}
	for (int i = 0; i < *nmembers; i++)
		if (members[i].share < 0 || local_pages == 0)
			members[i].share = 1.0 / *nmembers;
		else
			members[i].share *= (double) nlocal / *nmembers / local_pages;
	return members;
}

/* In a tree, a child may have columns of its own; a request for all columns includes them. */
static void
collect_member(StatsxCollection *collection, const Member *member, bool in_tree)
{
	const StatsxRequest *request = collection->request;
	Bitmapset *attnums = statsx_map_columns(request->relid, request->attnums, member->relid);
	const StatsxQuota quota = quota_for(request, member->share);

	if (request->attnums != NULL && attnums == NULL)
		return;
	statsx_collect_table(collection, member->relid, attnums, &quota,
						 request->method == STATSX_FULL && !request->force &&
							 (in_tree || request->sample_large));
}

static void
collect_members(StatsxCollection *collection, const List *tree, MemoryContext scratch)
{
	bool in_tree = list_length(tree) > 1;
	int nmembers;
	const Member *members = weigh_members(collection, tree, &nmembers);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	if (in_tree)
		pgstat_progress_update_param(PROGRESS_ANALYZE_CHILD_TABLES_TOTAL, nmembers);
	for (int i = 0; i < nmembers; i++)
	{
		if (in_tree)
			pgstat_progress_update_param(PROGRESS_ANALYZE_CURRENT_CHILD_TABLE_RELID,
										 members[i].relid);
		collection->span = members[i].share;
		collect_member(collection, &members[i], in_tree);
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

/* An inheritance parent that has lost its last child needs no merge: core plans it as a plain table. */
static void
merge_parents(StatsxCollection *collection, const List *tree, MemoryContext scratch)
{
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	for (int i = list_length(tree) - 1; i >= 0; i--)
	{
		if (statsx_main_line(list_nth_oid(tree, i)))
		{
			statsx_merge_parent(collection, list_nth_oid(tree, i));
			if (i > 0)
				statsx_collection_commit(collection);
		}
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
}

StatsxOutcome
statsx_collect(const StatsxRequest *request, const StatsxManner *manner)
{
	StatsxCollection collection = {
		.request = request, .manner = manner, .context = CurrentMemoryContext};
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx collection", ALLOCSET_DEFAULT_SIZES);
	StatsxOutcome *outcome = &collection.outcome;
	List *tree;

	statsx_collection_lock(&collection, request->relid);
	statsx_require_table(request->relid);
	if (!manner->automatic && request->method != STATSX_MERGE)
		statsx_require_unlocked(request->relid);
	declare(request);
	tree = statsx_tree_of(request->relid);
	collection.keeps_locks = list_length(tree) <= max_locks_per_xact;

	pgstat_progress_start_command(PROGRESS_COMMAND_ANALYZE, request->relid);
	if (request->method != STATSX_MERGE)
		collect_members(&collection, tree, scratch);
	merge_parents(&collection, tree, scratch);
	pgstat_progress_end_command();
	MemoryContextDelete(scratch);

	outcome->method = request->method;
	if (request->method == STATSX_FULL || request->method == STATSX_SAMPLE)
		outcome->method = collection.sampled ? STATSX_SAMPLE : STATSX_FULL;
	outcome->properties =
		statsx_request_properties(request, outcome->rows_scanned, collection.workers);
	return *outcome;
}
