/*
 * sampled_rel.h
 *    A heap table to be sampled: what its version saw, and what the counters report since.
 */
#ifndef STATSX_ESTIMATE_DYNAMIC_SAMPLED_REL_H
#define STATSX_ESTIMATE_DYNAMIC_SAMPLED_REL_H

#include "access/htup.h"

#include "estimate/dynamic/activity.h"
#include "store/format/version.h"

typedef struct StatsxSampledRel
{
	Oid relid;
	StatsxCounters counters; /* today's, with the table's size */
	StatsxActivity activity;

	const StatsxHeader *since; /* the collection that saw the old rows; NULL if all are new */
	BlockNumber old_pages;	   /* every row beyond these is new */
	double old_rows;		   /* that it saw in this table; negative if unknown */
	StatsxChanges changes;	   /* they include aborted work */
	int64 unreported;		   /* further changes that the counters may not have yet */
	bool uncounted;			   /* the counters cannot be trusted */
} StatsxSampledRel;

/* A table of that size, which the caller has locked.  "since" is its own header, or NULL. */
extern StatsxSampledRel *statsx_sampled_rel(Oid relid, BlockNumber pages,
											const StatsxHeader *since);

/* A copy in which every row is new. */
extern StatsxSampledRel *statsx_sampled_rel_all_new(const StatsxSampledRel *sampled_rel);

/* A copy whose new rows are those written after a parent's version was merged. */
extern StatsxSampledRel *statsx_sampled_rel_since_merge(const StatsxSampledRel *sampled_rel,
														const StatsxHeader *merge);

/* About how many rows have changed; 0 only if there is no sign of any change. */
extern double statsx_sampled_rel_changed_rows(const StatsxSampledRel *sampled_rel);

/* Was this visible row written after the collection?  next_xid is that of today. */
extern bool statsx_sampled_rel_row_is_new(const StatsxSampledRel *sampled_rel,
										  const HeapTupleData *row, FullTransactionId next_xid);

#endif
