/*
 * page_cost.c
 *    Lowers the cost of pages for tables and indexes that live in memory.
 *
 * The residence is the one that the version stored, not today's.  So a plan
 * does not change with the state of the cache, and a canary tries the costs
 * along with the rows.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/spccache.h"

#include "common/settings.h"
#include "planner/correction.h"
#include "planner/override.h"
#include "planner/paths/page_cost.h"
#include "store/format/residence.h"

/* Even in memory, a page that is read in order costs a little less than another. */
#define RANDOM_TO_SEQUENTIAL 1.1

/* A page that is found in shared buffers, in units of cpu_tuple_cost.  Stock's default is 100. */
#define BUFFER_HIT_COST 25

/* A measurement no longer speaks for a table that has grown by this factor. */
#define MAX_GROWTH 2

/* NULL if the table is to keep stock's costs. */
static const StatsxResidence *
residence_of(const StatsxTableScan *scan)
{
	StatsxVersion *version = scan->rel_stats->version;
	const StatsxPlannerSettings session = statsx_session_settings();
	double pages = scan->rel->pages;

	/* Whoever raises random_page_cost wants fewer index scans, wherever the pages are. */
	if (!statsx_settings.correct_costs || version == NULL ||
		session.random_page_cost > DEFAULT_RANDOM_PAGE_COST)
		return NULL;
	if (pages > session.effective_cache_size ||
		pages > Max((double) version->header.pages * MAX_GROWTH, NBuffers))
		return NULL;

	/* What another server had in memory is of use only for repeating its plans. */
	if (version->header.method == STATSX_IMPORT && !statsx_rel_stats_is_replica(scan->rel_stats))
		return NULL;
	return statsx_version_residence(version);
}

/* From 1 for a relation that is all in memory, to 0 where core's default takes over. */
static double
warmth(double share)
{
	return Max(share - STATSX_ASSUMED_RESIDENCE, 0) / (1 - STATSX_ASSUMED_RESIDENCE);
}

/* A larger relation is scanned through a ring of buffers, and so comes from the kernel each time. */
static bool
stays_in_shared_buffers(BlockNumber pages)
{
	return pages <= (BlockNumber) NBuffers / 4;
}

static double
lowered(double setting, double target, double share)
{
	return setting - warmth(share) * Max(setting - target, 0);
}

/* Returns whether the costs in force now differ from the session's. */
static bool
use_page_cost(Oid tablespace, BlockNumber pages, double share, double cache_pages)
{
	const StatsxPlannerSettings session = statsx_session_settings();
	StatsxPlannerSettings settings = session;
	double random;
	double sequential;

	if (stays_in_shared_buffers(pages))
		settings.seq_page_cost =
			lowered(session.seq_page_cost, BUFFER_HIT_COST * cpu_tuple_cost, share);
	settings.random_page_cost =
		lowered(session.random_page_cost, RANDOM_TO_SEQUENTIAL * settings.seq_page_cost, share);
	settings.effective_cache_size = (int) lowered(session.effective_cache_size, cache_pages, share);
	if (settings.random_page_cost < session.random_page_cost ||
		settings.seq_page_cost < session.seq_page_cost)
	{
		statsx_override_settings(&settings);

		/* A tablespace's own costs were chosen for it. */
		get_tablespace_page_costs(tablespace, &random, &sequential);
		if (random == random_page_cost && sequential == seq_page_cost)
			return true;
	}
	statsx_restore_settings();
	return false;
}

bool
statsx_has_cached_pages(const StatsxTableScan *scan)
{
	const StatsxResidence *residence = residence_of(scan);

	return residence != NULL && warmth(statsx_table_residence(residence)) > 0;
}

void
statsx_use_index_page_cost(const StatsxTableScan *scan, const IndexOptInfo *index)
{
	double share = statsx_has_cached_pages(scan) ?
					   statsx_index_residence(residence_of(scan), index->indexoid) :
					   0;

	use_page_cost(index->reltablespace, Max(index->pages, scan->rel->pages), share, PG_INT32_MAX);
}

/*
 * Core charges for a page again only once it has left effective_cache_size.  But
 * the price is now that of a copy from the kernel's cache, which is paid each time
 * that the page has left shared buffers.  Core gives each table of the query a
 * part of the cache by size, which would starve a small one beside a large one.
 */
void
statsx_use_table_page_cost(const StatsxTableScan *scan)
{
	const StatsxResidence *residence = residence_of(scan);
	const RelOptInfo *rel = scan->rel;
	double share = residence != NULL ? statsx_table_residence(residence) : 0;
	double cache_pages = rel->pages <= (BlockNumber) NBuffers ?
							 PG_INT32_MAX :
							 NBuffers * Max(scan->root->total_table_pages / rel->pages, 1);

	if (use_page_cost(rel->reltablespace, rel->pages, share, cache_pages))
		statsx_report_correction(
			scan->root, rel->relids, "cached data",
			"%.0f%% in memory when collected, so a page costs %.2f, or %.2f at random", 100 * share,
			seq_page_cost, random_page_cost);
}

/* They are built first, so no hook comes before them. */
void
statsx_reprice_seqscan(const StatsxTableScan *scan)
{
	RelOptInfo *rel = scan->rel;
	List *const lists[] = {rel->pathlist, rel->partial_pathlist};

	statsx_use_table_page_cost(scan);
	for (int i = 0; i < (int) lengthof(lists); i++)
	{
		Path *path = list_length(lists[i]) == 1 ? linitial(lists[i]) : NULL;

		if (path != NULL && IsA(path, Path) && path->pathtype == T_SeqScan)
			cost_seqscan(path, scan->root, rel, path->param_info);
	}
}
