/*
 * job.c
 *    Reads and writes statsx.job.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "store/catalog/catalog.h"
#include "worker/schedule/job.h"

enum
{
	ID,
	REL,
	SCHEMA,
	COLUMNS,
	METHOD,
	EXCLUDE_PATTERN,
	CRON,
	CREATOR,
	COLLECT_RATIO,
	INTERVAL_SECONDS,
	SAMPLE_ROWS,
	MAX_FULL_BYTES,
	REFUSAL,
	NCOLUMNS
};

enum
{
	SCOPE_LOCK,
	ENTRIES_LOCK
};

static const Oid types[NCOLUMNS] = {INT8OID, REGCLASSOID, TEXTOID, TEXTARRAYOID, CHAROID,
									TEXTOID, TEXTOID,	  TEXTOID, FLOAT8OID,	 FLOAT8OID,
									INT8OID, INT8OID,	  TEXTOID};
static StatsxCatalog catalog = {.name = "job", .ncolumns = NCOLUMNS, .types = types};

static char *
read_text(const Datum *values, const bool *nulls, int column)
{
	return nulls[column] ? NULL : TextDatumGetCString(values[column]);
}

static List *
read_names(Datum array)
{
	List *names = NIL;
	Datum *elements;
	int count;

	deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &elements, NULL,
					  &count);
	for (int i = 0; i < count; i++)
		names = lappend(names, TextDatumGetCString(elements[i]));
	return names;
}

static StatsxJob *
read_job(const Datum *values, const bool *nulls)
{
	StatsxJob *job = palloc(sizeof(StatsxJob));

	*job = (StatsxJob){
		.id = DatumGetInt64(values[ID]),
		.relid = nulls[REL] ? InvalidOid : DatumGetObjectId(values[REL]),
		.schema = read_text(values, nulls, SCHEMA),
		.columns = nulls[COLUMNS] ? NIL : read_names(values[COLUMNS]),
		.method = DatumGetChar(values[METHOD]),
		.exclude_pattern = read_text(values, nulls, EXCLUDE_PATTERN),
		.cron = read_text(values, nulls, CRON),
		.creator = read_text(values, nulls, CREATOR),
		.refusal = read_text(values, nulls, REFUSAL),
		.collect_ratio = DatumGetFloat8(values[COLLECT_RATIO]),
		.interval_seconds = DatumGetFloat8(values[INTERVAL_SECONDS]),
		.sample_rows = DatumGetInt64(values[SAMPLE_ROWS]),
		.max_full_bytes = DatumGetInt64(values[MAX_FULL_BYTES]),
	};
	return job;
}

static List *
read_jobs(StatsxScan *scan)
{
	Datum values[NCOLUMNS];
	bool nulls[NCOLUMNS];
	List *jobs = NIL;

	if (scan == NULL)
		return NIL;
	while (statsx_scan_next(scan, values, nulls))
		jobs = lappend(jobs, read_job(values, nulls));
	statsx_scan_end(scan);
	return jobs;
}

List *
statsx_jobs_on(Oid relid, bool wait)
{
	const Datum key = ObjectIdGetDatum(relid);

	return read_jobs(
		statsx_scan_open_index(&catalog, "job_rel", wait, 1, OidIsValid(relid) ? &key : NULL));
}

static bool
has_lost_its_table(const StatsxJob *job)
{
	return OidIsValid(job->relid) && !SearchSysCacheExists1(RELOID, ObjectIdGetDatum(job->relid));
}

List *
statsx_jobs_of_lost_tables(void)
{
	List *jobs = read_jobs(statsx_scan_open(&catalog, false, 0, NULL));
	ListCell *cell;

	foreach(cell, jobs)
		if (!has_lost_its_table(lfirst(cell)))
			jobs = foreach_delete_current(jobs, cell);
	return jobs;
}

static List *
with_existing_scope(List *jobs)
{
	ListCell *cell;

	foreach(cell, jobs)
	{
		const StatsxJob *job = lfirst(cell);

		if (has_lost_its_table(job) ||
			(job->schema && !OidIsValid(get_namespace_oid(job->schema, true))))
			jobs = foreach_delete_current(jobs, cell);
	}
	return jobs;
}

List *
statsx_jobs(void)
{
	return with_existing_scope(read_jobs(statsx_scan_open(&catalog, true, 0, NULL)));
}

StatsxJob *
statsx_job_read(int64 id)
{
	const Datum key = Int64GetDatum(id);
	const List *jobs = with_existing_scope(read_jobs(statsx_scan_open(&catalog, true, 1, &key)));

	return jobs ? linitial(jobs) : NULL;
}

StatsxJob *
statsx_job_find(const List *jobs, int64 id)
{
	ListCell *cell;

	foreach(cell, jobs)
	{
		if (((StatsxJob *) lfirst(cell))->id == id)
			return lfirst(cell);
	}
	return NULL;
}

/* The locks are on objects whose class is the table of jobs, so nothing else conflicts with them. */
static bool
lock_object(Oid object, int kind, LOCKMODE mode, bool wait)
{
	Relation table = statsx_catalog_open(&catalog, AccessShareLock);
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationGetRelid(table), object, kind);
	table_close(table, AccessShareLock);
	return LockAcquire(&tag, mode, false, !wait) != LOCKACQUIRE_NOT_AVAIL;
}

void
statsx_job_lock_scope(const StatsxJob *job)
{
	lock_object(job->schema ? get_namespace_oid(job->schema, false) : job->relid, SCOPE_LOCK,
				ExclusiveLock, true);
}

bool
statsx_jobs_lock_entries(bool all)
{
	return lock_object(InvalidOid, ENTRIES_LOCK, all ? ExclusiveLock : RowExclusiveLock, !all);
}

static void
write_text(Datum *values, bool *nulls, int column, const char *string)
{
	nulls[column] = string == NULL;
	values[column] = string ? CStringGetTextDatum(string) : 0;
}

static void
write_job(const StatsxJob *job, Datum *values, bool *nulls)
{
	memset(nulls, false, NCOLUMNS * sizeof(bool));
	nulls[REL] = !OidIsValid(job->relid);
	nulls[COLUMNS] = job->columns == NIL;
	values[ID] = Int64GetDatum(job->id);
	values[REL] = ObjectIdGetDatum(job->relid);
	values[COLUMNS] = job->columns ? PointerGetDatum(strlist_to_textarray(job->columns)) : 0;
	values[METHOD] = CharGetDatum(job->method);
	values[COLLECT_RATIO] = Float8GetDatum(job->collect_ratio);
	values[INTERVAL_SECONDS] = Float8GetDatum(job->interval_seconds);
	values[SAMPLE_ROWS] = Int64GetDatum(job->sample_rows);
	values[MAX_FULL_BYTES] = Int64GetDatum(job->max_full_bytes);
	write_text(values, nulls, SCHEMA, job->schema);
	write_text(values, nulls, EXCLUDE_PATTERN, job->exclude_pattern);
	write_text(values, nulls, CRON, job->cron);
	write_text(values, nulls, CREATOR, job->creator);
	write_text(values, nulls, REFUSAL, job->refusal);
}

void
statsx_job_insert(const StatsxJob *job)
{
	Datum values[NCOLUMNS];
	bool nulls[NCOLUMNS];

	write_job(job, values, nulls);
	statsx_catalog_add_row(&catalog, values, nulls);
	CommandCounterIncrement();
}

void
statsx_job_delete(int64 id)
{
	Datum key = Int64GetDatum(id);

	statsx_catalog_delete(&catalog, 1, &key);
	CommandCounterIncrement();
}

/* Lets change() edit a job as it is stored now, or with NULL deletes it.  False if it is busy. */
static bool
try_change(int64 id, void (*change)(StatsxJob *job, const void *arg), const void *arg, bool wait)
{
	Relation table = statsx_catalog_open(&catalog, RowExclusiveLock);
	Datum key = Int64GetDatum(id);
	StatsxScan *scan = statsx_scan_begin(table, 1, &key);
	Datum values[NCOLUMNS];
	bool nulls[NCOLUMNS];
	bool found = statsx_scan_next(scan, values, nulls);
	bool done = !found;

	if (found && change == NULL)
		done = statsx_scan_delete(scan, wait);
	else if (found)
	{
		StatsxJob *job = read_job(values, nulls);

		change(job, arg);
		write_job(job, values, nulls);
		done = statsx_scan_update(scan, values, nulls, wait);
	}
	statsx_scan_end(scan);
	table_close(table, NoLock);
	CommandCounterIncrement();
	return done;
}

static void
set_refusal(StatsxJob *job, const void *refusal)
{
	job->refusal = refusal ? pstrdup(refusal) : NULL;
}

void
statsx_job_note_refusal(int64 id, const char *refusal)
{
	try_change(id, set_refusal, refusal, false);
}

static void
take_names(StatsxJob *job, const void *renamed)
{
	job->schema = ((const StatsxJob *) renamed)->schema;
	job->columns = ((const StatsxJob *) renamed)->columns;
}

void
statsx_job_store_names(const StatsxJob *job)
{
	while (!try_change(job->id, take_names, job, true))
		CHECK_FOR_INTERRUPTS();
}

bool
statsx_job_try_delete(int64 id)
{
	return statsx_catalog_try_lock(&catalog) && try_change(id, NULL, NULL, false);
}
