/*
 * header.c
 *    A version's header, and what the snapshot in it saw.
 */
#include "postgres.h"

#include "access/htup_details.h"

#include "store/catalog/header.h"

StatsxHeader *
statsx_header_copy(const StatsxHeader *header)
{
	StatsxHeader *copy = palloc(sizeof(StatsxHeader));

	*copy = *header;
	copy->properties = header->properties ? pstrdup(header->properties) : NULL;
	copy->reason = header->reason ? pstrdup(header->reason) : NULL;
	return copy;
}

const char *
statsx_method_name(StatsxMethod method)
{
	switch (method)
	{
		case STATSX_FULL:
			return "FULL";
		case STATSX_SAMPLE:
			return "SAMPLE";
		case STATSX_HISTOGRAM:
			return "HISTOGRAM";
		case STATSX_GROUP:
			return "GROUP";
		case STATSX_MERGE:
			return "MERGE";
		case STATSX_IMPORT:
			return "IMPORT";
	}
	return "UNKNOWN";
}

static bool
is_known_to_be_missed(const StatsxHeader *header, TransactionId xid, FullTransactionId next_xid)
{
	uint64 assigned_since =
		U64FromFullTransactionId(next_xid) - U64FromFullTransactionId(header->next_xid);

	for (int i = 0; i < header->nrunning; i++)
		if (xid == header->running[i])
			return true;
	return xid - XidFromFullTransactionId(header->next_xid) < Min(assigned_since, PG_INT32_MAX);
}

/* Freezing leaves the raw xmin in place, so this works on frozen rows too. */
bool
statsx_row_is_newer(const StatsxHeader *header, const HeapTupleData *row,
					FullTransactionId next_xid)
{
	TransactionId xmin = HeapTupleHeaderGetRawXmin(row->t_data);

	if (!TransactionIdIsNormal(xmin))
		return false;
	if (xmin == header->own_xid)
		return (row->t_data->t_infomask & HEAP_COMBOCID) == 0 &&
			   HeapTupleHeaderGetRawCommandId(row->t_data) >= header->own_cid;
	return is_known_to_be_missed(header, xmin, next_xid);
}

bool
statsx_saw_transaction(const StatsxHeader *header, TransactionId xid)
{
	if (xid == header->own_xid)
		return true;
	if (is_known_to_be_missed(header, xid, ReadNextFullTransactionId()))
		return false;

	/* Only the oldest of those that were running are listed. */
	return header->nrunning < STATSX_MAX_RUNNING ||
		   TransactionIdPrecedes(xid, header->running[STATSX_MAX_RUNNING - 1]);
}
