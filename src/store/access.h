/*
 * access.h
 *    Who may change and see statistics.  All are about the current user, and
 *    answer false for a table that no longer exists.
 */
#ifndef STATSX_STORE_ACCESS_H
#define STATSX_STORE_ACCESS_H

#include "store/catalog/collectable.h"
#include "store/format/parts.h"

/* Whoever may ANALYZE it. */
extern bool statsx_may_analyze(Oid relid);

/* The same for a table that is reached through its parent; warns that it is skipped if not. */
extern bool statsx_may_analyze_member(Oid relid);

/* Status and health, but no values: also pg_monitor, and whoever may read a column. */
extern bool statsx_may_see_status(Oid relid);

/*
 * The rule of pg_stats: column privilege, and no row-level security in force.
 * Also statsx_may_see_version() of the table's newest version.
 */
extern bool statsx_may_see_column(Oid relid, AttrNumber attnum);
extern bool statsx_may_see_columns(Oid relid, const Bitmapset *attnums);

/* All of its columns and rows, as an export requires. */
extern bool statsx_may_read_all(Oid relid);

/* Do the foreign tables that it was read from, if any, show the user the same rows? */
extern bool statsx_may_see_version(StatsxVersion *version);

/*
 * May a user who can read the table's columns see their values in this version?
 * Any but the newest may hold values that were deleted before the user was given
 * access, so those are for the table's owner.  Counts are not secret.
 */
extern bool statsx_may_see_values(const StatsxHeader *header);

/* Sampled rows, of which some may have been deleted since, are for the owner of its whole tree. */
extern bool statsx_may_see_sampled_rows(Oid relid);

/* How many of a group's first combinations may be shown; one that occurs once is such a row. */
extern int statsx_visible_combinations(Oid relid, const StatsxGroup *group);

/* Raises an error unless it is collectable and the user may analyze it.  Takes no lock. */
extern void statsx_require_analyzable(Oid relid, const char *action);

/* The same, and that the transaction may write.  Locks the table with AccessShareLock. */
extern void statsx_require_maintainable(Oid relid, const char *action);

#endif
