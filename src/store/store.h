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

#include "store/catalog/storage.h"
#include "store/format/version.h"

/* Are the store's tables there, and as this library expects them?  DDL must not fail if not. */
extern bool statsx_store_intact(void);

/* StatsxHeader of one table, inherited or not, by descending rank. */
extern List *statsx_store_headers(Oid relid, bool inherited);

/* The same without waiting for a lock or raising an error; false if the store is unreadable. */
extern bool statsx_store_try_headers(Oid relid, bool inherited, List **headers);

/* Waits for no lock, and says yes if it would have to. */
extern bool statsx_may_have_versions(Oid relid, bool inherited);

/* StatsxHeader of every permanent table, by relid; those of dropped tables included. */
extern List *statsx_store_all_headers(void);

/* NULL if the table has no version of that id. */
extern StatsxHeader *statsx_store_find(Oid relid, int64 id);

/* The live header of highest rank, canary or not; NULL if there is none. */
extern StatsxHeader *statsx_store_newest(Oid relid, bool inherited);
extern StatsxHeader *statsx_first_live(const List *headers);

/* A rank above all that were given so far. */
extern int64 statsx_store_next_rank(void);

/*
 * Lets change() edit the current state of a header, and stores the result.
 * Returns false if the version is gone.  With replan off, no plan is dropped
 * and other backends may go on seeing the old header.
 */
extern bool statsx_store_update(const StatsxHeader *header, StatsxHeaderChange change, void *arg,
								bool replan);

/* Stores the parts that were put in a version under a header, and adds to that header's size. */
extern void statsx_add_parts(const StatsxVersion *version, StatsxHeader *header);

/* Copies a listed part into another version of the table, and adds to that header's size. */
extern void statsx_copy_part(const StatsxHeader *from, const StatsxStoredPart *listed,
							 StatsxHeader *to);

/* A change to a stored version, in place.  Every field may be zero. */
typedef struct StatsxRevision
{
	StatsxHeaderChange change;
	StatsxPartTest obsolete;	/* the parts to remove */
	void *arg;					/* for those two */
	const StatsxVersion *added; /* has the parts to add, as of its header's collected_at */
	bool keeps_plans;			/* no estimate changes */
} StatsxRevision;

/* False, with nothing done, if the version is gone or another transaction is changing it. */
extern bool statsx_try_revise(const StatsxHeader *header, const StatsxRevision *revision);

extern bool statsx_any_part(const StatsxStoredPart *part, const void *arg);

/* Retires all the table's live versions, so that stock statistics apply.  Waits for no row. */
extern void statsx_store_retire(Oid relid, const char *reason);

/* These skip, and return false for, a version that another transaction is changing. */
extern bool statsx_store_remove(const StatsxHeader *header);
extern bool statsx_store_try_purge_sample(const StatsxHeader *header);

/* So does this.  The second argument holds the new sample with its stamp. */
extern bool statsx_store_try_replace_sample(const StatsxHeader *header,
											const StatsxVersion *sample);

/* Removes all the table's versions.  It need not exist any more. */
extern void statsx_store_remove_all(Oid relid);

#endif
