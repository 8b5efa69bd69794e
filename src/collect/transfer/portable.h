/*
 * portable.h
 *    The names under which types, indexes and slots travel.  Call all of this
 *    under statsx_doc_fix_settings().
 */
#ifndef STATSX_COLLECT_TRANSFER_PORTABLE_H
#define STATSX_COLLECT_TRANSFER_PORTABLE_H

#include "datum/ops.h"
#include "store/format/document.h"
#include "store/format/parts.h"

/* A column of a table or an expression of an index. */
typedef struct StatsxField
{
	char *name; /* or the expression's text */
	char *type_name;
	StatsxType type;
	int32 typmod;
	AttrNumber attnum;	/* in the table or the index */
	Bitmapset *attnums; /* of the table, that it depends on */
	bool reordered;		/* in an import: its values may have had another order at the source */
} StatsxField;

typedef struct StatsxIndexInfo
{
	Oid index;
	char *definition;  /* without the names of the index and its table */
	List *expressions; /* StatsxField */
} StatsxIndexInfo;

extern StatsxField *statsx_column_field(Oid relid, AttrNumber attnum);

/* StatsxIndexInfo of the table's valid indexes, which it locks. */
extern List *statsx_portable_indexes(Relation rel);

/* The name and version of the collation that its values sort by; NULL if they cannot need one. */
extern char *statsx_field_collation(const StatsxField *field);

extern void statsx_sort_values(StatsxOps *ops, Datum *values, int count);
extern bool statsx_is_ascending(StatsxOps *ops, const Datum *values, int count);

/* Refuses values that do not ascend. */
extern void statsx_require_ascending(StatsxOps *ops, const char *key, const Datum *values,
									 int count);

/*
 * Only the slots of core's own types travel.  The estimators of other types
 * trust theirs, and we could not check them.
 */
extern void statsx_export_slots(StatsxDocument *doc, const StatsxColumn *column);
extern void statsx_import_slots(JsonbContainer *object, StatsxColumn *column);

#endif
