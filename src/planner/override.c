/*
 * override.c
 *    Changes some of the planner's settings for a moment.
 *
 * Core's cost functions read global variables, and have no hook.  These are
 * assigned directly: going through guc.c would take longer than building the
 * paths that they are meant for.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "planner/override.h"

static bool overridden;
static StatsxPlannerSettings session;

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

StatsxPlannerSettings
statsx_session_settings(void)
{
	return overridden ? session : settings_in_force();
}

void
statsx_override_settings(const StatsxPlannerSettings *settings)
{
	session = statsx_session_settings();
	overridden = true;
	assign(settings);
}

void
statsx_restore_settings(void)
{
	if (overridden)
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
