/*
 * columns.h
 *    Questions to the catalogs about a table's columns.
 */
#ifndef STATSX_COMMON_COLUMNS_H
#define STATSX_COMMON_COLUMNS_H

#include "access/attnum.h"
#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"

/* The number in "to" of the column of that name in "from", or InvalidAttrNumber. */
extern AttrNumber statsx_map_column(Oid from, AttrNumber attnum, Oid to);

/* The same for a set; NULL if one of the columns is missing. */
extern Bitmapset *statsx_map_columns(Oid from, const Bitmapset *attnums, Oid to);

/* Is the set of columns in this list of Bitmapset? */
extern bool statsx_has_column_set(const List *sets, const Bitmapset *attnums);

/* The names of those columns that still exist, as text[]. */
extern Datum statsx_column_names(Oid relid, const Bitmapset *attnums);

/* Has stock ANALYZE left statistics for any column? */
extern bool statsx_has_stock_statistics(Oid relid, bool inherited);

#endif
