/*
 * task_log.h
 *    The table statsx.task_log: tasks that are over, and a provisional row for
 *    those that are not, which is all that a crash leaves of them.
 */
#ifndef STATSX_QUEUE_TASK_LOG_H
#define STATSX_QUEUE_TASK_LOG_H

#include "queue/task.h"

typedef struct StatsxLoggedTask
{
	StatsxTask task;
	char *properties; /* a JSON object */
} StatsxLoggedTask;

typedef void (*StatsxTaskVisitor)(const StatsxLoggedTask *entry, void *arg);

/*
 * Logs the task's end or, if it is not over, its provisional row; either only
 * once.  Without properties, those of the request are logged.
 */
extern void statsx_task_log(const StatsxTask *task, const char *properties);

/* Visits each task of this database once, whether shared memory or the log knows it best. */
extern void statsx_task_visit(StatsxTaskVisitor visit, void *arg);

/* Removes what is older than statsx.status_retention. */
extern void statsx_task_log_expire(void);

#endif
