/*
 * sampled_rel.c
 *    A heap table to be sampled: what its version saw, and what the counters report since.
 */
#include "postgres.h"

#include "access/table.h"

#include "compat.h"
#include "estimate/dynamic/sampled_rel.h"

static void
compare_with_version(StatsxSampledRel *sampled_rel, const StatsxHeader *since)
{
	StatsxChanges *changes = &sampled_rel->changes;

	*changes = statsx_changes_between(&since->baseline, &sampled_rel->counters);
	sampled_rel->since = since;
	sampled_rel->old_rows = since->rows;
	sampled_rel->old_pages = sampled_rel->counters.pages;
	if (!changes->rewritten)
		sampled_rel->old_pages = Min(since->pages, sampled_rel->old_pages);
	if (sampled_rel->activity.last_commit > since->checked_at)
		sampled_rel->unreported = sampled_rel->activity.recent;
	sampled_rel->uncounted = changes->rewritten || changes->lost || !statsx_activity_is_counted() ||
							 since->baseline.pages != since->pages;
}

StatsxSampledRel *
statsx_sampled_rel(Oid relid, BlockNumber pages, const StatsxHeader *since)
{
	StatsxSampledRel *sampled_rel = palloc0(sizeof(StatsxSampledRel));
	Relation rel = table_open(relid, NoLock);

	sampled_rel->relid = relid;
	sampled_rel->counters =
		statsx_counters_read_unlocked(relid, statsx_relation_filenode(rel), pages);
	sampled_rel->activity = statsx_activity_read(rel);
	table_close(rel, NoLock);

	if (since != NULL)
		compare_with_version(sampled_rel, since);
	return sampled_rel;
}

StatsxSampledRel *
statsx_sampled_rel_all_new(const StatsxSampledRel *sampled_rel)
{
	StatsxSampledRel *copy = palloc0(sizeof(StatsxSampledRel));

	copy->relid = sampled_rel->relid;
	copy->counters = sampled_rel->counters;
	copy->activity = sampled_rel->activity;
	return copy;
}

StatsxSampledRel *
statsx_sampled_rel_since_merge(const StatsxSampledRel *sampled_rel, const StatsxHeader *merge)
{
	StatsxSampledRel *copy = statsx_sampled_rel_all_new(sampled_rel);

	copy->since = merge;
	copy->old_pages = copy->counters.pages;
	copy->old_rows = -1;
	copy->uncounted = true;
	return copy;
}

double
statsx_sampled_rel_changed_rows(const StatsxSampledRel *sampled_rel)
{
	const StatsxChanges *changes = &sampled_rel->changes;
	BlockNumber pages = sampled_rel->counters.pages;
	double rows = (double) (changes->inserted + changes->updated + changes->deleted);

	rows = Max(rows, (double) sampled_rel->unreported);
	if (sampled_rel->old_rows < 0 || sampled_rel->since == NULL)
		return pages;
	if (pages != sampled_rel->since->pages)
		rows = Max(rows,
				   Max(pages, sampled_rel->since->pages) - Min(pages, sampled_rel->since->pages));
	return sampled_rel->uncounted ? Max(rows, 1) : rows;
}

/*
 * This is the collection's snapshot test, as far as the header records it.
 * Freezing leaves the raw xmin in place, so it works on frozen rows too.
 */
bool
statsx_sampled_rel_row_is_new(const StatsxSampledRel *sampled_rel, const HeapTupleData *row,
							  FullTransactionId next_xid)
{
	return ItemPointerGetBlockNumber(&row->t_self) >= sampled_rel->old_pages ||
		   statsx_row_is_newer(sampled_rel->since, row, next_xid);
}
