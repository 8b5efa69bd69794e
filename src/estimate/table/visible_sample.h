/*
 * visible_sample.h
 *    The rows of a sample that a policy lets a role see, as a sample of their own.
 */
#ifndef STATSX_ESTIMATE_TABLE_VISIBLE_SAMPLE_H
#define STATSX_ESTIMATE_TABLE_VISIBLE_SAMPLE_H

#include "estimate/table/rowset.h"

typedef struct StatsxVisibleSample StatsxVisibleSample;

/* The set must not be empty.  Valid until the planning ends. */
extern StatsxVisibleSample *statsx_visible_sample(StatsxVersion *whole, const StatsxRowSet *rows);

/* A version with no other parts than these columns and the blocks; NULL if one is missing. */
extern StatsxVersion *statsx_visible_version(StatsxVisibleSample *sample, const Bitmapset *attnums);

#endif
