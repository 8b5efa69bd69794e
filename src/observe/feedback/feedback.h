/*
 * feedback.h
 *    Compares estimated with actual rows for a share of executions.
 */
#ifndef STATSX_OBSERVE_FEEDBACK_FEEDBACK_H
#define STATSX_OBSERVE_FEEDBACK_FEEDBACK_H

#include "observe/feedback/review.h"

/* Call as statsx_review().  opaque says that the plan's functions may have read data. */
extern void statsx_feedback_record(const QueryDesc *query, StatsxDemand demand, bool opaque);

#endif
