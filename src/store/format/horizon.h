/*
 * horizon.h
 *    What a version's scan saw: its snapshot, as far as the header records it.
 */
#ifndef STATSX_STORE_FORMAT_HORIZON_H
#define STATSX_STORE_FORMAT_HORIZON_H

#include "access/htup.h"

#include "store/catalog/header.h"

/* Was this visible row written after the scan?  next_xid is the current one. */
extern bool statsx_row_is_newer(const StatsxHeader *header, const HeapTupleData *row,
								FullTransactionId next_xid);

/* Did the scan run after that recent top-level transaction, or in it?  False in doubt. */
extern bool statsx_saw_transaction(const StatsxHeader *header, TransactionId xid);

#endif
