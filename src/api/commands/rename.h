/*
 * rename.h
 *    Notes the name that a table with settings gives up.
 */
#ifndef STATSX_API_COMMANDS_RENAME_H
#define STATSX_API_COMMANDS_RENAME_H

#include "api/commands/utility.h"

extern void statsx_handle_rename(StatsxUtility *call);

#endif
