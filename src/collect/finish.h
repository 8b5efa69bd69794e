/*
 * finish.h
 *    Turns a finished pass into the parts of a version.
 */
#ifndef STATSX_COLLECT_FINISH_H
#define STATSX_COLLECT_FINISH_H

#include "collect/scan/scan.h"

/*
 * Fills a version whose header has its time and row count.  With "unchanged",
 * a version of the same rows or nearly, it adds only declared histograms, and those
 * keep that version's counts.
 */
extern void statsx_finish(StatsxVersion *version, const StatsxRelationState *relstate,
						  const StatsxScanned *scanned, StatsxVersion *unchanged);

#endif
