/*
 * pages.h
 *    Reads the visible rows of chosen pages of a heap table.
 *
 * It takes no predicate locks and counts as no scan in the cumulative
 * statistics, so looking at a table changes no query's outcome.
 */
#ifndef STATSX_COLLECT_SCAN_PAGES_H
#define STATSX_COLLECT_SCAN_PAGES_H

#include "access/htup_details.h"
#include "storage/bufmgr.h"
#include "utils/snapshot.h"

typedef struct StatsxPage
{
	Relation rel;
	Snapshot snapshot;			   /* an MVCC snapshot */
	BufferAccessStrategy strategy; /* may be NULL */
	Buffer buffer;				   /* pinned while the rows are in use; start with InvalidBuffer */
	Buffer next;				   /* pinned ahead, or InvalidBuffer */
	int nrows;
	HeapTupleData rows[MaxHeapTuplesPerPage];
} StatsxPage;

/* Does the table use the heap access method? */
extern bool statsx_has_heap_pages(Relation rel);

/* Replaces page->rows with those of block, which must exist.  Checks for interrupts. */
extern void statsx_page_read(StatsxPage *page, BlockNumber block);
extern void statsx_page_release(StatsxPage *page);

/* Pins the block that must be read next.  Its contents are not locked: only prefetch them. */
extern const char *statsx_page_pin_next(StatsxPage *page, BlockNumber block);

/* Of a table that the caller has locked: 0 if it is gone, and -1 if it has no storage here. */
extern double statsx_table_pages(Oid relid);

#endif
