/*
 * dependency.c
 *    Finds the clauses that others imply, as a postal code implies its city.
 *
 * A sample that lacks a postal code cannot say which city it is in.  But it
 * shows that the other codes have one city each, and a query that names both
 * usually names a pair that exists.  Core's functional dependencies assume that too.
 */
#include "postgres.h"

#include "estimate/filter/dependency.h"
#include "estimate/filter/scan_sample.h"
#include "estimate/table/derived.h"

/* Of the rows that repeat a value, this many must be seen, and this share explained. */
#define MIN_REPEATS 30
#define MIN_DEGREE 0.9

/* Do rows with the same value in one column agree in the other, far more than any two rows do? */
static bool
measure_dependency(const StatsxSampleColumn *from, const StatsxSampleColumn *to)
{
	int nrows = Min(from->nrows, to->nrows);
	int *last_seen = palloc0(from->nvalues * sizeof(int)); /* a code of "to", plus one */
	int repeats = 0;
	int conflicts = 0;
	int by_chance = 0;

	for (int row = 1; row < nrows; row++)
	{
		int code = from->codes[row];

		if (code == from->nvalues)
			continue;
		if (last_seen[code] != 0)
		{
			repeats++;
			conflicts += last_seen[code] != to->codes[row] + 1;
			by_chance += to->codes[row - 1] != to->codes[row];
		}
		last_seen[code] = to->codes[row] + 1;
	}
	pfree(last_seen);
	return repeats >= MIN_REPEATS && by_chance >= repeats / 2 &&
		   conflicts <= (1 - MIN_DEGREE) * by_chance;
}

static bool
determines(const StatsxRelSample *rel_sample, const StatsxClause *cause, const StatsxClause *effect)
{
	AttrNumber attnums[] = {bms_singleton_member(cause->attnums),
							bms_singleton_member(effect->attnums)};
	bool **slot = (bool **) statsx_derived(rel_sample->version, STATSX_DERIVED_DEPENDENCY,
										   lengthof(attnums), attnums);

	if (*slot == NULL)
	{
		bool found =
			measure_dependency(rel_sample->columns[attnums[0]], rel_sample->columns[attnums[1]]);

		*slot = MemoryContextAlloc(rel_sample->version->context, sizeof(bool));
		**slot = found;
	}
	return **slot;
}

List *
statsx_without_implied(const StatsxTableScan *scan, const List *clauses, int passing)
{
	const StatsxClause *cause = statsx_find_rare_values(scan, clauses, passing);
	List *kept = NIL;
	ListCell *cell;

	foreach(cell, clauses)
	{
		StatsxClause *clause = lfirst(cell);

		if (cause == NULL || !statsx_clause_names_values(clause) ||
			bms_equal(clause->attnums, cause->attnums) ||
			!determines(&scan->rel_samples[0], cause, clause))
			kept = lappend(kept, clause);
	}
	return kept;
}
