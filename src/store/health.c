/*
 * health.c
 *    Gathers what policy/health.h computes a table's health from.
 *
 * A crash discards the server's counters.  So each check notes in
 * statsx.seen_changes how far a table had changed, and that is added to what
 * is counted after a loss.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "common/citus.h"
#include "common/family.h"
#include "policy/health.h"
#include "store/catalog/catalog.h"
#include "store/health.h"
#include "store/store.h"

/* Changes are noted in steps of this share of the table. */
#define NOTE_STEP 0.01

enum
{
	RELID,
	CHECKED_AT,
	CHANGED_ROWS,
	NCOLUMNS
};

static const Oid types[NCOLUMNS] = {OIDOID, TIMESTAMPTZOID, FLOAT8OID};
static StatsxCatalog catalog = {.name = "seen_changes", .ncolumns = NCOLUMNS, .types = types};

static double
seen_changes(const StatsxHeader *header)
{
	Datum key = ObjectIdGetDatum(header->relid);
	StatsxScan *scan = statsx_scan_open(&catalog, false, 1, &key);
	Datum values[NCOLUMNS];
	bool nulls[NCOLUMNS];
	double seen = 0;

	if (scan == NULL)
		return 0;
	if (statsx_scan_next(scan, values, nulls) &&
		DatumGetTimestampTz(values[CHECKED_AT]) == header->checked_at)
		seen = DatumGetFloat8(values[CHANGED_ROWS]);
	statsx_scan_end(scan);
	return seen;
}

void
statsx_health_remember(const StatsxHeader *header, const StatsxHealth *health)
{
	double step = NOTE_STEP * Max(health->rows, 1);
	bool nulls[NCOLUMNS] = {0};
	Datum values[NCOLUMNS] = {ObjectIdGetDatum(header->relid),
							  TimestampTzGetDatum(header->checked_at),
							  Float8GetDatum(health->modified_rows)};

	if (health->lost || health->modified_rows < step ||
		Min(health->modified_rows, health->rows) < seen_changes(header) + step)
		return;
	statsx_catalog_delete(&catalog, 1, values);
	statsx_catalog_add_row(&catalog, values, nulls);
}

void
statsx_health_sweep(void)
{
	statsx_catalog_sweep(&catalog);
}

static TimestampTz
time_of_loss(const StatsxHeader *header, const StatsxCounters *now)
{
	if (!pgstat_track_counts)
		return header->checked_at;
	return Max(now->epoch != header->baseline.epoch ? now->epoch : statsx_counters_last_reset(),
			   header->checked_at);
}

static StatsxHealth
health_since(const StatsxHeader *header, const StatsxCounters *now, bool add_seen)
{
	StatsxChanges changes = statsx_changes_between(&header->baseline, now);
	StatsxHealthFacts facts = {
		.collected = true,
		.rewritten = changes.rewritten,
		.rows = header->rows,
		.inserted = (double) changes.inserted,
		.updated = (double) changes.updated,
		.deleted = (double) changes.deleted,
		.pages = header->baseline.pages,
		.pages_added = (double) changes.pages_added,
		.lost = changes.lost || !pgstat_track_counts,
	};

	if (facts.lost)
		facts.days_since_loss =
			(double) (GetCurrentTimestamp() - time_of_loss(header, now)) / USECS_PER_DAY;

	/* Counters that have passed the baseline again are counted from there, and not from zero. */
	if (add_seen && changes.lost && changes.inserted == now->inserted)
		facts.seen_before_loss = seen_changes(header);
	return (StatsxHealth){
		.known = true,
		.health = statsx_health_of(&facts),
		.rows = statsx_health_total_rows(&facts),
		.modified_rows = statsx_health_changed_rows(&facts),
		.changed = facts.rewritten || facts.lost || statsx_health_changed_rows(&facts) > 0,
		.lost = changes.lost,
	};
}

/* In a table without statistics every row counts as changed. */
static StatsxHealth
uncollected_health(const StatsxCounters *now)
{
	double rows = now->pages == 0 ? 0 : (double) Max(now->inserted - now->deleted, now->pages);

	return (StatsxHealth){.known = true, .rows = rows, .modified_rows = rows, .changed = rows > 0};
}

StatsxHealth
statsx_health_from(const StatsxHeader *header, const StatsxCounters *now)
{
	return header ? health_since(header, now, false) : uncollected_health(now);
}

StatsxHealth
statsx_leaf_health(Oid relid, const StatsxHeader *header)
{
	StatsxCounters now;

	/* While the counters are whole, the file's size adds nothing to them. */
	if (header != NULL && pgstat_track_counts)
	{
		now = statsx_counters_by_catalog(relid);
		if (!statsx_changes_between(&header->baseline, &now).lost)
			return health_since(header, &now, false);
	}
	now = statsx_counters_try_read(relid);
	return header ? health_since(header, &now, true) : uncollected_health(&now);
}

static StatsxHealth
tree_health(Oid relid, const StatsxHeader *header)
{
	StatsxHealth sum = {.known = true};
	StatsxTreeChanges tree = {0};
	ListCell *cell;

	foreach(cell, statsx_tree_of(relid))
	{
		Oid member = lfirst_oid(cell);
		StatsxHealth leaf;

		CHECK_FOR_INTERRUPTS();
		if (get_rel_relkind(member) != RELKIND_RELATION)
			continue;
		leaf = statsx_leaf_health(member, statsx_store_newest(member, false));
		sum.rows += leaf.rows;
		sum.modified_rows += leaf.modified_rows;
		sum.changed |= leaf.changed;
		sum.lost |= leaf.lost;
		tree.partitions++;
		tree.changed_partitions += leaf.changed;
		tree.total_rows += leaf.rows;
		tree.changed_rows += (1 - leaf.health) * leaf.rows;
	}
	sum.health = header ? statsx_tree_health(&tree) : 0;
	return sum;
}

StatsxHealth
statsx_table_health(Oid relid)
{
	bool inherited = statsx_is_parent(relid);
	const StatsxHeader *header = statsx_store_newest(relid, inherited);

	if (RecoveryInProgress() || statsx_is_distributed(relid) ||
		(!inherited && get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE))
		return (StatsxHealth){.known = !header, .rows = header ? header->rows : 0, .changed = true};
	return inherited ? tree_health(relid, header) : statsx_leaf_health(relid, header);
}
