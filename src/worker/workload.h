/*
 * workload.h
 *    Lets what was observed of the workload shape automatic collection.
 */
#ifndef STATSX_WORKLOAD_H
#define STATSX_WORKLOAD_H

extern void statsx_workload_init(void);

#endif
