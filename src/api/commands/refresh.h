/*
 * refresh.h
 *    Renews the versions of the tables that a plain ANALYZE has read.
 */
#ifndef STATSX_API_COMMANDS_REFRESH_H
#define STATSX_API_COMMANDS_REFRESH_H

#include "datatype/timestamp.h"
#include "nodes/parsenodes.h"

/*
 * For a statement that began then, has succeeded, and may end its transaction.
 * Only an interruption raises an error.
 */
extern void statsx_refresh_analyzed(const VacuumStmt *statement, TimestampTz began, bool commits);

#endif
