/*
 * learnt_groups.c
 *    Puts newly learnt groups into a canary of their own.
 *
 * Nobody asked for such a group, so it is tried even where the table has no
 * window.  The rest of the collection must not wait for that, nor be lost with
 * a rejection.  So it makes two versions: one without the new groups, which
 * applies at once, and above it a canary that differs only in having them.
 */
#include "postgres.h"

#include "access/table.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "collect/compute/indexes.h"
#include "collect/compute/spec.h"
#include "collect/learnt_groups.h"
#include "common/columns.h"
#include "common/settings.h"
#include "store/add.h"
#include "store/state.h"
#include "store/trial.h"

static void
leave_out(StatsxVersion *version, const Bitmapset *attnums)
{
	statsx_version_put(version, &statsx_group_part, statsx_group_key(attnums), attnums, NULL);
}

/* The groups that the version would be stored with. */
static List *
groups_to_store(StatsxVersion *version, const StatsxHeader *base)
{
	List *groups = statsx_version_get_all(version, &statsx_group_part);
	ListCell *cell;

	foreach(cell,
			base ? statsx_version_get_all(statsx_version_open(base), &statsx_group_part) : NIL)
	{
		int64 key = statsx_group_key(statsx_group_attnums(lfirst(cell)));

		if (statsx_version_find(version, statsx_group_part.code, key) == NULL)
			groups = lappend(groups, lfirst(cell));
	}
	return groups;
}

/* A shard also sends the groups of its own keys, which are not known here. */
static bool
is_from_workload(Oid relid, const Bitmapset *attnums)
{
	Relation rel = table_open(relid, AccessShareLock);
	bool observed = rel->rd_rel->relkind == RELKIND_FOREIGN_TABLE ?
						statsx_has_column_set(statsx_group_hint(relid), attnums) :
						!statsx_has_column_set(statsx_key_groups(rel), attnums);

	table_close(rel, AccessShareLock);
	return observed;
}

/* Groups that are on trial already go on from where they are, or a busy table's would never pass. */
static int64
trial_length(const StatsxInForce *in_force, const List *groups)
{
	const StatsxHeader *canary = in_force->canary;
	int64 whole = statsx_settings.first_canary_window_s * USECS_PER_SEC;
	StatsxVersion *tried;
	ListCell *cell;

	if (canary == NULL || !statsx_is_group_trial(canary))
		return whole;
	tried = statsx_version_open(canary);
	foreach(cell, groups)
		if (!statsx_version_group(tried, statsx_group_attnums(lfirst(cell))))
			return whole;
	if (in_force->trial_end == DT_NOEND)
		return canary->trial.left;
	return Max(in_force->trial_end - GetCurrentTimestamp(), 1);
}

/* The groups that nobody declared; those that were dropped are taken out of the version. */
static List *
undeclared_groups(StatsxVersion *version, const StatsxHeader *base)
{
	List *groups = groups_to_store(version, base);
	const List *dropped = groups ? statsx_dropped_groups(version->header.relid) : NIL;
	ListCell *cell;

	foreach(cell, groups)
	{
		const StatsxGroup *group = lfirst(cell);
		const Bitmapset *attnums = statsx_group_attnums(group);
		bool was_dropped = !group->declared && statsx_has_column_set(dropped, attnums);

		if (was_dropped)
			leave_out(version, attnums);
		if (was_dropped || group->declared)
			groups = foreach_delete_current(groups, cell);
	}
	return groups;
}

StatsxUntriedGroups
statsx_withhold_groups(StatsxVersion *version, const StatsxHeader *base)
{
	const StatsxHeader *header = &version->header;
	const List *groups = undeclared_groups(version, base);
	StatsxUntriedGroups untried = {0};
	StatsxInForce in_force;
	StatsxVersion *stable;
	ListCell *cell;

	if (groups == NIL || header->status == STATSX_PENDING ||
		statsx_settings.first_canary_window_s == 0 || statsx_settings.canary_fraction == 0 ||
		statsx_would_be_canary(header))
		return untried;
	in_force = statsx_in_force_now(header->relid, header->inherited);
	stable = in_force.stable ? statsx_version_open(in_force.stable) : NULL;
	foreach(cell, groups)
	{
		const Bitmapset *attnums = statsx_group_attnums(lfirst(cell));

		if ((stable && statsx_version_group(stable, attnums)) ||
			!is_from_workload(header->relid, attnums))
			continue;
		untried.groups = lappend(untried.groups, lfirst(cell));
		leave_out(version, attnums);
	}
	untried.length = trial_length(&in_force, untried.groups);
	return untried;
}

void
statsx_try_groups(const StatsxHeader *stored, const StatsxUntriedGroups *untried)
{
	StatsxHeader header = *stored;
	StatsxVersion *version;
	ListCell *cell;

	if (untried->groups == NIL)
		return;
	header.id = 0;
	header.sample_rows = 0; /* so that the stored version's is carried forward */
	version = statsx_version_open(&header);
	foreach(cell, untried->groups)
		statsx_version_put_group(version, lfirst(cell));
	statsx_store_add(version, stored);
	statsx_begin_group_trial(&version->header, untried->length);
	statsx_version_close(version);
}
