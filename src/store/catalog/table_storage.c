/*
 * table_storage.c
 *    Keeps versions in the tables statsx.stored_version and statsx.stored_part.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/xid8.h"

#include "store/catalog/catalog.h"
#include "store/catalog/commit_count.h"
#include "store/catalog/table_storage.h"

/* The columns of stored_version, in order: type, field, and the stem of its Datum conversions. */
#define HEADER_COLUMNS(COLUMN) \
	COLUMN(OIDOID, relid, ObjectId) \
	COLUMN(INT8OID, id, Int64) \
	COLUMN(BOOLOID, inherited, Bool) \
	COLUMN(CHAROID, method, Char) \
	COLUMN(BOOLOID, automatic, Bool) \
	COLUMN(TIMESTAMPTZOID, collected_at, TimestampTz) \
	COLUMN(FLOAT8OID, rows, Float8) \
	COLUMN(INT8OID, pages, Int64) \
	COLUMN(INT8OID, size_bytes, Int64) \
	COLUMN(INT8OID, spec, UInt64) \
	COLUMN(XID8OID, horizon, FullTransactionId) \
	COLUMN(XID8OID, next_xid, FullTransactionId) \
	COLUMN(XIDOID, own_xid, TransactionId) \
	COLUMN(CIDOID, own_cid, CommandId) \
	COLUMN(INT8OID, rank, Int64) \
	COLUMN(CHAROID, status, Char) \
	COLUMN(TIMESTAMPTZOID, ranked_at, TimestampTz) \
	COLUMN(TIMESTAMPTZOID, trial.end, TimestampTz) \
	COLUMN(INT8OID, trial.length, Int64) \
	COLUMN(INT8OID, trial.left, Int64) \
	COLUMN(BOOLOID, trial.windowless, Bool) \
	COLUMN(BOOLOID, complete, Bool) \
	COLUMN(INT4OID, sample_rows, Int32) \
	COLUMN(OIDOID, baseline.filenode, ObjectId) \
	COLUMN(INT8OID, baseline.pages, Int64) \
	COLUMN(INT8OID, baseline.inserted, Int64) \
	COLUMN(INT8OID, baseline.updated, Int64) \
	COLUMN(INT8OID, baseline.deleted, Int64) \
	COLUMN(TIMESTAMPTZOID, baseline.epoch, TimestampTz) \
	COLUMN(OIDOID, baseline.side_table, ObjectId) \
	COLUMN(INT8OID, baseline.side_state, Int64) \
	COLUMN(TIMESTAMPTZOID, checked_at, TimestampTz)

/* Then come the running transactions, the rankings, and two nullable texts. */
#define COLUMN_TYPE(type, field, conversion) type,
static const Oid header_types[] = {HEADER_COLUMNS(COLUMN_TYPE) XIDARRAYOID, INT8ARRAYOID, TEXTOID,
								   TEXTOID};

#define HEADER_WIDTH ((int) lengthof(header_types))
#define HEADER_RUNNING (HEADER_WIDTH - 4)
#define HEADER_RANKINGS (HEADER_WIDTH - 3)
#define HEADER_PROPERTIES (HEADER_WIDTH - 2)
#define HEADER_REASON (HEADER_WIDTH - 1)

enum
{
	PART_RELID,
	PART_VERSION,
	PART_KIND,
	PART_KEY,
	PART_COLLECTED_AT,
	PART_ATTNUMS,
	PART_BYTES,
	PART_WIDTH
};

static const Oid part_types[] = {OIDOID,		 INT8OID,	   CHAROID, INT8OID,
								 TIMESTAMPTZOID, INT2ARRAYOID, BYTEAOID};

static StatsxCatalog header_table = {"stored_version", HEADER_WIDTH, header_types, InvalidOid};
static StatsxCatalog part_table = {"stored_part", PART_WIDTH, part_types, InvalidOid};

static Datum
running_to_array(const StatsxHeader *header)
{
	Datum xids[STATSX_MAX_RUNNING];

	for (int i = 0; i < header->nrunning; i++)
		xids[i] = TransactionIdGetDatum(header->running[i]);
	return PointerGetDatum(construct_array(xids, header->nrunning, XIDOID, 4, true, TYPALIGN_INT));
}

static int
count_elements(ArrayType *array)
{
	return ARR_HASNULL(array) || ARR_NDIM(array) != 1 ? 0 : ARR_DIMS(array)[0];
}

static void
array_to_running(Datum datum, StatsxHeader *header)
{
	ArrayType *array = DatumGetArrayTypePCopy(datum);

	header->nrunning = Min(count_elements(array), STATSX_MAX_RUNNING);
	memcpy(header->running, ARR_DATA_PTR(array), header->nrunning * sizeof(TransactionId));
	pfree(array);
}

/* A ranking's fields are consecutive elements. */
#define RANKING_WIDTH ((int) (sizeof(StatsxRanking) / sizeof(int64)))

static Datum
rankings_to_array(const StatsxHeader *header)
{
	Datum fields[STATSX_MAX_RANKINGS * RANKING_WIDTH];
	int count = 0;

	for (int i = 0; i < header->nrankings; i++)
	{
		fields[count++] = Int64GetDatum(header->rankings[i].rank);
		fields[count++] = TimestampTzGetDatum(header->rankings[i].ranked_at);
		fields[count++] = TimestampTzGetDatum(header->rankings[i].trial_end);
	}
	return PointerGetDatum(
		construct_array(fields, count, INT8OID, 8, FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

static void
array_to_rankings(Datum datum, StatsxHeader *header)
{
	ArrayType *array = DatumGetArrayTypePCopy(datum);

	header->nrankings = Min(count_elements(array) / RANKING_WIDTH, STATSX_MAX_RANKINGS);
	memcpy(header->rankings, ARR_DATA_PTR(array), header->nrankings * sizeof(StatsxRanking));
	pfree(array);
}

static void
header_to_row(const StatsxHeader *header, Datum *values, bool *nulls)
{
	int column = 0;

	memset(nulls, false, HEADER_WIDTH * sizeof(bool));
#define TO_DATUM(type, field, conversion) values[column++] = conversion##GetDatum(header->field);
	HEADER_COLUMNS(TO_DATUM)
	values[HEADER_RUNNING] = running_to_array(header);
	values[HEADER_RANKINGS] = rankings_to_array(header);
	nulls[HEADER_PROPERTIES] = header->properties == NULL;
	values[HEADER_PROPERTIES] = header->properties ? CStringGetTextDatum(header->properties) : 0;
	nulls[HEADER_REASON] = header->reason == NULL;
	values[HEADER_REASON] = header->reason ? CStringGetTextDatum(header->reason) : 0;
}

static StatsxHeader *
row_to_header(const Datum *values, const bool *nulls)
{
	StatsxHeader *header = palloc0(sizeof(StatsxHeader));
	int column = 0;

#define FROM_DATUM(type, field, conversion) header->field = DatumGet##conversion(values[column++]);
	HEADER_COLUMNS(FROM_DATUM)
	array_to_running(values[HEADER_RUNNING], header);
	array_to_rankings(values[HEADER_RANKINGS], header);
	if (!nulls[HEADER_PROPERTIES])
		header->properties = TextDatumGetCString(values[HEADER_PROPERTIES]);
	if (!nulls[HEADER_REASON])
		header->reason = TextDatumGetCString(values[HEADER_REASON]);
	/* The planner must never see a row count that is negative or not a number. */
	if (!(header->rows >= 0 && header->rows <= (double) PG_INT64_MAX))
	{
		header->rows = 0;
		header->status = STATSX_RETIRED;
	}
	return header;
}

/* InvalidOid stands for every table. */
static bool
read_headers(Oid relid, bool wait, List **headers)
{
	const Datum key = ObjectIdGetDatum(relid);
	StatsxScan *scan = statsx_scan_open(&header_table, wait, OidIsValid(relid) ? 1 : 0, &key);
	Datum values[HEADER_WIDTH];
	bool nulls[HEADER_WIDTH];

	*headers = NIL;
	if (scan == NULL)
		return false;
	while (statsx_scan_next(scan, values, nulls))
	{
		StatsxHeader *header = row_to_header(values, nulls);

		header->revision = statsx_scan_committed_xmin(scan);
		*headers = lappend(*headers, header);
	}
	statsx_scan_end(scan);
	return true;
}

static void
add_header(const StatsxHeader *header)
{
	Datum values[HEADER_WIDTH];
	bool nulls[HEADER_WIDTH];

	header_to_row(header, values, nulls);
	statsx_count_commit(header->relid);
	statsx_catalog_add_row(&header_table, values, nulls);
	CommandCounterIncrement();
}

/* Updates the header's row or, without a change, deletes it.  Starts again if it loses a race. */
static bool
write_header(const StatsxHeader *header, StatsxHeaderChange change, void *arg, bool wait)
{
	Relation table = statsx_catalog_open(&header_table, RowExclusiveLock);
	const Datum keys[] = {ObjectIdGetDatum(header->relid), Int64GetDatum(header->id)};
	Datum values[HEADER_WIDTH];
	bool nulls[HEADER_WIDTH];
	bool found;
	bool written = false;

	statsx_count_commit(header->relid);
	do
	{
		StatsxScan *scan = statsx_scan_begin(table, lengthof(keys), keys);

		found = statsx_scan_next(scan, values, nulls);
		if (found && change != NULL)
		{
			StatsxHeader *current = row_to_header(values, nulls);

			change(current, arg);
			header_to_row(current, values, nulls);
			written = statsx_scan_update(scan, values, nulls, wait);
		}
		else if (found)
			written = statsx_scan_delete(scan, wait);
		statsx_scan_end(scan);
		CommandCounterIncrement();
	} while (found && !written && wait);
	table_close(table, NoLock);
	return written;
}

static bool
remove_header(const StatsxHeader *header, bool wait)
{
	return write_header(header, NULL, NULL, wait);
}

static Datum
attnums_to_array(const Bitmapset *attnums)
{
	Datum *elements = palloc(bms_num_members(attnums) * sizeof(Datum));
	int n = 0;
	int attnum = -1;

	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
		elements[n++] = Int16GetDatum(attnum);
	return PointerGetDatum(construct_array(elements, n, INT2OID, 2, true, TYPALIGN_SHORT));
}

static Bitmapset *
array_to_attnums(Datum datum)
{
	ArrayType *array = DatumGetArrayTypePCopy(datum);
	const int16 *elements = (const int16 *) ARR_DATA_PTR(array);
	int n = count_elements(array);
	Bitmapset *attnums = NULL;

	for (int i = 0; i < n; i++)
		if (elements[i] > 0)
			attnums = bms_add_member(attnums, elements[i]);
	pfree(array);
	return attnums;
}

static StatsxStoredPart
row_to_listing(const Datum *values)
{
	return (StatsxStoredPart){
		.kind = DatumGetChar(values[PART_KIND]),
		.key = DatumGetInt64(values[PART_KEY]),
		.attnums = array_to_attnums(values[PART_ATTNUMS]),
		.collected_at = DatumGetTimestampTz(values[PART_COLLECTED_AT]),
	};
}

/* Scans a version's parts: all, those of one kind, or with a key just one. */
static StatsxScan *
scan_parts(const StatsxHeader *header, char kind, const int64 *key, bool wait)
{
	const Datum keys[] = {ObjectIdGetDatum(header->relid), Int64GetDatum(header->id),
						  CharGetDatum(kind), Int64GetDatum(key ? *key : 0)};

	return statsx_scan_open(&part_table, wait,
							kind == STATSX_ANY_KIND ? 2 :
							key == NULL				? 3 :
													  4,
							keys);
}

static bool
read_part(const StatsxHeader *header, char kind, int64 key, bool wait, StatsxStoredPart *part)
{
	StatsxScan *scan = scan_parts(header, kind, &key, wait);
	Datum values[PART_WIDTH];
	bool nulls[PART_WIDTH];

	*part = (StatsxStoredPart){0};
	if (scan == NULL)
		return false;
	if (statsx_scan_next(scan, values, nulls))
	{
		*part = row_to_listing(values);
		part->bytes = DatumGetByteaPCopy(values[PART_BYTES]);
	}
	statsx_scan_end(scan);
	return true;
}

static bool
list_parts(const StatsxHeader *header, char kind, bool wait, List **parts)
{
	StatsxScan *scan = scan_parts(header, kind, NULL, wait);
	Datum values[PART_WIDTH];
	bool nulls[PART_WIDTH];

	*parts = NIL;
	if (scan == NULL)
		return false;
	while (statsx_scan_next(scan, values, nulls))
	{
		StatsxStoredPart *part = palloc(sizeof(StatsxStoredPart));

		*part = row_to_listing(values);
		*parts = lappend(*parts, part);
	}
	statsx_scan_end(scan);
	return true;
}

static void
add_part(const StatsxHeader *header, const StatsxStoredPart *part)
{
	bool nulls[PART_WIDTH] = {0};
	Datum values[PART_WIDTH] = {
		[PART_RELID] = ObjectIdGetDatum(header->relid),
		[PART_VERSION] = Int64GetDatum(header->id),
		[PART_KIND] = CharGetDatum(part->kind),
		[PART_KEY] = Int64GetDatum(part->key),
		[PART_COLLECTED_AT] = TimestampTzGetDatum(part->collected_at),
		[PART_ATTNUMS] = attnums_to_array(part->attnums),
		[PART_BYTES] = PointerGetDatum(part->bytes),
	};

	statsx_catalog_add_row(&part_table, values, nulls);
}

static int64
remove_parts(const StatsxHeader *header, StatsxPartTest test, const void *arg)
{
	Relation table = statsx_catalog_open(&part_table, RowExclusiveLock);
	StatsxScan *scan = scan_parts(header, STATSX_ANY_KIND, NULL, true);
	Datum values[PART_WIDTH];
	bool nulls[PART_WIDTH];
	int64 freed = 0;

	while (statsx_scan_next(scan, values, nulls))
	{
		StatsxStoredPart part = row_to_listing(values);

		if (test(&part, arg) && statsx_scan_delete(scan, true))
			freed += toast_raw_datum_size(values[PART_BYTES]);
		bms_free(part.attnums);
	}
	statsx_scan_end(scan);
	table_close(table, NoLock);
	CommandCounterIncrement();
	return freed;
}

int64
statsx_table_storage_move_parts(const StatsxHeader *from, const StatsxHeader *to, char kind,
								StatsxPartTest test, const void *arg)
{
	Relation table = statsx_catalog_open(&part_table, RowExclusiveLock);
	StatsxScan *scan = scan_parts(from, kind, NULL, true);
	Datum values[PART_WIDTH];
	bool nulls[PART_WIDTH];
	int64 moved = 0;

	while (statsx_scan_next(scan, values, nulls))
	{
		StatsxStoredPart part = row_to_listing(values);
		Size size = toast_raw_datum_size(values[PART_BYTES]);

		values[PART_VERSION] = Int64GetDatum(to->id);
		values[PART_COLLECTED_AT] = TimestampTzGetDatum(to->collected_at);
		if (test(&part, arg) && statsx_scan_update(scan, values, nulls, true))
			moved += (int64) size;
		bms_free(part.attnums);
	}
	statsx_scan_end(scan);
	table_close(table, NoLock);
	CommandCounterIncrement();
	return moved;
}

bool
statsx_table_storage_intact(void)
{
	return statsx_catalog_intact(&header_table) && statsx_catalog_intact(&part_table);
}

bool
statsx_table_storage_try_lock(void)
{
	return statsx_catalog_try_lock(&header_table) && statsx_catalog_try_lock(&part_table);
}

const StatsxStorage statsx_table_storage = {
	.headers = read_headers,
	.read_part = read_part,
	.list_parts = list_parts,
	.add_part = add_part,
	.add_header = add_header,
	.update_header = write_header,
	.remove_header = remove_header,
	.remove_parts = remove_parts,
};
