/*
 * indexes.h
 *    What a table's indexes tell of its columns.
 */
#ifndef STATSX_COLLECT_COMPUTE_INDEXES_H
#define STATSX_COLLECT_COMPUTE_INDEXES_H

#include "nodes/bitmapset.h"
#include "utils/relcache.h"

/* The plain key columns of all its indexes. */
extern Bitmapset *statsx_indexed_columns(Relation rel);

/* The columns that an index keeps unique, each on its own. */
extern Bitmapset *statsx_unique_columns(Relation rel);

#endif
