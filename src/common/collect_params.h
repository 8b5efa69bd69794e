/*
 * collect_params.h
 *    The options of a request for a collection, much as VacuumParams holds those
 *    of VACUUM.  It has no pointers, so that a queued task can carry it.
 */
#ifndef STATSX_COMMON_COLLECT_PARAMS_H
#define STATSX_COMMON_COLLECT_PARAMS_H

/* Zero is the default of every field, unless noted. */
typedef struct StatsxCollectParams
{
	bool force;		   /* read unchanged leaves too */
	bool sample_large; /* sample if there is more than statsx.small_table_size to read */
	bool skip_locked;  /* pass over a table of the tree rather than wait for its lock */
	bool only;		   /* leave the tables below it alone */
	bool pending;	   /* put nothing in force */

	/* STATSX_SAMPLE and STATSX_HISTOGRAM */
	int64 rows;
	double percent;

	/* STATSX_HISTOGRAM; these have no defaults */
	int buckets;
	int mcv_size;
	double sample_ratio;
	int64 max_rows;
} StatsxCollectParams;

#endif
