/*
 * sampled_rel.c
 *    Tells a table's new rows from those that a collection has seen.
 */
#include "postgres.h"

#include "access/table.h"
#include "utils/rel.h"

#include "compat.h"
#include "estimate/dynamic/sampled_rel.h"
#include "store/format/horizon.h"

static void
compare_with_version(StatsxSegment *segment, const StatsxHeader *since)
{
	StatsxChanges *changes = &segment->changes;

	*changes = statsx_changes_between(&since->baseline, &segment->counters);
	segment->since = since;
	segment->old_rows = since->rows;
	segment->old_pages = segment->counters.pages;
	if (!changes->rewritten)
		segment->old_pages = Min(since->pages, segment->old_pages);
	if (segment->activity.last_commit > since->checked_at)
		segment->unreported = segment->activity.recent;
	segment->uncounted = changes->rewritten || changes->lost || !statsx_activity_is_counted() ||
						 since->baseline.pages != since->pages;
}

StatsxSegment *
statsx_segment(Oid relid, BlockNumber pages, const StatsxHeader *since)
{
	StatsxSegment *segment = palloc0(sizeof(StatsxSegment));
	Relation rel = table_open(relid, NoLock);

	segment->relid = relid;
	segment->counters = statsx_counters_read_unlocked(relid, statsx_relation_filenode(rel), pages);
	segment->activity = statsx_activity_read(rel);
	table_close(rel, NoLock);

	if (since != NULL)
		compare_with_version(segment, since);
	return segment;
}

StatsxSegment *
statsx_segment_afresh(const StatsxSegment *segment)
{
	StatsxSegment *copy = palloc0(sizeof(StatsxSegment));

	copy->relid = segment->relid;
	copy->counters = segment->counters;
	copy->activity = segment->activity;
	return copy;
}

StatsxSegment *
statsx_segment_since_merge(const StatsxSegment *segment, const StatsxHeader *merge)
{
	StatsxSegment *copy = statsx_segment_afresh(segment);

	copy->since = merge;
	copy->old_pages = copy->counters.pages;
	copy->old_rows = -1;
	copy->uncounted = true;
	return copy;
}

double
statsx_segment_changed_rows(const StatsxSegment *segment)
{
	const StatsxChanges *changes = &segment->changes;
	BlockNumber pages = segment->counters.pages;
	double rows = (double) (changes->inserted + changes->updated + changes->deleted);

	rows = Max(rows, (double) segment->unreported);
	if (segment->old_rows < 0 || segment->since == NULL)
		return pages;
	if (pages != segment->since->pages)
		rows = Max(rows, Max(pages, segment->since->pages) - Min(pages, segment->since->pages));
	return segment->uncounted ? Max(rows, 1) : rows;
}

/*
 * This is the collection's snapshot test, as far as the header records it.
 * Freezing leaves the raw xmin in place, so it works on frozen rows too.
 */
bool
statsx_segment_row_is_new(const StatsxSegment *segment, const HeapTupleData *row,
						  FullTransactionId next_xid)
{
	return ItemPointerGetBlockNumber(&row->t_self) >= segment->old_pages ||
		   statsx_row_is_newer(segment->since, row, next_xid);
}
