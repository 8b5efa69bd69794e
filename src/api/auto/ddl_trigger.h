/*
 * ddl_trigger.h
 *    What DDL means for background work.
 */
#ifndef STATSX_API_AUTO_DDL_TRIGGER_H
#define STATSX_API_AUTO_DDL_TRIGGER_H

#include "catalog/objectaccess.h"

#include "api/commands/utility.h"

extern void statsx_ddl_trigger_init(void);

/* Drops the jobs of what is dropped, and has parents merged again whose members have changed. */
extern void statsx_tasks_follow_ddl(ObjectAccessType access, Oid class_id, Oid object, int sub_id,
									void *arg);

/* Jobs name their schemas and columns. */
extern void statsx_jobs_follow_rename(const RenameStmt *rename);

/* Runs the statement; if it needs a database to itself, our workers leave that meanwhile. */
extern void statsx_run_with_database_vacated(StatsxUtility *call);

/* Has a worker check the database once this transaction has committed. */
extern void statsx_check_after_commit(Oid dbid);

#endif
