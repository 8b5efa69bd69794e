/*
 * shmem.h
 *    Fixed shared memory for the subsystems that need it.
 */
#ifndef STATSX_COMMON_SHMEM_H
#define STATSX_COMMON_SHMEM_H

#include "storage/lwlock.h"

typedef struct StatsxShmemArea
{
	const char *name;	/* also names its lock tranche */
	Size (*size)(void); /* everything that attach() allocates */
	int nlocks;
	/* Calls ShmemInitStruct() or ShmemInitHash(); AddinShmemInitLock is held. */
	void (*attach)(LWLockPadded *locks);
} StatsxShmemArea;

/* Call from an init function, with an area in static storage. */
extern void statsx_shmem_register(const StatsxShmemArea *area);

extern void statsx_shmem_request(void);
extern void statsx_shmem_attach(void);

#endif
