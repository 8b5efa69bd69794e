/*
 * config.h
 *    What users have asked for on a table: a canary window, a lock, histogram
 *    sizes and column groups.  Each covers the partitions and children below it.
 */
#ifndef STATSX_STORE_CATALOG_CONFIG_H
#define STATSX_STORE_CATALOG_CONFIG_H

#include "store/catalog/declarations.h"

#define STATSX_DEFAULT_WINDOW (-1)

typedef struct StatsxTableConfig
{
	int64 canary_window; /* microseconds, or STATSX_DEFAULT_WINDOW */
	Oid locked_by;		 /* the table or ancestor that holds a lock, or InvalidOid */
} StatsxTableConfig;

/* The nearest setting on the table or its ancestors. */
extern StatsxTableConfig statsx_config_read(Oid relid);

/* The same without waiting for a lock or raising an error. */
extern bool statsx_config_try_read(Oid relid, StatsxTableConfig *config);

/* The window in microseconds, with statsx.canary_window applied. */
extern int64 statsx_config_window(const StatsxTableConfig *config);

/* Both replan the table and everything below it. */
extern void statsx_config_set_window(Oid relid, int64 canary_window);
extern void statsx_config_set_lock(Oid relid, bool locked);

/* Raises the error that refuses to replace a locked table's statistics. */
extern void statsx_require_unlocked(Oid relid);

/* The notice for one that is passed over among several. */
extern void statsx_report_locked(Oid relid);

/* Has the table itself any setting?  False if finding out means waiting. */
extern bool statsx_config_exists(Oid relid);

/* Removes a dropped table's settings, but leaves to the sweep what would mean waiting. */
extern void statsx_config_try_remove(Oid relid);

/* Removes the settings of tables that no longer exist. */
extern void statsx_config_sweep(void);

/* Are the tables there, and as this library expects them? */
extern bool statsx_config_intact(void);

#endif
