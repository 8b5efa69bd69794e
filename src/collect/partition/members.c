/*
 * members.c
 *    Sums up the tables of a tree, and merges one of their columns.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "collect/partition/members.h"
#include "collect/partition/merge.h"
#include "common/columns.h"
#include "common/settings.h"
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
		StatsxVersion *version = statsx_version_open(header);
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
		statsx_version_close(version);
	}
	return statsx_merge_finish(merge, detail);
}
