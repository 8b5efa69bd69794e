/*
 * relation_size.c
 *    Takes row counts and widths from the same version as the column statistics.
 *
 * Core reads both from the catalogs, where any VACUUM or ANALYZE moves them.
 */
#include "postgres.h"

#include "optimizer/plancat.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "planner/planner.h"
#include "planner/relation_size.h"

static statsx_relation_info_hook_type previous_relation_info;
static get_attavgwidth_hook_type previous_width;

static void
set_row_count(RelOptInfo *rel, double rows)
{
	ListCell *cell;

	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		index->tuples = index->indpred == NIL ? rows : Min(index->tuples, rows);
	}
	rel->tuples = rows;
}

static void
relation_info(PlannerInfo *root, Oid relid, bool inherited, RelOptInfo *rel)
{
	StatsxSource *source = inherited ? NULL : statsx_plan_source_by_oid(relid, false);
	double rows = source ? statsx_source_rows(source, rel->pages) : -1;

	if (rows >= 0)
		set_row_count(rel, rows);
	if (previous_relation_info)
		previous_relation_info(root, relid, inherited, rel);
}

static int32
average_width(Oid relid, AttrNumber attnum)
{
	StatsxSource *source = attnum > 0 ? statsx_plan_source_by_oid(relid, false) : NULL;
	const StatsxColumn *column = source ? statsx_source_column(source, attnum) : NULL;

	if (column != NULL && column->width > 0)
		return column->width;
	return previous_width ? previous_width(relid, attnum) : 0;
}

void
statsx_relation_size_init(void)
{
	previous_relation_info = statsx_relation_info_hook;
	statsx_relation_info_hook = relation_info;
	previous_width = get_attavgwidth_hook;
	get_attavgwidth_hook = average_width;
}
