/*
 * housekeeping.h
 *    The part of the periodic check that looks after what is stored.
 */
#ifndef STATSX_WORKER_SCHEDULE_HOUSEKEEPING_H
#define STATSX_WORKER_SCHEDULE_HOUSEKEEPING_H

#include "worker/schedule/needs_analyze.h"

/* For a worker, inside a transaction; it commits and begins others as it goes. */
extern void statsx_housekeeping(const StatsxCheckState *check);

#endif
