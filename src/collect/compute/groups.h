/*
 * groups.h
 *    Counts the combinations of values in a group of columns.
 */
#ifndef STATSX_COLLECT_COMPUTE_GROUPS_H
#define STATSX_COLLECT_COMPUTE_GROUPS_H

#include "access/htup.h"
#include "access/tupdesc.h"

#include "collect/compute/spec.h"
#include "collect/compute/tally.h"
#include "sketch/hash.h"

typedef struct StatsxGroupTally
{
	StatsxGroupSpec spec;
	StatsxOps *members[STATSX_MAX_GROUP_COLUMNS];
	uint64 salts[STATSX_MAX_GROUP_COLUMNS];
	StatsxTally tally; /* of combinations, each packed into a bytea */
} StatsxGroupTally;

extern StatsxGroupTally *statsx_group_tally_create(Oid relid, const StatsxGroupSpec *spec,
												   Size memory, bool of_sample);

/*
 * A combination's hash is statsx_hash_integer() of the sum of these over its
 * members that are not NULL.  A sum does not depend on the order of the
 * columns, which may differ between partitions.
 */
static inline uint64
statsx_group_term(const StatsxGroupTally *group, int member, uint64 value_hash)
{
	return statsx_hash_integer(value_hash ^ group->salts[member]);
}

/* Counts tuples, given each one's sum of terms, which it turns into its hash. */
extern void statsx_group_count(StatsxGroupTally *group, TupleDesc desc, HeapTupleData *tuples,
							   uint64 *sums, int n);

/* Adds one combination of unpacked values, in the order of the members. */
extern void statsx_group_add(StatsxGroupTally *group, const Datum *values, const bool *isnull,
							 int64 count);

/*
 * The result for that many rows and distinct combinations, with the tally's
 * counts times scale, and no sketch.  exhaustive says that it saw them all.
 */
extern StatsxGroup *statsx_group_finish(const StatsxGroupTally *group, double rows, double ndv,
										double scale, bool exhaustive);

/* The same for a tally of "counted" rows, all of them or a uniform sample; it has a sketch. */
extern StatsxGroup *statsx_group_from_tally(const StatsxGroupTally *group, double counted,
											double rows, double scale);

#endif
