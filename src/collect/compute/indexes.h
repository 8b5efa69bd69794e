/*
 * indexes.h
 *    What a table's indexes and foreign keys tell of its columns.
 */
#ifndef STATSX_COLLECT_COMPUTE_INDEXES_H
#define STATSX_COLLECT_COMPUTE_INDEXES_H

#include "nodes/bitmapset.h"
#include "utils/relcache.h"

/* The plain key columns of all its indexes. */
extern Bitmapset *statsx_indexed_columns(Relation rel);

/* The columns that an index keeps unique, each on its own. */
extern Bitmapset *statsx_unique_columns(Relation rel);

/* OIDs of the valid indexes that are on expressions and cover every row. */
extern List *statsx_expression_indexes(Relation rel);

/* The sets of columns (Bitmapset) that the table's foreign keys and indexes suggest as groups. */
extern List *statsx_key_groups(Relation rel);

#endif
