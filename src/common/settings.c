/*
 * settings.c
 *    Defines the statsx.* configuration parameters.
 *
 * Whatever governs a database, not the whole server, is PGC_SUSET, so that it
 * can be set with ALTER DATABASE.
 */
#include "postgres.h"

#include <limits.h>

#include "utils/datetime.h"
#include "utils/guc.h"
#include "utils/plancache.h"

#include "common/settings.h"
#include "compat.h"

#define KB_PER_GB (1024 * 1024)
#define MAX_SHARED_CACHE_MB (SIZEOF_SIZE_T > 4 ? 8192 : 1024)

/* Since 16, guc.c asserts that an enum starts at its default. */
StatsxSettings statsx_settings = {.after_load = STATSX_AFTER_LOAD_DEFERRED,
								  .canary_mode = STATSX_CANARY_AUTO};

static char *auto_start_time;
static char *auto_end_time;

static const struct config_enum_entry canary_modes[] = {
	{"auto", STATSX_CANARY_AUTO, false},
	{"force_canary", STATSX_FORCE_CANARY, false},
	{"force_stable", STATSX_FORCE_STABLE, false},
	{NULL, 0, false},
};

static const struct config_enum_entry after_load_modes[] = {
	{"off", STATSX_AFTER_LOAD_OFF, false},
	{"deferred", STATSX_AFTER_LOAD_DEFERRED, false},
	{"immediate", STATSX_AFTER_LOAD_IMMEDIATE, false},
	{"on", STATSX_AFTER_LOAD_DEFERRED, true},
	{"true", STATSX_AFTER_LOAD_DEFERRED, true},
	{"yes", STATSX_AFTER_LOAD_DEFERRED, true},
	{"1", STATSX_AFTER_LOAD_DEFERRED, true},
	{"false", STATSX_AFTER_LOAD_OFF, true},
	{"no", STATSX_AFTER_LOAD_OFF, true},
	{"0", STATSX_AFTER_LOAD_OFF, true},
	{NULL, 0, false},
};

/*
 * A cached plan was made under the old value of a setting that picks the
 * statistics, so a change of such a setting drops this backend's plans.
 */
#define REPLAN_ON_CHANGE(field, type) \
	static void assign_##field(type value, void *extra) \
	{ \
		if (value != statsx_settings.field) \
			ResetPlanCache(); \
	}

REPLAN_ON_CHANGE(enabled, bool)
REPLAN_ON_CHANGE(enable_dynamic_sampling, bool)
REPLAN_ON_CHANGE(enable_extrapolation, bool)
REPLAN_ON_CHANGE(enable_row_estimates, bool)
REPLAN_ON_CHANGE(correct_costs, bool)
REPLAN_ON_CHANGE(track_plans, bool)
REPLAN_ON_CHANGE(auto_correct, bool)
REPLAN_ON_CHANGE(canary_mode, int)
REPLAN_ON_CHANGE(canary_fraction, double)

static bool
check_canary_window(int *value, void **extra, GucSource source)
{
	bool *is_local = statsx_guc_malloc(sizeof(bool));

	if (is_local == NULL)
		return false;
	*is_local = source > PGC_S_DATABASE;
	*extra = is_local;
	return true;
}

static void
assign_canary_window(int value, void *is_local)
{
	statsx_settings.canary_window_is_local = *(const bool *) is_local;
}

/* The second of the day that text names, as type time spells it or as in "2am"; else -1. */
static int
parse_time_of_day(const char *text)
{
	char buffer[MAXDATELEN + 1];
	char whole_hour[sizeof("12:00")];
	char *fields[MAXDATEFIELDS];
	int field_types[MAXDATEFIELDS];
	int nfields;
	int kind;
	struct pg_tm tm;
	fsec_t fraction;

	if (ParseDateTime(text, buffer, sizeof(buffer), fields, field_types, MAXDATEFIELDS, &nfields))
		return -1;
	/* Looking up a zone name can raise an error, which a check hook must not. */
	for (int i = 0; i < nfields; i++)
		if (field_types[i] == DTK_DATE || field_types[i] == DTK_TZ ||
			(field_types[i] == DTK_STRING && strcmp(fields[i], "am") != 0 &&
			 strcmp(fields[i], "pm") != 0))
			return -1;
	if (nfields == 2 && field_types[0] == DTK_NUMBER && field_types[1] == DTK_STRING &&
		strlen(fields[0]) <= 2)
	{
		snprintf(whole_hour, sizeof(whole_hour), "%s:00", fields[0]);
		fields[0] = whole_hour;
		field_types[0] = DTK_TIME;
	}
	if (statsx_decode_time(fields, field_types, nfields, &kind, &tm, &fraction))
		return -1;
	return tm.tm_hour * SECS_PER_HOUR + tm.tm_min * SECS_PER_MINUTE + tm.tm_sec;
}

static bool
check_time_of_day(char **value, void **extra, GucSource source)
{
	if (parse_time_of_day(*value) >= 0)
		return true;
	GUC_check_errdetail("Give a time of day without a zone, such as 22:30 or 10:30 PM.");
	return false;
}

static void
assign_start_time(const char *value, void *extra)
{
	statsx_settings.auto_start_second = parse_time_of_day(value);
}

static void
assign_end_time(const char *value, void *extra)
{
	statsx_settings.auto_end_second = parse_time_of_day(value);
}

static void
define_switch(const char *name, const char *purpose, bool *variable, GucContext context,
			  GucBoolAssignHook assign)
{
	DefineCustomBoolVariable(name, purpose, NULL, variable, true, context, 0, NULL, assign, NULL);
}

static void
define_amount(const char *name, const char *purpose, int *variable, int initial, int least,
			  int unit)
{
	DefineCustomIntVariable(name, purpose, NULL, variable, initial, least, INT_MAX, PGC_SUSET, unit,
							NULL, NULL, NULL);
}

static void
define_share(const char *name, const char *purpose, double *variable, double initial,
			 GucRealAssignHook assign)
{
	DefineCustomRealVariable(name, purpose, NULL, variable, initial, 0, 1, PGC_SUSET, 0, NULL,
							 assign, NULL);
}

static void
define_planner_settings(StatsxSettings *s)
{
	define_switch("statsx.enabled", "Lets the planner use statsx's statistics.", &s->enabled,
				  PGC_USERSET, assign_enabled);
	define_switch("statsx.enable_dynamic_sampling", "Samples tables that have no statistics.",
				  &s->enable_dynamic_sampling, PGC_USERSET, assign_enable_dynamic_sampling);
	define_switch("statsx.enable_extrapolation", "Corrects statistics for later changes.",
				  &s->enable_extrapolation, PGC_USERSET, assign_enable_extrapolation);
	define_switch("statsx.enable_row_estimates",
				  "Estimates filters, groups and joins from the row sample.",
				  &s->enable_row_estimates, PGC_USERSET, assign_enable_row_estimates);
	define_switch("statsx.correct_costs", "Corrects the costs of plans, besides their rows.",
				  &s->correct_costs, PGC_USERSET, assign_correct_costs);
	define_amount("statsx.cache_size", "Memory for cached statistics, per backend.",
				  &s->cache_size_kb, 16 * 1024, 0, GUC_UNIT_KB);
	DefineCustomIntVariable("statsx.shared_cache_size", "Shared memory for cached statistics.",
							NULL, &s->shared_cache_size_mb, 128, 0, MAX_SHARED_CACHE_MB,
							PGC_POSTMASTER, GUC_UNIT_MB, NULL, NULL, NULL);
	define_share("statsx.feedback_rate", "Share of executions whose row counts are checked.",
				 &s->feedback_rate, 0.01, NULL);
}

static void
define_storage_settings(StatsxSettings *s)
{
	define_amount("statsx.sample_rows", "Rows that a sampled collection reads.", &s->sample_rows,
				  200000, 1, 0);
	DefineCustomIntVariable("statsx.stored_sample_rows", "Rows kept with a version.", NULL,
							&s->stored_sample_rows, 30000, 0, STATSX_MAX_STORED_SAMPLE_ROWS,
							PGC_SUSET, 0, NULL, NULL, NULL);
	define_amount("statsx.max_store_size", "Size of the stored statistics, per database.",
				  &s->max_store_size_kb, KB_PER_GB, 0, GUC_UNIT_KB);
	define_amount("statsx.status_retention", "How long finished tasks stay listed.",
				  &s->status_retention_s, 3 * SECS_PER_DAY, 0, GUC_UNIT_S);
	define_amount("statsx.history_retention", "How long replaced versions are kept.",
				  &s->history_retention_s, 31 * SECS_PER_DAY, 0, GUC_UNIT_S);
	define_amount("statsx.sample_retention", "How long a deleted row may stay in a row sample.",
				  &s->sample_retention_s, SECS_PER_DAY, 0, GUC_UNIT_S);
	define_amount("statsx.history_versions", "Versions kept per table.", &s->history_versions, 10,
				  0, 0);
}

static void
define_schedule_settings(StatsxSettings *s)
{
	define_switch("statsx.auto_collect", "Collects unhealthy tables unasked.", &s->auto_collect,
				  PGC_SUSET, NULL);
	define_switch("statsx.query_trigger", "Queues an unhealthy table when a query uses it.",
				  &s->query_trigger, PGC_SUSET, NULL);
	DefineCustomEnumVariable("statsx.after_load", "What follows a bulk load.", NULL, &s->after_load,
							 STATSX_AFTER_LOAD_DEFERRED, after_load_modes, PGC_SUSET, 0, NULL, NULL,
							 NULL);
	define_amount("statsx.check_interval", "Time between health checks.", &s->check_interval_ms,
				  5 * SECS_PER_MINUTE * 1000, 100, GUC_UNIT_MS);
	define_amount("statsx.min_collect_interval", "Rest between automatic collections of a table.",
				  &s->min_collect_interval_ms, SECS_PER_MINUTE * 1000, 0, GUC_UNIT_MS);
	DefineCustomStringVariable("statsx.auto_start_time", "Start of the daily collection window.",
							   NULL, &auto_start_time, "00:00:00", PGC_SUSET, 0, check_time_of_day,
							   assign_start_time, NULL);
	DefineCustomStringVariable("statsx.auto_end_time", "End of the daily collection window.", NULL,
							   &auto_end_time, "23:59:59", PGC_SUSET, 0, check_time_of_day,
							   assign_end_time, NULL);
	DefineCustomIntVariable("statsx.max_pending_tasks", "Query-triggered tasks that may wait.",
							NULL, &s->max_pending_tasks, 100, 0, 10000, PGC_SIGHUP, 0, NULL, NULL,
							NULL);
	DefineCustomIntVariable("statsx.max_running_tasks", "Background tasks that may run at once.",
							NULL, &s->max_running_tasks, 2, 1, 64, PGC_SIGHUP, 0, NULL, NULL, NULL);
}

static void
define_method_settings(StatsxSettings *s)
{
	define_switch("statsx.auto_collect_full", "Lets automatic collection scan in full.",
				  &s->auto_collect_full, PGC_SUSET, NULL);
	define_share("statsx.auto_collect_ratio", "Health below which a table is collected.",
				 &s->auto_collect_ratio, 0.8, NULL);
	define_share("statsx.auto_sample_threshold", "Health below which a large table is sampled.",
				 &s->auto_sample_threshold, 0.3, NULL);
	define_amount("statsx.small_table_size", "Size up to which a table counts as small.",
				  &s->small_table_size_kb, 5 * KB_PER_GB, 0, GUC_UNIT_KB);
	define_amount("statsx.max_full_size", "Size above which automatic collection samples.",
				  &s->max_full_size_kb, 100 * KB_PER_GB, 0, GUC_UNIT_KB);
	define_amount("statsx.small_table_interval", "Time between collections of a small table.",
				  &s->small_table_interval_s, 0, 0, GUC_UNIT_S);
	define_amount("statsx.large_table_interval", "Time between collections of a large table.",
				  &s->large_table_interval_s, 12 * SECS_PER_HOUR, 0, GUC_UNIT_S);
	define_amount("statsx.foreign_small_table_rows", "Rows up to which a foreign table is small.",
				  &s->foreign_small_table_rows, 10000000, 0, 0);
	define_amount("statsx.foreign_small_table_interval",
				  "Time between collections of a small foreign table.",
				  &s->foreign_small_table_interval_s, 2 * SECS_PER_HOUR, 0, GUC_UNIT_S);
}

static void
define_canary_settings(StatsxSettings *s)
{
	DefineCustomIntVariable("statsx.canary_window", "Canary window of tables without their own.",
							NULL, &s->canary_window_s, 0, 0, INT_MAX, PGC_SUSET, GUC_UNIT_S,
							check_canary_window, assign_canary_window, NULL);
	define_amount("statsx.first_canary_window",
				  "Canary window of a first automatic version, and of learnt groups.",
				  &s->first_canary_window_s, SECS_PER_HOUR, 0, GUC_UNIT_S);
	define_share("statsx.canary_fraction", "Share of plans that use a canary.", &s->canary_fraction,
				 0.1, assign_canary_fraction);
	DefineCustomEnumVariable("statsx.canary_mode", "Forces plans onto one arm.", NULL,
							 &s->canary_mode, STATSX_CANARY_AUTO, canary_modes, PGC_USERSET, 0,
							 NULL, assign_canary_mode, NULL);
	define_switch("statsx.canary_auto_reject", "Rejects a canary that slows a statement down.",
				  &s->canary_auto_reject, PGC_SUSET, NULL);
}

static void
define_statement_settings(StatsxSettings *s)
{
	define_switch("statsx.track_plans", "Keeps a history of each statement's plans.",
				  &s->track_plans, PGC_SUSET, assign_track_plans);
	define_switch("statsx.auto_correct", "Pins a statement that got slower to a faster recipe.",
				  &s->auto_correct, PGC_SUSET, assign_auto_correct);
	DefineCustomIntVariable("statsx.max_statements", "Statements that the plan history holds.",
							NULL, &s->max_statements, 2000, 100, 100000, PGC_POSTMASTER, 0, NULL,
							NULL, NULL);
}

void
statsx_settings_init(void)
{
	define_planner_settings(&statsx_settings);
	define_storage_settings(&statsx_settings);
	define_schedule_settings(&statsx_settings);
	define_method_settings(&statsx_settings);
	define_canary_settings(&statsx_settings);
	define_statement_settings(&statsx_settings);
	MarkGUCPrefixReserved("statsx");
}
