/*
 * override.c
 *    Changes some of the planner's settings for a moment.
 *
 * Core's cost functions read global variables, and have no hook.  These are
 * assigned directly: going through guc.c would take longer than building the
 * paths that they are meant for.
 *
 * A function that the planner calls may set one of them.  guc.c would then save
 * our value as the session's, and put it back after the planning has ended.  So
 * each has a check hook, which runs before that and ends the override.  None runs
 * when guc.c undoes a setting, as after a hint, so a value that is no longer ours
 * is left alone.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "compat.h"
#include "planner/override.h"

static bool overridden;
static StatsxPlannerSettings session;
static StatsxPlannerSettings ours;

static StatsxPlannerSettings
settings_in_force(void)
{
	return (StatsxPlannerSettings){seq_page_cost,	random_page_cost, effective_cache_size,
								   enable_hashjoin, enable_mergejoin, enable_memoize};
}

static void
assign(const StatsxPlannerSettings *settings)
{
	seq_page_cost = settings->seq_page_cost;
	random_page_cost = settings->random_page_cost;
	effective_cache_size = settings->effective_cache_size;
	enable_hashjoin = settings->enable_hashjoin;
	enable_mergejoin = settings->enable_mergejoin;
	enable_memoize = settings->enable_memoize;
}

#define SESSION_VALUE(name) ((name) == ours.name ? session.name : (name))

StatsxPlannerSettings
statsx_session_settings(void)
{
	if (!overridden)
		return settings_in_force();
	return (StatsxPlannerSettings){
		SESSION_VALUE(seq_page_cost),		 SESSION_VALUE(random_page_cost),
		SESSION_VALUE(effective_cache_size), SESSION_VALUE(enable_hashjoin),
		SESSION_VALUE(enable_mergejoin),	 SESSION_VALUE(enable_memoize)};
}

void
statsx_override_settings(const StatsxPlannerSettings *settings)
{
	session = statsx_session_settings();
	ours = *settings;
	overridden = true;
	assign(settings);
}

void
statsx_restore_settings(void)
{
	if (!overridden)
		return;
	session = statsx_session_settings();
	assign(&session);
	overridden = false;
}

bool
statsx_suspend_override(StatsxPlannerSettings *settings)
{
	if (!overridden)
		return false;
	*settings = settings_in_force();
	statsx_restore_settings();
	return true;
}

static bool
check_real(double *value, void **extra, GucSource source)
{
	statsx_restore_settings();
	return true;
}

static bool
check_int(int *value, void **extra, GucSource source)
{
	statsx_restore_settings();
	return true;
}

static bool
check_bool(bool *value, void **extra, GucSource source)
{
	statsx_restore_settings();
	return true;
}

/* Core has no check hook for any of these.  One that another extension has set stays. */
static void
watch_setting(const char *name)
{
	struct config_generic *setting = statsx_find_setting(name);
	struct config_real *real = (struct config_real *) setting;
	struct config_int *integer = (struct config_int *) setting;
	struct config_bool *boolean = (struct config_bool *) setting;

	if (setting->vartype == PGC_REAL && real->check_hook == NULL)
		real->check_hook = check_real;
	else if (setting->vartype == PGC_INT && integer->check_hook == NULL)
		integer->check_hook = check_int;
	else if (setting->vartype == PGC_BOOL && boolean->check_hook == NULL)
		boolean->check_hook = check_bool;
}

void
statsx_override_init(void)
{
	watch_setting("seq_page_cost");
	watch_setting("random_page_cost");
	watch_setting("effective_cache_size");
	watch_setting("enable_hashjoin");
	watch_setting("enable_mergejoin");
	watch_setting("enable_memoize");
}
