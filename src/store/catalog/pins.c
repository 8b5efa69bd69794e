/*
 * pins.c
 *    The recipes that statements are pinned to, and each backend's copy of them.
 *
 * A query id means nothing in another cluster or major version.  So pins are
 * not dumped, and those that pg_upgrade has carried over are ignored.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/plancache.h"
#include "utils/timestamp.h"

#include "store/catalog/catalog.h"
#include "store/catalog/pins.h"

enum
{
	QUERYID,
	ROLE,
	SIGNATURE,
	MAJOR_VERSION,
	AUTOMATIC,
	RECIPE,
	AS_OF,
	SLOW_PLANID,
	SLOW_MS,
	SINCE,
	EXPIRES,
	TABLES,
	REASON,
	WIDTH
};

static const Oid types[WIDTH] = {INT8OID,		 OIDOID,		 OIDOID,  INT4OID,	 BOOLOID,
								 INT4OID,		 TIMESTAMPTZOID, INT8OID, FLOAT8OID, TIMESTAMPTZOID,
								 TIMESTAMPTZOID, OIDARRAYOID,	 TEXTOID};

static StatsxCatalog pin_table = {"statement_pin", WIDTH, types, InvalidOid};

/* This backend's copy, in key order.  It is current while the two counts agree. */
static struct
{
	StatsxPin *pins;
	int count;
	uint64 invalidations;
	uint64 read_after;
} copy = {.invalidations = 1};

static void
invalidate(Datum arg, Oid relid)
{
	if (OidIsValid(relid) && relid != pin_table.verified)
		return;
	copy.invalidations++;
	ResetPlanCache();
}

void
statsx_pins_init(void)
{
	CacheRegisterRelcacheCallback(invalidate, (Datum) 0);
}

static StatsxPin *
read_pin(const Datum *values)
{
	StatsxPin *pin = palloc(sizeof(StatsxPin));
	ArrayType *tables = DatumGetArrayTypeP(values[TABLES]);

	*pin = (StatsxPin){.queryid = DatumGetUInt64(values[QUERYID]),
					   .role = DatumGetObjectId(values[ROLE]),
					   .signature = DatumGetUInt32(values[SIGNATURE]),
					   .automatic = DatumGetBool(values[AUTOMATIC]),
					   .remedy = {DatumGetInt32(values[RECIPE]), DatumGetTimestampTz(values[AS_OF]),
								  DatumGetUInt64(values[SLOW_PLANID]),
								  DatumGetFloat8(values[SLOW_MS])},
					   .since = DatumGetTimestampTz(values[SINCE]),
					   .expires = DatumGetTimestampTz(values[EXPIRES]),
					   .reason = TextDatumGetCString(values[REASON])};
	for (int i = 0; i < ArrayGetNItems(ARR_NDIM(tables), ARR_DIMS(tables)); i++)
		pin->tables = lappend_oid(pin->tables, ((const Oid *) ARR_DATA_PTR(tables))[i]);
	return pin;
}

static bool
is_in_force(const Datum *values)
{
	return DatumGetInt32(values[MAJOR_VERSION]) == PG_MAJORVERSION_NUM &&
		   DatumGetUInt32(values[RECIPE]) < STATSX_RECIPES &&
		   DatumGetTimestampTz(values[EXPIRES]) > GetCurrentTimestamp();
}

static List *
read_pins(StatsxScan *scan)
{
	Datum values[WIDTH];
	bool nulls[WIDTH];
	List *pins = NIL;

	while (statsx_scan_next(scan, values, nulls))
		if (is_in_force(values))
			pins = lappend(pins, read_pin(values));
	statsx_scan_end(scan);
	return pins;
}

/* There are none before ALTER EXTENSION UPDATE has made the table. */
List *
statsx_pins(void)
{
	return statsx_catalog_intact(&pin_table) ?
			   read_pins(statsx_scan_open(&pin_table, true, 0, NULL)) :
			   NIL;
}

/* While the table is locked, the pins stay as they were. */
static void
refresh_copy(void)
{
	uint64 invalidations = copy.invalidations;
	StatsxScan *scan = statsx_scan_open(&pin_table, false, 0, NULL);
	const List *pins;
	StatsxPin *array;

	if (scan == NULL)
		return;
	pins = read_pins(scan);
	array = MemoryContextAlloc(CacheMemoryContext, list_length(pins) * sizeof(StatsxPin));
	if (copy.pins != NULL)
		pfree(copy.pins);
	copy.pins = array;
	for (copy.count = 0; copy.count < list_length(pins); copy.count++)
	{
		array[copy.count] = *(const StatsxPin *) list_nth(pins, copy.count);
		array[copy.count].tables = NIL;
		array[copy.count].reason = NULL;
	}
	copy.read_after = invalidations;
}

static int
compare_keys(const void *a, const void *b)
{
	const StatsxPin *left = a;
	const StatsxPin *right = b;

	if (left->queryid != right->queryid)
		return (int64) left->queryid < (int64) right->queryid ? -1 : 1;
	if (left->role != right->role)
		return left->role < right->role ? -1 : 1;
	return (left->signature > right->signature) - (left->signature < right->signature);
}

static bool
find_in_copy(uint64 queryid, uint32 signature, Oid role, StatsxPin *pin)
{
	const StatsxPin key = {.queryid = queryid, .role = role, .signature = signature};
	const StatsxPin *found = bsearch(&key, copy.pins, copy.count, sizeof(StatsxPin), compare_keys);

	if (found == NULL || found->expires <= GetCurrentTimestamp())
		return false;
	*pin = *found;
	return true;
}

bool
statsx_pin_find(uint64 queryid, uint32 signature, Oid role, StatsxPin *pin)
{
	if (copy.read_after != copy.invalidations)
		refresh_copy();
	return copy.count > 0 && (find_in_copy(queryid, 0, InvalidOid, pin) ||
							  find_in_copy(queryid, signature, role, pin));
}

/* Two sessions that both found no row would collide on the key. */
static List *
lock_pins_of(uint64 queryid)
{
	const Datum key = UInt64GetDatum(queryid);

	LockDatabaseObject(RelationRelationId, statsx_installation_oid(), STATSX_PIN_LOCK,
					   ExclusiveLock);
	return read_pins(statsx_scan_open(&pin_table, true, 1, &key));
}

static Datum
oid_array(const List *oids)
{
	Datum *elements = palloc(list_length(oids) * sizeof(Datum));

	for (int i = 0; i < list_length(oids); i++)
		elements[i] = ObjectIdGetDatum(list_nth_oid(oids, i));
	return PointerGetDatum(
		construct_array(elements, list_length(oids), OIDOID, sizeof(Oid), true, TYPALIGN_INT));
}

bool
statsx_pin_add(const StatsxPin *pin)
{
	Datum values[WIDTH] = {
		UInt64GetDatum(pin->queryid),			ObjectIdGetDatum(pin->role),
		UInt32GetDatum(pin->signature),			Int32GetDatum(PG_MAJORVERSION_NUM),
		BoolGetDatum(pin->automatic),			Int32GetDatum(pin->remedy.recipe),
		TimestampTzGetDatum(pin->remedy.as_of), UInt64GetDatum(pin->remedy.slow_planid),
		Float8GetDatum(pin->remedy.slow_ms),	TimestampTzGetDatum(pin->since),
		TimestampTzGetDatum(pin->expires),		oid_array(pin->tables),
		CStringGetTextDatum(pin->reason)};
	bool nulls[WIDTH] = {0};
	const List *present = lock_pins_of(pin->queryid);

	if (pin->automatic && present != NIL && !((const StatsxPin *) linitial(present))->automatic)
		return false;
	statsx_catalog_delete(&pin_table, OidIsValid(pin->role) ? 3 : 1, values);
	statsx_catalog_add_row(&pin_table, values, nulls);
	statsx_invalidate_table(pin_table.verified);
	return true;
}

bool
statsx_pins_remove(uint64 queryid)
{
	const Datum key = UInt64GetDatum(queryid);
	bool found = lock_pins_of(queryid) != NIL;

	if (statsx_catalog_delete(&pin_table, 1, &key) > 0)
		statsx_invalidate_table(pin_table.verified);
	return found;
}

bool
statsx_automatic_pin_remove(uint64 queryid, uint32 signature, Oid role)
{
	ListCell *cell;

	foreach(cell, lock_pins_of(queryid))
	{
		const StatsxPin *pin = lfirst(cell);
		const Datum keys[] = {UInt64GetDatum(queryid), ObjectIdGetDatum(pin->role),
							  UInt32GetDatum(pin->signature)};

		if (!pin->automatic ||
			(OidIsValid(pin->role) && (pin->role != role || pin->signature != signature)))
			continue;
		statsx_catalog_delete(&pin_table, lengthof(keys), keys);
		statsx_invalidate_table(pin_table.verified);
		return true;
	}
	return false;
}

void
statsx_pins_sweep(void)
{
	Datum values[WIDTH];
	bool nulls[WIDTH];
	StatsxScan *scan;

	if (!statsx_catalog_try_lock(&pin_table))
		return;
	scan = statsx_scan_open(&pin_table, true, 0, NULL);
	while (statsx_scan_next(scan, values, nulls))
		if (!is_in_force(values) && statsx_scan_delete(scan, false) &&
			DatumGetInt32(values[MAJOR_VERSION]) != PG_MAJORVERSION_NUM)
			ereport(LOG, (errmsg("statsx dropped the pin of statement %lld",
								 (long long) DatumGetInt64(values[QUERYID])),
						  errdetail("Query ids have changed with the server's major version.")));
	statsx_scan_end(scan);
	CommandCounterIncrement();
}
