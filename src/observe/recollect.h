/*
 * recollect.h
 *    Queues a table whose changes may be what misleads the planner.
 */
#ifndef STATSX_RECOLLECT_H
#define STATSX_RECOLLECT_H

#include "observe/review.h"

/* For a large and repeated misestimate.  Waits for nothing, and writes no table. */
extern void statsx_recollect(const StatsxReview *review, const StatsxFinding *finding,
							 TimestampTz now);

#endif
