/*
 * members.c
 *    Sums up the tables of a tree, and merges their columns.
 *
 * Columns are matched by name, and merged one at a time, which bounds memory
 * however many partitions there are.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "collect/compute/slots.h"
#include "collect/partition/members.h"
#include "collect/partition/merge.h"
#include "common/columns.h"
#include "common/settings.h"
#include "datum/sample.h"
#include "store/format/subtotal_part.h"

StatsxMembers
statsx_members(Oid parent, List *headers)
{
	StatsxMembers members = {.parent = parent, .headers = headers, .rate = 1};
	ListCell *cell;

	/* Every member must be able to supply its share. */
	foreach(cell, headers)
	{
		const StatsxHeader *header = lfirst(cell);

		members.rows += header->rows;
		members.rate = Min(members.rate, header->sample_rows / header->rows);
	}
	if (headers != NIL)
		members.rate = Min(members.rate, statsx_settings.stored_sample_rows / members.rows);
	return members;
}

StatsxMembers
statsx_unstored_members(Oid parent, List *versions)
{
	List *headers = NIL;
	StatsxMembers members;
	ListCell *cell;

	foreach(cell, versions)
		headers = lappend(headers, &((StatsxVersion *) lfirst(cell))->header);
	members = statsx_members(parent, headers);
	members.rate = 0;
	members.unstored = versions;
	return members;
}

StatsxVersion *
statsx_member_open(const StatsxMembers *members, int position)
{
	return members->unstored ? list_nth(members->unstored, position) :
							   statsx_version_open(list_nth(members->headers, position));
}

void
statsx_member_close(const StatsxMembers *members, StatsxVersion *version)
{
	if (members->unstored == NIL)
		statsx_version_close(version);
}

StatsxColumn *
statsx_merge_column(const StatsxMembers *members, AttrNumber attnum, StatsxShape shape,
					StatsxDetail **detail)
{
	const StatsxType type = statsx_column_type(members->parent, attnum);
	StatsxColumnMerge *merge = statsx_merge_begin(attnum, &type, &shape);
	ListCell *cell;

	foreach(cell, members->headers)
	{
		const StatsxHeader *header = lfirst(cell);
		int64 subtotal = statsx_member_subtotal(members, foreach_current_index(cell));
		StatsxVersion *version = statsx_member_open(members, foreach_current_index(cell));
		AttrNumber own = statsx_map_column(members->parent, attnum, header->relid);
		const StatsxColumn *column =
			detail ? NULL : statsx_subtotal_get(version, subtotal, &statsx_histogram_part, own);

		CHECK_FOR_INTERRUPTS();
		if (column == NULL)
			column = statsx_subtotal_get(version, subtotal, &statsx_column_part, own);
		if (column == NULL || column->type.typid != type.typid)
			return NULL;
		statsx_merge_add(merge, column,
						 statsx_subtotal_get(version, subtotal, &statsx_detail_part, own),
						 header->rows);
		statsx_member_close(members, version);
	}
	return statsx_merge_finish(merge, detail);
}

static void
add_slots(StatsxColumn *column, Relation parent, int target, const List *samples)
{
	ListCell *cell;

	foreach(cell, samples)
	{
		const StatsxSampleColumn *sample = lfirst(cell);
		StatsxValues values;

		if (sample->attnum != column->attnum)
			continue;
		values = statsx_sample_values(sample);
		statsx_column_add_slots(column, TupleDescAttr(RelationGetDescr(parent), column->attnum - 1),
								target, &values);
	}
}

static void
put_column(StatsxVersion *version, const StatsxPartKind *kind, StatsxColumn *column,
		   const StatsxColumnSpec *spec)
{
	column->collected_at = version->header.collected_at;
	if (spec->n_distinct != 0)
		column->stadistinct = spec->n_distinct;
	statsx_version_put_copy(version, kind, column->attnum, column);
}

static void
put_merged_column(StatsxVersion *version, Relation parent, const StatsxMembers *members,
				  AttrNumber attnum, const StatsxColumnSpec *spec, const List *samples)
{
	StatsxDetail *detail;
	StatsxColumn *column =
		statsx_merge_column(members, attnum, statsx_shape_for_target(spec->target), &detail);
	StatsxColumn *fine;

	if (column == NULL)
		return;
	add_slots(column, parent, spec->target, samples);
	put_column(version, &statsx_column_part, column, spec);
	statsx_version_put_copy(version, &statsx_detail_part, attnum, detail);
	if (spec->buckets == 0)
		return;
	fine = statsx_merge_column(members, attnum,
							   statsx_shape_for_histogram(spec->buckets, spec->mcv_size), NULL);
	if (fine == NULL)
		return;
	fine->nslots = column->nslots;
	memcpy(fine->slots, column->slots, sizeof(column->slots));
	put_column(version, &statsx_histogram_part, fine, spec);
}

void
statsx_put_merged_parts(StatsxVersion *version, Relation parent, const StatsxMembers *members,
						const StatsxSpec *spec)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx merge", ALLOCSET_DEFAULT_SIZES);
	List *samples = statsx_merge_samples(members, spec);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	for (AttrNumber attnum = 1; attnum <= spec->ncolumns; attnum++)
	{
		if (spec->columns[attnum].summarized)
			put_merged_column(version, parent, members, attnum, &spec->columns[attnum], samples);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	statsx_put_merged_groups(version, members, spec);
	statsx_sample_put(version, samples, false);
}
