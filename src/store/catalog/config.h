/*
 * config.h
 *    What users have asked for on a table: a canary window, a lock, histogram
 *    sizes and column groups.  Each covers the partitions and children below it.
 *
 * They are dumped by pg_dump, so columns are kept by name.
 */
#ifndef STATSX_STORE_CATALOG_CONFIG_H
#define STATSX_STORE_CATALOG_CONFIG_H

#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"

#include "store/format/version.h"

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

typedef struct StatsxDeclaration
{
	StatsxMethod kind;	/* STATSX_HISTOGRAM or STATSX_GROUP */
	Bitmapset *attnums; /* in the table that was asked about */
	int buckets;		/* for a histogram */
	int mcv_size;
	char *properties; /* a JSON object, or NULL */
} StatsxDeclaration;

/* StatsxDeclaration of the table and its ancestors; the nearest of each. */
extern List *statsx_declarations(Oid relid);
extern const StatsxDeclaration *statsx_find_declaration(const List *declarations, StatsxMethod kind,
														const Bitmapset *attnums);
extern void statsx_declare(Oid relid, const StatsxDeclaration *declaration);
extern bool statsx_undeclare(Oid relid, StatsxMethod kind, const Bitmapset *attnums);

/* Those made on the table itself. */
extern List *statsx_own_declarations(Oid relid);

/* The column sets, as Bitmapset, that are not to be learnt as groups again.  Declaring lifts it. */
extern List *statsx_dropped_groups(Oid relid);
extern void statsx_declare_dropped_group(Oid relid, const Bitmapset *attnums);

/* Has the table itself any?  False if finding out means waiting. */
extern bool statsx_config_exists(Oid relid);
extern bool statsx_declarations_exist(Oid relid);

/* See statsx_catalog_try_lock(). */
extern bool statsx_config_try_lock(void);
extern bool statsx_declarations_try_lock(void);

/* Follow DDL.  A NULL new_name drops what involves the column. */
extern void statsx_declarations_rename(Oid relid, const char *old_name, const char *new_name);

/* These leave to the sweep what another transaction is changing. */
extern void statsx_declarations_remove(Oid relid);
extern void statsx_config_remove(Oid relid);

/* Removes the settings and declarations of tables that no longer exist. */
extern void statsx_config_sweep(void);
extern void statsx_declarations_sweep(void);

/* Are the tables there, and as this library expects them? */
extern bool statsx_config_intact(void);
extern bool statsx_declarations_intact(void);

#endif
