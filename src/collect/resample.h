/*
 * resample.h
 *    Renews the row samples of a table's versions, to be rid of deleted rows.
 */
#ifndef STATSX_COLLECT_RESAMPLE_H
#define STATSX_COLLECT_RESAMPLE_H

#include "collect/compute/request.h"

/* Can the version get another sample in place of the one that it has? */
extern bool statsx_sample_is_renewable(const StatsxHeader *header);

/*
 * Renews those that a check has marked as due: from a sampled read for the table's
 * own rows, and for a parent's from the samples below it.  Makes no version.
 */
extern StatsxOutcome statsx_resample(const StatsxRequest *request);

#endif
