/*
 * imported_size.c
 *    Row counts alone would not reproduce a plan on an empty copy of a table:
 *    its one-page indexes would seem free, and none of its pages all-visible.
 */
#include "postgres.h"

#include "optimizer/plancat.h"

#include "compat.h"
#include "planner/imported_size.h"
#include "planner/planner.h"
#include "store/format/extent.h"

static statsx_relation_info_hook_type previous_relation_info;

static void
apply_extents(StatsxVersion *version, RelOptInfo *rel)
{
	const StatsxExtent *extent = statsx_version_extent(version, version->header.relid);
	ListCell *cell;

	if (extent != NULL)
		rel->allvisfrac = extent->all_visible;
	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		extent = statsx_version_extent(version, index->indexoid);
		if (extent == NULL)
			continue;
		index->pages = extent->pages;
		index->tree_height = extent->height;
		if (index->indpred != NIL)
			index->tuples = Min(extent->rows, version->header.rows);
	}
}

static pg_attribute_hot void
relation_info(PlannerInfo *root, Oid relid, bool inherited, RelOptInfo *rel)
{
	StatsxRelStats *rel_stats = inherited ? NULL : statsx_plan_rel_stats_by_oid(relid, false);

	if (rel_stats != NULL && rel_stats->version != NULL &&
		statsx_is_locked_import(&rel_stats->version->header, rel_stats->table->config.locked_by))
		apply_extents(rel_stats->version, rel);
	if (previous_relation_info)
		previous_relation_info(root, relid, inherited, rel);
}

void
statsx_imported_size_init(void)
{
	previous_relation_info = statsx_relation_info_hook;
	statsx_relation_info_hook = relation_info;
}
