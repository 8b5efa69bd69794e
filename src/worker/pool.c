/*
 * pool.c
 *    Slots for workers, in shared memory.
 *
 * DROP DATABASE and its like fail if any process stays connected for five
 * seconds, and the server makes way only with autovacuum's workers.  Ours are
 * evicted from here.
 */
#include "postgres.h"

#include <signal.h>

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "common/settings.h"
#include "common/shmem.h"
#include "queue/work_item.h"
#include "worker/pool.h"

/* By then the command holds the database's lock, which keeps workers out by itself. */
#define BAR_MS 6000
#define MAX_BARS 32

#define EVICTION_POLL_MS 10
#define EVICTION_TIMEOUT_MS 3000

typedef struct WorkerSlot
{
	Oid dbid; /* InvalidOid if it is free */
	int pid;  /* 0 before the worker starts and after it exits */
	bool connected;
	bool busy; /* with a task or a check, so that it does no short work */
} WorkerSlot;

typedef struct Bar
{
	Oid dbid;
	TimestampTz until;
} Bar;

typedef struct Pool
{
	WorkerSlot slots[STATSX_MAX_WORKERS];
	Bar bars[MAX_BARS];
} Pool;

static Pool *shared;
static LWLock *lock;
static WorkerSlot *my_slot;

void
statsx_pool_init(void)
{
	statsx_shmem_register((StatsxShmemArea){.name = "statsx workers",
											.size = sizeof(Pool),
											.address = (void **) &shared,
											.nlocks = 1,
											.lock = &lock});
}

static bool
is_barred(Oid dbid)
{
	for (int i = 0; i < MAX_BARS; i++)
		if (shared->bars[i].dbid == dbid && shared->bars[i].until > GetCurrentTimestamp())
			return true;
	return false;
}

bool
statsx_pool_is_barred(Oid dbid)
{
	bool barred;

	LWLockAcquire(lock, LW_SHARED);
	barred = is_barred(dbid);
	LWLockRelease(lock);
	return barred;
}

bool
statsx_pool_is_locked_out(Oid dbid)
{
	const PGPROC *worker;
	int pid = 0;

	LWLockAcquire(lock, LW_SHARED);
	for (int i = 0; i < STATSX_MAX_WORKERS; i++)
		if (shared->slots[i].dbid == dbid && !shared->slots[i].connected)
			pid = shared->slots[i].pid;
	LWLockRelease(lock);
	worker = BackendPidGetProc(pid);
	return worker != NULL && worker->waitLock != NULL;
}

int
statsx_pool_reserve(Oid dbid)
{
	int room = statsx_settings.max_running_tasks + STATSX_SPARE_WORKERS;
	bool served = false;
	int slot = -1;

	LWLockAcquire(lock, LW_EXCLUSIVE);
	for (int i = 0; i < STATSX_MAX_WORKERS; i++)
	{
		if (OidIsValid(shared->slots[i].dbid))
			room--;
		else if (shared->slots[i].pid == 0)
			slot = i;
		served |= shared->slots[i].dbid == dbid && !shared->slots[i].busy;
	}
	if (served || room <= 0)
		slot = -1;
	if (slot >= 0)
		shared->slots[slot] = (WorkerSlot){.dbid = dbid};
	LWLockRelease(lock);
	return slot;
}

bool
statsx_pool_release(int slot)
{
	bool connected;

	LWLockAcquire(lock, LW_EXCLUSIVE);
	connected = shared->slots[slot].connected;
	shared->slots[slot].dbid = InvalidOid;
	LWLockRelease(lock);
	return connected;
}

void
statsx_pool_clear(void)
{
	for (int slot = 0; slot < STATSX_MAX_WORKERS; slot++)
		statsx_pool_release(slot);
}

static void
release_slot(int code, Datum arg)
{
	LWLockAcquire(lock, LW_EXCLUSIVE);
	my_slot->pid = 0;
	LWLockRelease(lock);
	statsx_launcher_wake();
}

bool
statsx_pool_enter(int slot, Oid dbid)
{
	LWLockAcquire(lock, LW_EXCLUSIVE);
	if (shared->slots[slot].dbid == dbid && shared->slots[slot].pid == 0 && !is_barred(dbid))
	{
		my_slot = &shared->slots[slot];
		my_slot->pid = MyProcPid;
	}
	LWLockRelease(lock);
	if (my_slot != NULL)
		before_shmem_exit(release_slot, 0);
	return my_slot != NULL;
}

void
statsx_pool_connected(void)
{
	LWLockAcquire(lock, LW_EXCLUSIVE);
	my_slot->connected = true;
	LWLockRelease(lock);
}

void
statsx_pool_set_busy(bool busy)
{
	LWLockAcquire(lock, LW_EXCLUSIVE);
	my_slot->busy = busy;
	LWLockRelease(lock);
	statsx_launcher_wake();
}

static void
bar_until(Oid dbid, TimestampTz until)
{
	Bar *bar = &shared->bars[0];

	LWLockAcquire(lock, LW_EXCLUSIVE);
	for (int i = 1; i < MAX_BARS && bar->dbid != dbid; i++)
		if (shared->bars[i].dbid == dbid || shared->bars[i].until < bar->until)
			bar = &shared->bars[i];
	*bar = (Bar){dbid, until};
	LWLockRelease(lock);
}

/* Returns how many there were. */
static int
stop_workers(Oid dbid)
{
	int count = 0;

	LWLockAcquire(lock, LW_SHARED);
	for (int i = 0; i < STATSX_MAX_WORKERS; i++)
	{
		if (shared->slots[i].dbid != dbid)
			continue;
		if (shared->slots[i].pid != 0)
			kill(shared->slots[i].pid, SIGTERM);
		count++;
	}
	LWLockRelease(lock);
	return count;
}

void
statsx_pool_evict(Oid dbid)
{
	bar_until(dbid, TimestampTzPlusMilliseconds(GetCurrentTimestamp(), BAR_MS));

	/* DROP DATABASE WITH (FORCE) would refuse to end a superuser's process, so wait. */
	for (int ms = 0; ms < EVICTION_TIMEOUT_MS && stop_workers(dbid) > 0; ms += EVICTION_POLL_MS)
	{
		WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, EVICTION_POLL_MS, PG_WAIT_EXTENSION);
		CHECK_FOR_INTERRUPTS();
	}
}

void
statsx_pool_readmit(Oid dbid)
{
	bar_until(dbid, 0);
	statsx_launcher_wake();
}
