/*
 * explain.h
 *    Adds a plan's arm and its tables' canary windows to the output of EXPLAIN.
 */
#ifndef STATSX_API_COMMANDS_EXPLAIN_H
#define STATSX_API_COMMANDS_EXPLAIN_H

#include "api/commands/utility.h"

extern void statsx_run_explain(StatsxUtility *call);

/* Called with each plan that is about to start. */
extern void statsx_explain_note_plan(const QueryDesc *query);

#endif
