/*
 * table_storage.h
 *    What only the versions of permanent tables can do.  storage.h has the rest.
 */
#ifndef STATSX_STORE_CATALOG_TABLE_STORAGE_H
#define STATSX_STORE_CATALOG_TABLE_STORAGE_H

#include "store/catalog/storage.h"

/*
 * Gives parts of one kind to another version of the table, without writing their
 * toasted bytes again.  Change both headers first.  Returns the parts' size.
 */
extern int64 statsx_table_storage_move_parts(const StatsxHeader *from, const StatsxHeader *to,
											 char kind, StatsxPartTest test, const void *arg);

#endif
