/*
 * sample_stamp.h
 *    When a version's row sample was taken, and from what.
 *
 * A sample is renewed in place, so it may be younger than its version; one that
 * is carried forward is older.  Such a sample has a stamp among its parts, which
 * goes wherever the sample goes.  For any other, the header tells.
 */
#ifndef STATSX_STORE_SAMPLE_STAMP_H
#define STATSX_STORE_SAMPLE_STAMP_H

#include "store/format/version.h"

typedef struct StatsxSampleStamp
{
	TimestampTz taken_at;
	StatsxCounters counters; /* of the table at that time; zero if they are not known */
	uint64 sources;			 /* of a parent's sample: statsx_sample_sources() */
	TimestampTz due_since;	 /* when a check found that it must be renewed, or 0 */
	bool stored;			 /* it is not made up from the header */
} StatsxSampleStamp;

extern StatsxSampleStamp statsx_sample_stamp(const StatsxHeader *header);
extern void statsx_version_put_stamp(StatsxVersion *version, const StatsxSampleStamp *stamp);

/* Stores the stamp that was put in the second argument.  False if the version is being changed. */
extern bool statsx_try_replace_stamp(const StatsxHeader *header, const StatsxVersion *stamp);

/*
 * The headers of the samples in a parent's tree from which that of its version is
 * to be drawn.  *identity changes whenever one of them is replaced or removed, and
 * is 0 while they are as the merge found them.
 */
extern List *statsx_sample_sources(const StatsxHeader *parent, uint64 *identity);

extern const StatsxPartKind statsx_stamp_part;

#endif
