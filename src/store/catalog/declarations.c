/*
 * declarations.c
 *    Declared histogram sizes and column groups, in statsx.declaration.
 *
 * The time of declaring is part of the key, so that two sessions can declare
 * the same thing at once without waiting; the later row wins.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "common/columns.h"
#include "common/family.h"
#include "store/catalog/declarations.h"

enum
{
	REL,
	DECLARED_AT,
	KIND,
	COLUMNS,
	BUCKETS,
	MCV_SIZE,
	PROPERTIES,
	WIDTH
};

static const Oid types[WIDTH] = {REGCLASSOID, TIMESTAMPTZOID, CHAROID, TEXTARRAYOID,
								 INT4OID,	  INT4OID,		  TEXTOID};
StatsxCatalog statsx_declaration_table = {"declaration", WIDTH, types, InvalidOid};

/* The kind of a row that declares no group, but that none is wanted. */
#define DROPPED_GROUP 'x'

/* A scan of one table's rows. */
typedef struct Rows
{
	Relation table;
	LOCKMODE mode;
	StatsxScan *scan;
	Datum values[WIDTH];
	bool nulls[WIDTH];
	Datum *names; /* of the current row's columns */
	int nnames;
} Rows;

static void
begin_rows(Rows *rows, Oid relid, LOCKMODE mode)
{
	const Datum key = ObjectIdGetDatum(relid);

	rows->table = statsx_catalog_open(&statsx_declaration_table, mode);
	rows->mode = mode;
	rows->scan = statsx_scan_begin(rows->table, 1, &key);
}

static bool
next_row(Rows *rows)
{
	if (!statsx_scan_next(rows->scan, rows->values, rows->nulls))
		return false;
	deconstruct_array(DatumGetArrayTypePCopy(rows->values[COLUMNS]), TEXTOID, -1, false,
					  TYPALIGN_INT, &rows->names, NULL, &rows->nnames);
	return true;
}

static void
end_rows(Rows *rows)
{
	statsx_scan_end(rows->scan);
	table_close(rows->table, rows->mode == AccessShareLock ? AccessShareLock : NoLock);
	if (rows->mode != AccessShareLock)
		CommandCounterIncrement();
}

/* The current row's columns in that table; NULL if it lacks one. */
static Bitmapset *
row_attnums(const Rows *rows, Oid relid)
{
	Bitmapset *attnums = NULL;

	for (int i = 0; i < rows->nnames; i++)
	{
		AttrNumber attnum = get_attnum(relid, TextDatumGetCString(rows->names[i]));

		if (attnum <= 0)
			return NULL;
		attnums = bms_add_member(attnums, attnum);
	}
	return attnums;
}

static StatsxDeclaration *
row_to_declaration(const Rows *rows, Oid relid)
{
	StatsxDeclaration *declaration = palloc0(sizeof(StatsxDeclaration));

	declaration->kind = DatumGetChar(rows->values[KIND]);
	declaration->attnums = row_attnums(rows, relid);
	declaration->buckets = DatumGetInt32(rows->values[BUCKETS]);
	declaration->mcv_size = DatumGetInt32(rows->values[MCV_SIZE]);
	if (!rows->nulls[PROPERTIES])
		declaration->properties = TextDatumGetCString(rows->values[PROPERTIES]);
	return declaration;
}

const StatsxDeclaration *
statsx_find_declaration(const List *declarations, StatsxMethod kind, const Bitmapset *attnums)
{
	ListCell *cell;

	foreach(cell, declarations)
	{
		const StatsxDeclaration *declaration = lfirst(cell);

		if (declaration->kind == kind && bms_equal(declaration->attnums, attnums))
			return declaration;
	}
	return NULL;
}

/* Adds those made on "owner" that are new to the list, for the columns of relid. */
static List *
add_declared_on(List *declarations, Oid owner, Oid relid, bool dropped)
{
	List *latest_first = NIL;
	ListCell *cell;
	Rows rows;

	begin_rows(&rows, owner, AccessShareLock);
	while (next_row(&rows))
		if ((DatumGetChar(rows.values[KIND]) == DROPPED_GROUP) == dropped)
			latest_first = lcons(row_to_declaration(&rows, relid), latest_first);
	end_rows(&rows);
	foreach(cell, latest_first)
	{
		StatsxDeclaration *declaration = lfirst(cell);

		if (declaration->attnums != NULL &&
			!statsx_find_declaration(declarations, declaration->kind, declaration->attnums))
			declarations = lappend(declarations, declaration);
	}
	return declarations;
}

static List *
declared_on_or_above(Oid relid, bool dropped)
{
	List *declarations = NIL;
	ListCell *owner;

	foreach(owner, lcons_oid(relid, statsx_ancestors(relid)))
		declarations = add_declared_on(declarations, lfirst_oid(owner), relid, dropped);
	return declarations;
}

List *
statsx_declarations(Oid relid)
{
	return declared_on_or_above(relid, false);
}

List *
statsx_own_declarations(Oid relid)
{
	return add_declared_on(NIL, relid, relid, false);
}

List *
statsx_dropped_groups(Oid relid)
{
	List *groups = declared_on_or_above(relid, true);
	ListCell *cell;

	foreach(cell, groups)
		lfirst(cell) = ((StatsxDeclaration *) lfirst(cell))->attnums;
	return groups;
}

static bool
remove_matching(Oid relid, char kind, const Bitmapset *attnums, bool wait)
{
	bool found = false;
	Rows rows;

	begin_rows(&rows, relid, RowExclusiveLock);
	while (next_row(&rows))
		if (DatumGetChar(rows.values[KIND]) == kind &&
			bms_equal(row_attnums(&rows, relid), attnums))
			found |= statsx_scan_delete(rows.scan, wait);
	end_rows(&rows);
	return found;
}

bool
statsx_undeclare(Oid relid, StatsxMethod kind, const Bitmapset *attnums)
{
	return remove_matching(relid, kind, attnums, true);
}

void
statsx_declare(Oid relid, const StatsxDeclaration *declaration)
{
	bool nulls[WIDTH] = {[PROPERTIES] = declaration->properties == NULL};
	Datum values[WIDTH] = {
		[REL] = ObjectIdGetDatum(relid),
		[DECLARED_AT] = TimestampTzGetDatum(GetCurrentTimestamp()),
		[KIND] = CharGetDatum(declaration->kind),
		[COLUMNS] = statsx_column_names(relid, declaration->attnums),
		[BUCKETS] = Int32GetDatum(declaration->buckets),
		[MCV_SIZE] = Int32GetDatum(declaration->mcv_size),
		[PROPERTIES] = declaration->properties ? CStringGetTextDatum(declaration->properties) : 0,
	};

	remove_matching(relid, declaration->kind, declaration->attnums, false);
	if (declaration->kind == STATSX_GROUP)
		remove_matching(relid, DROPPED_GROUP, declaration->attnums, false);
	statsx_catalog_add_row(&statsx_declaration_table, values, nulls);
	CommandCounterIncrement();
}

void
statsx_declare_dropped_group(Oid relid, const Bitmapset *attnums)
{
	const StatsxDeclaration declaration = {.kind = DROPPED_GROUP, .attnums = bms_copy(attnums)};

	statsx_declare(relid, &declaration);
}

void
statsx_declarations_rename(Oid relid, const char *old_name, const char *new_name)
{
	Rows rows;

	if (!statsx_catalog_try_find(&statsx_declaration_table, relid))
		return;
	begin_rows(&rows, relid, RowExclusiveLock);
	while (next_row(&rows))
		for (int i = 0; i < rows.nnames; i++)
		{
			if (strcmp(TextDatumGetCString(rows.names[i]), old_name) != 0)
				continue;
			if (new_name == NULL)
				statsx_scan_delete(rows.scan, true);
			else
			{
				rows.names[i] = CStringGetTextDatum(new_name);
				rows.values[COLUMNS] = PointerGetDatum(
					construct_array(rows.names, rows.nnames, TEXTOID, -1, false, TYPALIGN_INT));
				statsx_scan_update(rows.scan, rows.values, rows.nulls, true);
			}
			break;
		}
	end_rows(&rows);
}
