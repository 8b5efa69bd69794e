/*
 * statsx.c
 *    Starts each subsystem when the server loads the library.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"

#include "api/auto/automatic.h"
#include "api/bypass.h"
#include "api/commands/explain.h"
#include "api/commands/rename.h"
#include "api/commands/statements.h"
#include "api/commands/window_option.h"
#include "common/settings.h"
#include "observe/feedback/feedback.h"
#include "planner/arm.h"
#include "planner/column_stats.h"
#include "planner/paths/rows.h"
#include "planner/planner.h"
#include "planner/relation_size.h"
#include "store/cache.h"
#include "store/catalog/catalog.h"
#include "store/ddl.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

/* A hook that is installed later runs earlier, so the order below matters. */
void
_PG_init(void)
{
	/* CREATE EXTENSION loads the library too, and must succeed so that restores work. */
	if (!process_shared_preload_libraries_in_progress)
		return;
	statsx_preloaded = true;
	statsx_bypass_begin();
	statsx_settings_init();
	statsx_cache_init();
	statsx_ddl_init();

	statsx_planner_init();
	statsx_column_stats_init();
	statsx_relation_size_init();
	statsx_rows_init();
	statsx_arm_init();
	statsx_feedback_init();

	statsx_utility_register(statsx_handle_analyze);
	statsx_erasure_init();
	statsx_installation_init();
	statsx_utility_register(statsx_handle_publication);
	statsx_utility_register(statsx_handle_schema);
	statsx_utility_register(statsx_handle_rename);
	statsx_window_option_init();
	statsx_explain_init();
	statsx_automatic_init();
	statsx_bypass_end();
}
