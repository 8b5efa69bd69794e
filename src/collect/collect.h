/*
 * collect.h
 *    Turns a relation into stored versions.
 */
#ifndef STATSX_COLLECT_COLLECT_H
#define STATSX_COLLECT_COLLECT_H

#include "collect/compute/request.h"

/*
 * Collects the table, or every table of its tree and then the parents within
 * that tree, as each one's owner.  The caller has checked privileges, and sees
 * to it that the parents above request->relid are merged later.  It reports to
 * pg_stat_progress_analyze, and honours the vacuum cost delay if that is active.
 */
extern StatsxOutcome statsx_collect(const StatsxRequest *request);

#endif
