/*
 * review.h
 *    What one counted execution shows about each table.
 */
#ifndef STATSX_OBSERVE_FEEDBACK_REVIEW_H
#define STATSX_OBSERVE_FEEDBACK_REVIEW_H

#include "executor/execdesc.h"

#include "observe/feedback/observations.h"
#include "observe/feedback/plan_rows.h"

/* One use of some columns of a table, summed over its partitions. */
typedef struct StatsxFinding
{
	Index varno;
	Oid relid;
	StatsxUse use;
	Bitmapset *attnums;
	Bitmapset *parameterized; /* those of a filter that are compared with a parameter */
	bool generic;
	bool computed;
	bool stopped;		  /* a scan that may not have reached its end */
	StatsxRowCounts rows; /* of the nodes whose estimate could be checked */

	/* OIDs of tables with rows: all that were read for STATSX_USE_TABLE, else the misestimated. */
	List *leaves;
} StatsxFinding;

typedef struct StatsxReview
{
	List *findings;
	List *tables; /* OIDs of all that the statement names */
	bool opaque;  /* it may have read more than those, as through a foreign table */
	bool limited; /* a node wants only the first rows of its input */
} StatsxReview;

/* For a query that was started with INSTRUMENT_ROWS, has run, and has not ended yet. */
extern StatsxReview statsx_review(const QueryDesc *query, StatsxDemand demand);

#endif
