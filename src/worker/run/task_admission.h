/*
 * task_admission.h
 *    A worker's short duties: to admit proposed tasks, and to log those of others.
 */
#ifndef STATSX_WORKER_RUN_TASK_ADMISSION_H
#define STATSX_WORKER_RUN_TASK_ADMISSION_H

#include "worker/schedule/needs_analyze.h"

/* Handles a batch of this database's tasks.  False if there were none. */
extern bool statsx_admit_and_log_tasks(void);

/*
 * Checks an automatic task of any kind, and makes it PENDING or deferred.  Returns
 * false if it is to be dropped instead.
 */
extern bool statsx_admit(StatsxCheckState *check, StatsxTask *task);

#endif
