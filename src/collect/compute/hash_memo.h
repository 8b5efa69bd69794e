/*
 * hash_memo.h
 *    Remembers the hashes of a column's few short values.
 */
#ifndef STATSX_COLLECT_COMPUTE_HASH_MEMO_H
#define STATSX_COLLECT_COMPUTE_HASH_MEMO_H

#include "datum/ops.h"

/* With more distinct values, too many would displace each other. */
#define STATSX_HASH_MEMO_VALUES 64

typedef struct StatsxHashMemo StatsxHashMemo;

extern StatsxHashMemo *statsx_hash_memo_create(MemoryContext context);

/* Gives what ops->hash_all() would.  The values must be varlenas that lie in heap tuples. */
extern void statsx_hash_memo_hash_all(StatsxHashMemo *memo, StatsxOps *ops, const Datum *values,
									  int n, uint64 *hashes);

#endif
