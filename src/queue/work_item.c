/*
 * work_item.c
 *    The requested work items of all databases: an unordered array under one lock.
 *
 * A request stays in the array while it runs, so that it can be put back if
 * its worker is stopped.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "common/shmem.h"
#include "queue/work_item.h"

#define MAX_KINDS 16

/* Each database's next health check takes one, so others may fill only half. */
#define MAX_REQUESTS 16384

typedef struct Request
{
	int kind;
	Oid dbid;
	Oid relid;
	int worker; /* the process that runs it, or 0 */
	int64 argument;
	TimestampTz due;
} Request;

typedef struct WorkItems
{
	Latch *volatile launcher;
	int count;
	Request requests[MAX_REQUESTS];
} WorkItems;

static const StatsxWorkItem *kinds[MAX_KINDS];
static int nkinds;
static WorkItems *shared;
static LWLock *lock;

static Request *
end_of_requests(void)
{
	return shared->requests + shared->count;
}

void
statsx_work_item_init(void)
{
	statsx_shmem_register((StatsxShmemArea){.name = "statsx work items",
											.size = sizeof(WorkItems),
											.address = (void **) &shared,
											.nlocks = 1,
											.lock = &lock});
}

void
statsx_work_item_register(const StatsxWorkItem *work_item)
{
	if (nkinds == MAX_KINDS)
		elog(ERROR, "too many kinds of statsx work item");
	kinds[nkinds++] = work_item;
}

void
statsx_launcher_set_latch(Latch *latch)
{
	shared->launcher = latch;
}

void
statsx_launcher_wake(void)
{
	Latch *latch = shared->launcher;

	if (latch != NULL)
		SetLatch(latch);
}

static bool
append(const StatsxWorkItem *work_item, Request request)
{
	if (shared->count >= (work_item->lengthy ? MAX_REQUESTS : MAX_REQUESTS / 2))
		return false;
	while (request.kind < nkinds && kinds[request.kind] != work_item)
		request.kind++;
	if (request.kind == nkinds)
		return false;
	shared->requests[shared->count++] = request;
	return true;
}

static Request *
find_waiting(const StatsxWorkItem *work_item, Oid relid, int64 argument)
{
	for (Request *request = shared->requests; request < end_of_requests(); request++)
		if (kinds[request->kind] == work_item && request->dbid == MyDatabaseId &&
			request->relid == relid && request->argument == argument && request->worker == 0)
			return request;
	return NULL;
}

bool
statsx_work_item_request(const StatsxWorkItem *work_item, Oid relid, int64 argument,
						 TimestampTz when)
{
	Request *equal;
	bool sooner;

	if (shared == NULL || RecoveryInProgress())
		return false;
	LWLockAcquire(lock, LW_EXCLUSIVE);
	equal = find_waiting(work_item, relid, argument);
	if (equal == NULL)
		sooner = append(work_item, (Request){0, MyDatabaseId, relid, 0, argument, when});
	else
	{
		sooner = when < equal->due;
		equal->due = Min(equal->due, when);
	}
	LWLockRelease(lock);
	if (sooner)
		statsx_launcher_wake();
	return sooner || equal != NULL;
}

void
statsx_work_item_request_periodic(void)
{
	for (int i = 0; i < nkinds; i++)
		if (kinds[i]->at_every_check)
			statsx_work_item_request(kinds[i], InvalidOid, 0, 0);
}

void
statsx_work_item_request_missing(const StatsxWorkItem *work_item, const List *databases,
								 int64 argument)
{
	List *missing = list_copy(databases);
	ListCell *cell;

	LWLockAcquire(lock, LW_EXCLUSIVE);
	for (Request *request = shared->requests; request < end_of_requests(); request++)
		if (kinds[request->kind] == work_item)
			missing = list_delete_oid(missing, request->dbid);
	foreach(cell, missing)
		append(work_item, (Request){.dbid = lfirst_oid(cell), .argument = argument});
	LWLockRelease(lock);
	list_free(missing);
}

void
statsx_work_item_make_due(const StatsxWorkItem *work_item, Oid dbid)
{
	TimestampTz now = GetCurrentTimestamp();

	LWLockAcquire(lock, LW_EXCLUSIVE);
	for (Request *request = shared->requests; request < end_of_requests(); request++)
		if (kinds[request->kind] == work_item && (dbid == InvalidOid || request->dbid == dbid))
			request->due = now;
	LWLockRelease(lock);
	statsx_launcher_wake();
}

static bool
lengthy_is_running(void)
{
	for (Request *request = shared->requests; request < end_of_requests(); request++)
		if (request->worker != 0 && kinds[request->kind]->lengthy)
			return true;
	return false;
}

void
statsx_due_work_add(StatsxDueWork *due_work, Oid dbid, TimestampTz due)
{
	if (due <= due_work->now)
		due_work->databases = list_append_unique_oid(due_work->databases, dbid);
	else
		due_work->next = Min(due_work->next, due);
}

/* The lengthy request whose turn it is, due or not; NULL while one runs. */
static Request *
next_lengthy(void)
{
	Request *first = NULL;

	if (lengthy_is_running())
		return NULL;
	for (Request *request = shared->requests; request < end_of_requests(); request++)
		if (kinds[request->kind]->lengthy && (first == NULL || request->due < first->due))
			first = request;
	return first;
}

void
statsx_work_item_find_due(StatsxDueWork *due_work)
{
	const Request *lengthy;

	LWLockAcquire(lock, LW_SHARED);
	for (Request *request = shared->requests; request < end_of_requests(); request++)
		if (request->worker == 0 && !kinds[request->kind]->lengthy)
			statsx_due_work_add(due_work, request->dbid, request->due);
	lengthy = next_lengthy();
	if (lengthy != NULL)
		statsx_due_work_add(due_work, lengthy->dbid, lengthy->due);
	LWLockRelease(lock);
}

/* A process that began after a request fell due has the database's present settings. */
static bool
is_due_here(const Request *request, TimestampTz now)
{
	const StatsxWorkItem *work_item = kinds[request->kind];

	return request->due <=
		   (work_item->lengthy || work_item->fresh_settings ? MyStartTimestamp : now);
}

bool
statsx_work_item_take(bool lengthy, StatsxWorkItemCall *call)
{
	TimestampTz now = GetCurrentTimestamp();
	Request *taken = NULL;

	LWLockAcquire(lock, LW_EXCLUSIVE);
	for (Request *request = shared->requests; request < end_of_requests(); request++)
		if (request->dbid == MyDatabaseId && request->worker == 0 && is_due_here(request, now) &&
			kinds[request->kind]->lengthy == lengthy &&
			(taken == NULL || request->due < taken->due))
			taken = request;
	if (lengthy && lengthy_is_running())
		taken = NULL;
	if (taken != NULL)
	{
		taken->worker = MyProcPid;
		taken->due = DT_NOEND;
		*call = (StatsxWorkItemCall){kinds[taken->kind], taken->relid, taken->argument};
	}
	LWLockRelease(lock);
	return taken != NULL;
}

static Request *
my_request(void)
{
	for (Request *request = shared->requests; request < end_of_requests(); request++)
		if (request->worker == MyProcPid)
			return request;
	return NULL;
}

void
statsx_work_item_done(void)
{
	Request *mine;

	LWLockAcquire(lock, LW_EXCLUSIVE);
	mine = my_request();

	/* If it was made due while it ran, that was meant for its successor. */
	for (Request *request = shared->requests; request < end_of_requests(); request++)
		if (request->kind == mine->kind && request->dbid == mine->dbid && request->worker == 0)
			request->due = Min(request->due, mine->due);
	*mine = shared->requests[--shared->count];
	LWLockRelease(lock);
}

void
statsx_work_item_put_back(TimestampTz when)
{
	Request *mine;

	LWLockAcquire(lock, LW_EXCLUSIVE);
	mine = my_request();
	if (mine != NULL)
	{
		mine->worker = 0;
		mine->due = when;
	}
	LWLockRelease(lock);
}

void
statsx_work_item_forget_database(Oid dbid)
{
	LWLockAcquire(lock, LW_EXCLUSIVE);
	for (int i = shared->count - 1; i >= 0; i--)
		if (shared->requests[i].dbid == dbid && shared->requests[i].worker == 0)
			shared->requests[i] = shared->requests[--shared->count];
	LWLockRelease(lock);
}

void
statsx_work_item_postpone_database(Oid dbid, TimestampTz until)
{
	LWLockAcquire(lock, LW_EXCLUSIVE);
	for (Request *request = shared->requests; request < end_of_requests(); request++)
		if (request->dbid == dbid)
			request->due = Max(request->due, until);
	LWLockRelease(lock);
}
