/*
 * export.c
 *    Writes a version as JSON.  docs/history.md describes the members.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/nbtree.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "optimizer/plancat.h"
#include "utils/guc.h"

#include "collect/transfer/portable.h"
#include "collect/transfer/transfer.h"
#include "store/access.h"
#include "store/catalog/config.h"
#include "store/format/expression_key.h"
#include "store/format/extent.h"
#include "store/format/residence.h"

static void
put_sketch(StatsxDocument *doc, const StatsxPackedSketch *sketch)
{
	if (sketch->size > 0)
		statsx_doc_put_bytes(doc, "sketch", sketch->bytes, sketch->size);
}

static void
put_statistics(StatsxDocument *doc, const char *key, const StatsxColumn *column)
{
	const StatsxType *type;

	if (column == NULL)
		return;
	type = &column->type;
	statsx_doc_open_object(doc, key);
	statsx_doc_put_text(doc, "method", statsx_method_name(column->method));
	statsx_doc_put_number(doc, "row_count", column->rows);
	statsx_doc_put_number(doc, "null_count", column->nulls);
	statsx_doc_put_number(doc, "data_size", column->data_size);
	statsx_doc_put_number(doc, "ndv", column->ndv);
	statsx_doc_put_number(doc, "n_distinct", column->stadistinct);
	statsx_doc_put_number(doc, "avg_width", column->width);
	if (column->has_correlation)
		statsx_doc_put_number(doc, "correlation", column->correlation);
	statsx_doc_put_values(doc, "mcv", type, column->mcv, NULL, column->nmcv);
	statsx_doc_put_numbers(doc, "mcv_counts", column->counts, column->nmcv);
	statsx_doc_put_values(doc, "bounds", type, column->bounds, NULL, column->nbounds);
	statsx_doc_put_number(doc, "join_mcv_size", column->njoin_mcv);
	statsx_doc_put_values(doc, "join_bounds", type, column->join_bounds, NULL,
						  column->njoin_bounds);
	statsx_export_slots(doc, column);
	statsx_doc_close(doc);
}

static void
put_detail(StatsxDocument *doc, const StatsxDetail *detail)
{
	if (detail == NULL)
		return;
	statsx_doc_open_object(doc, "detail");
	statsx_doc_put_values(doc, "range", &detail->type, (Datum[]){detail->min, detail->max}, NULL,
						  detail->has_range ? 2 : 0);
	put_sketch(doc, &detail->sketch);
	statsx_doc_close(doc);
}

/* As JSON numbers the codes would be most of the document, so they go as little-endian bytes. */
static void
put_sample(StatsxDocument *doc, const char *key, const StatsxSampleColumn *sample)
{
	uint8 *bytes;
	int size = 0;

	if (sample == NULL || sample->nrows == 0)
		return;
	bytes = palloc(sample->nrows * sizeof(uint16));
	for (int row = 0; row < sample->nrows; row++)
	{
		bytes[size++] = sample->codes[row] & 0xFF;
		bytes[size++] = sample->codes[row] >> 8;
	}
	statsx_doc_open_object(doc, key);
	statsx_doc_put_bool(doc, "sorted", sample->sorted);
	statsx_doc_put_values(doc, "values", &sample->type, sample->values, NULL, sample->nvalues);
	statsx_doc_put_bytes(doc, "codes", bytes, size);
	statsx_doc_close(doc);
}

static void
open_field(StatsxDocument *doc, const StatsxField *field)
{
	const char *collation = statsx_field_collation(field);

	statsx_doc_open_object(doc, NULL);
	statsx_doc_put_text(doc, "name", field->name);
	statsx_doc_put_text(doc, "type", field->type_name);
	if (collation != NULL)
		statsx_doc_put_text(doc, "collation", collation);
}

static void
put_column(StatsxDocument *doc, StatsxVersion *version, AttrNumber attnum, bool row_sample)
{
	if (statsx_version_column(version, attnum) == NULL)
		return;
	open_field(doc, statsx_column_field(version->header.relid, attnum));
	put_statistics(doc, "statistics", statsx_version_get(version, &statsx_column_part, attnum));
	put_statistics(doc, "histogram", statsx_version_get(version, &statsx_histogram_part, attnum));
	put_detail(doc, statsx_version_detail(version, attnum));
	if (row_sample)
	{
		put_sample(doc, "sample", statsx_version_get(version, &statsx_sample_part, attnum));
		put_sample(doc, "sample_head",
				   statsx_version_get(version, &statsx_sample_head_part, attnum));
	}
	statsx_doc_close(doc);
}

static void
put_group(StatsxDocument *doc, Oid relid, const StatsxGroup *group)
{
	int nmcv = statsx_visible_combinations(relid, group);

	statsx_doc_open_object(doc, NULL);
	statsx_doc_open_array(doc, "columns");
	for (int i = 0; i < group->ncolumns; i++)
	{
		open_field(doc, statsx_column_field(relid, group->attnums[i]));
		statsx_doc_put_values(doc, "mcv", &group->types[i], group->mcv[i], group->isnull[i], nmcv);
		statsx_doc_close(doc);
	}
	statsx_doc_close(doc);
	statsx_doc_put_bool(doc, "declared", group->declared);
	statsx_doc_put_text(doc, "method", statsx_method_name(group->method));
	statsx_doc_put_number(doc, "row_count", group->rows);
	statsx_doc_put_number(doc, "ndv", group->ndv);
	statsx_doc_put_numbers(doc, "mcv_counts", group->counts, nmcv);
	put_sketch(doc, &group->sketch);
	statsx_doc_close(doc);
}

/* The size that the planner would see now. */
static StatsxExtent
extent_of(Relation rel, StatsxVersion *version)
{
	const StatsxHeader *header = &version->header;
	const StatsxExtent *imported = statsx_version_extent(version, RelationGetRelid(rel));
	StatsxExtent extent = {.height = -1};

	if (imported && statsx_is_locked_import(header, statsx_config_read(header->relid).locked_by))
		return *imported;
	if (!RELKIND_HAS_STORAGE(rel->rd_rel->relkind))
		return extent;
	estimate_rel_size(rel, NULL, &extent.pages, &extent.rows, &extent.all_visible);
	if (rel->rd_rel->relam == BTREE_AM_OID)
		extent.height = _bt_getrootheight(rel);
	return extent;
}

static void
put_index(StatsxDocument *doc, StatsxVersion *version, const StatsxIndexInfo *info)
{
	Relation index = index_open(info->index, NoLock);
	StatsxExtent extent = extent_of(index, version);
	const StatsxResidence *residence = statsx_version_residence(version);
	ListCell *cell;

	index_close(index, NoLock);
	statsx_doc_open_object(doc, NULL);
	statsx_doc_put_text(doc, "definition", info->definition);
	statsx_doc_put_number(doc, "pages", extent.pages);
	statsx_doc_put_number(doc, "row_count", Max(extent.rows, 0));
	statsx_doc_put_number(doc, "height", extent.height);
	if (residence != NULL)
		statsx_doc_put_number(doc, "in_memory", statsx_index_residence(residence, info->index));
	statsx_doc_open_array(doc, "expressions");
	foreach(cell, info->expressions)
	{
		const StatsxField *field = lfirst(cell);

		open_field(doc, field);

		/* pg_stats shows an index to its owner only: others may lack EXECUTE on its functions. */
		if (statsx_may_see_sampled_rows(version->header.relid))
			put_statistics(doc, "statistics",
						   statsx_version_get(version, &statsx_expression_part,
											  statsx_expression_key(info->index, field->attnum)));
		statsx_doc_close(doc);
	}
	statsx_doc_close(doc);
	statsx_doc_close(doc);
}

void
statsx_export_version(StatsxDocument *doc, StatsxVersion *version, bool with_values,
					  bool row_sample)
{
	int settings = statsx_doc_fix_settings();
	Relation rel = table_open(version->header.relid, NoLock);
	const StatsxResidence *residence = statsx_version_residence(version);
	ListCell *cell;

	row_sample &= statsx_may_see_sampled_rows(RelationGetRelid(rel));
	statsx_doc_put_number(doc, "row_count", version->header.rows);
	statsx_doc_put_number(doc, "pages", version->header.pages);
	statsx_doc_put_number(doc, "all_visible", extent_of(rel, version).all_visible);
	if (residence != NULL)
		statsx_doc_put_number(doc, "in_memory", residence->table);

	statsx_doc_open_array(doc, "columns");
	for (int attnum = 1; with_values && attnum <= RelationGetNumberOfAttributes(rel); attnum++)
		put_column(doc, version, (AttrNumber) attnum, row_sample);
	statsx_doc_close(doc);

	statsx_doc_open_array(doc, "groups");
	foreach(cell, with_values ? statsx_version_get_all(version, &statsx_group_part) : NIL)
		put_group(doc, RelationGetRelid(rel), lfirst(cell));
	statsx_doc_close(doc);

	statsx_doc_open_array(doc, "indexes");
	foreach(cell, statsx_portable_indexes(rel))
		put_index(doc, version, lfirst(cell));
	statsx_doc_close(doc);

	table_close(rel, NoLock);
	AtEOXact_GUC(true, settings);
}
