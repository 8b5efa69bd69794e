/*
 * query_trigger.h
 *    Queues a table when a query is planned on missing or unhealthy statistics.
 */
#ifndef STATSX_API_AUTO_QUERY_TRIGGER_H
#define STATSX_API_AUTO_QUERY_TRIGGER_H

#include "nodes/pathnodes.h"
#include "utils/relcache.h"

#include "store/cache.h"

/* Called once the table has paths: only then is it known which partitions and columns are read. */
extern void statsx_queue_if_unhealthy(RelOptInfo *rel, const RangeTblEntry *rte);

/* Has a table with storage missing or unhealthy statistics, counting this session's changes? */
extern bool statsx_looks_unhealthy(const StatsxCachedTable *table, Relation rel);

#endif
