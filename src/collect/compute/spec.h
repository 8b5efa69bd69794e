/*
 * spec.h
 *    What a collection of one table is to make: which columns, in how much
 *    detail, and which groups.  It is flat, so that parallel workers get a copy.
 */
#ifndef STATSX_COLLECT_COMPUTE_SPEC_H
#define STATSX_COLLECT_COMPUTE_SPEC_H

#include "utils/relcache.h"

#include "store/format/parts.h"

/* Histograms, correlations and typanalyze slots come from this many rows, as in ANALYZE. */
#define STATSX_WORKING_SAMPLE_ROWS 30000

#define STATSX_MAX_DECLARED_GROUPS 32
#define STATSX_MAX_LEARNT_GROUPS 8

typedef struct StatsxColumnSpec
{
	int target;		 /* the statistics target; 0 for a column that is never read */
	bool summarized; /* gets statistics of its own */
	bool sampled;	 /* is in the row sample */
	int buckets;	 /* of a declared histogram, or 0 */
	int mcv_size;
	double n_distinct; /* the column's option, or 0 */
} StatsxColumnSpec;

typedef struct StatsxGroupSpec
{
	bool declared;
	int ncolumns;
	AttrNumber attnums[STATSX_MAX_GROUP_COLUMNS];
} StatsxGroupSpec;

typedef struct StatsxSpec
{
	bool whole; /* no column was left out on request */
	bool has_parents;
	int ngroups;
	StatsxGroupSpec groups[STATSX_MAX_DECLARED_GROUPS + STATSX_MAX_LEARNT_GROUPS];
	int ncolumns;
	StatsxColumnSpec columns[FLEXIBLE_ARRAY_MEMBER]; /* by attribute number, from 1 */
} StatsxSpec;

#define STATSX_SPEC_SIZE(ncolumns) \
	(offsetof(StatsxSpec, columns) + ((ncolumns) + 1) * sizeof(StatsxColumnSpec))

/* For these columns, or all if NULL; for the table's own rows or, if inherited, its tree's. */
extern StatsxSpec *statsx_spec_create(Relation rel, const Bitmapset *attnums, bool inherited);

/* Equal for specs that make the same parts. */
extern uint64 statsx_spec_hash(Relation rel, const StatsxSpec *spec);

extern Bitmapset *statsx_spec_group_attnums(const StatsxGroupSpec *group);

/* The statistics target of a table's or an index's column; 0 if it is never to be read. */
extern int statsx_column_target(Oid relid, AttrNumber attnum);

/*
 * Lets another subsystem name column groups worth profiling at a table's next
 * collection, as a list of Bitmapset.  Those of indexes and keys are known.
 */
typedef List *(*StatsxGroupHint)(Oid relid);
extern StatsxGroupHint statsx_group_hint;

#endif
