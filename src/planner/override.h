/*
 * override.h
 *    Changes some of the planner's settings for a moment.
 */
#ifndef STATSX_PLANNER_OVERRIDE_H
#define STATSX_PLANNER_OVERRIDE_H

typedef struct StatsxPlannerSettings
{
	double seq_page_cost;
	double random_page_cost;
	int effective_cache_size;
	bool enable_hashjoin;
	bool enable_mergejoin;
	bool enable_memoize;
} StatsxPlannerSettings;

extern void statsx_override_init(void);

/* The session's own, whatever is in force. */
extern StatsxPlannerSettings statsx_session_settings(void);

/* Puts these in force, until the next call or at most the end of the planning. */
extern void statsx_override_settings(const StatsxPlannerSettings *settings);
extern void statsx_restore_settings(void);

/* For a planning within another: restores the settings, and says which were in force if not those. */
extern bool statsx_suspend_override(StatsxPlannerSettings *settings);

#endif
