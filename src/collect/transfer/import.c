/*
 * import.c
 *    Reads a version from JSON that anyone may have written.
 *
 * Nothing in a document is taken on trust.  Types come from the table, and
 * import_parts.c checks the values.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "collect/compute/spec.h"
#include "collect/transfer/import_parts.h"
#include "collect/transfer/transfer.h"
#include "common/subxact.h"
#include "common/value_text.h"
#include "store/format/codec.h"
#include "store/format/expression_key.h"
#include "store/format/extent.h"
#include "store/format/residence.h"

/* Of groups, and of indexes. */
#define MAX_PER_TABLE 10000

typedef struct Import
{
	Relation rel;
	StatsxVersion *version;
	StatsxColumnFinder finder;
	const char *place;			/* for errors; NULL at the top */
	bool warned;				/* of values that were left out, since the place was entered */
	StatsxResidence *residence; /* NULL if the document has none */
} Import;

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

/* Names of objects sort by their OIDs, which differ between databases. */
static void
match_field(JsonbContainer *object, StatsxField *field)
{
	const char *type_name = statsx_doc_text(object, "type");
	const char *collation = statsx_field_collation(field);

	if (strcmp(type_name, field->type_name) != 0)
		ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
						errmsg("column \"%s\" has type %s, but the statistics are for type %s",
							   field->name, field->type_name, type_name)));
	field->reordered = statsx_text_may_be_refused(field->type.typid) ||
					   (collation != NULL && statsx_doc_has(object, "collation") &&
						strcmp(statsx_doc_text(object, "collation"), collation) != 0);
}

/* The column that the object is about, or NULL to pass it over. */
static StatsxField *
find_column(const Import *import, JsonbContainer *object)
{
	Oid relid = import->version->header.relid;
	AttrNumber attnum = import->finder(relid, statsx_doc_text(object, "name"));
	StatsxField *field;

	if (attnum == InvalidAttrNumber || statsx_column_target(relid, attnum) == 0)
		return NULL;
	field = statsx_column_field(relid, attnum);
	match_field(object, field);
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

static void
enter_place(Import *import, const char *place)
{
	import->place = place;
	import->warned = false;
}

/* For types whose sound values may not be readable here.  False, with a warning, if they are not. */
static bool
try_reading(Import *import, StatsxWork read, void *arg)
{
	ErrorData *error = statsx_subxact_try(read, arg);

	if (error == NULL)
		return true;
	if (error->sqlerrcode == ERRCODE_INVALID_PARAMETER_VALUE)
		ReThrowError(error);
	if (!import->warned)
		ereport(WARNING, (errmsg("left out values that cannot be read in this database"),
						  errdetail("The reason was: %s.", error->message)));
	import->warned = true;
	return false;
}

typedef struct Member
{
	StatsxPartReader read;
	JsonbContainer *object;
	const StatsxField *field;
	void *part;
} Member;

static void
read_member(void *arg)
{
	Member *member = arg;

	member->part = member->read(member->object, member->field);
}

/* Without their values, statistics still have their counts; the other parts are nothing. */
static void
import_member(Import *import, const StatsxPartKind *kind, int64 key, Member member)
{
	if (!statsx_text_may_be_refused(member.field->type.typid))
		read_member(&member);
	else if (!try_reading(import, read_member, &member) && member.read == statsx_read_statistics)
		member.part = statsx_read_counts(member.object, member.field);
	if (member.part != NULL)
		put_part(import, kind, key, member.field->attnums, member.part);
}

static void
import_column(Import *import, JsonbContainer *object)
{
	static const struct
	{
		const char *key;
		const StatsxPartKind *kind;
		StatsxPartReader read;
	} members[] = {
		{"statistics", &statsx_column_part, statsx_read_statistics},
		{"histogram", &statsx_histogram_part, statsx_read_statistics},
		{"detail", &statsx_detail_part, statsx_read_detail},
		{"sample", &statsx_sample_part, statsx_read_sample},
		{"sample_head", &statsx_sample_head_part, statsx_read_sample},
	};
	StatsxHeader *header = &import->version->header;
	const StatsxField *field = find_column(import, object);
	const StatsxSampleColumn *sample;

	if (field == NULL)
		return;
	enter_place(import, psprintf("column \"%s\"", field->name));
	for (size_t i = 0; i < lengthof(members); i++)
		if (statsx_doc_has(object, members[i].key))
			import_member(
				import, members[i].kind, field->attnum,
				(Member){members[i].read, statsx_doc_object(object, members[i].key), field, NULL});
	if (statsx_version_column(import->version, field->attnum) == NULL)
		statsx_doc_refuse("statistics", "is missing");

	sample = statsx_version_sample(import->version, field->attnum);
	if (sample != NULL)
		header->sample_rows = Max(header->sample_rows, sample->nrows);
}

typedef struct Group
{
	JsonbContainer *object;
	List *columns;
	const StatsxField *fields[STATSX_MAX_GROUP_COLUMNS];
	StatsxGroup *part;
} Group;

static void
read_group(void *arg)
{
	Group *group = arg;

	group->part = statsx_read_group(group->object, group->columns, group->fields);
}

static void
import_group(Import *import, JsonbContainer *object)
{
	Group group = {.object = object};
	bool may_be_refused = false;
	Bitmapset *attnums;

	enter_place(import, "a group of columns");
	group.columns = statsx_doc_objects(object, "columns", STATSX_MAX_GROUP_COLUMNS);
	if (group.columns == NIL)
		statsx_doc_refuse("columns", "is empty");
	for (int i = 0; i < list_length(group.columns); i++)
	{
		if ((group.fields[i] = find_column(import, list_nth(group.columns, i))) == NULL)
			return;
		may_be_refused |= statsx_text_may_be_refused(group.fields[i]->type.typid);
	}
	if (!may_be_refused)
		read_group(&group);
	else if (!try_reading(import, read_group, &group))
		return;
	attnums = statsx_group_attnums(group.part);
	put_part(import, &statsx_group_part, statsx_group_key(attnums), attnums, group.part);
}

static void
import_expressions(Import *import, const List *objects, const StatsxIndexInfo *index)
{
	const ListCell *object_cell;
	const ListCell *field_cell;

	if (list_length(objects) != list_length(index->expressions))
		statsx_doc_refuse("expressions", "does not match the index's definition");
	forboth(object_cell, objects, field_cell, index->expressions)
	{
		JsonbContainer *object = lfirst(object_cell);
		StatsxField *field = lfirst(field_cell);
		int64 key = statsx_expression_key(index->index, field->attnum);

		/* Two indexes may have an expression in common. */
		match_field(object, field);
		if (statsx_doc_has(object, "statistics") &&
			statsx_version_get(import->version, &statsx_expression_part, key) == NULL)
			import_member(import, &statsx_expression_part, key,
						  (Member){statsx_read_statistics, statsx_doc_object(object, "statistics"),
								   field, NULL});
	}
}

/* Takes the index that the object describes out of the list, and returns the rest. */
static List *
import_index(Import *import, JsonbContainer *object, List *indexes)
{
	const char *definition = statsx_doc_text(object, "definition");
	StatsxExtent *extent = palloc0(sizeof(StatsxExtent));
	ListCell *cell;

	enter_place(import, psprintf("index %s", definition));
	extent->pages = (BlockNumber) statsx_doc_integer(object, "pages", 0, MaxBlockNumber);
	extent->rows = statsx_doc_number(object, "row_count", 0, STATSX_MAX_IMPORTED_ROWS);
	extent->height = (int) statsx_doc_integer(object, "height", -1, STATSX_MAX_TREE_HEIGHT);
	foreach(cell, indexes)
	{
		const StatsxIndexInfo *index = lfirst(cell);

		if (strcmp(index->definition, definition) != 0)
			continue;
		if (statsx_version_extent(import->version, index->index) == NULL)
			put_part(import, &statsx_extent_part, statsx_index_key(index->index), NULL, extent);
		if (import->residence != NULL && statsx_doc_has(object, "in_memory"))
			statsx_add_index_residence(import->residence, index->index,
									   statsx_doc_number(object, "in_memory", 0, 1));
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
	if (statsx_doc_has(object, "in_memory"))
		import->residence = statsx_new_residence(statsx_doc_number(object, "in_memory", 0, 1),
												 list_length(indexes));
	foreach(cell, columns)
	{
		import_column(import, lfirst(cell));
		import->place = NULL;
	}
	foreach(cell, groups)
		import_group(import, lfirst(cell));
	foreach(cell, described)
		indexes = import_index(import, lfirst(cell), indexes);
	if (import->residence != NULL)
		put_part(import, &statsx_residence_part, 0, NULL, import->residence);
}

static StatsxHeader
read_header(JsonbContainer *object, Relation rel, bool inherited)
{
	StatsxHeader header = {.relid = RelationGetRelid(rel),
						   .inherited = inherited,
						   .method = STATSX_IMPORT,
						   .status = STATSX_LIVE};

	header.rows = statsx_doc_number(object, "row_count", 0, STATSX_MAX_IMPORTED_ROWS);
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
	Import import = {.rel = rel,
					 .version = statsx_version_open(&header),
					 .finder = finder ? finder : find_by_name};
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
