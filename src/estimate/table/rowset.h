/*
 * rowset.h
 *    A set of rows of a sample, as a bitmap.
 *
 * A set covers only the sample's first nrows rows. Combining two sets keeps the
 * shorter length, since any prefix of a sample is a uniform sample too.
 */
#ifndef STATSX_ESTIMATE_TABLE_ROWSET_H
#define STATSX_ESTIMATE_TABLE_ROWSET_H

#include "port/pg_bitutils.h"

#include "store/format/parts.h"

typedef struct StatsxRowSet
{
	int nrows;
	uint64 words[FLEXIBLE_ARRAY_MEMBER]; /* the last one is zero past nrows */
} StatsxRowSet;

extern StatsxRowSet *statsx_rowset_empty(int nrows);
extern StatsxRowSet *statsx_rowset_full(int nrows);
extern StatsxRowSet *statsx_rowset_copy(const StatsxRowSet *set);

/* The rows whose code is at least low and below high. */
extern StatsxRowSet *statsx_rowset_of_range(const StatsxSampleColumn *column, int low, int high);

/* The rows for which wanted[code] is true. */
extern StatsxRowSet *statsx_rowset_of_codes(const StatsxSampleColumn *column, const bool *wanted);

extern void statsx_rowset_truncate(StatsxRowSet *set, int nrows);
extern void statsx_rowset_intersect(StatsxRowSet *set, const StatsxRowSet *other);
extern void statsx_rowset_subtract(StatsxRowSet *set, const StatsxRowSet *other);
extern void statsx_rowset_unite(StatsxRowSet *set, const StatsxRowSet *other);

extern int statsx_rowset_count(const StatsxRowSet *set);
extern int statsx_rowset_count_common(const StatsxRowSet *a, const StatsxRowSet *b);

/* Writes the first members, at most limit of them, and returns their number. */
extern int statsx_rowset_list(const StatsxRowSet *set, int limit, uint16 *rows);

/* For sharing.  The set may be NULL, and the one that is read lies in the reader's bytes. */
extern void statsx_write_rowset(StringInfo out, const StatsxRowSet *set);
extern StatsxRowSet *statsx_read_rowset(StatsxReader *in);

static inline bool
statsx_rowset_has(const StatsxRowSet *set, unsigned row)
{
	return (set->words[row / 64] >> (row % 64)) & 1;
}

static inline void
statsx_rowset_add(StatsxRowSet *set, unsigned row)
{
	set->words[row / 64] |= UINT64CONST(1) << (row % 64);
}

static inline void
statsx_rowset_remove(StatsxRowSet *set, unsigned row)
{
	set->words[row / 64] &= ~(UINT64CONST(1) << (row % 64));
}

#endif
