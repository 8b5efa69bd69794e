/*
 * parts.h
 *    The kinds of part that every collection makes.
 *
 * Counts are in rows of the whole table, scaled up where they come from a
 * sample.  Values are flat and uncompressed, but may have a one-byte header.
 */
#ifndef STATSX_STORE_FORMAT_PARTS_H
#define STATSX_STORE_FORMAT_PARTS_H

#include "catalog/pg_statistic.h"

#include "common/type.h"
#include "store/format/version.h"

#define STATSX_MAX_GROUP_COLUMNS 16

/* A pg_statistic slot from the type's own typanalyze: array elements, range bounds, ... */
typedef struct StatsxSlot
{
	int16 kind;
	Oid op;
	int nnumbers;
	float4 *numbers;
	StatsxType type; /* of the values; its collation is the slot's */
	int nvalues;
	Datum *values;
} StatsxSlot;

/* What the planner has made of a column: above all, a pg_statistic row for each purpose. */
typedef struct StatsxServed
{
	StatsxScope scope;
	struct HeapTupleData *rows[3];
	bool has_tail_rows;
	double tail_rows;
} StatsxServed;

/* What the planner needs of one column or index expression. */
typedef struct StatsxColumn
{
	AttrNumber attnum;
	StatsxType type;
	StatsxMethod method; /* STATSX_FULL if every row was read, also after a merge */
	TimestampTz collected_at;
	double rows; /* a column carried forward keeps the count of its own collection */
	double nulls;
	double data_size;
	double ndv;
	double stadistinct; /* ndv as in pg_statistic, or the column's n_distinct option */
	int32 width;

	/* By descending count.  There may be thousands. */
	int nmcv;
	Datum *mcv;
	double *counts;

	/* Equi-depth bounds of the rows that are neither NULL nor frequent. */
	int nbounds;
	Datum *bounds;

	/*
	 * Core's join estimator is quadratic in the list's length, so it sees only
	 * the first njoin_mcv values.  If that cuts the list, these bounds go with it.
	 */
	int njoin_mcv;
	int njoin_bounds;
	Datum *join_bounds;

	bool has_correlation;
	double correlation;
	int nslots;
	StatsxSlot slots[STATISTIC_NUM_SLOTS];

	StatsxServed served; /* not stored; a copy that is changed must reset it */
} StatsxColumn;

/* A packed distinct-value sketch (sketch/hll.h) of the rows that were read. */
typedef struct StatsxPackedSketch
{
	int size; /* 0 if there is none */
	uint8 *bytes;
} StatsxPackedSketch;

/* What only merges and views need of a column; kept apart so that planning never reads it. */
typedef struct StatsxDetail
{
	StatsxType type;
	bool has_range;
	Datum min;
	Datum max;
	StatsxPackedSketch sketch;
} StatsxDetail;

/*
 * One column of the row sample.  Row i is the same row in every column, and
 * the rows are in random order, so any prefix is a uniform sample too.  A wide
 * column keeps only a prefix, so that it does not starve the others of space.
 */
typedef struct StatsxSampleColumn
{
	AttrNumber attnum;
	StatsxType type;
	bool sorted; /* values ascend in the type's default order */
	int nvalues;
	Datum *values; /* distinct */
	int nrows;
	uint16 *codes; /* per row, an index into values; nvalues stands for NULL */

	/* Not stored: zero, except in a sample of pages, whose rows are no independent draws. */
	float4 redundancy; /* the further rows that one draw brings along */
	float4 coverage;   /* if values are stored in runs, the share of them that was seen */
} StatsxSampleColumn;

/* Where in the heap the sampled rows were.  Imports, parents and versions of 1.0 lack this. */
typedef struct StatsxSampleBlocks
{
	Oid filenode;
	StatsxSampleColumn *column; /* block numbers, rounded down in a large table */
} StatsxSampleBlocks;

/* Joint statistics of several columns.  NULL counts as a value, as in GROUP BY. */
typedef struct StatsxGroup
{
	int ncolumns;
	AttrNumber attnums[STATSX_MAX_GROUP_COLUMNS]; /* ascending */
	StatsxType types[STATSX_MAX_GROUP_COLUMNS];
	bool declared; /* by analyze_group(); else learnt from an index, a key or the workload */
	StatsxMethod method;
	TimestampTz collected_at;
	double rows;
	double ndv;

	/* Combination i, by descending count, is mcv[c][i] or NULL if isnull[c][i]. */
	int nmcv;
	Datum *mcv[STATSX_MAX_GROUP_COLUMNS];
	bool *isnull[STATSX_MAX_GROUP_COLUMNS];
	double *counts;
	StatsxPackedSketch sketch;
} StatsxGroup;

/* The key is the attribute number unless noted. */
extern const StatsxPartKind statsx_column_part;		   /* StatsxColumn */
extern const StatsxPartKind statsx_histogram_part;	   /* StatsxColumn, at the declared sizes */
extern const StatsxPartKind statsx_detail_part;		   /* StatsxDetail */
extern const StatsxPartKind statsx_sample_part;		   /* StatsxSampleColumn */
extern const StatsxPartKind statsx_sample_head_part;   /* its first rows, for cheap merges */
extern const StatsxPartKind statsx_sample_blocks_part; /* StatsxSampleBlocks; 0 */
extern const StatsxPartKind statsx_group_part;		   /* StatsxGroup; statsx_group_key() */
extern const StatsxPartKind statsx_expression_part;	   /* StatsxColumn; statsx_expression_key() */

extern int64 statsx_group_key(const Bitmapset *attnums);
extern Bitmapset *statsx_group_attnums(const StatsxGroup *group);

/* The column at its declared histogram sizes if it has any, else at the default ones. */
extern StatsxColumn *statsx_version_column(StatsxVersion *version, AttrNumber attnum);
extern StatsxDetail *statsx_version_detail(StatsxVersion *version, AttrNumber attnum);
extern StatsxSampleColumn *statsx_version_sample(StatsxVersion *version, AttrNumber attnum);

static inline StatsxGroup *
statsx_version_group(StatsxVersion *version, const Bitmapset *attnums)
{
	return statsx_version_get(version, &statsx_group_part, statsx_group_key(attnums));
}

/* statsx_version_put() for a part that describes one column. */
extern void statsx_version_put_column(StatsxVersion *version, const StatsxPartKind *kind,
									  AttrNumber attnum, void *object);

/* The same with a copy in the version's own context. */
extern void statsx_version_put_copy(StatsxVersion *version, const StatsxPartKind *kind,
									AttrNumber attnum, const void *object);

/* statsx_version_put() for a group. */
extern void statsx_version_put_group(StatsxVersion *version, StatsxGroup *group);

/* The stored bytes per row of a sampled column with that many distinct values. */
extern int statsx_sample_code_size(int nvalues);

/* Rows that are neither NULL nor frequent. */
extern double statsx_column_tail_rows(const StatsxColumn *column);

/* The same for a column that is complete, without adding up its MCVs each time. */
extern double statsx_served_tail_rows(StatsxColumn *column);

#endif
