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

/*
 * In units of cpu_tuple_cost: reading a page that is in shared buffers, for which
 * stock's default is 100, and coming back to one for another row.
 */
#define SHARED_PAGE_COST 25
#define BUFFER_HIT_COST 8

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

static StatsxPlannerSettings
page_costs(BlockNumber pages, double share)
{
	StatsxPlannerSettings settings = statsx_session_settings();

	if (stays_in_shared_buffers(pages))
		settings.seq_page_cost =
			lowered(settings.seq_page_cost, SHARED_PAGE_COST * cpu_tuple_cost, share);
	settings.random_page_cost =
		lowered(settings.random_page_cost, RANDOM_TO_SEQUENTIAL * settings.seq_page_cost, share);
	return settings;
}

/* Returns whether the costs in force now differ from the session's. */
static bool
use_page_costs(const StatsxPlannerSettings *settings, Oid tablespace)
{
	const StatsxPlannerSettings session = statsx_session_settings();
	double random;
	double sequential;

	if (settings->random_page_cost < session.random_page_cost ||
		settings->seq_page_cost < session.seq_page_cost)
	{
		statsx_override_settings(settings);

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
	StatsxPlannerSettings settings = page_costs(Max(index->pages, scan->rel->pages), share);

	use_page_costs(&settings, index->reltablespace);
}

/*
 * Core charges for coming back to a page only if that has left the table's part of
 * effective_cache_size.  But each return costs a buffer hit, and a copy from the
 * kernel if the page has left shared buffers.  So we name the size at which
 * index_pages_fetched() finds just enough pages missing to pay for that.
 */
static int
cache_size(const StatsxTableScan *scan, const IndexOptInfo *index,
		   const StatsxPlannerSettings *settings)
{
	double unshared = 1 - Min(NBuffers / Max((double) scan->rel->pages, 1), 1);
	Cost return_cost = BUFFER_HIT_COST * cpu_tuple_cost + unshared * settings->seq_page_cost;
	double held = 1 - return_cost / Max(settings->random_page_cost, return_cost);
	double pages = scan->root->total_table_pages + (index != NULL ? index->pages : 0);

	return (int) Min(Max(held * pages, 1), settings->effective_cache_size);
}

void
statsx_use_table_page_cost(const StatsxTableScan *scan, const IndexOptInfo *index)
{
	const StatsxResidence *residence = residence_of(scan);
	const RelOptInfo *rel = scan->rel;
	double share = residence != NULL ? statsx_table_residence(residence) : 0;
	StatsxPlannerSettings settings = page_costs(rel->pages, share);

	settings.effective_cache_size = cache_size(scan, index, &settings);
	if (use_page_costs(&settings, rel->reltablespace))
		statsx_report_correction(
			scan->root, rel->relids, "cached data",
			"%.0f%% in memory when collected, so a page costs %.2f, or %.2f at random", 100 * share,
			seq_page_cost, random_page_cost);
}

/* They are built first, so no hook comes before them. */
void
statsx_reprice_seqscan(const StatsxTableScan *scan, const IndexOptInfo *index)
{
	RelOptInfo *rel = scan->rel;
	List *const lists[] = {rel->pathlist, rel->partial_pathlist};

	statsx_use_table_page_cost(scan, index);
	for (int i = 0; i < (int) lengthof(lists); i++)
	{
		Path *path = list_length(lists[i]) == 1 ? linitial(lists[i]) : NULL;

		if (path != NULL && IsA(path, Path) && path->pathtype == T_SeqScan)
			cost_seqscan(path, scan->root, rel, path->param_info);
	}
}
