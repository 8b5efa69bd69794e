/*
 * collectable.h
 *    Which relations can have statistics.
 */
#ifndef STATSX_STORE_CATALOG_COLLECTABLE_H
#define STATSX_STORE_CATALOG_COLLECTABLE_H

#include "nodes/pg_list.h"

/* Is it a user's table, materialized view or foreign table that this backend can read? */
extern bool statsx_is_collectable(Oid relid);

/* Raises an error if not. */
extern void statsx_require_collectable(Oid relid);

/* The same, and locks the table with AccessShareLock. */
extern void statsx_require_table(Oid relid);

/* OIDs of the table and of all below it that can have statistics.  Takes no lock. */
extern List *statsx_tree_tables(Oid relid);

/* Another extension's own table is left alone, unless a user names it. */
extern bool statsx_is_extension_table(Oid relid);

#endif
