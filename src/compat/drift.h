/*
 * drift.h
 *    Differences between server versions that only page sampling meets.
 */
#ifndef STATSX_COMPAT_DRIFT_H
#define STATSX_COMPAT_DRIFT_H

#include "access/transam.h"

/* 16 renamed the fields of PgStat_TableStatus. */
#if PG_VERSION_NUM >= 160000
#define STATSX_PENDING_RELID(status) ((status)->id)
#else
#define STATSX_PENDING_RELID(status) ((status)->t_id)
#endif

/* 17 renamed ShmemVariableCache. */
#if PG_VERSION_NUM >= 170000
#define statsx_completed_transactions() (TransamVariables->xactCompletionCount)
#else
#define statsx_completed_transactions() (ShmemVariableCache->xactCompletionCount)
#endif

#endif
