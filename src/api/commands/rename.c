/*
 * rename.c
 *    Watches RENAME and SET SCHEMA, of tables and of their schemas.
 *
 * Settings belong to a table, not to its name.  An online migration renames the
 * table away and a copy into its place, which has none of them.  With the former
 * name on record, advise() can tell.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "api/commands/rename.h"
#include "common/family.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "store/catalog/config.h"
#include "store/catalog/former_name.h"
#include "worker/schedule/job.h"

static bool
has_settings(Oid relid)
{
	return statsx_jobs_on(relid, false) != NIL || statsx_config_exists(relid);
}

static List *
relations_in(Oid schema)
{
	Relation catalog = table_open(RelationRelationId, AccessShareLock);
	List *relations = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_class_relnamespace, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(schema));
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		relations = lappend_oid(relations, ((Form_pg_class) GETSTRUCT(tuple))->oid);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return relations;
}

/* A NULL name stands for each table's present one. */
static void
note_names(const List *relations, const char *schema, const char *name)
{
	ListCell *cell;

	foreach(cell, relations)
	{
		Oid relid = lfirst_oid(cell);

		if (statsx_is_collectable(relid) && !statsx_is_temporary(relid) && has_settings(relid))
			statsx_note_former_name(relid, schema, name ? name : get_rel_name(relid));
	}
}

/* The relation that the statement gives another name or schema, or NULL. */
static const RangeVar *
moved_relation(const Node *statement)
{
	const RenameStmt *rename = (const RenameStmt *) statement;

	if (IsA(statement, AlterObjectSchemaStmt))
		return ((const AlterObjectSchemaStmt *) statement)->relation;
	if (IsA(statement, RenameStmt) &&
		(rename->renameType == OBJECT_TABLE || rename->renameType == OBJECT_MATVIEW ||
		 rename->renameType == OBJECT_FOREIGN_TABLE || rename->renameType == OBJECT_INDEX))
		return rename->relation;
	return NULL;
}

StatsxRenaming
statsx_before_rename(const Node *statement)
{
	const RenameStmt *rename = (const RenameStmt *) statement;
	const RangeVar *relation = moved_relation(statement);
	StatsxRenaming renaming = {0};

	if (relation != NULL && statsx_available())
	{
		renaming.object = RangeVarGetRelid(relation, NoLock, true);
		renaming.name = get_rel_name(renaming.object);
		if (renaming.name != NULL)
			renaming.schema = get_namespace_name(get_rel_namespace(renaming.object));
	}
	else if (IsA(statement, RenameStmt) && rename->renameType == OBJECT_SCHEMA &&
			 statsx_available())
	{
		renaming.object = get_namespace_oid(rename->subname, true);
		renaming.schema = rename->subname;
	}
	return renaming;
}

void
statsx_note_former_names(const StatsxRenaming *renaming)
{
	if (renaming->schema == NULL)
		return;
	if (renaming->name == NULL)
		note_names(relations_in(renaming->object), renaming->schema, NULL);
	else if (statsx_is_collectable(renaming->object))
		note_names(list_make1_oid(renaming->object), renaming->schema, renaming->name);
}
