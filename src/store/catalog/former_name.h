/*
 * former_name.h
 *    The names that tables with settings had before, in statsx.former_name.
 */
#ifndef STATSX_STORE_CATALOG_FORMER_NAME_H
#define STATSX_STORE_CATALOG_FORMER_NAME_H

#include "nodes/pg_list.h"

/* A table, and the one that now goes by a former name of it. */
typedef struct StatsxSuccession
{
	Oid predecessor;
	Oid successor;
} StatsxSuccession;

/* Waits for nothing, and so may note nothing. */
extern void statsx_note_former_name(Oid relid, const char *schema, const char *name);

/* StatsxSuccession of the database. */
extern List *statsx_successions(void);

/* Removes the names of tables that no longer exist. */
extern void statsx_former_names_sweep(void);

#endif
