/*
 * rename.h
 *    Notes the name that a table with settings gives up.
 */
#ifndef STATSX_RENAME_H
#define STATSX_RENAME_H

#include "api/utility.h"

extern void statsx_handle_rename(StatsxUtility *call);

#endif
