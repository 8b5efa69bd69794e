/*
 * recollect.h
 *    Queues a table whose changes may be what misleads the planner.
 */
#ifndef STATSX_OBSERVE_FEEDBACK_RECOLLECT_H
#define STATSX_OBSERVE_FEEDBACK_RECOLLECT_H

#include "observe/feedback/review.h"

/* For a large and repeated misestimate.  Waits for nothing, and writes no table. */
extern void statsx_recollect(const StatsxReview *review, const StatsxFinding *finding,
							 TimestampTz now);

#endif
