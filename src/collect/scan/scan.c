/*
 * scan.c
 *    Chooses how a table is read, and hands over the pass and its row sample.
 */
#include "postgres.h"

#include "access/heapam.h"

#include "collect/scan/scan.h"

/* Are a sampled row's toast pointers still good?  After a commit it may have been vacuumed. */
static bool
is_readable(const StatsxRelationState *relstate, HeapTuple row)
{
	HeapTupleData current = {.t_self = row->t_self};
	Buffer buffer;
	bool same;

	if (!relstate->interrupted || !HeapTupleHasExternal(row))
		return true;
	if (ItemPointerGetBlockNumber(&row->t_self) >= RelationGetNumberOfBlocks(relstate->rel) ||
		!heap_fetch(relstate->rel, relstate->snapshot, &current, &buffer, false))
		return false;
	same = HeapTupleHeaderGetRawXmin(current.t_data) == HeapTupleHeaderGetRawXmin(row->t_data);
	ReleaseBuffer(buffer);
	return same;
}

StatsxScanned
statsx_scan_relation(StatsxRelationState *relstate)
{
	StatsxScanned scanned = statsx_rows_are_in_heap(relstate) ? statsx_scan_heap(relstate) :
																statsx_scan_other(relstate);
	StatsxReservoir *sample = &scanned.pass->sample;

	statsx_pass_end(scanned.pass);
	statsx_relation_state_report(relstate, 1, scanned.pass->rows);
	statsx_reservoir_finish(sample);
	scanned.sampled = palloc(sample->nitems * sizeof(HeapTupleData));
	for (int i = 0; i < sample->nitems; i++)
	{
		HeapTuple row = (HeapTuple) sample->items[i].kept.value;

		if (is_readable(relstate, row))
			scanned.sampled[scanned.nsampled++] = *row;
	}
	return scanned;
}
