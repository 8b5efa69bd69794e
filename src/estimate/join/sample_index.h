/*
 * sample_index.h
 *    Indexes a row sample by a join key.
 *
 * The index is independent of any query, and is cached with the version.  Counts
 * are in rows of the table as the version saw it.
 */
#ifndef STATSX_ESTIMATE_JOIN_SAMPLE_INDEX_H
#define STATSX_ESTIMATE_JOIN_SAMPLE_INDEX_H

#include "estimate/table/rel_sample.h"

#define STATSX_MAX_KEY_COLUMNS 8
#define STATSX_NO_KEY PG_UINT16_MAX

/* The values of a key that are in the sample or in the list of frequent values. */
typedef struct StatsxSampleIndex
{
	uint64 fingerprint; /* of the contents, so the same if the key is built again */
	uint32 name;		/* a hash of its table and columns */
	Oid relid;
	bool transient; /* see StatsxRelSample */
	MemoryContext context;
	StatsxScope scope; /* if it is shared */
	double table_rows;
	int nrows;
	StatsxRowSet *null_rows; /* NULL if there are none */
	uint16 *row_keys;		 /* per sampled row; STATSX_NO_KEY if a column is NULL */

	int nkeys;
	uint32 *hashes;		   /* ascending */
	float4 *counts;		   /* rows in the table: counted if listed, else estimated */
	double squared_counts; /* their sum */
	bool *listed;
	uint16 *first; /* key k has the sampled rows rows[first[k]] up to rows[first[k + 1]] */
	uint16 *rows;

	/* About the values that are in neither. */
	double unseen_rows;
	double unseen_keys;

	/* Of a sample of pages: a column whose values are stored in runs, or NULL, and its place. */
	const StatsxSampleColumn *runs;
	int runs_position;

	List *key_maps; /* for key_map.c */
} StatsxSampleIndex;

/* The columns must be loaded in the relation sample.  Their order must correspond between tables. */
extern StatsxSampleIndex *statsx_sample_index(const StatsxRelSample *rel_sample, int ncolumns,
											  const AttrNumber *attnums);

/* The key with this hash, or STATSX_NO_KEY. */
extern int statsx_sample_index_find(const StatsxSampleIndex *index, uint32 hash);

static inline int
statsx_sample_index_hits(const StatsxSampleIndex *index, int k)
{
	return index->first[k + 1] - index->first[k];
}

/* Was the key seen once, and is nothing else known of it? */
static inline bool
statsx_sample_index_is_singleton(const StatsxSampleIndex *index, int k)
{
	return !index->listed[k] && statsx_sample_index_hits(index, k) == 1;
}

#endif
