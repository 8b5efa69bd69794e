/*
 * heap_scan.c
 *    Reads a heap table in one process, in full or by sample.
 *
 * A sample takes few rows from each of many pages, for the rows of one page
 * resemble each other.  Every row has the same chance, fixed in advance from a
 * pilot's count of rows per page, so the sample streams through the pass like a
 * full scan and may be of any size.
 */
#include "postgres.h"

#include <math.h>

#include "commands/progress.h"
#include "pgstat.h"
#include "utils/memutils.h"

#include "collect/scan/scan.h"

#define PILOT_PAGES 256
#define MEDIAN_PAGES 64
#define RETRY_GROWTH 4

/* The pilot's count is not exact, so a quota that comes this near to it gets the whole table. */
#define NEARLY_ALL 0.97

/* How far ahead of a sampled page the kernel is told of the next ones. */
#define READ_AHEAD 16

/* A batch costs a few cache misses a column, so a page with fewer rows is no batch of its own. */
#define MIN_BATCH_ROWS 24

/* Which pages and rows a sample takes. */
typedef struct Design
{
	uint64 seed;
	BlockNumber table_pages;
	BlockNumber pages;
	double row_chance;
} Design;

static StatsxPage *
begin_pages(const StatsxRelationState *relstate)
{
	StatsxPage *page = palloc0(sizeof(StatsxPage));

	page->rel = relstate->rel;
	page->snapshot = relstate->snapshot;
	/* As in a sequential scan, a ring keeps a big table from flushing the buffer cache. */
	if (relstate->request->background || relstate->header.pages > (BlockNumber) NBuffers / 4)
		page->strategy = GetAccessStrategy(BAS_BULKREAD);
	return page;
}

/* Reports progress, and may commit.  Returns the pages that the table still has. */
static BlockNumber
between_runs(StatsxRelationState *relstate, StatsxPage *page, BlockNumber done, BlockNumber of,
			 int64 rows)
{
	statsx_page_release(page);
	pgstat_progress_update_param(PROGRESS_ANALYZE_BLOCKS_TOTAL, of);
	pgstat_progress_update_param(PROGRESS_ANALYZE_BLOCKS_DONE, done);
	statsx_relation_state_report(relstate, (double) done / of, rows);
	statsx_relation_state_checkpoint(relstate);
	page->rel = relstate->rel;
	page->snapshot = relstate->snapshot;
	if (!relstate->interrupted)
		return relstate->header.pages;
	return Min(relstate->header.pages, RelationGetNumberOfBlocks(relstate->rel));
}

/* The table is cut into equal ranges of pages, and each gives one page at random. */
static BlockNumber
sampled_block(const Design *design, BlockNumber nth)
{
	BlockNumber first = (uint64) nth * design->table_pages / design->pages;
	BlockNumber end = ((uint64) nth + 1) * design->table_pages / design->pages;

	return first + statsx_hash_combine(design->seed, nth) % Max(end - first, 1);
}

/* However uneven the pages are, their mean count of rows is at least half the median. */
void
statsx_scan_prepare(StatsxPass *pass, StatsxPage *page, BlockNumber pages)
{
	const Design pilot = {~pass->seed, pages, MEDIAN_PAGES, 1};
	int pages_with[MaxHeapTuplesPerPage + 1] = {0};
	int median = 0;

	if (pages < MEDIAN_PAGES * MEDIAN_PAGES / 2)
		return;
	for (BlockNumber nth = 0; nth < pilot.pages; nth++)
	{
		statsx_page_read(page, sampled_block(&pilot, nth));
		pages_with[page->nrows]++;
	}
	statsx_page_release(page);
	for (int below = pages_with[0]; below < MEDIAN_PAGES / 2;)
		below += pages_with[++median];
	statsx_pass_expect_rows(pass, (double) pages * median / 2);
}

void
statsx_scan_run(StatsxPass *pass, StatsxPage *page, BlockNumber first, BlockNumber pages)
{
	BlockNumber end = (BlockNumber) Min(pages, (uint64) first + STATSX_RUN_PAGES);

	for (BlockNumber block = first; block < end; block++)
	{
		statsx_page_read(page, block);
		pass->next_page = block + 1 < end ? statsx_page_pin_next(page, block + 1) : NULL;
		if (page->nrows >= MIN_BATCH_ROWS)
			statsx_pass_add(pass, page->rows, page->nrows);
		else
			for (int i = 0; i < page->nrows; i++)
				statsx_pass_hold(pass, &page->rows[i]);
	}
	statsx_page_release(page);
	statsx_pass_flush(pass);
}

static StatsxScanned
scan_everything(StatsxRelationState *relstate, StatsxPage *page)
{
	StatsxPass *pass = statsx_scan_in_parallel(relstate);
	BlockNumber pages = relstate->header.pages;

	if (pass == NULL)
	{
		pass = statsx_pass_create(relstate->rel, relstate->spec, 1, false);
		statsx_scan_prepare(pass, page, pages);
		for (uint64 first = 0; first < pages; first += STATSX_RUN_PAGES)
		{
			statsx_scan_run(pass, page, first, pages);
			pages = between_runs(relstate, page, Min(first + STATSX_RUN_PAGES, pages), pages,
								 pass->rows);
		}
	}
	return (StatsxScanned){.pass = pass, .whole = true, .table_rows = (double) pass->rows};
}

static double
pilot_rows_per_page(StatsxPage *page, const Design *design)
{
	const Design pilot = {~design->seed, design->table_pages, Min(design->table_pages, PILOT_PAGES),
						  1};
	double rows = 0;

	for (BlockNumber nth = 0; nth < pilot.pages; nth++)
	{
		statsx_page_read(page, sampled_block(&pilot, nth));
		rows += page->nrows;
	}
	statsx_page_release(page);
	return pilot.pages > 0 ? rows / pilot.pages : 0;
}

static Design
design_sample(const StatsxRelationState *relstate, StatsxPage *page)
{
	const StatsxQuota *quota = &relstate->quota;
	BlockNumber table_pages = relstate->header.pages;
	Design design = {statsx_table_seed(relstate->rel), table_pages, table_pages, 1};
	double per_page;
	double wanted;

	if (quota->page_share > 0)
		design.pages = (BlockNumber) ceil(quota->page_share * table_pages);
	if (quota->rows == 0)
		return design;
	per_page = pilot_rows_per_page(page, &design);
	wanted = statsx_quota_rows(quota, per_page * table_pages);
	if (wanted >= per_page * table_pages * (table_pages > PILOT_PAGES ? NEARLY_ALL : 1))
		return design;
	design.pages = (BlockNumber) Min(table_pages, ceil(wanted / Min(per_page, 1)));
	design.row_chance = Min(wanted / (per_page * design.pages), 1);
	return design;
}

static void
pick_rows(StatsxPass *pass, const StatsxPage *page, double chance)
{
	for (int i = 0; i < page->nrows; i++)
	{
		uint64 priority = statsx_row_priority(pass, statsx_row_place(&page->rows[i].t_self));

		if (statsx_hash_fraction(priority) < chance)
			statsx_pass_hold(pass, &page->rows[i]);
	}
}

static StatsxScanned
scan_sample(StatsxRelationState *relstate, StatsxPage *page, const Design *design)
{
	StatsxPass *pass = statsx_pass_create(relstate->rel, relstate->spec, 1, true);
	BlockNumber pages = design->table_pages;
	bool scattered = design->pages < design->table_pages / 2;
	double seen = 0;

	pass->by_page = design->row_chance == 1;
	for (BlockNumber nth = 0; nth < design->pages && sampled_block(design, nth) < pages; nth++)
	{
		if (scattered && nth + READ_AHEAD < design->pages &&
			sampled_block(design, nth + READ_AHEAD) < pages)
			PrefetchBuffer(page->rel, MAIN_FORKNUM, sampled_block(design, nth + READ_AHEAD));
		statsx_page_read(page, sampled_block(design, nth));
		seen += page->nrows;
		if (pass->by_page)
			statsx_pass_add(pass, page->rows, page->nrows);
		else
			pick_rows(pass, page, design->row_chance);
		if ((nth + 1) % STATSX_RUN_PAGES == 0)
		{
			statsx_pass_flush(pass);
			pages = between_runs(relstate, page, nth + 1, design->pages, pass->rows);
		}
	}
	statsx_page_release(page);
	statsx_pass_flush(pass);
	return (StatsxScanned){.pass = pass,
						   .table_rows = rint(seen * design->table_pages / design->pages)};
}

StatsxScanned
statsx_scan_heap(StatsxRelationState *relstate)
{
	StatsxPage *page = begin_pages(relstate);
	Design design = design_sample(relstate, page);

	/* A sample that has met no row cannot tell an empty table from a sparse one, so it grows. */
	while (design.pages < design.table_pages || design.row_chance < 1)
	{
		StatsxScanned sampled = scan_sample(relstate, page, &design);

		if (sampled.pass->rows > 0)
			return sampled;
		MemoryContextDelete(sampled.pass->context);
		if (design.row_chance < 1)
			design.row_chance = Min(design.row_chance * RETRY_GROWTH, 1);
		else
			design.pages = Min((uint64) design.pages * RETRY_GROWTH, design.table_pages);
	}
	return scan_everything(relstate, page);
}
