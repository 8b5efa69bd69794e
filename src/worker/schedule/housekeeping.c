/*
 * housekeeping.c
 *    Removes what has expired or lost its table, has row samples renewed, retires
 *    versions that nothing will refresh, and makes up for merges that were lost.
 *
 * All headers are read in one pass, and a table is looked at more closely only
 * if they give a reason, so that thousands of quiet tables cost little.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "pgstat.h"
#include "utils/syscache.h"

#include "common/family.h"
#include "common/settings.h"
#include "compat.h"
#include "queue/remerge.h"
#include "queue/task_log.h"
#include "queue/task_table.h"
#include "store/catalog/config.h"
#include "store/catalog/pins.h"
#include "store/health.h"
#include "store/state.h"
#include "store/store.h"
#include "worker/schedule/housekeeping.h"
#include "worker/schedule/last_attempt.h"
#include "worker/schedule/prune.h"
#include "worker/schedule/sample_renewal.h"
#include "worker/schedule/xact.h"

/* What the headers tell of one table. */
typedef struct TableVersions
{
	const StatsxCheckState *check;
	Oid relid;
	List *headers;
	const StatsxHeader *newest[2]; /* live; indexed by "inherited" */
} TableVersions;

/* Summarises the run of headers at *position, and moves past it. */
static TableVersions
next_table(const List *headers, int *position)
{
	TableVersions table = {.relid = ((StatsxHeader *) list_nth(headers, *position))->relid};

	for (; *position < list_length(headers); (*position)++)
	{
		const StatsxHeader *header = list_nth(headers, *position);
		const StatsxHeader **newest = &table.newest[header->inherited];

		if (header->relid != table.relid)
			break;
		table.headers = lappend(table.headers, list_nth(headers, *position));
		if (header->status == STATSX_LIVE && (*newest == NULL || header->rank > (*newest)->rank))
			*newest = header;
	}
	return table;
}

static bool
stock_is_newer(const StatsxHeader *header)
{
	const PgStat_StatTabEntry *stock = pgstat_fetch_stat_tabentry(header->relid);

	return stock != NULL && STATSX_LAST_ANALYZE(stock) > header->checked_at;
}

static void
retire_if_abandoned(const StatsxCheckState *check, const StatsxHeader *header)
{
	StatsxTableConfig config;
	ListCell *cell;

	if (!stock_is_newer(header) || statsx_is_auto_collected(check, header->relid))
		return;
	config = statsx_config_read(header->relid);
	if (OidIsValid(config.locked_by) || statsx_config_window(&config) > 0)
		return;
	statsx_store_retire(header->relid, "unhealthy, and older than PostgreSQL's own statistics");
	foreach(cell, statsx_ancestors(header->relid))
		statsx_merge_later(lfirst_oid(cell), STATSX_BY_HEALTH);
}

static void
watch_health(const StatsxCheckState *check, const StatsxHeader *header)
{
	StatsxHealth health;

	if (header->inherited ? !stock_is_newer(header) : !OidIsValid(header->baseline.filenode))
		return;
	health = header->inherited ? statsx_table_health(header->relid) :
								 statsx_leaf_health(header->relid, header);
	if (!header->inherited)
		statsx_health_remember(header, &health);
	if (health.health < statsx_settings.auto_collect_ratio)
		retire_if_abandoned(check, header);
}

/*
 * Has the root's last merge failed or been cut off, or has none seen this version?  It
 * is a leaf's, or a parent's that an erasure has cut down.
 */
static bool
needs_merge(const StatsxCheckState *check, Oid root, const StatsxHeader *below)
{
	StatsxLastAttempt attempt = statsx_last_attempt_read(root, STATSX_MERGE_ATTEMPTS);
	const StatsxHeader *merged;

	if (attempt.failures > 0)
		return !statsx_last_attempt_backs_off(&attempt, check->now);
	if (below->inherited)
		return statsx_held_until(below->relid, true) == 0;
	if (attempt.started_at > below->ranked_at)
		return false;
	merged = statsx_store_newest(root, true);
	return merged ? merged->ranked_at < below->ranked_at : statsx_is_auto_collected(check, root);
}

static void
queue_lost_merges(const StatsxCheckState *check, const StatsxHeader *below)
{
	ListCell *cell;

	foreach(cell, statsx_roots(below->relid))
	{
		Oid root = lfirst_oid(cell);

		if ((root != below->relid || below->inherited) && needs_merge(check, root, below) &&
			!statsx_task_is_active(root))
			statsx_merge_later(root, STATSX_BY_HEALTH);
	}
}

static void
remove_orphans(const TableVersions *table)
{
	ListCell *cell;

	foreach(cell, table->headers)
		statsx_store_remove(lfirst(cell));
}

/* A version in force may be waiting for its sample. */
static void
watch_samples(const List *headers, TimestampTz now)
{
	ListCell *cell;

	foreach(cell, headers)
	{
		const StatsxHeader *header = lfirst(cell);

		if (header->sample_rows > 0 ||
			(header->status == STATSX_LIVE && statsx_is_in_force(header)))
			statsx_watch_sample(header, now);
	}
}

static void
maintain_table(void *arg)
{
	const TableVersions *table = arg;
	Oid relid = table->relid;
	const StatsxCheckState *check = table->check;
	const StatsxHeader *merged = table->newest[true];
	const List *headers = table->headers;
	int nnewest = (table->newest[false] != NULL) + (merged != NULL);

	if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid)))
	{
		remove_orphans(table);
		return;
	}
	if (list_length(headers) > nnewest)
	{
		statsx_history_prune(relid);
		headers =
			list_concat(statsx_store_headers(relid, false), statsx_store_headers(relid, true));
	}
	watch_samples(headers, check->now);
	for (int inherited = 0; inherited <= 1; inherited++)
		if (table->newest[inherited] != NULL)
			watch_health(check, table->newest[inherited]);
	if (table->newest[false] != NULL && has_superclass(relid))
		queue_lost_merges(check, table->newest[false]);
	if (merged != NULL && merged->spec == STATSX_ERASED_SPEC)
		queue_lost_merges(check, merged);
}

void
statsx_housekeeping(const StatsxCheckState *check)
{
	List *headers = statsx_store_all_headers();

	for (int position = 0; position < list_length(headers);)
	{
		TableVersions table = next_table(headers, &position);

		table.check = check;
		statsx_worker_check_table(table.relid, maintain_table, &table);
		statsx_worker_commit_if_long();
	}
	if (statsx_history_excess(headers) > 0)
		statsx_history_fit();
	statsx_task_log_expire();
	statsx_config_sweep();
	statsx_pins_sweep();
	statsx_health_sweep();
	statsx_last_attempt_sweep(statsx_jobs());
	statsx_jobs_sweep();
}
