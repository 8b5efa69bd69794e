/*
 * config.c
 *    Canary windows and locks, in statsx.table_window and statsx.table_lock.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "common/family.h"
#include "common/settings.h"
#include "store/catalog/catalog.h"
#include "store/catalog/config.h"
#include "store/catalog/former_name.h"

/* Both tables pair a table with a number: the window in microseconds, or the time of locking. */
#define WIDTH 2

static const Oid window_types[WIDTH] = {REGCLASSOID, INT8OID};
static const Oid lock_types[WIDTH] = {REGCLASSOID, TIMESTAMPTZOID};

static StatsxCatalog window_table = {"table_window", WIDTH, window_types, InvalidOid};
static StatsxCatalog lock_table = {"table_lock", WIDTH, lock_types, InvalidOid};

static StatsxCatalog *const all_tables[] = {&window_table, &lock_table, &statsx_declaration_table};

/* Finds the first of the tables that has a row; false if the catalog cannot be read. */
static bool
find_nearest(StatsxCatalog *catalog, const List *tables, bool wait, Oid *relid, int64 *value)
{
	*relid = InvalidOid;
	for (int i = 0; i < list_length(tables) && !OidIsValid(*relid); i++)
	{
		const Datum key = ObjectIdGetDatum(list_nth_oid(tables, i));
		StatsxScan *scan = statsx_scan_open(catalog, wait, 1, &key);
		Datum values[WIDTH];
		bool nulls[WIDTH];

		if (scan == NULL)
			return false;
		if (statsx_scan_next(scan, values, nulls))
		{
			*relid = DatumGetObjectId(values[0]);
			*value = DatumGetInt64(values[1]);
		}
		statsx_scan_end(scan);
	}
	return true;
}

static bool
read_config(Oid relid, bool wait, StatsxTableConfig *config)
{
	List *tables = lcons_oid(relid, statsx_ancestors(relid));
	Oid window_of;
	TimestampTz locked_at;
	bool readable;

	*config = (StatsxTableConfig){.canary_window = STATSX_DEFAULT_WINDOW};
	readable = find_nearest(&window_table, tables, wait, &window_of, &config->canary_window) &&
			   find_nearest(&lock_table, tables, wait, &config->locked_by, &locked_at);
	list_free(tables);
	return readable;
}

StatsxTableConfig
statsx_config_read(Oid relid)
{
	StatsxTableConfig config;

	read_config(relid, true, &config);
	return config;
}

bool
statsx_config_try_read(Oid relid, StatsxTableConfig *config)
{
	return read_config(relid, false, config);
}

int64
statsx_config_window(const StatsxTableConfig *config)
{
	return config->canary_window >= 0 ? config->canary_window :
										statsx_settings.canary_window_s * USECS_PER_SEC;
}

/* Replaces the table's row with one that holds *value, or with none. */
static void
set_row(StatsxCatalog *catalog, Oid relid, const int64 *value)
{
	Datum values[WIDTH] = {ObjectIdGetDatum(relid), Int64GetDatum(value ? *value : 0)};
	bool nulls[WIDTH] = {0};
	ListCell *cell;

	/* Two sessions that both found no row would collide on the key. */
	LockDatabaseObject(RelationRelationId, relid, STATSX_CONFIG_LOCK, ExclusiveLock);
	statsx_catalog_delete(catalog, 1, values);
	if (value != NULL)
		statsx_catalog_add_row(catalog, values, nulls);
	foreach(cell, statsx_tree_of(relid))
		statsx_invalidate_table(lfirst_oid(cell));
}

void
statsx_config_set_window(Oid relid, int64 canary_window)
{
	set_row(&window_table, relid, canary_window >= 0 ? &canary_window : NULL);
}

void
statsx_config_set_lock(Oid relid, bool locked)
{
	TimestampTz now = GetCurrentTransactionStartTimestamp();

	set_row(&lock_table, relid, locked ? &now : NULL);
}

void
statsx_require_unlocked(Oid relid)
{
	Oid holder = statsx_config_read(relid).locked_by;

	if (OidIsValid(holder))
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("statistics of table \"%s\" are locked", get_rel_name(relid)),
						errhint("Unlock them with statsx.unlock_stats(%s).",
								quote_literal_cstr(DatumGetCString(
									DirectFunctionCall1(regclassout, ObjectIdGetDatum(holder)))))));
}

void
statsx_report_locked(Oid relid)
{
	ereport(NOTICE, (errmsg("statsx skips table \"%s\", whose statistics are locked",
							get_rel_name(relid))));
}

bool
statsx_config_intact(void)
{
	for (size_t i = 0; i < lengthof(all_tables); i++)
		if (!statsx_catalog_intact(all_tables[i]))
			return false;
	return true;
}

bool
statsx_config_exists(Oid relid)
{
	for (size_t i = 0; i < lengthof(all_tables); i++)
		if (statsx_catalog_try_find(all_tables[i], relid))
			return true;
	return false;
}

void
statsx_config_try_remove(Oid relid)
{
	const Datum key = ObjectIdGetDatum(relid);

	for (size_t i = 0; i < lengthof(all_tables); i++)
		if (statsx_catalog_try_find(all_tables[i], relid) && statsx_catalog_try_lock(all_tables[i]))
			statsx_catalog_try_delete(all_tables[i], 1, &key);
}

void
statsx_config_sweep(void)
{
	for (size_t i = 0; i < lengthof(all_tables); i++)
		statsx_catalog_sweep(all_tables[i]);
	statsx_former_names_sweep();
}
