/*
 * significant_change.h
 *    Would a fresh collection change any estimate enough to matter?
 */
#ifndef STATSX_WORKER_RUN_SIGNIFICANT_CHANGE_H
#define STATSX_WORKER_RUN_SIGNIFICANT_CHANGE_H

#include "store/format/version.h"

/* For StatsxRequest.is_significant.  In doubt, it says yes. */
extern bool statsx_is_significant_change(StatsxVersion *current, StatsxVersion *fresh);

#endif
