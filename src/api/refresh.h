/*
 * refresh.h
 *    What follows a plain ANALYZE.
 */
#ifndef STATSX_REFRESH_H
#define STATSX_REFRESH_H

#include "datatype/timestamp.h"
#include "nodes/parsenodes.h"

/* For a statement that began then, and has succeeded.  Only an interruption raises an error. */
extern void statsx_refresh_analyzed(const VacuumStmt *statement, TimestampTz began);

#endif
