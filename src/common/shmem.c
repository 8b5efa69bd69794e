/*
 * shmem.c
 *    Requests and attaches the registered shared-memory areas.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/shmem.h"

#include "common/shmem.h"

#define MAX_AREAS 24

static StatsxShmemArea areas[MAX_AREAS];
static int nareas;

void
statsx_shmem_register(StatsxShmemArea area)
{
	if (nareas == MAX_AREAS)
		elog(ERROR, "too many statsx shared-memory areas");
	areas[nareas++] = area;
}

void
statsx_shmem_request(void)
{
	for (StatsxShmemArea *area = areas; area < areas + nareas; area++)
	{
		/* MaxBackends was not known at registration. */
		RequestAddinShmemSpace(area->size + area->size_per_backend * MaxBackends);
		if (area->nlocks > 0)
			RequestNamedLWLockTranche(area->name, area->nlocks);
	}
}

void
statsx_shmem_attach(void)
{
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	for (StatsxShmemArea *area = areas; area < areas + nareas; area++)
	{
		Size size = area->size + area->size_per_backend * MaxBackends;
		bool found;

		*area->address = ShmemInitStruct(area->name, size, &found);
		if (area->lock != NULL)
			*area->lock = &GetNamedLWLockTranche(area->name)->lock;
		if (area->locks != NULL)
			*area->locks = GetNamedLWLockTranche(area->name);
		if (found)
			continue;
		if (!area->unzeroed)
			memset(*area->address, 0, size);
		if (area->init != NULL)
			area->init();
	}
	LWLockRelease(AddinShmemInitLock);
}
