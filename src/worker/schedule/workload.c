/*
 * workload.c
 *    Tells the queue which tables matter, and a collection which groups and columns.
 *
 * Observations are kept under the table that a statement names, so what is
 * known of a parent holds for the partitions below it.
 */
#include "postgres.h"

#include "access/table.h"
#include "storage/lmgr.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "collect/compute/indexes.h"
#include "collect/compute/spec.h"
#include "common/columns.h"
#include "common/family.h"
#include "common/settings.h"
#include "observe/feedback/observations.h"
#include "policy/misestimate.h"
#include "store/state.h"
#include "store/store.h"
#include "worker/schedule/workload.h"

/* The other half of the learnt groups is left to keys and indexes. */
#define MAX_HINTED_GROUPS (STATSX_MAX_LEARNT_GROUPS / 2)
#define MAX_HINTED_COLUMNS 8

/* Data changes, so a group that did not help gets another trial in time. */
#define DISMISSAL (7 * USECS_PER_DAY)

/* A table is narrowed if it has more columns than this, and has been sampled this often. */
#define WIDE_COLUMNS 100
#define ENOUGH_USES 10

/* Statistics that a narrow collection carries forward are renewed at this share of their life. */
#define RENEWAL_SHARE 0.25

static List *
lineage(Oid relid)
{
	return lcons_oid(relid, statsx_ancestors(relid));
}

Bitmapset *
statsx_used_columns(const List *usage)
{
	Bitmapset *attnums = NULL;
	ListCell *cell;

	foreach(cell, usage)
		attnums =
			bms_join(attnums, statsx_topic_attnums(&((StatsxObservation *) lfirst(cell))->topic));
	return attnums;
}

double
statsx_table_uses(Oid relid)
{
	double uses = 0;
	ListCell *cell;

	foreach(cell, lineage(relid))
	{
		const StatsxTopic topic = statsx_topic(lfirst_oid(cell), STATSX_USE_TABLE, NULL);
		StatsxObservation entry;

		if (statsx_usage_read(&topic, &entry))
			uses += (double) entry.calls;
	}
	return uses;
}

/* Misestimates from before the last collection may have been cured by it. */
double
statsx_table_misestimation(Oid relid)
{
	const StatsxHeader *newest;
	double worst = 0;
	ListCell *table;
	ListCell *cell;

	if (statsx_table_uses(relid) == 0)
		return 0;
	newest = statsx_store_newest(relid, false);
	foreach(table, lineage(relid))
		foreach(cell, statsx_observations(STATSX_MISESTIMATES, lfirst_oid(table)))
		{
			const StatsxObservation *entry = lfirst(cell);
			double q_error =
				statsx_q_error(entry->misestimate.estimated, entry->misestimate.actual);

			if (statsx_misestimate_persists(entry, newest ? newest->checked_at : 0))
				worst = Max(worst, q_error);
		}
	return worst;
}

/* False unless the version has counted the group, and found nothing in it. */
static bool
proves_unhelpful(StatsxVersion *version, const Bitmapset *attnums)
{
	const StatsxGroup *group = statsx_version_group(version, attnums);
	StatsxGroupFacts facts = {.ndv_product = 1, .top_product = 1};

	if (group == NULL || group->rows < 1)
		return false;
	facts.rows = group->rows;
	facts.ndv = group->ndv;
	facts.top_count = group->nmcv > 0 ? group->counts[0] : 0;
	for (int i = 0; i < group->ncolumns; i++)
	{
		const StatsxColumn *column = statsx_version_column(version, group->attnums[i]);
		double top;

		if (column == NULL || column->rows < 1)
			return false;
		top = column->nmcv > 0 ? column->counts[0] : column->rows / Max(column->ndv, 1);
		facts.ndv_product *= column->ndv + (column->nulls > 0);
		facts.top_product *= Max(top, column->nulls) / column->rows;
	}
	return !statsx_group_is_helpful(&facts);
}

static bool
is_misestimated(const List *misestimates, const StatsxTopic *topic)
{
	ListCell *cell;

	foreach(cell, misestimates)
	{
		const StatsxObservation *entry = lfirst(cell);

		if (statsx_misestimate_persists(entry, 0) &&
			memcmp(entry->topic.attnums, topic->attnums, sizeof(topic->attnums)) == 0)
			return true;
	}
	return false;
}

/* The result is noted, because the next version will not have the group to tell by. */
static bool
is_dismissed(const StatsxObservation *entry, StatsxVersion *version)
{
	TimestampTz now = GetCurrentTimestamp();
	StatsxUsage notes = entry->usage;

	if (notes.dismissed_at != 0 && now < notes.dismissed_at + DISMISSAL)
		return true;
	if (version == NULL || !proves_unhelpful(version, statsx_topic_attnums(&entry->topic)))
		return false;
	notes.dismissed_at = now;
	statsx_usage_annotate(entry, &notes);
	return true;
}

/* A table's usage entries that deserve a group: the misestimated, then the most used. */
static List *
candidate_groups(Oid relid)
{
	List *usage = statsx_observations(STATSX_USAGE, relid);
	List *misestimates = usage ? statsx_observations(STATSX_MISESTIMATES, relid) : NIL;
	const StatsxHeader *newest = usage ? statsx_store_newest(relid, statsx_is_parent(relid)) : NULL;
	StatsxVersion *version = newest ? statsx_version_open(newest) : NULL;
	List *urgent = NIL;
	List *others = NIL;
	ListCell *cell;

	foreach(cell, usage)
	{
		StatsxObservation *entry = lfirst(cell);

		if (entry->topic.attnums[1] == 0 || entry->topic.attnums[MAX_HINTED_COLUMNS] != 0)
			continue;
		if (is_misestimated(misestimates, &entry->topic))
			urgent = lappend(urgent, entry);
		else if (!is_dismissed(entry, version))
			others = lappend(others, entry);
	}
	if (version != NULL)
		statsx_version_close(version);
	return list_concat(urgent, others);
}

/* The learnt groups that came with a canary which was rejected, for as long as that is kept. */
static List *
rejected_groups(Oid relid)
{
	bool inherited = statsx_is_parent(relid);
	const StatsxHeader *stable = statsx_in_force_now(relid, inherited).stable;
	List *rejected = NIL;
	ListCell *header;
	ListCell *cell;

	foreach(header, statsx_store_headers(relid, inherited))
	{
		if (((StatsxHeader *) lfirst(header))->status != STATSX_REJECTED)
			continue;
		foreach(cell,
				statsx_version_get_all(statsx_version_open(lfirst(header)), &statsx_group_part))
		{
			Bitmapset *attnums = statsx_group_attnums(lfirst(cell));

			if (stable == NULL || !statsx_version_group(statsx_version_open(stable), attnums))
				rejected = lappend(rejected, attnums);
		}
	}
	return rejected;
}

static List *
add_group(List *groups, Bitmapset *attnums, const List *barred)
{
	if (attnums == NULL || list_length(groups) == MAX_HINTED_GROUPS ||
		statsx_has_column_set(groups, attnums) || statsx_has_column_set(barred, attnums))
		return groups;
	return lappend(groups, attnums);
}

static int
compare_groups(const ListCell *a, const ListCell *b)
{
	return bms_compare(lfirst(a), lfirst(b));
}

/* Ancestors come first, because a parent has a group only if all of its partitions do. */
static List *
hint_groups(Oid relid)
{
	List *tables = statsx_settings.auto_collect ? lineage(relid) : NIL;
	List *groups = NIL;
	ListCell *cell;

	for (int i = list_length(tables) - 1; i >= 0; i--)
	{
		Oid table = list_nth_oid(tables, i);
		const List *candidates = candidate_groups(table);
		const List *rejected = candidates ? rejected_groups(table) : NIL;
		const List *barred =
			candidates ? list_concat(statsx_dropped_groups(relid), rejected_groups(relid)) : NIL;

		foreach(cell, candidates)
		{
			const Bitmapset *attnums =
				statsx_topic_attnums(&((StatsxObservation *) lfirst(cell))->topic);

			if (!statsx_has_column_set(rejected, attnums))
				groups = add_group(groups, statsx_map_columns(table, attnums, relid), barred);
		}
	}

	/* A spec must not seem new just because its groups have changed places. */
	list_sort(groups, compare_groups);
	return groups;
}

static Bitmapset *
columns_in_use(Oid relid)
{
	Bitmapset *attnums = NULL;
	ListCell *cell;

	foreach(cell, lineage(relid))
	{
		Bitmapset *used = statsx_used_columns(statsx_observations(STATSX_USAGE, lfirst_oid(cell)));
		int attnum = -1;

		while ((attnum = bms_next_member(used, attnum)) >= 0)
			attnums = bms_join(
				attnums, statsx_map_columns(lfirst_oid(cell), bms_make_singleton(attnum), relid));
	}
	return attnums;
}

static Bitmapset *
declared_columns(Oid relid)
{
	Bitmapset *attnums = NULL;
	ListCell *cell;

	foreach(cell, statsx_declarations(relid))
		attnums = bms_add_members(attnums, ((StatsxDeclaration *) lfirst(cell))->attnums);
	return attnums;
}

/* Is a column that would be carried forward due?  Its values must not outlive erased rows. */
static bool
needs_renewal(Oid relid, const Bitmapset *chosen)
{
	const StatsxHeader *newest = statsx_store_newest(relid, false);
	double lifetime = (double) statsx_settings.history_retention_s * USECS_PER_SEC;
	TimestampTz oldest = GetCurrentTimestamp() - (int64) (RENEWAL_SHARE * lifetime);
	StatsxVersion *version;
	bool due = false;
	ListCell *cell;

	if (newest == NULL)
		return false;
	version = statsx_version_open(newest);
	foreach(cell, statsx_version_get_all(version, &statsx_column_part))
	{
		const StatsxColumn *column = lfirst(cell);

		due |= column->collected_at < oldest && !bms_is_member(column->attnum, chosen);
	}
	statsx_version_close(version);
	return due;
}

static Bitmapset *
narrow_columns(Relation rel)
{
	Oid relid = RelationGetRelid(rel);
	Bitmapset *chosen =
		RelationGetNumberOfAttributes(rel) > WIDE_COLUMNS ? columns_in_use(relid) : NULL;

	if (chosen == NULL)
		return NULL;
	chosen = bms_join(chosen, bms_join(statsx_indexed_columns(rel), declared_columns(relid)));
	return needs_renewal(relid, chosen) ? NULL : chosen;
}

Bitmapset *
statsx_automatic_columns(Oid relid)
{
	Bitmapset *chosen = NULL;
	Relation rel;

	if (statsx_table_uses(relid) < ENOUGH_USES ||
		!ConditionalLockRelationOid(relid, AccessShareLock))
		return NULL;
	rel = try_table_open(relid, NoLock);
	if (rel != NULL)
	{
		chosen = narrow_columns(rel);
		table_close(rel, NoLock);
	}
	UnlockRelationOid(relid, AccessShareLock);
	return chosen;
}

void
statsx_workload_init(void)
{
	statsx_group_hint = hint_groups;
}
