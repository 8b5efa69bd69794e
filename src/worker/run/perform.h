/*
 * perform.h
 *    The work of a task, whichever process runs it.
 */
#ifndef STATSX_WORKER_RUN_PERFORM_H
#define STATSX_WORKER_RUN_PERFORM_H

#include "queue/task.h"

/*
 * Collects, prunes the history, and has the parents merged after commit.  It
 * updates the task's method and counts, and reports progress to its slot, which
 * may be NULL.  Returns the properties as applied.
 */
extern const char *statsx_perform(StatsxTask *task, StatsxTask *slot);

/* Is this process inside statsx_perform()? */
extern bool statsx_is_performing(void);

#endif
