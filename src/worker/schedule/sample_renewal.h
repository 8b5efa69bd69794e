/*
 * sample_renewal.h
 *    Sees to it that no row sample holds a deleted row for longer than sample_retention.
 */
#ifndef STATSX_WORKER_SCHEDULE_SAMPLE_RENEWAL_H
#define STATSX_WORKER_SCHEDULE_SAMPLE_RENEWAL_H

#include "store/format/version.h"

extern void statsx_sample_renewal_init(void);

/* Queues the renewal of the version's sample if that is due, or removes one that is overdue. */
extern void statsx_watch_sample(const StatsxHeader *header, TimestampTz now);

/* For a sample that cannot be renewed: may it be gone before the next collection? */
extern bool statsx_sample_is_ageing(const StatsxHeader *header, TimestampTz now);

/* Is the version so old that rows deleted since must leave its frequent values and bounds? */
extern bool statsx_values_are_old(const StatsxHeader *header, TimestampTz now);

#endif
