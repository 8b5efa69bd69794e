/*
 * apply_pins.h
 *    Stores the outcome of a statement's trial, in a background worker.
 */
#ifndef STATSX_OBSERVE_HISTORY_APPLY_PINS_H
#define STATSX_OBSERVE_HISTORY_APPLY_PINS_H

#include "store/catalog/pins.h"

extern void statsx_apply_pins_init(void);

/* Has a worker look at the executions that are still running after so many microseconds. */
extern void statsx_watch_executions(int64 delay);

/* Has a worker look at the statement by then.  Safe while a transaction aborts. */
extern void statsx_request_review(uint64 queryid, TimestampTz when);

/* Stores and logs an automatic pin, whose times it sets.  False if a user's is in the way. */
extern bool statsx_pin_automatically(StatsxPin *pin, const char *text);

#endif
