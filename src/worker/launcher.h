/*
 * launcher.h
 *    The one permanent process, which starts a worker wherever there is work.
 */
#ifndef STATSX_WORKER_LAUNCHER_H
#define STATSX_WORKER_LAUNCHER_H

#include "postmaster/bgworker.h"

extern void statsx_launcher_init(void);

/* Describes a process of ours that starts at that function and is not restarted. */
extern BackgroundWorker statsx_describe_process(const char *type, const char *function);

extern PGDLLEXPORT void statsx_launcher_main(Datum argument);

#endif
