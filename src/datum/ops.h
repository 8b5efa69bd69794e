/*
 * ops.h
 *    Hashes and compares the values of one type, fast for the common types.
 *
 * Values that the type calls equal hash equally.  Hashes are stored inside
 * sketches, so they must never change.  Pass values detoasted; a one-byte
 * header is fine.  For uncommon types, calls may leak into the current context.
 */
#ifndef STATSX_DATUM_OPS_H
#define STATSX_DATUM_OPS_H

#include "fmgr.h"
#include "utils/sortsupport.h"

#include "common/type.h"

typedef struct StatsxOps StatsxOps;

struct StatsxOps
{
	StatsxType type;
	Oid base_type;	  /* below any domain */
	Oid eq_op;		  /* InvalidOid if the type has no equality */
	Oid lt_op;		  /* InvalidOid if it has no sort order */
	bool may_collide; /* hashes rest on core's, so equal ones need statsx_ops_confirm() */
	uint64 (*hash)(StatsxOps *ops, Datum value);
	int (*compare)(StatsxOps *ops, Datum a, Datum b); /* NULL without lt_op */

	/* The same for a batch.  widen() points *min and *max at any values beyond them. */
	void (*hash_all)(StatsxOps *ops, const Datum *values, int n, uint64 *hashes);
	void (*widen)(StatsxOps *ops, const Datum *values, int n, Datum *min, Datum *max);

	/* private */
	StatsxOps *element; /* of an array */
	FmgrInfo hash_function;
	FmgrInfo eq_function;
	SortSupportData sort;
	const struct StatsxAlphabet *alphabet;
	int64 collated;
};

/* A value that stands for some number of rows. */
typedef struct StatsxPoint
{
	Datum value;
	double weight;
} StatsxPoint;

extern StatsxOps *statsx_ops_create(const StatsxType *type);

/* Are two values of equal hash equal? */
extern bool statsx_ops_confirm(StatsxOps *ops, Datum a, Datum b);

/* Of a string that is longer, copies the whole characters in that many bytes.  False for no string. */
extern bool statsx_ops_prefix(const StatsxOps *ops, Datum value, int bytes, Datum *prefix);

/* Sorts by ascending value.  The type must have a sort order. */
extern void statsx_sort_points(StatsxOps *ops, StatsxPoint *points, int npoints);

/* Removes compression and toasting, but keeps a one-byte header. */
static inline Datum
statsx_unpack(const StatsxType *type, Datum value)
{
	return type->len == -1 ? PointerGetDatum(PG_DETOAST_DATUM_PACKED(value)) : value;
}

#endif
