/*
 * history.h
 *    Finds earlier versions, and puts them back in force.
 *    Callers check privileges.
 */
#ifndef STATSX_STORE_HISTORY_H
#define STATSX_STORE_HISTORY_H

#include "store/format/version.h"

/* Why a plain ANALYZE retired a version, which may be restored like one that was replaced. */
#define STATSX_RETIRED_BY_ANALYZE "ANALYZE made newer statistics"

/* The table's version of that number, inherited or not; raises an error if there is none. */
extern const StatsxHeader *statsx_version_by_id(Oid relid, int64 id);

/* These three return NULL if there is none.  For a parent, the first two are inherited. */
extern const StatsxHeader *statsx_previous_stable(Oid relid);
extern const StatsxHeader *statsx_stable_as_of(Oid relid, TimestampTz moment);

/* Which of a table's headers the stable arm used at that moment, if it still can; or NULL. */
extern const StatsxHeader *statsx_planned_with(const List *headers, TimestampTz moment);

/* Those of a table's headers that any of these StatsxPin plans with. */
extern List *statsx_pinned_versions(const List *pins, const List *headers);

/* The version of a table below a parent that went into the parent's version. */
extern const StatsxHeader *statsx_version_merged_into(Oid relid, bool inherited,
													  const StatsxHeader *parent);

/* True, with a notice, if a table below top is under a lock other than top's. */
extern bool statsx_skip_locked_member(Oid relid, Oid top);

/* Puts the version in force at once, and with it its contemporaries in the tree below. */
extern void statsx_restore(const StatsxHeader *header);

#endif
