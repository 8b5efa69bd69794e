/*
 * portable.c
 *    Describes a table's columns and indexes in words that hold on any server.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/sysattr.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "commands/defrem.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "collect/transfer/portable.h"

static StatsxField *
make_field(char *name, Oid typid, int32 typmod, Oid collation, AttrNumber attnum)
{
	StatsxField *field = palloc0(sizeof(StatsxField));

	field->name = name;
	field->type_name = format_type_with_typemod(typid, typmod);
	field->type = statsx_type(typid, collation);
	field->typmod = typmod;
	field->attnum = attnum;
	return field;
}

StatsxField *
statsx_column_field(Oid relid, AttrNumber attnum)
{
	StatsxField *field;
	Oid typid;
	int32 typmod;
	Oid collation;

	get_atttypetypmodcoll(relid, attnum, &typid, &typmod, &collation);
	field = make_field(get_attname(relid, attnum, false), typid, typmod, collation, attnum);
	field->attnums = bms_make_singleton(attnum);
	return field;
}

static char *
deparse(Relation rel, Node *expression)
{
	return deparse_expression(
		expression, deparse_context_for(RelationGetRelationName(rel), RelationGetRelid(rel)), false,
		false);
}

/* As in ANALYZE, the index column's collation goes before the expression's. */
static StatsxField *
expression_field(Relation rel, Relation index, AttrNumber attnum, Node *expression)
{
	Oid collation = index->rd_indcollation[attnum - 1];
	StatsxField *field =
		make_field(deparse(rel, expression), exprType(expression), exprTypmod(expression),
				   OidIsValid(collation) ? collation : exprCollation(expression), attnum);
	Bitmapset *used = NULL;
	int member = -FirstLowInvalidHeapAttributeNumber;

	pull_varattnos(expression, 1, &used);
	while ((member = bms_next_member(used, member)) >= 0)
		field->attnums =
			bms_add_member(field->attnums, member + FirstLowInvalidHeapAttributeNumber);
	return field;
}

static StatsxIndexInfo *
describe_index(Relation rel, Relation index)
{
	StatsxIndexInfo *info = palloc0(sizeof(StatsxIndexInfo));
	List *expressions = RelationGetIndexExpressions(index);
	List *predicate = RelationGetIndexPredicate(index);

	info->index = RelationGetRelid(index);
	info->definition = psprintf("%s (%s)", get_am_name(index->rd_rel->relam),
								pg_get_indexdef_columns(info->index, false));
	if (predicate != NIL)
		info->definition = psprintf("%s WHERE %s", info->definition,
									deparse(rel, (Node *) make_ands_explicit(predicate)));

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
		if (index->rd_index->indkey.values[i] == InvalidAttrNumber)
			info->expressions =
				lappend(info->expressions,
						expression_field(rel, index, (AttrNumber) (i + 1),
										 list_nth(expressions, list_length(info->expressions))));
	return info;
}

List *
statsx_portable_indexes(Relation rel)
{
	List *indexes = NIL;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(rel))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		if (index->rd_index->indisvalid)
			indexes = lappend(indexes, describe_index(rel, index));
		index_close(index, NoLock);
	}
	return indexes;
}

static char *
describe_collation(int cache, Oid oid, AttrNumber locale_column, AttrNumber version_column,
				   const char *name)
{
	HeapTuple tuple = SearchSysCacheCopy1(cache, ObjectIdGetDatum(oid));
	const AttrNumber columns[] = {locale_column, version_column};
	char *description = pstrdup(name);

	for (size_t i = 0; tuple != NULL && i < lengthof(columns); i++)
	{
		bool isnull;
		Datum value = SysCacheGetAttr(cache, tuple, columns[i], &isnull);

		if (!isnull)
			description = psprintf("%s %s", description, TextDatumGetCString(value));
	}
	return description;
}

/* Strings within jsonb and within rows sort by the default collation. */
char *
statsx_field_collation(const StatsxField *field)
{
	Oid collation = field->type.collation;

	if (OidIsValid(collation) && collation != DEFAULT_COLLATION_OID)
		return describe_collation(COLLOID, collation, Anum_pg_collation_collcollate,
								  Anum_pg_collation_collversion, get_collation_name(collation));
	if (field->type.len > 0 && !OidIsValid(collation))
		return NULL;
	return describe_collation(DATABASEOID, MyDatabaseId, Anum_pg_database_datcollate,
							  Anum_pg_database_datcollversion, GetDatabaseEncodingName());
}

void
statsx_sort_values(StatsxOps *ops, Datum *values, int count)
{
	StatsxPoint *points = palloc0(count * sizeof(StatsxPoint));

	for (int i = 0; i < count; i++)
		points[i].value = values[i];
	statsx_sort_points(ops, points, count);
	for (int i = 0; i < count; i++)
		values[i] = points[i].value;
}

static int
first_descent(StatsxOps *ops, const Datum *values, int count)
{
	for (int i = 1; i < count; i++)
		if (ops->compare(ops, values[i - 1], values[i]) > 0)
			return i;
	return 0;
}

bool
statsx_is_ascending(StatsxOps *ops, const Datum *values, int count)
{
	return ops->compare == NULL || first_descent(ops, values, count) == 0;
}

void
statsx_require_ascending(StatsxOps *ops, const char *key, const Datum *values, int count)
{
	int descent;

	if (count > 0 && ops->compare == NULL)
		statsx_doc_refuse(key, psprintf("must be empty, since type %s has no sort order",
										format_type_be(ops->type.typid)));
	descent = first_descent(ops, values, count);
	if (descent > 0)
		statsx_doc_refuse(key, psprintf("is not sorted: element %d is less than the one before "
										"it, in this column's collation",
										descent));
}
