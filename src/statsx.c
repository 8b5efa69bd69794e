/*
 * statsx.c
 *    Starts each subsystem when the server loads the library.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"

#include "api/auto/ddl_trigger.h"
#include "api/commands/erase.h"
#include "api/commands/installation.h"
#include "common/settings.h"
#include "common/shared_cache.h"
#include "estimate/dynamic/activity.h"
#include "estimate/dynamic/block_sample_cache.h"
#include "hooks.h"
#include "observe/execution.h"
#include "planner/approximate.h"
#include "planner/override.h"
#include "planner/routine.h"
#include "queue/task_table.h"
#include "queue/task_xact.h"
#include "queue/work_item.h"
#include "store/apply_pending.h"
#include "store/cache.h"
#include "store/catalog/catalog.h"
#include "store/catalog/pins.h"
#include "worker/launcher.h"
#include "worker/pool.h"
#include "worker/schedule/check.h"
#include "worker/schedule/cron.h"
#include "worker/schedule/trial_clock.h"
#include "worker/schedule/workload.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

/* A transaction callback that is registered later runs earlier, so the order below matters. */
void
_PG_init(void)
{
	/* CREATE EXTENSION loads the library too, and must succeed so that restores work. */
	if (!process_shared_preload_libraries_in_progress)
		return;
	statsx_preloaded = true;
	statsx_settings_init();
	statsx_shared_cache_init();
	statsx_catalog_init();
	statsx_cache_init();
	statsx_pins_init();
	statsx_pending_init();
	statsx_approximate_init();
	statsx_override_init();
	statsx_routine_init();
	statsx_activity_init();
	statsx_block_sample_cache_init();
	statsx_observe_init();
	statsx_erasure_init();
	statsx_installation_init();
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
	statsx_install_hooks();
}
