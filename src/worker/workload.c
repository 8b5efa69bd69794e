/*
 * workload.c
 *    Lets what was observed of the workload shape automatic collection.
 */
#include "postgres.h"

#include "worker/workload.h"

void
statsx_workload_init(void)
{
}
