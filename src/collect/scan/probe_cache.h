/*
 * probe_cache.h
 *    Finds out how much of a table and of its indexes is in memory, without reading any of it.
 */
#ifndef STATSX_COLLECT_SCAN_PROBE_CACHE_H
#define STATSX_COLLECT_SCAN_PROBE_CACHE_H

#include "utils/relcache.h"

#include "store/format/residence.h"

/* NULL for a table that has no heap pages. */
extern StatsxResidence *statsx_probe_cache(Relation table);

#endif
