/*
 * shmem.c
 *    Requests and attaches the registered shared-memory areas.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "common/shmem.h"

#define MAX_AREAS 16

static const StatsxShmemArea *areas[MAX_AREAS];
static int nareas;

static shmem_request_hook_type previous_request;
static shmem_startup_hook_type previous_startup;

static void
request_areas(void)
{
	if (previous_request)
		previous_request();
	for (int i = 0; i < nareas; i++)
	{
		RequestAddinShmemSpace(areas[i]->size());
		if (areas[i]->nlocks > 0)
			RequestNamedLWLockTranche(areas[i]->name, areas[i]->nlocks);
	}
}

static void
attach_areas(void)
{
	if (previous_startup)
		previous_startup();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	for (int i = 0; i < nareas; i++)
		areas[i]->attach(areas[i]->nlocks > 0 ? GetNamedLWLockTranche(areas[i]->name) : NULL);
	LWLockRelease(AddinShmemInitLock);
}

void
statsx_shmem_register(const StatsxShmemArea *area)
{
	if (nareas == MAX_AREAS)
		elog(ERROR, "too many statsx shared-memory areas");
	if (nareas == 0)
	{
		previous_request = shmem_request_hook;
		shmem_request_hook = request_areas;
		previous_startup = shmem_startup_hook;
		shmem_startup_hook = attach_areas;
	}
	areas[nareas++] = area;
}
