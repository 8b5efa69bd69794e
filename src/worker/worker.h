/*
 * worker.h
 *    A short-lived process that does one database's work items and tasks.
 */
#ifndef STATSX_WORKER_WORKER_H
#define STATSX_WORKER_WORKER_H

extern PGDLLEXPORT void statsx_worker_main(Datum argument);

#endif
