/*
 * installation.h
 *    Keeps an installation sound: preloaded, whole, private, and out of logical replication.
 */
#ifndef STATSX_API_COMMANDS_INSTALLATION_H
#define STATSX_API_COMMANDS_INSTALLATION_H

#include "api/commands/utility.h"

extern void statsx_installation_init(void);

/* Only a superuser may read our tables that hold values.  With "report", a refusal is an error. */
extern bool statsx_check_stored_values_access(const List *range_table, bool report);

/* Called after a publication has changed. */
extern void statsx_follow_publications(void);

/* Adds IF NOT EXISTS to a CREATE SCHEMA of our own. */
extern void statsx_accept_existing_schema(StatsxUtility *call);

#endif
