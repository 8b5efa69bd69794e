/*
 * statements.h
 *    The handlers for ANALYZE, for statements that erase values, for publications, and for
 *    the creation of our schema.
 */
#ifndef STATSX_API_COMMANDS_STATEMENTS_H
#define STATSX_API_COMMANDS_STATEMENTS_H

#include "api/commands/utility.h"

extern void statsx_handle_analyze(StatsxUtility *call);
extern void statsx_handle_publication(StatsxUtility *call);
extern void statsx_handle_schema(StatsxUtility *call);

extern void statsx_erasure_init(void);
extern void statsx_installation_init(void);

#endif
