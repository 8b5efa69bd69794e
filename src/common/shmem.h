/*
 * shmem.h
 *    Fixed shared memory for the subsystems that need it.
 */
#ifndef STATSX_COMMON_SHMEM_H
#define STATSX_COMMON_SHMEM_H

#include "storage/lwlock.h"

typedef struct StatsxShmemArea
{
	const char *name; /* also names its lock tranche */
	Size size;
	Size size_per_backend;
	void **address; /* where to put the area's address */
	bool unzeroed;	/* not zeroed, so that its pages take no memory until they are used */
	int nlocks;
	LWLock **lock;		  /* and that of its one lock */
	LWLockPadded **locks; /* or of all its locks */
	void (*init)(void);	  /* optional; called when the area is new */
} StatsxShmemArea;

/* Call from an init function. */
extern void statsx_shmem_register(StatsxShmemArea area);

extern void statsx_shmem_request(void);
extern void statsx_shmem_attach(void);

#endif
