/*
 * yield.h
 *    Makes a background task give way to DDL when it cannot do so by itself.
 */
#ifndef STATSX_WORKER_YIELD_H
#define STATSX_WORKER_YIELD_H

#include "datatype/timestamp.h"

/* For the launcher.  Returns when to call again; DT_NOEND if no background task is running. */
extern TimestampTz statsx_yield_to_ddl(TimestampTz now);

#endif
