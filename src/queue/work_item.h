/*
 * work_item.h
 *    Small pieces of work that a backend leaves to a background worker.
 *
 * Requests live in shared memory, so a restart forgets them.
 */
#ifndef STATSX_QUEUE_WORK_ITEM_H
#define STATSX_QUEUE_WORK_ITEM_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "storage/latch.h"

/* One kind of work item; define it once, in static storage. */
typedef struct StatsxWorkItem
{
	const char *name;

	/*
	 * Runs as a superuser in the requester's database, inside a transaction
	 * that has a snapshot and commits afterwards.  The table may be gone.  An
	 * error is logged and ends the work item, except that one which waited a
	 * second for a lock, or found no worker slot, is tried again.
	 */
	void (*run)(Oid relid, int64 argument);

	bool at_every_check;	/* also runs, with zeros, after start-up and each check_interval */
	bool without_extension; /* runs even where statsx_available() is false */
	bool fresh_settings;	/* runs only in a worker that connected after it fell due */
	bool lengthy;			/* makes its own transactions; one such runs at a time */
} StatsxWorkItem;

/* Call from an init function. */
extern void statsx_work_item_register(const StatsxWorkItem *work_item);

/*
 * Has the work item run in this database at that time; 0 is at once.  Equal
 * requests are run once, at the earliest of their times.  It touches only
 * shared memory and raises no error, so it is safe in any hook and during
 * abort; a rollback does not undo it.  False on a standby, or if too many wait.
 */
extern bool statsx_work_item_request(const StatsxWorkItem *work_item, Oid relid, int64 argument,
									 TimestampTz when);

/* The rest is for the launcher and its workers. */

typedef struct StatsxWorkItemCall
{
	const StatsxWorkItem *work_item;
	Oid relid;
	int64 argument;
} StatsxWorkItemCall;

/* What the launcher learns from the queues. */
typedef struct StatsxDueWork
{
	TimestampTz now;
	List *databases;  /* OIDs of those with work that a worker could start now */
	TimestampTz next; /* when more becomes due */
} StatsxDueWork;

extern void statsx_work_item_init(void);
extern void statsx_launcher_set_latch(Latch *latch);
extern void statsx_launcher_wake(void);

/* Notes work in a database that is due at that time. */
extern void statsx_due_work_add(StatsxDueWork *due_work, Oid dbid, TimestampTz due);
extern void statsx_work_item_find_due(StatsxDueWork *due_work);

/* Requests the work item at once in each of these databases that has no request of its kind. */
extern void statsx_work_item_request_missing(const StatsxWorkItem *work_item, const List *databases,
											 int64 argument);

/* Makes the requests of one kind due now, in one database or, for InvalidOid, in all. */
extern void statsx_work_item_make_due(const StatsxWorkItem *work_item, Oid dbid);
extern void statsx_work_item_request_periodic(void);

/* Takes a due request of this database.  End it with one of the two calls below. */
extern bool statsx_work_item_take(bool lengthy, StatsxWorkItemCall *call);
extern void statsx_work_item_done(void);
extern void statsx_work_item_put_back(TimestampTz when);

extern void statsx_work_item_forget_database(Oid dbid);
extern void statsx_work_item_postpone_database(Oid dbid, TimestampTz until);

#endif
