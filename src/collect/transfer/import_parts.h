/*
 * import_parts.h
 *    Reads the parts that hold values from their objects in a document.
 */
#ifndef STATSX_COLLECT_TRANSFER_IMPORT_PARTS_H
#define STATSX_COLLECT_TRANSFER_IMPORT_PARTS_H

#include "collect/transfer/portable.h"

/* More than a tree of thousands of full-sized tables holds, and still exact in a double. */
#define STATSX_MAX_IMPORTED_ROWS 1e15

typedef void *(*StatsxPartReader)(JsonbContainer *object, const StatsxField *field);

/* A StatsxColumn; the first reads no value, and leaves its lists empty. */
extern void *statsx_read_counts(JsonbContainer *object, const StatsxField *field);
extern void *statsx_read_statistics(JsonbContainer *object, const StatsxField *field);

extern void *statsx_read_detail(JsonbContainer *object, const StatsxField *field);
extern void *statsx_read_sample(JsonbContainer *object, const StatsxField *field);

/* columns are the objects in its member "columns", and fields what they stand for. */
extern StatsxGroup *statsx_read_group(JsonbContainer *object, const List *columns,
									  const StatsxField *const *fields);

#endif
