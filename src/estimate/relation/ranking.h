/*
 * ranking.h
 *    Recognises a filter that keeps the first rows of each window partition.
 */
#ifndef STATSX_ESTIMATE_RELATION_RANKING_H
#define STATSX_ESTIMATE_RELATION_RANKING_H

#include "nodes/pathnodes.h"

/* The rows whose row_number(), rank() or dense_rank() is above "after" and at most "last". */
typedef struct StatsxRankFilter
{
	const WindowClause *window; /* NULL if there is no such filter */
	double after;
	double last;
	bool unordered; /* the rows kept need not be the first in the window's order */
} StatsxRankFilter;

/* The operator by which an aggregate such as min() picks a value; else InvalidOid. */
extern Oid statsx_picking_operator(Oid aggregate);

/*
 * Finds it among the RestrictInfos of a relation that reads this query level,
 * and among the run conditions that core has made of them.  Takes those that it
 * stands for out of the list.
 */
extern StatsxRankFilter statsx_find_rank_filter(const PlannerInfo *subroot, List **clauses);

#endif
