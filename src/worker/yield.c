/*
 * yield.c
 *    Interrupts the background tasks that hold up DDL.
 *
 * A collection releases its locks about once a second, but cannot while it
 * scans a foreign table or is inside a slow function.  Nor can it ask whether
 * anybody waits, as its AccessShareLock is not in the main lock table.  So the
 * launcher reads all locks, but only while such a transaction is overdue.
 */
#include "postgres.h"

#include "storage/lock.h"
#include "utils/timestamp.h"

#include "queue/task_dispatch.h"
#include "worker/yield.h"

#define OVERDUE_MS 1200
#define POLL_MS 500

static bool
is_awaited(const LockData *locks, const LOCKTAG *tag)
{
	for (int i = 0; i < locks->nelements; i++)
		if (locks->locks[i].waitLockMode == AccessExclusiveLock &&
			memcmp(&locks->locks[i].locktag, tag, sizeof(LOCKTAG)) == 0)
			return true;
	return false;
}

static void
interrupt_blockers(const List *workers)
{
	const LockData *locks = GetLockStatusData();

	for (int i = 0; i < locks->nelements; i++)
	{
		const LockInstanceData *lock = &locks->locks[i];

		if (lock->holdMask != 0 && list_member_int(workers, lock->pid) &&
			is_awaited(locks, &lock->locktag))
			statsx_task_interrupt(lock->pid);
	}
}

TimestampTz
statsx_yield_to_ddl(TimestampTz now)
{
	static TimestampTz next_poll;
	List *overdue;

	if (now < next_poll)
		return next_poll;
	if (statsx_task_workers(DT_NOEND) == NIL)
		return DT_NOEND;
	overdue = statsx_task_workers(TimestampTzPlusMilliseconds(now, -OVERDUE_MS));
	if (overdue != NIL)
		interrupt_blockers(overdue);
	next_poll = TimestampTzPlusMilliseconds(now, POLL_MS);
	return next_poll;
}
