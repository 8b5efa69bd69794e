/*
 * access.h
 *    Who may change and see statistics.  All are about the current user, and
 *    answer false for a table that no longer exists.
 */
#ifndef STATSX_ACCESS_H
#define STATSX_ACCESS_H

#include "access/attnum.h"
#include "nodes/bitmapset.h"

/* Whoever may ANALYZE it. */
extern bool statsx_may_analyze(Oid relid);

/* The same for a table that is reached through its parent; warns that it is skipped if not. */
extern bool statsx_may_analyze_member(Oid relid);

/* Status and health, but no values: also pg_monitor, and whoever may read a column. */
extern bool statsx_may_see_status(Oid relid);

/* The rule of pg_stats: column privilege, and no row-level security in force. */
extern bool statsx_may_see_column(Oid relid, AttrNumber attnum);
extern bool statsx_may_see_columns(Oid relid, const Bitmapset *attnums);

/* Is it a user's table, materialized view or foreign table that this backend can read? */
extern bool statsx_is_collectable(Oid relid);

/* Locks the table with AccessShareLock; raises an error unless it is collectable. */
extern void statsx_require_table(Oid relid);

/* Raises an error unless it is collectable and the user may analyze it.  Takes no lock. */
extern void statsx_require_analyzable(Oid relid, const char *action);

/* Both, and checks that the transaction may write. */
extern void statsx_require_maintainable(Oid relid, const char *action);

#endif
