/*
 * load_trigger.h
 *    Collects or queues the tables that a bulk load leaves unhealthy.
 */
#ifndef STATSX_API_AUTO_LOAD_TRIGGER_H
#define STATSX_API_AUTO_LOAD_TRIGGER_H

#include "executor/execdesc.h"

/* The tables that an execution has filled in bulk.  Call it before ExecutorEnd(). */
extern List *statsx_loaded_tables(const QueryDesc *query);

/* Takes that list afterwards, and frees it. */
extern void statsx_after_load(List *relids);

/* The same for COPY FROM, CREATE TABLE AS, REFRESH and ATTACH PARTITION, once they have run. */
extern void statsx_after_utility_load(Node *statement);

#endif
