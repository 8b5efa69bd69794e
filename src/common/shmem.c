/*
 * shmem.c
 *    Requests and attaches the registered shared-memory areas.
 */
#include "postgres.h"

#include "storage/ipc.h"
#include "storage/shmem.h"

#include "common/shmem.h"

#define MAX_AREAS 16

static const StatsxShmemArea *areas[MAX_AREAS];
static int nareas;

void
statsx_shmem_request(void)
{
	for (int i = 0; i < nareas; i++)
	{
		RequestAddinShmemSpace(areas[i]->size());
		if (areas[i]->nlocks > 0)
			RequestNamedLWLockTranche(areas[i]->name, areas[i]->nlocks);
	}
}

void
statsx_shmem_attach(void)
{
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
	areas[nareas++] = area;
}
