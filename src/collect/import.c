/*
 * import.c
 *    Reads a version from JSON that anyone may have written.
 *
 * Nothing in a document is taken on trust.  Types come from the table, values
 * go through input functions, and whatever an estimator relies on is verified:
 * ranges, lengths, order and distinctness.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "collect/portable.h"
#include "collect/recipe.h"
#include "collect/transfer.h"
#include "sketch/hll.h"
#include "store/codec.h"
#include "store/extent.h"
#include "store/settings.h"

/* More than a tree of thousands of full-sized tables holds, and still exact in a double. */
#define MAX_ROWS 1e15

/* The time that core takes to estimate a join grows with the square of this. */
#define MAX_JOIN_MCV_SIZE 10000

/* Of groups, and of indexes. */
#define MAX_PER_TABLE 10000

typedef struct Import
{
	Relation rel;
	StatsxVersion *version;
	StatsxColumnFinder finder;
	const char *place; /* for errors; NULL at the top */
} Import;

/* Counts that were scaled up from samples, or merged, need not add up exactly. */
static double
at_most(double rows)
{
	return rows * 1.01 + 1;
}

static void
name_place(void *arg)
{
	const Import *import = arg;

	if (import->place != NULL)
		errcontext("statistics of %s", import->place);
}

static AttrNumber
find_by_name(Oid relid, const char *name)
{
	AttrNumber attnum = strlen(name) < NAMEDATALEN ? get_attnum(relid, name) : InvalidAttrNumber;

	if (attnum <= 0)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
						errmsg("column \"%s\" of relation \"%s\" does not exist", name,
							   get_rel_name(relid))));
	return attnum;
}

static void
require_same_type(JsonbContainer *object, const StatsxField *field)
{
	const char *type_name = statsx_doc_text(object, "type");

	if (strcmp(type_name, field->type_name) != 0)
		ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
						errmsg("column \"%s\" has type %s, but the statistics are for type %s",
							   field->name, field->type_name, type_name)));
}

/* The column that the object is about, or NULL to pass it over. */
static StatsxField *
find_column(const Import *import, JsonbContainer *object)
{
	Oid relid = import->version->header.relid;
	AttrNumber attnum = import->finder(relid, statsx_doc_text(object, "name"));
	StatsxField *field;

	if (attnum == InvalidAttrNumber || statsx_column_target(import->rel, attnum) == 0)
		return NULL;
	field = statsx_column_field(relid, attnum);
	require_same_type(object, field);
	return field;
}

/* Adds a part, once we know that the store would read it back. */
static void
put_part(const Import *import, const StatsxPartKind *kind, int64 key, Bitmapset *attnums,
		 void *object)
{
	Oid relid = import->version->header.relid;
	const StatsxPart part = {kind, key, attnums, object};
	bytea *bytes = statsx_part_encode(relid, &part);
	const char *problem;

	if (statsx_version_get(import->version, kind, key) != NULL)
		statsx_doc_refuse("columns", "names the same column or group twice");
	if (statsx_part_decode(relid, kind, attnums, bytes, &problem) == NULL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("invalid statistics document: %s", problem)));
	pfree(bytes);
	statsx_version_put(import->version, kind, key, attnums, object);
}

static StatsxMethod
read_method(JsonbContainer *object)
{
	static const StatsxMethod methods[] = {STATSX_FULL,	 STATSX_SAMPLE, STATSX_HISTOGRAM,
										   STATSX_GROUP, STATSX_MERGE,	STATSX_IMPORT};
	const char *name = statsx_doc_text(object, "method");

	for (size_t i = 0; i < lengthof(methods); i++)
		if (pg_strcasecmp(name, statsx_method_name(methods[i])) == 0)
			return methods[i];
	statsx_doc_refuse("method", "is not a method of collection");
}

static StatsxPackedSketch
read_sketch(JsonbContainer *object)
{
	StatsxPackedSketch sketch = {0};
	StatsxHll *scratch;

	if (!statsx_doc_has(object, "sketch"))
		return sketch;
	scratch = palloc0(sizeof(StatsxHll));
	sketch.bytes = statsx_doc_bytes(object, "sketch", &sketch.size);
	if (!statsx_hll_merge_packed(scratch, sketch.bytes, sketch.size))
		statsx_doc_refuse("sketch", "is not a distinct-value sketch");
	pfree(scratch);
	return sketch;
}

/* The counts of frequent values that share so many rows. */
static double *
read_counts(JsonbContainer *object, double rows, int *count)
{
	double *counts = statsx_doc_numbers(object, "mcv_counts", 0, MAX_ROWS, count);
	double sum = 0;

	for (int i = 0; i < *count; i++)
	{
		if (i > 0 && counts[i] > counts[i - 1])
			statsx_doc_refuse("mcv_counts", "is not sorted from the greatest down");
		sum += counts[i];
	}
	if (sum > at_most(rows))
		statsx_doc_refuse("mcv_counts", "adds up to more rows than there are");
	return counts;
}

static Datum *
read_frequent(JsonbContainer *object, const StatsxField *field, int expected, bool **isnull)
{
	int count;
	Datum *values = statsx_doc_values(object, "mcv", &field->type, field->typmod, isnull, &count);

	if (count != expected)
		statsx_doc_refuse("mcv", "differs in length from \"mcv_counts\"");
	return values;
}

static void
require_distinct(StatsxOps *ops, const Datum *values, int count)
{
	StatsxPoint *points = palloc0(count * sizeof(StatsxPoint));

	if (ops->compare == NULL)
		return;
	for (int i = 0; i < count; i++)
		points[i].value = values[i];
	statsx_sort_points(ops, points, count);
	for (int i = 1; i < count; i++)
		if (ops->compare(ops, points[i - 1].value, points[i].value) == 0)
			statsx_doc_refuse("mcv", "holds a value twice");
}

static Datum *
read_ascending(JsonbContainer *object, const char *key, const StatsxField *field, int *count)
{
	Datum *values = statsx_doc_values(object, key, &field->type, field->typmod, NULL, count);

	statsx_require_ascending(statsx_ops_create(&field->type), key, values, *count);
	return values;
}

static void *
read_statistics(JsonbContainer *object, const StatsxField *field)
{
	StatsxColumn *column = palloc0(sizeof(StatsxColumn));

	column->attnum = field->attnum;
	column->type = field->type;
	column->method = read_method(object);
	column->collected_at = GetCurrentStatementStartTimestamp();
	column->rows = statsx_doc_number(object, "row_count", 0, MAX_ROWS);
	column->nulls = statsx_doc_number(object, "null_count", 0, column->rows);
	column->data_size = statsx_doc_number(object, "data_size", 0, 1000 * MAX_ROWS);
	column->ndv = statsx_doc_number(object, "ndv", 0, at_most(column->rows));
	column->stadistinct = statsx_doc_number(object, "n_distinct", -1, MAX_ROWS);
	column->width = (int32) statsx_doc_integer(object, "avg_width", 0, MaxAllocSize);
	column->has_correlation = statsx_doc_has(object, "correlation");
	if (column->has_correlation)
		column->correlation = statsx_doc_number(object, "correlation", -1, 1);

	column->counts = read_counts(object, column->rows - column->nulls, &column->nfrequent);
	column->frequent = read_frequent(object, field, column->nfrequent, NULL);
	require_distinct(statsx_ops_create(&field->type), column->frequent, column->nfrequent);
	column->bounds = read_ascending(object, "bounds", field, &column->nbounds);
	column->nbrief = (int) statsx_doc_integer(object, "join_mcv_size", 0,
											  Min(column->nfrequent, MAX_JOIN_MCV_SIZE));
	column->brief_bounds = read_ascending(object, "join_bounds", field, &column->nbrief_bounds);
	statsx_import_slots(object, column);
	return column;
}

static void *
read_detail(JsonbContainer *object, const StatsxField *field)
{
	StatsxDetail *detail = palloc0(sizeof(StatsxDetail));
	int count;
	const Datum *range = read_ascending(object, "range", field, &count);

	if (count != 0 && count != 2)
		statsx_doc_refuse("range", "must hold a minimum and a maximum, or nothing");
	detail->type = field->type;
	detail->has_range = count == 2;
	if (detail->has_range)
	{
		detail->min = range[0];
		detail->max = range[1];
	}
	detail->sketch = read_sketch(object);
	return detail;
}

static void *
read_sample(JsonbContainer *object, const StatsxField *field)
{
	StatsxSampleColumn *sample = palloc0(sizeof(StatsxSampleColumn));
	int size;
	const uint8 *bytes = statsx_doc_bytes(object, "codes", &size);

	sample->attnum = field->attnum;
	sample->type = field->type;
	sample->sorted = statsx_doc_bool(object, "sorted");
	sample->values = sample->sorted ? read_ascending(object, "values", field, &sample->nvalues) :
									  statsx_doc_values(object, "values", &field->type,
														field->typmod, NULL, &sample->nvalues);
	sample->nrows = size / 2;
	if (size % 2 != 0 || sample->nrows < Max(sample->nvalues, 1) ||
		sample->nrows > STATSX_MAX_STORED_SAMPLE_ROWS)
		statsx_doc_refuse("codes", "has an impossible length");

	sample->codes = palloc(size);
	for (int row = 0; row < sample->nrows; row++, bytes += 2)
	{
		sample->codes[row] = bytes[0] | bytes[1] << 8;
		if (sample->codes[row] > sample->nvalues)
			statsx_doc_refuse("codes", "is out of range: it points past the end of \"values\"");
	}
	return sample;
}

static void
import_column(Import *import, JsonbContainer *object)
{
	static const struct
	{
		const char *key;
		const StatsxPartKind *kind;
		void *(*read)(JsonbContainer *object, const StatsxField *field);
	} members[] = {
		{"statistics", &statsx_column_part, read_statistics},
		{"histogram", &statsx_histogram_part, read_statistics},
		{"detail", &statsx_detail_part, read_detail},
		{"sample", &statsx_sample_part, read_sample},
		{"sample_head", &statsx_sample_head_part, read_sample},
	};
	StatsxHeader *header = &import->version->header;
	const StatsxField *field = find_column(import, object);
	const StatsxSampleColumn *sample;

	if (field == NULL)
		return;
	import->place = psprintf("column \"%s\"", field->name);
	for (size_t i = 0; i < lengthof(members); i++)
		if (statsx_doc_has(object, members[i].key))
			put_part(import, members[i].kind, field->attnum, field->attnums,
					 members[i].read(statsx_doc_object(object, members[i].key), field));
	if (statsx_version_column(import->version, field->attnum) == NULL)
		statsx_doc_refuse("statistics", "is missing");

	sample = statsx_version_sample(import->version, field->attnum);
	if (sample != NULL)
		header->sample_rows = Max(header->sample_rows, sample->nrows);
}

/* The columns may have another order in this table.  False if one of them is passed over. */
static bool
read_group_columns(const Import *import, const List *objects, StatsxGroup *group)
{
	const StatsxField *fields[STATSX_MAX_GROUP_COLUMNS];

	for (int i = 0; i < list_length(objects); i++)
		if ((fields[i] = find_column(import, list_nth(objects, i))) == NULL)
			return false;
	group->ncolumns = list_length(objects);
	for (int i = 0; i < group->ncolumns; i++)
	{
		int position = 0;

		for (int other = 0; other < group->ncolumns; other++)
		{
			if (other != i && fields[other]->attnum == fields[i]->attnum)
				statsx_doc_refuse("columns", "names a column twice");
			position += fields[other]->attnum < fields[i]->attnum;
		}
		group->attnums[position] = fields[i]->attnum;
		group->types[position] = fields[i]->type;
		group->frequent[position] = read_frequent(list_nth(objects, i), fields[i], group->nfrequent,
												  &group->isnull[position]);
	}
	return true;
}

static void
import_group(Import *import, JsonbContainer *object)
{
	StatsxGroup *group = palloc0(sizeof(StatsxGroup));
	List *columns;
	Bitmapset *attnums;

	import->place = "a group of columns";
	columns = statsx_doc_objects(object, "columns", STATSX_MAX_GROUP_COLUMNS);
	if (columns == NIL)
		statsx_doc_refuse("columns", "is empty");
	group->declared = statsx_doc_bool(object, "declared");
	group->method = read_method(object);
	group->collected_at = GetCurrentStatementStartTimestamp();
	group->rows = statsx_doc_number(object, "row_count", 0, MAX_ROWS);
	group->ndv = statsx_doc_number(object, "ndv", 0, at_most(group->rows));
	group->counts = read_counts(object, group->rows, &group->nfrequent);
	group->sketch = read_sketch(object);
	if (!read_group_columns(import, columns, group))
		return;
	attnums = statsx_group_attnums(group);
	put_part(import, &statsx_group_part, statsx_group_key(attnums), attnums, group);
}

static void
import_expressions(const Import *import, const List *objects, const StatsxIndexInfo *index)
{
	const ListCell *object_cell;
	const ListCell *field_cell;

	if (list_length(objects) != list_length(index->expressions))
		statsx_doc_refuse("expressions", "does not match the index's definition");
	forboth(object_cell, objects, field_cell, index->expressions)
	{
		JsonbContainer *object = lfirst(object_cell);
		const StatsxField *field = lfirst(field_cell);
		int64 key = statsx_expression_key(index->index, field->attnum);

		/* Two indexes may have an expression in common. */
		require_same_type(object, field);
		if (statsx_doc_has(object, "statistics") &&
			statsx_version_get(import->version, &statsx_expression_part, key) == NULL)
			put_part(import, &statsx_expression_part, key, field->attnums,
					 read_statistics(statsx_doc_object(object, "statistics"), field));
	}
}

/* Takes the index that the object describes out of the list, and returns the rest. */
static List *
import_index(Import *import, JsonbContainer *object, List *indexes)
{
	const char *definition = statsx_doc_text(object, "definition");
	StatsxExtent *extent = palloc0(sizeof(StatsxExtent));
	ListCell *cell;

	import->place = psprintf("index %s", definition);
	extent->pages = (BlockNumber) statsx_doc_integer(object, "pages", 0, MaxBlockNumber);
	extent->rows = statsx_doc_number(object, "row_count", 0, MAX_ROWS);
	extent->height = (int) statsx_doc_integer(object, "height", -1, STATSX_MAX_TREE_HEIGHT);
	foreach(cell, indexes)
	{
		const StatsxIndexInfo *index = lfirst(cell);

		if (strcmp(index->definition, definition) != 0)
			continue;
		put_part(import, &statsx_extent_part, index->index, NULL, extent);
		import_expressions(import, statsx_doc_objects(object, "expressions", INDEX_MAX_KEYS),
						   index);
		return list_delete_cell(indexes, cell);
	}
	return indexes;
}

static void
import_parts(Import *import, JsonbContainer *object)
{
	List *columns = statsx_doc_objects(object, "columns", MaxHeapAttributeNumber);
	List *groups = statsx_doc_objects(object, "groups", MAX_PER_TABLE);
	List *described = statsx_doc_objects(object, "indexes", MAX_PER_TABLE);
	List *indexes = statsx_portable_indexes(import->rel);
	StatsxExtent *extent = palloc0(sizeof(StatsxExtent));
	ListCell *cell;

	extent->all_visible = statsx_doc_number(object, "all_visible", 0, 1);
	put_part(import, &statsx_extent_part, RelationGetRelid(import->rel), NULL, extent);
	foreach(cell, columns)
	{
		import_column(import, lfirst(cell));
		import->place = NULL;
	}
	foreach(cell, groups)
		import_group(import, lfirst(cell));
	foreach(cell, described)
		indexes = import_index(import, lfirst(cell), indexes);
}

static StatsxHeader
read_header(JsonbContainer *object, Relation rel, bool inherited)
{
	StatsxHeader header = {.relid = RelationGetRelid(rel),
						   .inherited = inherited,
						   .method = STATSX_IMPORT,
						   .status = STATSX_LIVE};

	header.rows = statsx_doc_number(object, "row_count", 0, MAX_ROWS);
	header.pages = (BlockNumber) statsx_doc_integer(object, "pages", 0, MaxBlockNumber);
	header.baseline = statsx_counters_read(rel);
	header.collected_at = header.checked_at = GetCurrentTimestamp();
	return header;
}

StatsxVersion *
statsx_import_version(JsonbContainer *object, Oid relid, bool inherited, StatsxColumnFinder finder)
{
	int settings = statsx_doc_fix_settings();
	Relation rel = table_open(relid, NoLock);
	StatsxHeader header = read_header(object, rel, inherited);
	Import import = {rel, statsx_version_open(&header), finder ? finder : find_by_name, NULL};
	ErrorContextCallback context = {error_context_stack, name_place, &import};
	MemoryContext caller = MemoryContextSwitchTo(import.version->context);
	Oid user;
	int security;

	/* Domain constraints and index expressions are the owner's code: run them as ANALYZE would. */
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(rel->rd_rel->relowner, security | SECURITY_RESTRICTED_OPERATION);
	error_context_stack = &context;
	import_parts(&import, object);
	error_context_stack = context.previous;
	AtEOXact_GUC(false, settings);
	SetUserIdAndSecContext(user, security);

	MemoryContextSwitchTo(caller);
	table_close(rel, NoLock);
	return import.version;
}
