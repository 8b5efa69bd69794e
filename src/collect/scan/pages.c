/*
 * pages.c
 *    Reads the visible rows of one heap page.
 *
 * As in a page-at-a-time heap scan, visibility is checked under the buffer lock,
 * and the pin alone then keeps the rows in place.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "miscadmin.h"
#include "pgstat.h"

#include "collect/scan/pages.h"
#include "compat.h"

bool
statsx_has_heap_pages(Relation rel)
{
	return rel->rd_tableam == GetHeapamTableAmRoutine();
}

void
statsx_page_release(StatsxPage *page)
{
	if (BufferIsValid(page->buffer))
		ReleaseBuffer(page->buffer);
	page->buffer = InvalidBuffer;
	page->nrows = 0;
}

/*
 * The rows of a page mostly come from one transaction, and nobody has deleted
 * them.  Once the hint bits say that it committed, one visibility test serves them all.
 */
static inline bool
is_hinted_live(HeapTupleHeader row)
{
	const uint16 live = HEAP_XMIN_COMMITTED | HEAP_XMAX_INVALID;

	return (row->t_infomask & (live | HEAP_XMIN_INVALID | HEAP_MOVED)) == live;
}

static int
keep_visible(StatsxPage *page, int nrows)
{
	TransactionId seen_xmin = InvalidTransactionId;
	int nvisible = 0;

	for (int i = 0; i < nrows; i++)
	{
		HeapTuple row = &page->rows[i];

		if (!is_hinted_live(row->t_data) || HeapTupleHeaderGetRawXmin(row->t_data) != seen_xmin)
		{
			if (!HeapTupleSatisfiesVisibility(row, page->snapshot, page->buffer))
				continue;
			if (is_hinted_live(row->t_data))
				seen_xmin = HeapTupleHeaderGetRawXmin(row->t_data);
		}
		page->rows[nvisible++] = *row;
	}
	return nvisible;
}

/*
 * Pages that were read in a row tend to lie in adjacent buffers, and trying that spares the
 * cache misses of the buffer mapping table.  It would not count towards a cost-based delay.
 */
static bool
pin_adjacent(StatsxPage *page, BlockNumber block)
{
	if (page->buffer <= InvalidBuffer || page->buffer >= NBuffers || VacuumCostActive ||
		!ReadRecentBuffer(statsx_relation_locator(page->rel), MAIN_FORKNUM, block,
						  page->buffer + 1))
		return false;
	page->next = page->buffer + 1;
	pgstat_count_buffer_read(page->rel);
	pgstat_count_buffer_hit(page->rel);
	return true;
}

const char *
statsx_page_pin_next(StatsxPage *page, BlockNumber block)
{
	if (!pin_adjacent(page, block))
		page->next = ReadBufferExtended(page->rel, MAIN_FORKNUM, block, RBM_NORMAL, page->strategy);
	return BufferGetPage(page->next);
}

void
statsx_page_read(StatsxPage *page, BlockNumber block)
{
	Oid relid = RelationGetRelid(page->rel);
	Page contents;
	OffsetNumber last;
	int nrows = 0;

	statsx_page_release(page);
	CHECK_FOR_INTERRUPTS();
	if (!BufferIsValid(page->next))
		statsx_page_pin_next(page, block);
	Assert(BufferGetBlockNumber(page->next) == block);
	page->buffer = page->next;
	page->next = InvalidBuffer;
	LockBuffer(page->buffer, BUFFER_LOCK_SHARE);
	contents = BufferGetPage(page->buffer);
	last = PageGetMaxOffsetNumber(contents);
	for (OffsetNumber offset = FirstOffsetNumber; offset <= last && nrows < MaxHeapTuplesPerPage;
		 offset++)
	{
		ItemId item = PageGetItemId(contents, offset);
		HeapTuple row = &page->rows[nrows];

		if (!ItemIdIsNormal(item))
			continue;
		row->t_data = (HeapTupleHeader) PageGetItem(contents, item);
		row->t_len = ItemIdGetLength(item);
		row->t_tableOid = relid;
		ItemPointerSet(&row->t_self, block, offset);
		__builtin_prefetch(row->t_data);
		nrows++;
	}
	/* A standby's all-visible flag may be ahead of its snapshots. */
	if (!PageIsAllVisible(contents) || page->snapshot->takenDuringRecovery)
		nrows = keep_visible(page, nrows);
	page->nrows = nrows;
	LockBuffer(page->buffer, BUFFER_LOCK_UNLOCK);
}

double
statsx_table_pages(Oid relid)
{
	Relation rel = try_table_open(relid, NoLock);
	double pages;

	if (rel == NULL)
		return 0;
	pages =
		RELKIND_HAS_STORAGE(rel->rd_rel->relkind) ? (double) RelationGetNumberOfBlocks(rel) : -1;
	table_close(rel, NoLock);
	return pages;
}
