/*
 * job_scope.c
 *    Finds the jobs that cover a table, and keeps their scopes in step with DDL.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "regex/regex.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "common/family.h"
#include "worker/schedule/cron.h"
#include "worker/schedule/job_scope.h"

void
statsx_job_check_pattern(const char *pattern)
{
	const regex_t *compiled =
		RE_compile_and_cache(cstring_to_text(pattern), REG_ADVANCED, C_COLLATION_OID);

	/* Matching them can take hours, and all databases wait for one check. */
	if (compiled->re_info & REG_UBACKREF)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("exclude_pattern must not contain back references"));
}

static bool
excludes(const StatsxJob *job, const char *qualified_name)
{
	return RE_compile_and_execute(cstring_to_text(job->exclude_pattern), pstrdup(qualified_name),
								  (int) strlen(qualified_name), REG_ADVANCED, C_COLLATION_OID, 0,
								  NULL);
}

/* To exclude a parent is to exclude its partitions. */
static bool
excludes_any(const StatsxJob *job, const List *lineage)
{
	ListCell *cell;

	if (job->exclude_pattern == NULL)
		return false;
	foreach(cell, lineage)
	{
		const char *table = get_rel_name(lfirst_oid(cell));
		const char *schema = get_namespace_name(get_rel_namespace(lfirst_oid(cell)));

		if (table && schema && excludes(job, psprintf("%s.%s", schema, table)))
			return true;
	}
	return false;
}

/* How far the job's scope is from the first table of the lineage; INT_MAX if it is outside. */
static int
distance(const StatsxJob *job, const List *lineage)
{
	Oid schema = job->schema ? get_namespace_oid(job->schema, true) : InvalidOid;
	int depth = list_length(lineage);
	ListCell *cell;

	if (!OidIsValid(job->relid) && job->schema == NULL)
		return 2 * depth;
	foreach(cell, lineage)
	{
		if (lfirst_oid(cell) == job->relid)
			return foreach_current_index(cell);
		if (OidIsValid(schema) && get_rel_namespace(lfirst_oid(cell)) == schema)
			return depth + foreach_current_index(cell);
	}
	return INT_MAX;
}

bool
statsx_any_job_can_run(const List *jobs)
{
	ListCell *cell;

	foreach(cell, jobs)
		if (statsx_cron_obstacle(lfirst(cell)) == NULL)
			return true;
	return false;
}

static StatsxCoverage
nearest_coverage(const List *jobs, const List *lineage)
{
	StatsxCoverage coverage = {0};
	List *nearest = NIL;
	int least = INT_MAX;
	ListCell *cell;

	foreach(cell, jobs)
	{
		int away = distance(lfirst(cell), lineage);

		if (away < least)
			nearest = list_make1(lfirst(cell));
		else if (away == least && nearest != NIL)
			nearest = lappend(nearest, lfirst(cell));
		least = Min(least, away);
	}
	foreach(cell, nearest)
	{
		if (!excludes_any(lfirst(cell), lineage))
			coverage.jobs = lappend(coverage.jobs, lfirst(cell));
	}
	coverage.excluded = nearest != NIL && coverage.jobs == NIL;

	/* A job that cannot run must not keep a wider one from the table. */
	if (coverage.jobs != NIL && !statsx_any_job_can_run(coverage.jobs))
		coverage.jobs = list_concat(
			nearest_coverage(list_difference_ptr(jobs, nearest), lineage).jobs, coverage.jobs);
	return coverage;
}

static int
by_table(const ListCell *a, const ListCell *b)
{
	const StatsxJob *first = lfirst(a);
	const StatsxJob *second = lfirst(b);

	if (first->relid != second->relid)
		return first->relid < second->relid ? -1 : 1;
	return (first->id > second->id) - (first->id < second->id);
}

List *
statsx_jobs_by_table(void)
{
	List *jobs = statsx_jobs();

	list_sort(jobs, by_table);
	return jobs;
}

static List *
add_jobs_on(List *found, const List *jobs, Oid relid)
{
	int low = 0;

	for (int high = list_length(jobs); low < high;)
	{
		int middle = (low + high) / 2;

		if (((const StatsxJob *) list_nth(jobs, middle))->relid < relid)
			low = middle + 1;
		else
			high = middle;
	}
	while (low < list_length(jobs) && ((const StatsxJob *) list_nth(jobs, low))->relid == relid)
		found = lappend(found, list_nth(jobs, low++));
	return found;
}

StatsxCoverage
statsx_job_coverage(const List *jobs, Oid relid)
{
	List *lineage = jobs ? lcons_oid(relid, statsx_ancestors(relid)) : NIL;
	List *candidates = add_jobs_on(NIL, jobs, InvalidOid);
	ListCell *cell;

	foreach(cell, lineage)
		candidates = add_jobs_on(candidates, jobs, lfirst_oid(cell));
	return nearest_coverage(candidates, lineage);
}

Bitmapset *
statsx_job_columns(const StatsxJob *job, Oid relid)
{
	Bitmapset *attnums = NULL;
	ListCell *cell;

	foreach(cell, job->columns)
	{
		AttrNumber attnum = get_attnum(relid, lfirst(cell));

		if (attnum > 0)
			attnums = bms_add_member(attnums, attnum);
	}
	return attnums;
}

/*
 * Stores a job that DDL has changed, or removes one that has lost its object.  Only the former
 * waits for a transaction that is dropping the job, since no sweep could make up for it.
 */
static void
rewrite(const StatsxJob *job, bool survives)
{
	if (survives)
		statsx_job_store_names(job);
	else if (statsx_job_try_delete(job->id) && job->cron != NULL)
		statsx_cron_sync_at_end();
}

void
statsx_jobs_rename_column(Oid relid, const char *old_name, const char *new_name)
{
	ListCell *cell;

	foreach(cell, statsx_jobs_on(relid, false))
	{
		StatsxJob *job = lfirst(cell);

		for (int i = 0; i < list_length(job->columns); i++)
		{
			if (strcmp(list_nth(job->columns, i), old_name) != 0)
				continue;
			job->columns = list_delete_nth_cell(job->columns, i);
			if (new_name != NULL)
				job->columns = list_insert_nth(job->columns, i, pstrdup(new_name));
			rewrite(job, job->columns != NIL);
		}
	}
}

void
statsx_jobs_rename_schema(const char *old_name, const char *new_name)
{
	ListCell *cell;

	foreach(cell, statsx_jobs_on(InvalidOid, false))
	{
		StatsxJob *job = lfirst(cell);

		if (job->schema == NULL || strcmp(job->schema, old_name) != 0)
			continue;
		job->schema = new_name ? pstrdup(new_name) : NULL;
		rewrite(job, new_name != NULL);
	}
}

void
statsx_jobs_drop_table(Oid relid)
{
	ListCell *cell;

	foreach(cell, statsx_jobs_on(relid, false))
		rewrite(lfirst(cell), false);
}

void
statsx_jobs_sweep(void)
{
	ListCell *cell;

	foreach(cell, statsx_jobs_of_lost_tables())
		rewrite(lfirst(cell), false);
}
