/*
 * run.c
 *    Runs a collection as a task.
 */
#include "postgres.h"

#include "store/catalog.h"
#include "worker/run.h"

int64
statsx_run_now(const StatsxRequest *request)
{
	const StatsxManner manner = {0};

	statsx_collect(request, &manner);
	return statsx_catalog_nextval("task_id");
}

int64
statsx_run_later(const StatsxRequest *request)
{
	elog(ERROR, "background tasks are not available");
}

void
statsx_merge_parents_later(Oid relid)
{
}
