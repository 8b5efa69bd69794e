/*
 * store.h
 *    The stored versions of each table.
 *
 * Everything here is transactional.  Every change is visible when the call
 * returns, and replans the table's cached plans in all backends at commit.  A
 * temporary table's versions live in its backend's memory, behind the same
 * calls.  Callers check privileges.
 */
#ifndef STATSX_STORE_H
#define STATSX_STORE_H

#include "store/version.h"

/* Are the store's tables there, and as this library expects them?  DDL must not fail if not. */
extern bool statsx_store_intact(void);

/* Is the table's main line of versions, the one that views show, the inherited one? */
extern bool statsx_main_line(Oid relid);

/* StatsxHeader of one line, by descending rank. */
extern List *statsx_store_headers(Oid relid, bool inherited);

/* The same without waiting for a lock or raising an error; false if the store is unreadable. */
extern bool statsx_store_try_headers(Oid relid, bool inherited, List **headers);

/* StatsxHeader of every permanent table, by relid; those of dropped tables included. */
extern List *statsx_store_all_headers(void);

/* The live header of highest rank, canary or not; NULL if there is none. */
extern StatsxHeader *statsx_store_newest(Oid relid, bool inherited);

/*
 * May a user who can read the table's columns see their values in this version?
 * Any but the newest may hold values that were deleted before the user was given
 * access, so those are for the table's owner.  Counts are not secret.
 */
extern bool statsx_may_see_values(const StatsxHeader *header);

/*
 * Stores a version that was filled with statsx_version_put(), as the newest,
 * and completes its header: id, rank, size and canary window.  With a base it
 * carries forward the base's parts that the version does not have, except the
 * row sample if it has one of its own.  Waits for no other collection.
 */
extern void statsx_store_add(StatsxVersion *version, const StatsxHeader *base);

/*
 * Call right after adding a version that took time to make.  known is what was the
 * newest version, or NULL, when that began; unlocked says that the table's lock is
 * not kept until commit.  What has happened since is then made up for at commit.
 */
extern void statsx_store_note_origin(const StatsxHeader *added, const StatsxHeader *known,
									 bool unlocked);

/* Has stock ANALYZE left statistics for any column? */
extern bool statsx_has_stock_statistics(Oid relid, bool inherited);

/* A rank above all that were given so far. */
extern int64 statsx_store_next_rank(void);

/*
 * Lets change() edit the current state of a header, and stores the result.
 * Returns false if the version is gone.  With replan off, no plan is dropped
 * and other backends may go on seeing the old header.
 */
extern bool statsx_store_update(const StatsxHeader *header,
								void (*change)(StatsxHeader *header, void *arg), void *arg,
								bool replan);

/* Retires every live version of both lines, so that stock statistics apply. */
extern void statsx_store_retire(Oid relid, const char *reason);

/* These two skip, and return false for, a version that another transaction is changing. */
extern bool statsx_store_remove(const StatsxHeader *header);
extern bool statsx_store_try_purge_sample(const StatsxHeader *header);

/* Removes every version of both lines.  The table need not exist any more. */
extern void statsx_store_remove_all(Oid relid);

/* Removes the row samples, or the parts that involve one column, from every version. */
extern void statsx_store_purge_samples(Oid relid);
extern void statsx_store_purge_column(Oid relid, AttrNumber attnum);

/* Drops cached plans and statistics of the table, if it exists, in every backend at commit. */
extern void statsx_store_invalidate(Oid relid);

#endif
