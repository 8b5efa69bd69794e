/*
 * block_sample.c
 *    Reads a bounded set of pages to learn what became of a table's rows.
 *
 * It is a stratified sample.  Pages appended since the version hold only new
 * rows and are read first.  If they do not account for what the counters
 * report, or the counters cannot be trusted, the older pages follow, and there
 * mostly those that are not all-visible: any write clears that mark.  Every
 * page has some chance, so totals are unbiased whatever vacuum has done since.
 *
 * The rows are those of a fresh snapshot: everything committed, and, unless
 * the sample is to be shared, this transaction's earlier commands.
 */
#include "postgres.h"

#include <math.h>

#include "access/table.h"
#include "access/transam.h"
#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "collect/scan/pages.h"
#include "estimate/dynamic/block_sample.h"

/* Removing less than this share of the old rows is taken to leave their distribution alone. */
#define NOTICEABLE_SHARE 0.005

/* For a sample that only corrects a version.  Sorting it is most of a column's cost. */
#define MINOR_SAMPLE_ROWS (STATSX_SUBSAMPLE_ROWS / 2)

/*
 * A second pass is made if the reported writes outnumber those found by this
 * factor and this many rows, and were found on fewer than this many pages.
 */
#define MISSED_FACTOR 3
#define MIN_MISSED_ROWS 200
#define SCATTERED_PAGES 8

/* Differences within this many standard errors are put down to chance. */
#define Z_CRITICAL 3.0

typedef struct Count
{
	StatsxCandidates candidates;
	double variance; /* of candidates.rows */
} Count;

typedef struct SamplingState
{
	const List *sampled_rels;
	int pages_left;
	int spare_pages; /* for a second pass */
	bool own_rows;
	StatsxPage page;
	FullTransactionId next_xid;
	Count old;
	Count new;
	double max_gap_rows; /* the most rows that may lie between two pages that were read */

	/* Sums over the sampled relations. */
	double pages;
	double collected;
	StatsxChanges changes;
	double unreported;
	bool uncounted;
} SamplingState;

static void
add_up_sampled_rels(SamplingState *sampler)
{
	ListCell *cell;

	foreach(cell, sampler->sampled_rels)
	{
		const StatsxSampledRel *sampled_rel = lfirst(cell);

		sampler->pages += sampled_rel->counters.pages;
		sampler->collected += Max(sampled_rel->old_rows, 0);
		sampler->changes.inserted += sampled_rel->changes.inserted;
		sampler->changes.updated += sampled_rel->changes.updated;
		sampler->changes.deleted += sampled_rel->changes.deleted;
		sampler->unreported += (double) sampled_rel->unreported;
		sampler->uncounted |= sampled_rel->uncounted || sampled_rel->since == NULL;
	}
}

/* The variance comes from the differences between neighbouring draws (Wolter, 1984). */
static void
count_rows(Count *count, const StatsxDraw *draw, int ndraws, HeapTuple *rows, int nrows,
		   int *previous)
{
	double step = *previous < 0 ? 0 : nrows - *previous;

	count->variance += draw->weight * (draw->weight - 1) * step * step / 2;
	*previous = nrows;
	statsx_candidates_add(&count->candidates, draw, ndraws, rows, nrows);
}

typedef struct Reader
{
	int ndraws;
	bool new_only;
	int previous_old;
	int previous_new;
} Reader;

static void
read_page(SamplingState *sampler, Reader *reader, const StatsxDraw *draw)
{
	StatsxPage *page = &sampler->page;
	HeapTuple old[MaxHeapTuplesPerPage];
	HeapTuple new[MaxHeapTuplesPerPage];
	int nold = 0;
	int nnew = 0;

	page->rel = table_open(draw->sampled_rel->relid, NoLock);
	statsx_page_read(page, draw->block);
	for (int i = 0; i < page->nrows; i++)
	{
		if (!sampler->own_rows &&
			TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(page->rows[i].t_data)))
			continue;
		if (statsx_sampled_rel_row_is_new(draw->sampled_rel, &page->rows[i], sampler->next_xid))
			new[nnew++] = &page->rows[i];
		else if (draw->sampled_rel->old_rows >= 0)
			old[nold++] = &page->rows[i];
	}
	if (!reader->new_only)
		count_rows(&sampler->old, draw, reader->ndraws, old, nold, &reader->previous_old);
	count_rows(&sampler->new, draw, reader->ndraws, new, nnew, &reader->previous_new);
	sampler->max_gap_rows = Max(sampler->max_gap_rows, (draw->weight - 1) * Max(page->nrows, 1));
	statsx_page_release(page);
	table_close(page->rel, NoLock);
	sampler->pages_left--;
}

/* Returns the number of pages drawn.  With "between", see statsx_block_ranges_draw(). */
static int
read_ranges(SamplingState *sampler, const StatsxBlockRanges *ranges, int max_pages, bool between)
{
	Reader reader = {(int) Min(ranges->pages, Max(max_pages, 1)), between, -1, -1};
	const StatsxDraw *draws;

	if (reader.ndraws == 0)
		return 0;
	draws = statsx_block_ranges_draw(ranges, reader.ndraws, between);
	for (int i = 0; i < reader.ndraws; i++)
		if (draws[i].weight > 0)
			read_page(sampler, &reader, &draws[i]);
	return reader.ndraws;
}

/* The last old page takes the first new rows, so it is read apart from the others. */
static BlockNumber
last_old_page(const StatsxSampledRel *sampled_rel)
{
	return Max(sampled_rel->old_pages, 1) - 1;
}

/* Reads the last old page and the appended ones.  Returns the number of pages before them. */
static int64
read_ends(SamplingState *sampler)
{
	StatsxBlockRanges last = {0};
	StatsxBlockRanges appended = {0};
	StatsxBlockRanges newest = {0};
	int64 earlier = 0;
	ListCell *cell;

	foreach(cell, sampler->sampled_rels)
	{
		const StatsxSampledRel *sampled_rel = lfirst(cell);
		BlockNumber end = sampled_rel->counters.pages;

		if (end > sampled_rel->old_pages && lnext(sampler->sampled_rels, cell) == NULL)
		{
			end--;
			statsx_block_ranges_add(&newest, sampled_rel, end, end + 1);
		}
		statsx_block_ranges_add(&last, sampled_rel, last_old_page(sampled_rel),
								sampled_rel->old_pages);
		statsx_block_ranges_add(&appended, sampled_rel, sampled_rel->old_pages, end);
		earlier += last_old_page(sampled_rel);
	}
	read_ranges(sampler, &last, sampler->pages_left / 4, false);
	read_ranges(sampler, &appended,
				sampler->pages_left - 1 - (int) Min(earlier, sampler->pages_left / 2), false);
	read_ranges(sampler, &newest, 1, false);
	return earlier;
}

/* The rows that the counters report as written and that have not turned up. */
static double
missing_rows(const SamplingState *sampler)
{
	double written = (double) (sampler->changes.inserted + sampler->changes.updated);

	return Max(written - sampler->new.candidates.rows - sqrt(sampler->new.variance) * Z_CRITICAL,
			   0);
}

static void
split_old_pages(SamplingState *sampler, StatsxBlockRanges *all_visible, StatsxBlockRanges *others)
{
	int maps_each = sampler->pages_left / 4 / Max(list_length(sampler->sampled_rels), 1);
	ListCell *cell;

	foreach(cell, sampler->sampled_rels)
	{
		const StatsxSampledRel *sampled_rel = lfirst(cell);

		if (maps_each == 0)
			statsx_block_ranges_add(others, sampled_rel, 0, last_old_page(sampled_rel));
		else
			sampler->pages_left -= statsx_block_ranges_split(all_visible, others, sampled_rel,
															 last_old_page(sampled_rel), maps_each);
	}
}

/* Adjacent new rows can lie between two drawn pages.  Was most of a large write missed? */
static bool
has_missed_writes(const SamplingState *sampler)
{
	double written = (double) (sampler->changes.inserted + sampler->changes.updated);

	return written - sampler->new.candidates.rows >
		   Max(MISSED_FACTOR * sampler->new.candidates.rows, MIN_MISSED_ROWS);
}

/* Reads the old pages, unless too little can have happened there to be found. */
static bool
read_old_pages(SamplingState *sampler)
{
	double removed =
		(double) (sampler->changes.updated + sampler->changes.deleted) + sampler->unreported;
	double missing = missing_rows(sampler) + sampler->unreported;
	bool needed = sampler->uncounted || removed > NOTICEABLE_SHARE * sampler->collected;
	StatsxBlockRanges all_visible = {0};
	StatsxBlockRanges others = {0};
	int drawn[2];
	int pages_with_new;

	if (!needed && missing == 0)
		return false;
	split_old_pages(sampler, &all_visible, &others);
	if (!needed && missing * sampler->pages_left <
					   (double) (others.pages > 0 ? others.pages : all_visible.pages))
		return false;
	pages_with_new = list_length(sampler->new.candidates.pages);
	drawn[0] = read_ranges(
		sampler, &others,
		sampler->pages_left - (int) Min(all_visible.pages, sampler->pages_left / 4), false);
	drawn[1] = read_ranges(sampler, &all_visible, sampler->pages_left, false);
	if (has_missed_writes(sampler) &&
		list_length(sampler->new.candidates.pages) - pages_with_new < SCATTERED_PAGES &&
		drawn[0] + drawn[1] <= sampler->spare_pages)
	{
		read_ranges(sampler, &others, drawn[0], true);
		read_ranges(sampler, &all_visible, drawn[1], true);
	}
	return true;
}

/*
 * The old rows that are left.  The counters are exact unless work was aborted
 * or is not reported yet, while the sample is never exact and never far off.
 * So the sample chooses between what the counters imply and no row having been
 * removed, and is used itself only if it fits neither.
 */
static double
surviving_rows(const SamplingState *sampler, bool old_pages_read)
{
	const StatsxChanges *changes = &sampler->changes;
	double collected = sampler->collected;
	double seen = sampler->old.candidates.rows;
	double margin =
		Z_CRITICAL * sqrt(sampler->old.variance + sampler->new.variance) + sampler->max_gap_rows;
	double implied =
		collected + (double) (changes->inserted - changes->deleted) - sampler->new.candidates.rows;
	bool trusted = !sampler->uncounted && changes->updated + changes->deleted > 0;

	implied = Max(Min(implied, collected), 0);
	if (!old_pages_read)
		return Max(implied, collected - (double) (changes->updated + changes->deleted));
	if (fabs(implied - seen) <= margin &&
		(trusted || fabs(implied - seen) < fabs(collected - seen)))
		return implied;
	return fabs(collected - seen) <= margin ? collected : seen;
}

/*
 * A value that the sample missed may have from one row up to as many as a
 * sampled row stands for; the geometric mean errs by the smallest factor.
 * Without a version to say otherwise, it may fill a whole gap between two drawn
 * pages.
 */
static double
unseen_rows(const SamplingState *sampler, const StatsxBlockSample *block_sample)
{
	double most = 0;

	if (sampler->new.candidates.partial)
		most = Min(missing_rows(sampler), Max(sampler->max_gap_rows, 1));
	if (block_sample->new_sample != NULL && !block_sample->new_sample->version->header.complete)
		most = Max(most, 1 / block_sample->new_sample->fraction);
	if (sampler->collected <= 0)
		most = Max(most, sampler->max_gap_rows);
	return sqrt(most);
}

/*
 * Updates that were not found may be more rows like those found, or the same
 * rows updated again.  Take the geometric mean.
 */
static void
allow_for_missed_updates(SamplingState *sampler, StatsxBlockSample *block_sample)
{
	double found = block_sample->new_rows;
	double missed = Min((double) sampler->changes.updated - found, sampler->max_gap_rows);
	double extra;

	if (!has_missed_writes(sampler) || missed <= 0 || found == 0)
		return;
	extra = Min(rint(sqrt(found * (found + missed)) - found), block_sample->old_rows);
	block_sample->new_rows += extra;
	block_sample->old_rows -= extra;
	sampler->new.candidates.partial = true;
}

static StatsxBlockSample
summarize(SamplingState *sampler, Oid relid, bool old_pages_read)
{
	StatsxBlockSample block_sample = {0};

	if (!old_pages_read || sampler->max_gap_rows > 0)
		sampler->new.candidates.partial |= sampler->uncounted || missing_rows(sampler) > 0;
	sampler->old.candidates.partial |= sampler->max_gap_rows > 0;
	block_sample.old_rows = rint(surviving_rows(sampler, old_pages_read));
	block_sample.new_rows = rint(sampler->new.candidates.rows);
	allow_for_missed_updates(sampler, &block_sample);
	block_sample.removed = Max(sampler->collected - block_sample.old_rows, 0);
	block_sample.density = (block_sample.old_rows + block_sample.new_rows) / Max(sampler->pages, 1);
	block_sample.survival =
		block_sample.removed > 0 ? block_sample.old_rows / sampler->collected : 1;
	block_sample.new_sample = statsx_subsample(
		&sampler->new.candidates, relid, block_sample.new_rows,
		block_sample.new_rows > block_sample.old_rows ? STATSX_SUBSAMPLE_ROWS : MINOR_SAMPLE_ROWS);
	if (old_pages_read && block_sample.old_rows > 0 &&
		block_sample.removed > NOTICEABLE_SHARE * sampler->collected)
		block_sample.old_sample = statsx_subsample(&sampler->old.candidates, relid,
												   block_sample.old_rows, MINOR_SAMPLE_ROWS);
	block_sample.unseen = unseen_rows(sampler, &block_sample);
	return block_sample;
}

StatsxBlockSample
statsx_block_sample(Oid relid, const List *sampled_rels, int max_pages, int spare_pages,
					bool own_rows)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx block sample", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	SamplingState *sampler = palloc0(sizeof(SamplingState));
	StatsxBlockSample block_sample;
	bool old_pages_read;

	sampler->sampled_rels = sampled_rels;
	sampler->pages_left = max_pages;
	sampler->spare_pages = spare_pages;
	sampler->own_rows = own_rows;
	sampler->page.snapshot = RegisterSnapshot(GetCatalogSnapshot(relid));
	sampler->next_xid = ReadNextFullTransactionId();
	add_up_sampled_rels(sampler);
	old_pages_read = read_ends(sampler) == 0 || read_old_pages(sampler);
	UnregisterSnapshot(sampler->page.snapshot);

	MemoryContextSwitchTo(caller);
	block_sample = summarize(sampler, relid, old_pages_read);
	block_sample.pages_read = max_pages - sampler->pages_left;
	MemoryContextDelete(scratch);
	return block_sample;
}
