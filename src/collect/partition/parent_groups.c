/*
 * parent_groups.c
 *    Merges a parent's column groups from those of the tables in its tree.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "collect/compute/groups.h"
#include "collect/partition/members.h"
#include "collect/partition/merge.h"
#include "common/columns.h"
#include "store/format/subtotal_part.h"

static StatsxGroupTally *
create_tally(Oid relid, const StatsxGroupSpec *spec, bool of_sample)
{
	return statsx_group_tally_create(relid, spec, (Size) maintenance_work_mem * 1024 / 4,
									 of_sample);
}

static void
add_sampled_row(StatsxGroupTally *tally, const StatsxSampleColumn *const *samples, int ncolumns,
				int row)
{
	Datum values[STATSX_MAX_GROUP_COLUMNS];
	bool isnull[STATSX_MAX_GROUP_COLUMNS];

	for (int c = 0; c < ncolumns; c++)
	{
		int code = samples[c]->codes[row];

		isnull[c] = code == samples[c]->nvalues;
		values[c] = isnull[c] ? 0 : samples[c]->values[code];
	}
	statsx_group_add(tally, values, isnull, 1);
}

/* For a table that was collected before it joined the tree.  NULL if its sample will not do. */
static StatsxGroup *
group_from_sample(StatsxVersion *version, Oid parent, StatsxGroupSpec spec)
{
	const StatsxHeader *header = &version->header;
	const StatsxSampleColumn *samples[STATSX_MAX_GROUP_COLUMNS];
	int nrows = header->sample_rows;
	StatsxGroupTally *tally;
	StatsxGroup *group;
	double scale;

	for (int c = 0; c < spec.ncolumns; c++)
	{
		spec.attnums[c] = statsx_map_column(parent, spec.attnums[c], header->relid);
		samples[c] = statsx_version_sample(version, spec.attnums[c]);
		nrows = samples[c] ? Min(nrows, samples[c]->nrows) : 0;
	}
	if (nrows == 0)
		return NULL;
	scale = Max(header->rows / nrows, 1);
	tally = create_tally(header->relid, &spec, true);
	for (int row = 0; row < nrows; row++)
		add_sampled_row(tally, samples, spec.ncolumns, row);
	group = statsx_group_from_tally(tally, nrows, nrows * scale, scale);
	group->method = scale == 1 && header->complete ? STATSX_FULL : STATSX_SAMPLE;
	return group;
}

/* It lies in the version's context. */
static const StatsxGroup *
member_group(StatsxVersion *version, int64 subtotal, Oid parent, const StatsxGroupSpec *spec)
{
	MemoryContext caller = MemoryContextSwitchTo(version->context);
	const Bitmapset *attnums =
		statsx_map_columns(parent, statsx_spec_group_attnums(spec), version->header.relid);
	const StatsxGroup *group =
		statsx_subtotal_get(version, subtotal, &statsx_group_part, statsx_group_key(attnums));

	if (group == NULL || !bms_equal(statsx_group_attnums(group), attnums) || group->rows <= 0)
		group = spec->declared && subtotal == 0 ? group_from_sample(version, parent, *spec) : NULL;
	MemoryContextSwitchTo(caller);
	return group;
}

/* A member's group may have its columns in another order, and be older than its row count. */
static void
add_combinations(StatsxGroupTally *tally, Oid parent, const StatsxGroup *group,
				 const StatsxHeader *member)
{
	int position[STATSX_MAX_GROUP_COLUMNS] = {0};
	double owed = 0;

	for (int c = 0; c < group->ncolumns; c++)
		for (int own = 0; own < group->ncolumns; own++)
			if (group->attnums[own] ==
				statsx_map_column(parent, tally->spec.attnums[c], member->relid))
				position[c] = own;
	for (int i = 0; i < group->nmcv; i++)
	{
		int64 count = statsx_round_count(&owed, group->counts[i] * member->rows / group->rows);
		Datum values[STATSX_MAX_GROUP_COLUMNS];
		bool isnull[STATSX_MAX_GROUP_COLUMNS];

		for (int c = 0; c < group->ncolumns; c++)
		{
			values[c] = group->mcv[position[c]][i];
			isnull[c] = group->isnull[position[c]][i];
		}
		if (count > 0)
			statsx_group_add(tally, values, isnull, count);
	}
}

static StatsxGroup *
merge_group(const StatsxMembers *members, const StatsxGroupSpec *spec)
{
	StatsxGroupTally *tally = create_tally(members->parent, spec, false);
	StatsxDistinctUnion distinct = {0};
	StatsxMethod method = STATSX_FULL;
	bool all_listed = true;
	StatsxGroup *merged;
	ListCell *cell;

	foreach(cell, members->headers)
	{
		const StatsxHeader *header = lfirst(cell);
		StatsxVersion *version = statsx_member_open(members, foreach_current_index(cell));
		const StatsxGroup *group =
			member_group(version, statsx_member_subtotal(members, foreach_current_index(cell)),
						 members->parent, spec);

		CHECK_FOR_INTERRUPTS();
		if (group == NULL)
			return NULL;
		add_combinations(tally, members->parent, group, header);
		statsx_union_add(&distinct, &group->sketch, group->ndv, group->method != STATSX_FULL,
						 CurrentMemoryContext);
		all_listed &= group->nmcv >= group->ndv;
		method = group->method == STATSX_FULL ? method : STATSX_SAMPLE;
		statsx_member_close(members, version);
	}
	all_listed &= statsx_counter_is_exact(tally->tally.counter);
	merged = statsx_group_finish(
		tally, members->rows,
		all_listed ? statsx_counter_size(tally->tally.counter) :
					 rint(Min(statsx_union_estimate(&distinct, true), members->rows)),
		1, all_listed);
	merged->method = method;
	merged->sketch = statsx_union_sketch(&distinct);
	return merged;
}

void
statsx_put_merged_groups(StatsxVersion *version, const StatsxMembers *members,
						 const StatsxSpec *spec)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx group merge", ALLOCSET_DEFAULT_SIZES);

	for (int i = 0; i < spec->ngroups; i++)
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);
		StatsxGroup *group = merge_group(members, &spec->groups[i]);

		MemoryContextSwitchTo(caller);
		if (group != NULL)
		{
			group->collected_at = version->header.collected_at;
			statsx_version_put_group(version, statsx_part_copy(&statsx_group_part, group));
		}
		MemoryContextReset(scratch);
	}
	MemoryContextDelete(scratch);
}
