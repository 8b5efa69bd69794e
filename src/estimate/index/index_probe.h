/*
 * index_probe.h
 *    Reads a few of a table's rows while a query is planned, for the sake of an estimate.
 */
#ifndef STATSX_ESTIMATE_INDEX_INDEX_PROBE_H
#define STATSX_ESTIMATE_INDEX_INDEX_PROBE_H

#include "nodes/pathnodes.h"

/* Keys that are looked up one after the other.  An index must have all their columns. */
typedef struct StatsxProbeKeys
{
	List *columns;	  /* Var */
	List *equalities; /* the operators that compare each with its values */
	int count;
	const Datum *values; /* key after key; none is NULL */
} StatsxProbeKeys;

typedef struct StatsxIndexProbe
{
	/* The caller sets these, and zeroes the rest. */
	PlannerInfo *root;
	RelOptInfo *rel;
	List *clauses;				 /* bare expressions, all of which a row must pass */
	const StatsxProbeKeys *keys; /* or NULL */
	List *outputs;				 /* computed for each row; NIL if they are only counted */
	IndexOptInfo *index;		 /* if the rows are wanted in its order; else NULL */
	bool backward;
	int max_rows;
	int max_pages;

	int nrows;
	Datum *values; /* of the outputs, row after row */
	bool *isnull;
	int *key_rows; /* per key */
	int keys_done; /* the first keys, whose rows were all seen */
	bool complete; /* neither limit was reached, so there are no further rows */
	int pages;	   /* that were read */
} StatsxIndexProbe;

/* May the calling role itself read all rows of these columns, and are they in a table of pages? */
extern bool statsx_may_probe(PlannerInfo *root, const RelOptInfo *rel, const Bitmapset *attnums);

/*
 * Reads through the B-tree that narrows the rows most.  Without one it reads the
 * whole table, if that is within max_pages.  Returns false if it may not or
 * cannot, or if anything fails.  The results are in the current memory context.
 */
extern bool statsx_index_probe(StatsxIndexProbe *probe);

#endif
