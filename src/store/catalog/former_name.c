/*
 * former_name.c
 *    Reads and writes statsx.former_name.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "store/catalog/catalog.h"
#include "store/catalog/collectable.h"
#include "store/catalog/former_name.h"

enum
{
	REL,
	SCHEMA_NAME,
	TABLE_NAME,
	WIDTH
};

static const Oid types[WIDTH] = {REGCLASSOID, TEXTOID, TEXTOID};
static StatsxCatalog catalog = {.name = "former_name", .ncolumns = WIDTH, .types = types};

static bool
is_noted(const Datum *row)
{
	StatsxScan *scan = statsx_scan_open(&catalog, true, 1, row);
	Datum values[WIDTH];
	bool nulls[WIDTH];
	bool found = false;

	while (!found && statsx_scan_next(scan, values, nulls))
		found = strcmp(TextDatumGetCString(values[SCHEMA_NAME]),
					   TextDatumGetCString(row[SCHEMA_NAME])) == 0 &&
				strcmp(TextDatumGetCString(values[TABLE_NAME]),
					   TextDatumGetCString(row[TABLE_NAME])) == 0;
	statsx_scan_end(scan);
	return found;
}

void
statsx_note_former_name(Oid relid, const char *schema, const char *name)
{
	Datum values[WIDTH] = {ObjectIdGetDatum(relid), CStringGetTextDatum(schema),
						   CStringGetTextDatum(name)};
	bool nulls[WIDTH] = {0};

	/* Renaming a schema does not lock its tables, and two notes would collide on the key. */
	if (!ConditionalLockDatabaseObject(RelationRelationId, relid, STATSX_NAME_LOCK,
									   ExclusiveLock) ||
		!statsx_catalog_try_lock(&catalog) || is_noted(values))
		return;
	statsx_catalog_add_row(&catalog, values, nulls);
	CommandCounterIncrement();
}

List *
statsx_successions(void)
{
	StatsxScan *scan = statsx_scan_open(&catalog, true, 0, NULL);
	Datum values[WIDTH];
	bool nulls[WIDTH];
	List *successions = NIL;

	while (statsx_scan_next(scan, values, nulls))
	{
		Oid schema = get_namespace_oid(TextDatumGetCString(values[SCHEMA_NAME]), true);
		StatsxSuccession *succession = palloc(sizeof(StatsxSuccession));

		succession->predecessor = DatumGetObjectId(values[REL]);
		succession->successor = get_relname_relid(TextDatumGetCString(values[TABLE_NAME]), schema);
		if (succession->successor != succession->predecessor &&
			statsx_is_collectable(succession->successor) &&
			statsx_is_collectable(succession->predecessor))
			successions = lappend(successions, succession);
	}
	statsx_scan_end(scan);
	return successions;
}

void
statsx_former_names_sweep(void)
{
	statsx_catalog_sweep(&catalog);
}
