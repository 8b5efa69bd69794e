/*
 * value_rows.h
 *    How many rows a value or a range selects, quickly enough to ask at every execution.
 *
 * Both structs are single allocations that need nothing else, so that they can
 * be kept with a cached plan.
 */
#ifndef STATSX_PLANNER_CACHED_VALUE_ROWS_H
#define STATSX_PLANNER_CACHED_VALUE_ROWS_H

#include "fmgr.h"

#include "store/format/parts.h"

/* Up to so many rows, no plan is much worse than another. */
#define STATSX_FEW_ROWS 100.0

typedef struct StatsxValueRows
{
	double average;
	double most; /* of the commonest value */
	double rest; /* of each value that has no slot */
	FmgrInfo hash;
	Oid collation;
	uint32 nslots; /* a power of two */
	struct
	{
		uint32 hash;
		float4 rows; /* 0 in a free slot */
	} slots[FLEXIBLE_ARRAY_MEMBER];
} StatsxValueRows;

/* "column = value", with the hash functions of the operator's two sides. */
typedef struct StatsxEquality
{
	Oid column_hash;
	Oid value_hash;
	Oid collation;
	bool as_text; /* the column is cast to text first */
} StatsxEquality;

extern StatsxValueRows *statsx_value_rows_create(const StatsxColumn *column, double tuples,
												 const StatsxEquality *equality,
												 MemoryContext context);
extern uint32 statsx_value_hash(StatsxValueRows *rows, Datum value);
extern double statsx_value_rows(const StatsxValueRows *rows, uint32 hash);

typedef struct StatsxRangeRows
{
	int nbounds;
	double bounds[FLEXIBLE_ARRAY_MEMBER];
} StatsxRangeRows;

/* Are both types numbers, or both points in time? */
extern bool statsx_on_one_scale(Oid type, Oid other);

/* The column's type must be on a scale.  NULL if it has no histogram. */
extern StatsxRangeRows *statsx_range_rows_create(const StatsxColumn *column, MemoryContext context);
extern double statsx_share_below(const StatsxRangeRows *rows, Datum value, Oid type);

#endif
