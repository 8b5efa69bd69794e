/*
 * query_trigger.c
 *    Queues a table when a query is planned on missing or unhealthy statistics.
 *
 * A backend checks a table's health once a second at most, and only proposes a
 * task.  A worker decides on it, by the jobs, the time window and the table's
 * last attempt.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"
#include "utils/rel.h"

#include "api/auto/query_trigger.h"
#include "collect/compute/spec.h"
#include "common/settings.h"
#include "planner/planning.h"
#include "queue/task_intake.h"
#include "queue/task_xact.h"
#include "store/health.h"
#include "store/store.h"
#include "worker/run/perform.h"

#define CHECK_INTERVAL USECS_PER_SEC

/* In StatsxCachedTable.schedule. */
typedef struct LastCheck
{
	TimestampTz time;
	BlockNumber pages;
} LastCheck;

static const StatsxHeader *
newest_cached(const StatsxCachedTable *table)
{
	return table->headers ? linitial(table->headers) : NULL;
}

/* A collection that changes little only moves the version's baseline, and invalidates no cache. */
static const StatsxHeader *
newest_stored(const StatsxCachedTable *table)
{
	const StatsxHeader *cached = newest_cached(table);
	List *headers;
	ListCell *cell;

	if (cached == NULL || !statsx_store_try_headers(table->relid, false, &headers))
		return cached;
	foreach(cell, headers)
	{
		if (((StatsxHeader *) lfirst(cell))->id == cached->id)
			return lfirst(cell);
	}
	return cached;
}

static bool
is_unhealthy(const StatsxHeader *header, const StatsxCounters *now)
{
	StatsxHealth health = statsx_health_from(header, now);

	return health.changed && health.health < statsx_settings.auto_collect_ratio;
}

bool
statsx_looks_unhealthy(const StatsxCachedTable *table, Relation rel)
{
	StatsxCounters now = statsx_counters_read(rel);

	return is_unhealthy(newest_cached(table), &now) && is_unhealthy(newest_stored(table), &now);
}

/* A table that has grown by a tenth is checked early. */
static bool
is_time_to_check(StatsxCachedTable *table, const RelOptInfo *rel)
{
	TimestampTz now = GetCurrentStatementStartTimestamp();
	LastCheck *last = table->last_check;

	if (last == NULL)
		last = table->last_check = MemoryContextAlloc(table->context, sizeof(LastCheck));
	else if (now < last->time + CHECK_INTERVAL && rel->pages <= last->pages + last->pages / 10)
		return false;
	*last = (LastCheck){now, rel->pages};
	return true;
}

static void
propose(Oid relid, const Bitmapset *attnums)
{
	StatsxTask task = statsx_task_make(STATSX_POLICY, STATSX_BY_QUERY, relid);

	statsx_task_set_columns(&task, attnums);
	task.auto_allowed = true;
	task.ready_at = STATSX_REPORT_DELAY_MS * INT64CONST(1000);

	/* A worker would not yet see what this transaction has made or changed. */
	if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
		statsx_task_register(&task);
	else
	{
		task.ready_at += task.queued_at;
		if (!statsx_task_try_propose(&task))
			return;
	}
	pgstat_force_next_flush();
}

static void
check_local(StatsxCachedTable *table)
{
	Relation rel = table_open(table->relid, NoLock);

	if (!RelationUsesLocalBuffers(rel) && statsx_looks_unhealthy(table, rel))
		propose(table->relid, NULL);
	table_close(rel, NoLock);
}

/* A query that uses no column still needs the row count, which comes with any. */
static Bitmapset *
used_columns(Oid relid, const RelOptInfo *rel, bool needs_one)
{
	Bitmapset *used = NULL;
	Bitmapset *attnums = NULL;
	ListCell *cell;

	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &used);
	foreach(cell, rel->baserestrictinfo)
		pull_varattnos((Node *) lfirst_node(RestrictInfo, cell)->clause, rel->relid, &used);
	for (AttrNumber attnum = 1; attnum <= rel->max_attr; attnum++)
		if (bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, used) &&
			statsx_column_target(relid, attnum) > 0)
			attnums = bms_add_member(attnums, attnum);
	for (AttrNumber attnum = 1; needs_one && attnums == NULL && attnum <= rel->max_attr; attnum++)
		if (statsx_column_target(relid, attnum) > 0)
			attnums = bms_make_singleton(attnum);
	return attnums;
}

static bool
foreign_is_stale(const StatsxHeader *header)
{
	int seconds = header->rows <= statsx_settings.foreign_small_table_rows ?
					  statsx_settings.foreign_small_table_interval_s :
					  statsx_settings.large_table_interval_s;

	return GetCurrentStatementStartTimestamp() >= header->checked_at + seconds * USECS_PER_SEC;
}

/* Each query may use other columns, and beside a remote call this costs nothing. */
static void
check_foreign(StatsxCachedTable *table, const RelOptInfo *rel)
{
	const StatsxHeader *header = newest_cached(table);
	bool stale =
		header == NULL || (foreign_is_stale(header) && foreign_is_stale(newest_stored(table)));
	Bitmapset *used = used_columns(table->relid, rel, stale);
	Bitmapset *wanted = NULL;
	int attnum = -1;

	while ((attnum = bms_next_member(used, attnum)) >= 0)
		if (stale || !statsx_version_column(statsx_cache_version(table, header), attnum))
			wanted = bms_add_member(wanted, attnum);
	if (wanted != NULL)
		propose(table->relid, wanted);
}

static bool
may_trigger(const StatsxCachedTable *table)
{
	return table->readable && !OidIsValid(table->config.locked_by) && !RecoveryInProgress() &&
		   !IsInParallelMode() && !statsx_is_performing();
}

void
statsx_queue_if_unhealthy(RelOptInfo *rel, const RangeTblEntry *rte)
{
	StatsxRelStats *rel_stats;

	if (!statsx_settings.auto_collect || !statsx_settings.query_trigger || rte->inh)
		return;
	rel_stats = statsx_plan_rel_stats(rte);
	if (rel_stats == NULL || rte->relkind == RELKIND_PARTITIONED_TABLE)
		return;
	if (rte->relkind == RELKIND_FOREIGN_TABLE)
	{
		if (may_trigger(rel_stats->table) && !IS_DUMMY_REL(rel))
			check_foreign(rel_stats->table, rel);
	}
	else if (is_time_to_check(rel_stats->table, rel) && may_trigger(rel_stats->table))
		check_local(rel_stats->table);
}
