/*
 * store.h
 *    The stored versions of each table.
 *
 * Everything here is transactional.  Every change is visible when the call
 * returns, and replans the table's cached plans in all backends at commit.  A
 * temporary table's versions live in its backend's memory, behind the same
 * calls.  Callers check privileges.
 */
#ifndef STATSX_STORE_STORE_H
#define STATSX_STORE_STORE_H

#include "store/format/version.h"

/* Are the store's tables there, and as this library expects them?  DDL must not fail if not. */
extern bool statsx_store_intact(void);

/* Is the table's main line of versions, the one that views show, the inherited one? */
extern bool statsx_main_line(Oid relid);

/* StatsxHeader of one line, by descending rank. */
extern List *statsx_store_headers(Oid relid, bool inherited);

/* The same without waiting for a lock or raising an error; false if the store is unreadable. */
extern bool statsx_store_try_headers(Oid relid, bool inherited, List **headers);

/* Waits for no lock, and says yes if it would have to. */
extern bool statsx_may_have_versions(Oid relid, bool inherited);

/* StatsxHeader of every permanent table, by relid; those of dropped tables included. */
extern List *statsx_store_all_headers(void);

/* The same of this session's temporary tables, in no order.  The first call is cheap. */
extern bool statsx_has_temporary_versions(void);
extern List *statsx_temporary_headers(void);

/* The live header of highest rank, canary or not; NULL if there is none. */
extern StatsxHeader *statsx_store_newest(Oid relid, bool inherited);

/* Is it the stable version of its line, or the canary? */
extern bool statsx_store_is_in_force(const StatsxHeader *header);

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

/* Retires the live versions of both lines, so that stock statistics apply.  Waits for no row. */
extern void statsx_store_retire(Oid relid, const char *reason);

/* These skip, and return false for, a version that another transaction is changing. */
extern bool statsx_store_remove(const StatsxHeader *header);
extern bool statsx_store_try_purge_sample(const StatsxHeader *header);

/* So do these.  The second argument holds the new parts: a sample with its stamp, or just that. */
extern bool statsx_store_try_replace_sample(const StatsxHeader *header,
											const StatsxVersion *sample);
extern bool statsx_store_try_replace_stamp(const StatsxHeader *header, const StatsxVersion *stamp);

/* Removes every version of both lines.  The table need not exist any more. */
extern void statsx_store_remove_all(Oid relid);

/* Drops cached plans and statistics of the table, if it exists, in every backend at commit. */
extern void statsx_store_invalidate(Oid relid);

#endif
