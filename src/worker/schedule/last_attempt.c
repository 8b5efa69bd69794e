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

#include "common/settings.h"
#include "policy/schedule.h"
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

StatsxLastAttempt
statsx_last_attempt_read(Oid relid, int64 job_id)
{
	Datum keys[] = {Int64GetDatum(job_id), ObjectIdGetDatum(relid)};
	StatsxScan *scan = statsx_scan_open(&catalog, true, lengthof(keys), keys);
	StatsxLastAttempt attempt = {.relid = relid, .job_id = job_id};
	Datum values[NCOLUMNS];
	bool nulls[NCOLUMNS];

	if (statsx_scan_next(scan, values, nulls))
	{
		attempt.started_at = DatumGetTimestampTz(values[STARTED_AT]);
		attempt.ended_at = DatumGetTimestampTz(values[ENDED_AT]);
		attempt.failures = DatumGetInt32(values[FAILURES]);
		attempt.succeeded_at = DatumGetTimestampTz(values[SUCCEEDED_AT]);
		attempt.baseline = (StatsxCounters){
			.filenode = DatumGetObjectId(values[FILENODE]),
			.pages = (BlockNumber) DatumGetInt64(values[PAGES]),
			.inserted = DatumGetInt64(values[INSERTED]),
			.updated = DatumGetInt64(values[UPDATED]),
			.deleted = DatumGetInt64(values[DELETED]),
			.epoch = DatumGetTimestampTz(values[EPOCH]),
		};
	}
	statsx_scan_end(scan);
	return attempt;
}

void
statsx_last_attempt_write(const StatsxLastAttempt *attempt)
{
	bool nulls[NCOLUMNS] = {0};
	Datum values[NCOLUMNS] = {
		[JOB_ID] = Int64GetDatum(attempt->job_id),
		[RELID] = ObjectIdGetDatum(attempt->relid),
		[STARTED_AT] = TimestampTzGetDatum(attempt->started_at),
		[ENDED_AT] = TimestampTzGetDatum(attempt->ended_at),
		[FAILURES] = Int32GetDatum(attempt->failures),
		[SUCCEEDED_AT] = TimestampTzGetDatum(attempt->succeeded_at),
		[FILENODE] = ObjectIdGetDatum(attempt->baseline.filenode),
		[PAGES] = Int64GetDatum(attempt->baseline.pages),
		[INSERTED] = Int64GetDatum(attempt->baseline.inserted),
		[UPDATED] = Int64GetDatum(attempt->baseline.updated),
		[DELETED] = Int64GetDatum(attempt->baseline.deleted),
		[EPOCH] = TimestampTzGetDatum(attempt->baseline.epoch),
	};

	statsx_catalog_delete(&catalog, 2, values);
	statsx_catalog_add_row(&catalog, values, nulls);
	CommandCounterIncrement();
}

double
statsx_last_attempt_seconds(const StatsxLastAttempt *attempt)
{
	return (double) (attempt->ended_at - attempt->started_at) / USECS_PER_SEC;
}

bool
statsx_last_attempt_backs_off(const StatsxLastAttempt *attempt, TimestampTz now)
{
	return statsx_seconds_since(attempt->ended_at, now) <
		   statsx_failure_backoff(statsx_settings.min_collect_interval_ms / 1000.0,
								  attempt->failures);
}

TimestampTz
statsx_job_last_ended(int64 job_id)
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
statsx_last_attempt_sweep(const List *jobs)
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
