/*
 * history.h
 *    Ends canary windows and puts earlier versions back in force.
 *    Callers check privileges.
 */
#ifndef STATSX_STORE_HISTORY_H
#define STATSX_STORE_HISTORY_H

#include "store/format/version.h"

/* Why a plain ANALYZE retired a version, which may be restored like one that was replaced. */
#define STATSX_RETIRED_BY_ANALYZE "ANALYZE made newer statistics"

/* OIDs of the table and of all below it that can have statistics.  Takes no lock. */
extern List *statsx_tree_tables(Oid relid);

/* StatsxHeader of the canaries that are running on those tables. */
extern List *statsx_tree_canaries(Oid relid);

/*
 * These end a canary's window.  They return false if the version is gone or was withdrawn.
 * The parents' canaries that were merged from it are withdrawn with it; the caller has
 * the parents merged again.
 */
extern bool statsx_promote(const StatsxHeader *canary);
extern bool statsx_withdraw(const StatsxHeader *canary, StatsxStatus status, const char *reason);

/*
 * Sets the table's window, in microseconds.  Zero and STATSX_DEFAULT_WINDOW
 * also promote the canaries that it governed; a shorter one shortens their trials.
 */
extern void statsx_set_window(Oid relid, int64 window);

/* Locks the table.  A waiting canary is retired; returns how many were. */
extern int statsx_lock(Oid relid);

/* The table's version of that number, in either line; raises an error if there is none. */
extern const StatsxHeader *statsx_version_by_id(Oid relid, int64 id);

/* These three return NULL if there is none.  The first two look at the main line. */
extern const StatsxHeader *statsx_previous_stable(Oid relid);
extern const StatsxHeader *statsx_stable_as_of(Oid relid, TimestampTz moment);

/* The version of a line below a parent that went into the parent's version. */
extern const StatsxHeader *statsx_contemporary(Oid relid, bool inherited,
											   const StatsxHeader *parent);

/* True, with a notice, if a table below top is under a lock other than top's. */
extern bool statsx_pass_over_locked(Oid relid, Oid top);

/* Puts the version in force at once, and with it its contemporaries in the tree below. */
extern void statsx_restore(const StatsxHeader *header);

#endif
