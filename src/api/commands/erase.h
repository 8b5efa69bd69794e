/*
 * erase.h
 *    Discards statistics after statements that replace a table's values.
 */
#ifndef STATSX_API_COMMANDS_ERASE_H
#define STATSX_API_COMMANDS_ERASE_H

#include "api/commands/utility.h"

extern void statsx_erasure_init(void);

extern void statsx_run_truncate(StatsxUtility *call);
extern void statsx_erase_after_alter_table(const AlterTableStmt *statement);
extern void statsx_erase_after_refresh(const RefreshMatViewStmt *statement);

#endif
