/*
 * row_location.h
 *    Where a query finds the rows of a heap table.
 *
 * An extension may answer queries on a table from somewhere else: TimescaleDB
 * from a table of compressed batches, Citus from other servers.  The heap then
 * has some of the rows, none, or stale ones.
 */
#ifndef STATSX_COLLECT_SCAN_ROW_LOCATION_H
#define STATSX_COLLECT_SCAN_ROW_LOCATION_H

#include "utils/relcache.h"

typedef enum StatsxRowLocation
{
	STATSX_IN_OWN_STORAGE,	 /* its heap, access method or wrapper has them all */
	STATSX_IN_SIDE_TABLE,	 /* some are in one other table, whose changes can be followed */
	STATSX_IN_UNKNOWN_PLACE, /* so nothing would tell when a version is out of date */
	STATSX_LOCATION_BUSY	 /* finding out would have meant waiting for a lock */
} StatsxRowLocation;

/* Sets *side_table, to InvalidOid if there is none. */
extern StatsxRowLocation statsx_locate_rows(Relation rel, bool wait, Oid *side_table);

/* What must follow FROM in a query for all of the table's own rows. */
extern char *statsx_own_rows_reference(Relation rel);

#endif
