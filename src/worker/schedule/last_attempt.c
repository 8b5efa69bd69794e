/*
 * last_attempt.c
 *    Reads and writes statsx.last_attempt.  Only workers write it.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "store/catalog/catalog.h"
#include "worker/schedule/job.h"
#include "worker/schedule/last_attempt.h"

enum
{
	JOB_ID,
	RELID,
	STARTED_AT,
	ENDED_AT,
	FAILURES,
	SUCCEEDED_AT,
	FILENODE,
	PAGES,
	INSERTED,
	UPDATED,
	DELETED,
	EPOCH,
	NCOLUMNS
};

static const Oid types[NCOLUMNS] = {INT8OID, OIDOID,		 TIMESTAMPTZOID, TIMESTAMPTZOID,
									INT4OID, TIMESTAMPTZOID, OIDOID,		 INT8OID,
									INT8OID, INT8OID,		 INT8OID,		 TIMESTAMPTZOID};
static StatsxCatalog catalog = {.name = "last_attempt", .ncolumns = NCOLUMNS, .types = types};

StatsxPace
statsx_pace_read(Oid relid, int64 job_id)
{
	Datum keys[] = {Int64GetDatum(job_id), ObjectIdGetDatum(relid)};
	StatsxScan *scan = statsx_scan_open(&catalog, true, lengthof(keys), keys);
	StatsxPace pace = {.relid = relid, .job_id = job_id};
	Datum values[NCOLUMNS];
	bool nulls[NCOLUMNS];

	if (statsx_scan_next(scan, values, nulls))
	{
		pace.started_at = DatumGetTimestampTz(values[STARTED_AT]);
		pace.ended_at = DatumGetTimestampTz(values[ENDED_AT]);
		pace.failures = DatumGetInt32(values[FAILURES]);
		pace.succeeded_at = DatumGetTimestampTz(values[SUCCEEDED_AT]);
		pace.baseline = (StatsxCounters){
			.filenode = DatumGetObjectId(values[FILENODE]),
			.pages = (BlockNumber) DatumGetInt64(values[PAGES]),
			.inserted = DatumGetInt64(values[INSERTED]),
			.updated = DatumGetInt64(values[UPDATED]),
			.deleted = DatumGetInt64(values[DELETED]),
			.epoch = DatumGetTimestampTz(values[EPOCH]),
		};
	}
	statsx_scan_end(scan);
	return pace;
}

void
statsx_pace_write(const StatsxPace *pace)
{
	Relation table = statsx_catalog_open(&catalog, RowExclusiveLock);
	bool nulls[NCOLUMNS] = {0};
	Datum values[NCOLUMNS] = {
		[JOB_ID] = Int64GetDatum(pace->job_id),
		[RELID] = ObjectIdGetDatum(pace->relid),
		[STARTED_AT] = TimestampTzGetDatum(pace->started_at),
		[ENDED_AT] = TimestampTzGetDatum(pace->ended_at),
		[FAILURES] = Int32GetDatum(pace->failures),
		[SUCCEEDED_AT] = TimestampTzGetDatum(pace->succeeded_at),
		[FILENODE] = ObjectIdGetDatum(pace->baseline.filenode),
		[PAGES] = Int64GetDatum(pace->baseline.pages),
		[INSERTED] = Int64GetDatum(pace->baseline.inserted),
		[UPDATED] = Int64GetDatum(pace->baseline.updated),
		[DELETED] = Int64GetDatum(pace->baseline.deleted),
		[EPOCH] = TimestampTzGetDatum(pace->baseline.epoch),
	};

	statsx_catalog_delete(&catalog, 2, values);
	statsx_catalog_insert(table, values, nulls);
	table_close(table, NoLock);
	CommandCounterIncrement();
}

TimestampTz
statsx_pace_last_work(int64 job_id)
{
	Datum key = Int64GetDatum(job_id);
	StatsxScan *scan = statsx_scan_open(&catalog, false, 1, &key);
	TimestampTz last = 0;
	Datum values[NCOLUMNS];
	bool nulls[NCOLUMNS];

	if (scan == NULL)
		return 0;
	while (statsx_scan_next(scan, values, nulls))
		last = Max(last, DatumGetTimestampTz(values[ENDED_AT]));
	statsx_scan_end(scan);
	return last;
}

void
statsx_pace_sweep(const List *jobs)
{
	Relation table = statsx_catalog_open(&catalog, RowExclusiveLock);
	StatsxScan *scan = statsx_scan_begin(table, 0, NULL);
	Datum values[NCOLUMNS];
	bool nulls[NCOLUMNS];

	while (statsx_scan_next(scan, values, nulls))
	{
		int64 job_id = DatumGetInt64(values[JOB_ID]);

		if (!SearchSysCacheExists1(RELOID, values[RELID]) ||
			(job_id > 0 && statsx_job_find(jobs, job_id) == NULL))
			statsx_scan_delete(scan, false);
	}
	statsx_scan_end(scan);
	table_close(table, NoLock);
}
