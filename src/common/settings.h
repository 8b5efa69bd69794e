/*
 * settings.h
 *    The statsx.* configuration parameters.  docs/reference.md describes them.
 */
#ifndef STATSX_COMMON_SETTINGS_H
#define STATSX_COMMON_SETTINGS_H

typedef enum StatsxCanaryMode
{
	STATSX_CANARY_AUTO,
	STATSX_FORCE_CANARY,
	STATSX_FORCE_STABLE
} StatsxCanaryMode;

typedef enum StatsxAfterLoad
{
	STATSX_AFTER_LOAD_OFF,
	STATSX_AFTER_LOAD_DEFERRED,
	STATSX_AFTER_LOAD_IMMEDIATE
} StatsxAfterLoad;

/* A sample's dictionary codes have 16 bits, and one code stands for NULL. */
#define STATSX_MAX_STORED_SAMPLE_ROWS 65000

typedef struct StatsxSettings
{
	bool enabled;
	bool enable_dynamic_sampling;
	bool enable_extrapolation;
	bool enable_row_estimates;
	bool correct_costs;
	int sample_rows;
	int stored_sample_rows;
	int cache_size_kb;
	int shared_cache_size_mb;
	int max_store_size_kb;

	bool auto_collect;
	bool auto_collect_full;
	int check_interval_ms;
	int min_collect_interval_ms;
	int auto_start_second; /* of the day */
	int auto_end_second;
	double auto_collect_ratio;
	double auto_sample_threshold;
	int small_table_size_kb;
	int max_full_size_kb;
	int small_table_interval_s;
	int large_table_interval_s;
	int foreign_small_table_rows;
	int foreign_small_table_interval_s;
	bool query_trigger;
	int after_load; /* StatsxAfterLoad */
	int max_pending_tasks;
	int max_running_tasks;
	int status_retention_s;
	int history_retention_s;
	int history_versions;
	int sample_retention_s;

	int canary_window_s;
	bool canary_window_is_local; /* it was set for a role or a session */
	int first_canary_window_s;
	double canary_fraction;
	int canary_mode; /* StatsxCanaryMode */
	bool canary_auto_reject;
	double feedback_rate;

	bool track_plans;
	bool auto_correct;
	int max_statements;
} StatsxSettings;

extern StatsxSettings statsx_settings;

extern void statsx_settings_init(void);

#endif
