/*
 * analyze_stmt.h
 *    Our options of ANALYZE, and what follows a plain one.
 */
#ifndef STATSX_API_COMMANDS_ANALYZE_STMT_H
#define STATSX_API_COMMANDS_ANALYZE_STMT_H

#include "api/commands/utility.h"

/* Runs a VACUUM or ANALYZE statement. */
extern void statsx_run_analyze(StatsxUtility *call);

#endif
