/*
 * running.h
 *    The measured execution that each backend is in the midst of, so that one
 *    that never ends is noticed too.
 */
#ifndef STATSX_OBSERVE_CANARY_RUNNING_H
#define STATSX_OBSERVE_CANARY_RUNNING_H

#include "observe/canary/trial_table.h"

extern void statsx_running_init(void);

/* Milliseconds on a monotonic clock that all processes share. */
extern double statsx_clock_ms(void);

/* Announces that the execution goes on from now.  False if an outer one is announced. */
extern bool statsx_running_begin(const StatsxTimedExecution *execution, double now_ms);
extern void statsx_running_end(void);

/* StatsxTimedExecution that are running, with their time so far. */
extern List *statsx_running(void);

#endif
