/*
 * canary.h
 *    Differences between server versions that canary measurement and EXPLAIN meet.
 */
#ifndef STATSX_COMPAT_CANARY_H
#define STATSX_COMPAT_CANARY_H

#include "commands/explain.h"

/* 16 moved query jumbling, and dropped its second argument. */
#if PG_VERSION_NUM >= 160000
#include "nodes/queryjumble.h"
#define statsx_jumble_query(query, text) JumbleQuery(query)
#else
#include "utils/queryjumble.h"
#define statsx_jumble_query(query, text) JumbleQuery(query, text)
#endif

/* 18 split explain.h, and dropped the last argument of ExecutorRun(). */
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#define STATSX_RUN_PARAMS QueryDesc *query, ScanDirection direction, uint64 count
#define STATSX_RUN_ARGS query, direction, count
#else
#define STATSX_RUN_PARAMS QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define STATSX_RUN_ARGS query, direction, count, once
#endif

#endif
