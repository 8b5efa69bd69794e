/*
 * residence.h
 *    How much of a table and of its indexes was in memory when a collection began.
 */
#ifndef STATSX_STORE_FORMAT_RESIDENCE_H
#define STATSX_STORE_FORMAT_RESIDENCE_H

#include "store/format/version.h"

/*
 * Core's default random_page_cost already assumes that nine reads in ten find
 * their page in memory.  A table with no more than that is not called cached.
 */
#define STATSX_ASSUMED_RESIDENCE 0.9

/* Shares of pages. */
typedef struct StatsxResidence
{
	double table;
	int nindexes;
	Oid *indexes;
	float4 *index_shares;
} StatsxResidence;

/* Its key is 0. */
extern const StatsxPartKind statsx_residence_part;

/* NULL for a version of statsx 1.0, and for a table that has no pages. */
static inline const StatsxResidence *
statsx_version_residence(StatsxVersion *version)
{
	if (version->residence == NULL)
		version->residence = statsx_version_get(version, &statsx_residence_part, 0);
	return version->residence;
}

extern StatsxResidence *statsx_new_residence(double table, int max_indexes);
extern void statsx_add_index_residence(StatsxResidence *residence, Oid index, double share);

/* An index that was built since is taken to be like its table. */
extern double statsx_index_residence(const StatsxResidence *residence, Oid index);

/* The table's share, as far as queries and not just collections keep it in memory. */
extern double statsx_table_residence(const StatsxResidence *residence);

#endif
