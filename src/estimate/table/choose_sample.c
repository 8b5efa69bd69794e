/*
 * choose_sample.c
 *    Decides which block samples a table's estimates need, and fetches them.
 *
 * A table that has a version is extrapolated: a block sample of its changes
 * corrects the version. It is sampled dynamically, as a whole, where nothing
 * else is known: it has neither a version nor usable pg_statistic rows, or it
 * was empty when collected and has been written to since.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/syscache.h"

#include "common/settings.h"
#include "estimate/table/choose_sample.h"

/* Can new rows be told from collected ones?  An import's XIDs and pages are another table's. */
static bool
is_comparable(const StatsxVersion *version)
{
	return version != NULL && FullTransactionIdIsValid(version->header.next_xid) &&
		   version->header.method != STATSX_IMPORT;
}

bool
statsx_wants_extrapolation(const StatsxRelStats *rel_stats)
{
	return rel_stats->pages_left != NULL && statsx_settings.enable_extrapolation &&
		   is_comparable(rel_stats->version) && rel_stats->version->header.rows > 0;
}

static bool
may_sample(const StatsxRelStats *rel_stats)
{
	return rel_stats->pages_left != NULL && statsx_settings.enable_dynamic_sampling &&
		   (rel_stats->table->inherited || rel_stats->pages > 0);
}

static bool
was_collected_empty(StatsxRelStats *rel_stats)
{
	return rel_stats->version != NULL && rel_stats->version->header.rows == 0 &&
		   (rel_stats->table->inherited || !is_comparable(rel_stats->version) ||
			statsx_sampled_rel_changed_rows(statsx_rel_stats_sampled_rel(rel_stats)) > 0);
}

bool
statsx_wants_sampled_rows(StatsxRelStats *rel_stats)
{
	return may_sample(rel_stats) &&
		   (rel_stats->version != NULL ? was_collected_empty(rel_stats) : rel_stats->unsound);
}

bool
statsx_wants_sampled_column(StatsxRelStats *rel_stats, AttrNumber attnum)
{
	if (!may_sample(rel_stats))
		return false;
	if (was_collected_empty(rel_stats))
		return true;
	if (rel_stats->version != NULL && statsx_version_column(rel_stats->version, attnum) != NULL)
		return false;
	return rel_stats->unsound ||
		   !SearchSysCacheExists3(STATRELATTINH, ObjectIdGetDatum(rel_stats->table->relid),
								  Int16GetDatum(attnum), BoolGetDatum(rel_stats->table->inherited));
}

StatsxSampledRel *
statsx_rel_stats_sampled_rel(StatsxRelStats *rel_stats)
{
	if (rel_stats->sampled_rel == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(rel_stats));

		rel_stats->sampled_rel = statsx_sampled_rel(
			rel_stats->table->relid, rel_stats->pages,
			is_comparable(rel_stats->version) ? &rel_stats->version->header : NULL);
		MemoryContextSwitchTo(caller);
	}
	return rel_stats->sampled_rel;
}

List *
statsx_whole_sampled_rels(const List *all_rel_stats)
{
	List *sampled_rels = NIL;
	ListCell *cell;

	foreach(cell, all_rel_stats)
	{
		StatsxRelStats *rel_stats = lfirst(cell);

		if (rel_stats->pages > 0)
			sampled_rels = lappend(
				sampled_rels, statsx_sampled_rel_all_new(statsx_rel_stats_sampled_rel(rel_stats)));
	}
	return sampled_rels;
}

static List *
whole_leaves(StatsxRelStats *parent)
{
	const StatsxLeaves *leaves = parent->leaves;

	return leaves != NULL && !leaves->incomplete ?
			   statsx_whole_sampled_rels(leaves->all_rel_stats) :
			   NIL;
}

/*
 * The leaves that have changed since the parent's version was merged.  A leaf
 * that was collected again after the merge is compared with the merge, not with
 * its own version.
 */
static List *
changed_leaves(StatsxRelStats *parent)
{
	const StatsxHeader *merge = &parent->version->header;
	List *sampled_rels = NIL;
	ListCell *cell;

	foreach(cell, parent->leaves != NULL ? parent->leaves->all_rel_stats : NIL)
	{
		StatsxRelStats *rel_stats = lfirst(cell);
		StatsxSampledRel *sampled_rel =
			rel_stats->pages > 0 ? statsx_rel_stats_sampled_rel(rel_stats) : NULL;

		if (sampled_rel == NULL || (rel_stats->version != NULL && sampled_rel->since == NULL))
			continue;
		if (sampled_rel->since != NULL && sampled_rel->since->id > merge->id)
			sampled_rel = statsx_sampled_rel_since_merge(sampled_rel, merge);
		if (statsx_sampled_rel_changed_rows(sampled_rel) > 0)
			sampled_rels = lappend(sampled_rels, sampled_rel);
	}
	return sampled_rels;
}

static StatsxCachedSample *
fetch(StatsxRelStats *rel_stats, StatsxVersion *version, const List *sampled_rels)
{
	return sampled_rels == NIL ? NULL :
								 statsx_cached_sample(rel_stats->table, version, sampled_rels,
													  rel_stats->max_pages, rel_stats->pages_left);
}

static List *
changed_sampled_rels(StatsxRelStats *rel_stats)
{
	if (!statsx_wants_extrapolation(rel_stats) || rel_stats->max_pages == 0)
		return NIL;
	if (rel_stats->table->inherited)
		return changed_leaves(rel_stats);
	if (rel_stats->pages == 0 ||
		statsx_sampled_rel_changed_rows(statsx_rel_stats_sampled_rel(rel_stats)) == 0)
		return NIL;
	return list_make1(rel_stats->sampled_rel);
}

StatsxCachedSample *
statsx_rel_stats_changes(StatsxRelStats *rel_stats)
{
	if (!rel_stats->changes.fetched && rel_stats->pages_left != NULL)
	{
		StatsxCachedSample *cached =
			fetch(rel_stats, rel_stats->version, changed_sampled_rels(rel_stats));
		const StatsxBlockSample *block_sample =
			cached != NULL ? statsx_cached_block_sample(cached) : NULL;

		/* The counters also count aborted work, and rows that the version has seen. */
		rel_stats->extrapolated =
			block_sample != NULL &&
			(block_sample->new_rows + block_sample->removed + block_sample->unseen > 0 ||
			 block_sample->old_rows != rel_stats->version->header.rows);
		rel_stats->changes = (StatsxLazySample){true, rel_stats->extrapolated ? cached : NULL,
												cached != NULL && !rel_stats->extrapolated};
	}
	return rel_stats->changes.cached;
}

StatsxCachedSample *
statsx_rel_stats_whole(StatsxRelStats *rel_stats)
{
	if (!rel_stats->whole.fetched)
	{
		List *sampled_rels =
			rel_stats->table->inherited ?
				whole_leaves(rel_stats) :
				list_make1(statsx_sampled_rel_all_new(statsx_rel_stats_sampled_rel(rel_stats)));
		StatsxCachedSample *cached = fetch(rel_stats, NULL, sampled_rels);

		/* A sample without rows gives no statistics. */
		if (cached != NULL && statsx_cached_block_sample(cached)->new_sample == NULL)
			cached = NULL;
		rel_stats->whole = (StatsxLazySample){.fetched = true, .cached = cached};
	}
	return rel_stats->whole.cached;
}
