/*
 * needs_analyze.c
 *    Gathers the facts and the rules for a table, and lets the policy decide.
 *
 * Every automatic collection passes through here, whatever triggered it: once
 * when it is queued, and again when its turn has come.  No lock is waited for.
 */
#include "postgres.h"

#include <math.h>

#include "pgstat.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "common/citus.h"
#include "common/family.h"
#include "common/settings.h"
#include "compat.h"
#include "policy/schedule.h"
#include "store/access.h"
#include "store/format/parts.h"
#include "store/health.h"
#include "store/state.h"
#include "store/store.h"
#include "worker/schedule/last_attempt.h"
#include "worker/schedule/needs_analyze.h"
#include "worker/schedule/workload.h"

/* Either is about a few seconds' work at autovacuum's pace. */
#define LENGTHY_BYTES (64.0 * 1024 * 1024)
#define LENGTHY_SECONDS 5

/* The table that is being decided on. */
typedef struct Candidate
{
	StatsxTask *task;
	const StatsxJob *job; /* NULL under the default policy */
	bool distributed;	  /* by Citus; the policy then takes it for a foreign table */
	List *headers;
	const StatsxHeader *newest; /* or NULL */
	StatsxRules rules;
	StatsxFacts facts;
} Candidate;

typedef struct StaleTree
{
	Oid root;
	double stale_bytes;
} StaleTree;

/*
 * SET TIME ZONE must not move the window.  pg_tzset() would not do: the setting
 * may also be a number of hours or an interval, which only its own hook reads.
 */
static const pg_tz *
default_time_zone(void)
{
	int nest_level = NewGUCNestLevel();
	const pg_tz *zone;

	set_config_option("timezone", NULL, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
					  false);
	zone = session_timezone;
	AtEOXact_GUC(true, nest_level);
	return zone;
}

StatsxCheckState
statsx_check_begin(void)
{
	StatsxCheckState check = {.now = GetCurrentTimestamp(), .jobs = statsx_jobs_by_table()};
	pg_time_t clock = timestamptz_to_time_t(check.now);
	const struct pg_tm *local = pg_localtime(&clock, default_time_zone());

	check.window_wait = statsx_window_wait(
		statsx_settings.auto_start_second, statsx_settings.auto_end_second,
		local->tm_hour * SECS_PER_HOUR + local->tm_min * SECS_PER_MINUTE + local->tm_sec);
	return check;
}

static double
own_bytes(Oid relid)
{
	return (double) statsx_counters_try_read(relid).pages * BLCKSZ;
}

double
statsx_tree_bytes(Oid relid)
{
	double bytes = 0;
	ListCell *cell;

	foreach(cell, statsx_tree_of(relid))
	{
		Oid member = lfirst_oid(cell);

		bytes += statsx_rows_are_remote(member) ? INFINITY : own_bytes(member);
	}
	return bytes;
}

bool
statsx_is_lengthy(const StatsxTask *task, double last_duration)
{
	return last_duration > LENGTHY_SECONDS ||
		   task->bytes > Min(LENGTHY_BYTES, statsx_settings.small_table_size_kb * 1024.0);
}

TimestampTz
statsx_held_until(Oid relid, bool inherited)
{
	if (OidIsValid(statsx_config_read(relid).locked_by))
		return DT_NOEND;
	return statsx_canary_blocks_until(relid, inherited);
}

bool
statsx_is_auto_collected(const StatsxCheckState *check, Oid relid)
{
	StatsxCoverage coverage = statsx_job_coverage(check->jobs, relid);

	if (coverage.jobs != NIL)
		return statsx_any_job_can_run(coverage.jobs);
	return statsx_settings.auto_collect && !coverage.excluded;
}

static StatsxRules
rules_of(const StatsxJob *job)
{
	const StatsxSettings *s = &statsx_settings;
	StatsxRules rules = {
		.preference = s->auto_collect_full ? STATSX_BY_SIZE : STATSX_ALWAYS_SAMPLE,
		.follows_autovacuum = job == NULL,
		.ratio = s->auto_collect_ratio,
		.sample_threshold = s->auto_sample_threshold,
		.small_bytes = s->small_table_size_kb * 1024.0,
		.max_full_bytes = s->max_full_size_kb * 1024.0,
		.small_interval = s->small_table_interval_s,
		.large_interval = s->large_table_interval_s,
		.foreign_small_rows = s->foreign_small_table_rows,
		.foreign_small_interval = s->foreign_small_table_interval_s,
		.min_interval = s->min_collect_interval_ms / 1000.0,
	};

	if (job == NULL)
		return rules;
	rules.preference = job->method == STATSX_FULL ? STATSX_PREFER_FULL : STATSX_ALWAYS_SAMPLE;
	if (job->collect_ratio != STATSX_UNSET)
		rules.ratio = job->collect_ratio;
	if (job->max_full_bytes != STATSX_UNSET)
		rules.max_full_bytes = (double) job->max_full_bytes;
	if (job->interval_seconds != STATSX_UNSET)
		rules.small_interval = rules.large_interval = rules.foreign_small_interval =
			job->interval_seconds;
	return rules;
}

/* Finds the job that the task is to run under.  False if nothing lets it run. */
static bool
find_job(const StatsxCheckState *check, Candidate *c)
{
	const StatsxTask *task = c->task;
	StatsxCoverage coverage = statsx_job_coverage(check->jobs, task->relid);
	const StatsxJob *job = coverage.jobs ? linitial(coverage.jobs) : NULL;

	if (task->job_id != 0)
		job = statsx_job_find(coverage.jobs, task->job_id);
	if (coverage.excluded || (job == NULL && task->job_id != 0))
		return false;

	/* A job covers a foreign table only by naming it. */
	if (job != NULL && c->facts.foreign && !OidIsValid(job->relid))
		job = NULL;
	c->job = job;

	/* Its shards' nodes keep their own statistics.  Their merge is kept where it was asked for. */
	if (job == NULL && c->distributed && statsx_store_headers(task->relid, false) == NIL)
		return false;
	if (job != NULL)
		return job->cron ? task->job_id != 0 && task->auto_allowed : check->window_wait == 0;
	return (statsx_settings.auto_collect || task->auto_allowed) && check->window_wait == 0 &&
		   (statsx_task_is_triggered(task) || !c->facts.foreign || c->distributed);
}

static bool
has_own_baseline(const Candidate *c)
{
	return c->job != NULL && c->job->columns != NIL;
}

static bool
autovacuum_saw_more(const StatsxHeader *header, const StatsxHealth *health)
{
	const PgStat_StatTabEntry *stock = pgstat_fetch_stat_tabentry(header->relid);

	return stock != NULL && STATSX_LAST_AUTOANALYZE(stock) > header->checked_at &&
		   health->modified_rows > (double) STATSX_MODIFIED_SINCE_ANALYZE(stock);
}

static void
gather_health(Candidate *c)
{
	const StatsxHeader *header = c->newest;
	StatsxHealth health = statsx_leaf_health(c->task->relid, header);
	bool assume_stale = c->task->assume_stale && c->job == NULL &&
						(header == NULL || header->checked_at < c->task->queued_at);

	c->facts.health = health.health;
	c->facts.changed =
		health.changed ||
		(assume_stale && (c->task->cause == STATSX_BY_LOAD || c->task->cause == STATSX_BY_HEALTH));
	c->facts.suspect = assume_stale || health.lost;
	c->facts.autoanalyzed =
		header != NULL && health.changed && autovacuum_saw_more(header, &health);
}

/*
 * A query asks for the columns that it uses.  Those that have no statistics
 * are due at once; when time is up, so are all that were collected before.
 */
static void
choose_foreign_columns(Candidate *c)
{
	Bitmapset *asked = statsx_task_columns(c->task);
	Bitmapset *collected = NULL;
	StatsxVersion *version = statsx_version_open(c->newest);
	ListCell *cell;

	foreach(cell, statsx_version_get_all(version, &statsx_column_part))
		collected = bms_add_member(collected, ((StatsxColumn *) lfirst(cell))->attnum);
	statsx_version_close(version);
	if (statsx_is_stale(&c->rules, &c->facts))
		statsx_task_set_columns(c->task, bms_union(asked, collected));
	else if (!bms_is_subset(asked, collected))
		c->rules.foreign_small_interval = c->rules.large_interval = 0;
}

static void
gather_staleness(const StatsxCheckState *check, Candidate *c)
{
	c->newest = statsx_first_live(c->headers);

	/* The version's baseline moves whichever columns were read. */
	if (has_own_baseline(c) && c->newest != NULL)
	{
		StatsxHeader *own = palloc(sizeof(StatsxHeader));
		StatsxLastAttempt attempt = statsx_last_attempt_read(c->task->relid, c->job->id);

		*own = *c->newest;
		own->baseline = attempt.baseline;
		own->checked_at = attempt.succeeded_at;
		c->newest = attempt.succeeded_at != 0 ? own : NULL;
	}
	c->facts.age = statsx_seconds_since(c->newest ? c->newest->checked_at : 0, check->now);
	c->facts.rows = c->newest ? c->newest->rows : 0;
	if (!c->facts.foreign)
		gather_health(c);
	else if (c->job == NULL && c->newest != NULL && !c->distributed)
		choose_foreign_columns(c);
}

static void
gather_failures(const StatsxCheckState *check, Candidate *c)
{
	StatsxLastAttempt attempt = statsx_last_attempt_read(c->task->relid, c->job ? c->job->id : 0);
	TimestampTz last_attempt = attempt.ended_at;
	TimestampTz last_rejection = 0;
	ListCell *cell;

	/* A collection at the end of a load leaves no trace but its version. */
	if (c->newest != NULL && c->newest->automatic)
		last_attempt = Max(last_attempt, c->newest->checked_at);
	c->facts.since_attempt = statsx_seconds_since(last_attempt, check->now);
	c->facts.last_duration = statsx_last_attempt_seconds(&attempt);

	/* A collection by hand shows that the trouble is over. */
	if (c->newest == NULL || c->newest->checked_at < attempt.ended_at)
		c->facts.failures = attempt.failures;
	foreach(cell, c->headers)
	{
		const StatsxHeader *header = lfirst(cell);

		if (header->status != STATSX_REJECTED)
			break;

		/* Only its learnt groups were rejected; the rest of that collection is in force. */
		if (lnext(c->headers, cell) != NULL &&
			((StatsxHeader *) lfirst(lnext(c->headers, cell)))->collected_at ==
				header->collected_at)
			break;
		c->facts.rejections++;
		last_rejection = Max(last_rejection, Max(header->ranked_at, header->trial.end));
	}
	c->facts.since_rejection = statsx_seconds_since(last_rejection, check->now);
}

/* The size of a tree's unhealthy leaves, found once per check. */
static double
stale_bytes_below(StatsxCheckState *check, Oid root, double ratio)
{
	StaleTree *tree;
	ListCell *cell;

	foreach(cell, check->stale_trees)
	{
		if (((StaleTree *) lfirst(cell))->root == root)
			return ((StaleTree *) lfirst(cell))->stale_bytes;
	}
	tree = palloc0(sizeof(StaleTree));
	tree->root = root;
	foreach(cell, statsx_tree_of(root))
	{
		Oid leaf = lfirst_oid(cell);

		if (get_rel_relkind(leaf) == RELKIND_RELATION &&
			statsx_leaf_health(leaf, statsx_store_newest(leaf, false)).health < ratio)
			tree->stale_bytes += own_bytes(leaf);
	}
	check->stale_trees = lappend(check->stale_trees, tree);
	return tree->stale_bytes;
}

static void
gather_size(StatsxCheckState *check, Candidate *c)
{
	StatsxTask *task = c->task;
	Oid root = linitial_oid(statsx_roots(task->relid));

	task->bytes = statsx_tree_bytes(task->relid);
	if (c->facts.foreign || isinf(task->bytes))
		return;

	/* The siblings that went before it in the queue are healthy by now, but still count. */
	if (root != task->relid && task->family_bytes == 0)
		task->family_bytes = stale_bytes_below(check, root, c->rules.ratio);
	c->facts.bytes = Max(task->bytes, task->family_bytes);
}

static void
fill_task(const Candidate *c, bool sample)
{
	StatsxTask *task = c->task;
	double misestimation = Max(statsx_table_misestimation(task->relid), task->misestimation);

	task->harm = statsx_harm(c->facts.health, statsx_table_uses(task->relid), misestimation);
	task->method = sample ? STATSX_SAMPLE : STATSX_FULL;
	task->lengthy = statsx_is_lengthy(task, c->facts.last_duration);
	task->params.rows =
		sample && c->job && c->job->sample_rows != STATSX_UNSET ? c->job->sample_rows : 0;
	if (c->job != NULL)
	{
		task->job_id = c->job->id;
		task->cause = STATSX_BY_JOB;
		statsx_task_set_columns(task, statsx_job_columns(c->job, task->relid));
	}
	else if (!c->facts.foreign)
		statsx_task_set_columns(task, statsx_automatic_columns(task->relid));
}

/* Once a user has collected such a table, it is kept like any other. */
static bool
is_left_to_extension(const Candidate *c)
{
	return c->headers == NIL && (c->job == NULL || !OidIsValid(c->job->relid)) &&
		   statsx_is_extension_table(c->task->relid);
}

StatsxNeed
statsx_needs_analyze(StatsxCheckState *check, StatsxTask *task)
{
	Candidate c = {.task = task,
				   .distributed = statsx_is_distributed(task->relid),
				   .facts.foreign = statsx_rows_are_remote(task->relid)};
	StatsxDecision decision;
	TimestampTz held_until;

	if (!statsx_is_collectable(task->relid) || !find_job(check, &c))
		return STATSX_BARRED;
	c.rules = rules_of(c.job);
	c.headers = statsx_store_headers(task->relid, false);

	gather_staleness(check, &c);
	if (!statsx_is_stale(&c.rules, &c.facts))
		return STATSX_HEALTHY;

	held_until = statsx_held_until(task->relid, false);
	if (held_until == DT_NOEND || is_left_to_extension(&c))
		return STATSX_BARRED;
	gather_failures(check, &c);
	gather_size(check, &c);
	decision = statsx_decide(&c.rules, &c.facts);
	fill_task(&c, decision.sample);
	task->ready_at = Max(held_until, check->now + (int64) (decision.wait * USECS_PER_SEC));
	return task->ready_at > check->now ? STATSX_DUE_LATER : STATSX_DUE;
}
