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
 * The rows are those of a fresh snapshot: everything committed, and this
 * transaction's earlier commands.
 */
#include "postgres.h"

#include <math.h>

#include "access/table.h"
#include "access/transam.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "collect/scan/pages.h"
#include "estimate/dynamic/block_sample.h"

/* Removing less than this share of the old rows is taken to leave their distribution alone. */
#define NOTICEABLE_SHARE 0.005

/* For a sample that only corrects a version.  Sorting it is most of a column's cost. */
#define MINOR_SAMPLE_ROWS (STATSX_PAGE_SAMPLE_ROWS / 2)

/* Writes are looked for twice if several times more are missing than found, and not all over. */
#define HIDDEN_FACTOR 3
#define MIN_HIDDEN_ROWS 200
#define SCATTERED_PAGES 8

/* Differences within this many standard errors are put down to chance. */
#define CHANCE 3.0

typedef struct Count
{
	StatsxHarvest harvest;
	double variance; /* of harvest.rows */
} Count;

typedef struct Surveyor
{
	const List *segments;
	int pages_left;
	int spare_pages; /* for a second look */
	StatsxPage page;
	FullTransactionId next_xid;
	Count old;
	Count new;
	double blind_spot; /* the most rows that may lie between two pages that were read */

	/* Sums over the segments. */
	double collected;
	StatsxChanges changes;
	double unreported;
	bool uncounted;
} Surveyor;

static void
add_up_segments(Surveyor *surveyor)
{
	ListCell *cell;

	foreach(cell, surveyor->segments)
	{
		const StatsxSegment *segment = lfirst(cell);

		surveyor->collected += Max(segment->old_rows, 0);
		surveyor->changes.inserted += segment->changes.inserted;
		surveyor->changes.updated += segment->changes.updated;
		surveyor->changes.deleted += segment->changes.deleted;
		surveyor->unreported += (double) segment->unreported;
		surveyor->uncounted |= segment->uncounted || segment->since == NULL;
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
	statsx_harvest_add(&count->harvest, draw, ndraws, rows, nrows);
}

typedef struct Reader
{
	int ndraws;
	bool new_only;
	int previous_old;
	int previous_new;
} Reader;

static void
read_page(Surveyor *surveyor, Reader *reader, const StatsxDraw *draw)
{
	StatsxPage *page = &surveyor->page;
	HeapTuple old[MaxHeapTuplesPerPage];
	HeapTuple new[MaxHeapTuplesPerPage];
	int nold = 0;
	int nnew = 0;

	page->rel = table_open(draw->segment->relid, NoLock);
	statsx_page_read(page, draw->block);
	for (int i = 0; i < page->nrows; i++)
	{
		if (statsx_segment_row_is_new(draw->segment, &page->rows[i], surveyor->next_xid))
			new[nnew++] = &page->rows[i];
		else if (draw->segment->old_rows >= 0)
			old[nold++] = &page->rows[i];
	}
	if (!reader->new_only)
		count_rows(&surveyor->old, draw, reader->ndraws, old, nold, &reader->previous_old);
	count_rows(&surveyor->new, draw, reader->ndraws, new, nnew, &reader->previous_new);
	surveyor->blind_spot = Max(surveyor->blind_spot, (draw->weight - 1) * Max(page->nrows, 1));
	statsx_page_release(page);
	table_close(page->rel, NoLock);
	surveyor->pages_left--;
}

/* Returns the number of pages drawn.  With "between", see statsx_region_draw(). */
static int
read_region(Surveyor *surveyor, const StatsxRegion *region, int max_pages, bool between)
{
	Reader reader = {(int) Min(region->pages, Max(max_pages, 1)), between, -1, -1};
	const StatsxDraw *draws;

	if (reader.ndraws == 0)
		return 0;
	draws = statsx_region_draw(region, reader.ndraws, between);
	for (int i = 0; i < reader.ndraws; i++)
		if (draws[i].weight > 0)
			read_page(surveyor, &reader, &draws[i]);
	return reader.ndraws;
}

/* The last old page takes the first new rows, so it is read apart from the others. */
static BlockNumber
last_old_page(const StatsxSegment *segment)
{
	return Max(segment->old_pages, 1) - 1;
}

/* Returns the number of pages before those that it looked at. */
static int64
read_ends(Surveyor *surveyor)
{
	StatsxRegion last = {0};
	StatsxRegion appended = {0};
	StatsxRegion newest = {0};
	int64 earlier = 0;
	ListCell *cell;

	foreach(cell, surveyor->segments)
	{
		const StatsxSegment *segment = lfirst(cell);
		BlockNumber end = segment->counters.pages;

		if (end > segment->old_pages && lnext(surveyor->segments, cell) == NULL)
		{
			end--;
			statsx_region_add(&newest, segment, end, end + 1);
		}
		statsx_region_add(&last, segment, last_old_page(segment), segment->old_pages);
		statsx_region_add(&appended, segment, segment->old_pages, end);
		earlier += last_old_page(segment);
	}
	read_region(surveyor, &last, surveyor->pages_left / 4, false);
	read_region(surveyor, &appended,
				surveyor->pages_left - 1 - (int) Min(earlier, surveyor->pages_left / 2), false);
	read_region(surveyor, &newest, 1, false);
	return earlier;
}

/* The rows that the counters report as written and that have not turned up. */
static double
missing_rows(const Surveyor *surveyor)
{
	double written = (double) (surveyor->changes.inserted + surveyor->changes.updated);

	return Max(written - surveyor->new.harvest.rows - CHANCE *sqrt(surveyor->new.variance), 0);
}

static void
split_old_pages(Surveyor *surveyor, StatsxRegion *all_visible, StatsxRegion *others)
{
	int maps_each = surveyor->pages_left / 4 / Max(list_length(surveyor->segments), 1);
	ListCell *cell;

	foreach(cell, surveyor->segments)
	{
		const StatsxSegment *segment = lfirst(cell);

		if (maps_each == 0)
			statsx_region_add(others, segment, 0, last_old_page(segment));
		else
			surveyor->pages_left -= statsx_region_split(all_visible, others, segment,
														last_old_page(segment), maps_each);
	}
}

/* Rows written side by side can hide between two draws.  Has most of a large write? */
static bool
is_hiding(const Surveyor *surveyor)
{
	double written = (double) (surveyor->changes.inserted + surveyor->changes.updated);

	return written - surveyor->new.harvest.rows >
		   Max(HIDDEN_FACTOR * surveyor->new.harvest.rows, MIN_HIDDEN_ROWS);
}

/* Reads the old pages, unless too little can have happened there to be found. */
static bool
read_old_pages(Surveyor *surveyor)
{
	double removed =
		(double) (surveyor->changes.updated + surveyor->changes.deleted) + surveyor->unreported;
	double missing = missing_rows(surveyor) + surveyor->unreported;
	bool needed = surveyor->uncounted || removed > NOTICEABLE_SHARE * surveyor->collected;
	StatsxRegion all_visible = {0};
	StatsxRegion others = {0};
	int drawn[2];
	int pages_with_new;

	if (!needed && missing == 0)
		return false;
	split_old_pages(surveyor, &all_visible, &others);
	if (!needed && missing * surveyor->pages_left <
					   (double) (others.pages > 0 ? others.pages : all_visible.pages))
		return false;
	pages_with_new = list_length(surveyor->new.harvest.pages);
	drawn[0] = read_region(
		surveyor, &others,
		surveyor->pages_left - (int) Min(all_visible.pages, surveyor->pages_left / 4), false);
	drawn[1] = read_region(surveyor, &all_visible, surveyor->pages_left, false);
	if (is_hiding(surveyor) &&
		list_length(surveyor->new.harvest.pages) - pages_with_new < SCATTERED_PAGES &&
		drawn[0] + drawn[1] <= surveyor->spare_pages)
	{
		read_region(surveyor, &others, drawn[0], true);
		read_region(surveyor, &all_visible, drawn[1], true);
	}
	return true;
}

/*
 * Counters are exact unless work was rolled back or is not reported yet, while
 * a sample is never exact and never far off.  So the sample is the referee
 * between what the counters imply and nothing having been removed at all.
 */
static double
surviving_rows(const Surveyor *surveyor, bool old_pages_read)
{
	const StatsxChanges *changes = &surveyor->changes;
	double collected = surveyor->collected;
	double seen = surveyor->old.harvest.rows;
	double margin =
		CHANCE * sqrt(surveyor->old.variance + surveyor->new.variance) + surveyor->blind_spot;
	double implied =
		collected + (double) (changes->inserted - changes->deleted) - surveyor->new.harvest.rows;
	bool trusted = !surveyor->uncounted && changes->updated + changes->deleted > 0;

	implied = Max(Min(implied, collected), 0);
	if (!old_pages_read)
		return Max(implied, collected - (double) (changes->updated + changes->deleted));
	if (fabs(implied - seen) <= margin &&
		(trusted || fabs(implied - seen) < fabs(collected - seen)))
		return implied;
	return fabs(collected - seen) <= margin ? collected : seen;
}

/*
 * A value that a sample missed may have from one row up to as many as a
 * sampled row stands for.  The geometric mean errs by the smallest factor.
 * Without a version there is no other word on it, and it may fill all the pages between two draws.
 */
static double
unseen_rows(const Surveyor *surveyor, const StatsxSurvey *survey)
{
	double most = 0;

	if (surveyor->new.harvest.partial)
		most = Min(missing_rows(surveyor), Max(surveyor->blind_spot, 1));
	if (survey->new_sample != NULL && !survey->new_sample->version->header.complete)
		most = Max(most, 1 / survey->new_sample->fraction);
	if (surveyor->collected <= 0)
		most = Max(most, surveyor->blind_spot);
	return sqrt(most);
}

/* Updated rows that stay hidden may be like those found, or be the same rows written again. */
static void
allow_for_hidden_updates(Surveyor *surveyor, StatsxSurvey *survey)
{
	double found = survey->new_rows;
	double hidden = Min((double) surveyor->changes.updated - found, surveyor->blind_spot);
	double extra;

	if (!is_hiding(surveyor) || hidden <= 0 || found == 0)
		return;
	extra = Min(rint(sqrt(found * (found + hidden)) - found), survey->old_rows);
	survey->new_rows += extra;
	survey->old_rows -= extra;
	surveyor->new.harvest.partial = true;
}

static StatsxSurvey
conclude(Surveyor *surveyor, Oid relid, bool old_pages_read)
{
	StatsxSurvey survey = {0};

	if (!old_pages_read || surveyor->blind_spot > 0)
		surveyor->new.harvest.partial |= surveyor->uncounted || missing_rows(surveyor) > 0;
	surveyor->old.harvest.partial |= surveyor->blind_spot > 0;
	survey.old_rows = rint(surviving_rows(surveyor, old_pages_read));
	survey.new_rows = rint(surveyor->new.harvest.rows);
	allow_for_hidden_updates(surveyor, &survey);
	survey.removed = Max(surveyor->collected - survey.old_rows, 0);
	survey.new_sample = statsx_page_sample(
		&surveyor->new.harvest, relid, survey.new_rows,
		survey.new_rows > survey.old_rows ? STATSX_PAGE_SAMPLE_ROWS : MINOR_SAMPLE_ROWS);
	if (old_pages_read && survey.old_rows > 0 &&
		survey.removed > NOTICEABLE_SHARE * surveyor->collected)
		survey.old_sample =
			statsx_page_sample(&surveyor->old.harvest, relid, survey.old_rows, MINOR_SAMPLE_ROWS);
	survey.unseen = unseen_rows(surveyor, &survey);
	return survey;
}

StatsxSurvey
statsx_survey(Oid relid, const List *segments, int max_pages, int spare_pages)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx survey", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Surveyor *surveyor = palloc0(sizeof(Surveyor));
	StatsxSurvey survey;
	bool old_pages_read;

	surveyor->segments = segments;
	surveyor->pages_left = max_pages;
	surveyor->spare_pages = spare_pages;
	surveyor->page.snapshot = RegisterSnapshot(GetCatalogSnapshot(relid));
	surveyor->next_xid = ReadNextFullTransactionId();
	add_up_segments(surveyor);
	old_pages_read = read_ends(surveyor) == 0 || read_old_pages(surveyor);
	UnregisterSnapshot(surveyor->page.snapshot);

	MemoryContextSwitchTo(caller);
	survey = conclude(surveyor, relid, old_pages_read);
	survey.pages_read = max_pages - surveyor->pages_left;
	MemoryContextDelete(scratch);
	return survey;
}
