/*
 * triggers.h
 *    What sets off unasked tasks between the periodic checks.
 */
#ifndef STATSX_API_AUTO_TRIGGERS_H
#define STATSX_API_AUTO_TRIGGERS_H

#include "utils/relcache.h"

#include "store/cache.h"

extern void statsx_query_trigger_init(void);
extern void statsx_load_trigger_init(void);
extern void statsx_ddl_trigger_init(void);

/* Has a table with storage missing or unhealthy statistics, counting this session's changes? */
extern bool statsx_looks_unhealthy(const StatsxCachedTable *table, Relation rel);

#endif
