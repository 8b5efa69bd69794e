/*
 * automatic.c
 *    Starts tasks, the launcher and the triggers of automatic collection.
 */
#include "postgres.h"

#include "api/auto/automatic.h"
#include "api/auto/ddl_trigger.h"
#include "queue/task_xact.h"
#include "worker/launcher.h"
#include "worker/pool.h"
#include "worker/schedule/check.h"
#include "worker/schedule/cron.h"
#include "worker/schedule/trial_clock.h"
#include "worker/schedule/workload.h"

void
statsx_automatic_init(void)
{
	statsx_work_item_init();
	statsx_task_init();
	statsx_task_xact_init();
	statsx_pool_init();
	statsx_check_init();
	statsx_cron_init();
	statsx_trial_clock_init();
	statsx_workload_init();
	statsx_launcher_init();
	statsx_ddl_trigger_init();
}
