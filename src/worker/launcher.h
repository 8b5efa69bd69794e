/*
 * launcher.h
 *    The one permanent process, which starts a worker wherever there is work.
 */
#ifndef STATSX_WORKER_LAUNCHER_H
#define STATSX_WORKER_LAUNCHER_H

extern void statsx_launcher_init(void);

extern PGDLLEXPORT void statsx_launcher_main(Datum argument);

#endif
