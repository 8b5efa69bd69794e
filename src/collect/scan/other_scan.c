/*
 * other_scan.c
 *    Reads the tables whose rows are not all in a heap, foreign ones among them.
 *
 * A full scan is a plain query, which every wrapper supports.  A sample of a
 * foreign table comes from the wrapper's own sampler, as in ANALYZE; without
 * one there is nothing cheaper than reading it all.
 */
#include "postgres.h"

#include <math.h>

#include "executor/spi.h"
#include "foreign/fdwapi.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "collect/scan/remote.h"
#include "collect/scan/row_location.h"
#include "collect/scan/scan.h"
#include "compat.h"

/* A sampler returns its rows all at once, so this guess of their size limits their number. */
#define ASSUMED_ROW_BYTES 256

/* What wrappers take for the size of what they cannot measure, such as a program's output. */
#define UNMEASURED_PAGES 10

/* Rows that have no place in a heap are numbered, for their priority and their order. */
static void
add_numbered(StatsxPass *pass, HeapTuple *tuples, int n)
{
	HeapTupleData rows[STATSX_BATCH_ROWS];

	for (int i = 0; i < n; i++)
	{
		int64 number = pass->rows + i;

		rows[i] = *tuples[i];
		ItemPointerSet(&rows[i].t_self, number / MaxOffsetNumber, number % MaxOffsetNumber + 1);
	}
	statsx_pass_add(pass, rows, n);
}

/* NULLs stand in for the columns that are not wanted, so that rows have the table's layout. */
static char *
select_statement(Relation rel, const StatsxSpec *spec)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfoString(&sql, "SELECT ");
	for (int attnum = 1; attnum <= spec->ncolumns; attnum++)
	{
		const char *name = NameStr(TupleDescAttr(RelationGetDescr(rel), attnum - 1)->attname);

		appendStringInfo(&sql, "%s%s", attnum > 1 ? ", " : "",
						 spec->columns[attnum].sampled ? quote_identifier(name) : "NULL");
	}
	appendStringInfo(&sql, " FROM %s", statsx_own_rows_reference(rel));
	return sql.data;
}

static double
expected_rows(const StatsxRelationState *relstate)
{
	return relstate->known ? relstate->known->rows : Max(relstate->rel->rd_rel->reltuples, 0);
}

static StatsxScanned
scan_by_query(StatsxRelationState *relstate)
{
	StatsxPass *pass = statsx_pass_create(relstate->rel, relstate->spec, 1, false);
	const char *sql = select_statement(relstate->rel, relstate->spec);
	double expected = expected_rows(relstate);
	Portal cursor;

	SPI_connect();
	cursor = SPI_cursor_open_with_args(NULL, sql, 0, NULL, NULL, NULL, true, CURSOR_OPT_NO_SCROLL);
	for (uint64 fetched = STATSX_BATCH_ROWS; fetched == STATSX_BATCH_ROWS;)
	{
		SPITupleTable *batch;

		SPI_cursor_fetch(cursor, true, STATSX_BATCH_ROWS);
		batch = SPI_tuptable;
		fetched = SPI_processed;
		add_numbered(pass, batch->vals, (int) fetched);
		SPI_freetuptable(batch);
		statsx_relation_state_report(
			relstate, expected > 0 ? Min((double) pass->rows / expected, 0.99) : 0, pass->rows);
	}
	SPI_cursor_close(cursor);
	SPI_finish();
	return (StatsxScanned){.pass = pass, .whole = true, .table_rows = (double) pass->rows};
}

static StatsxScanned
scan_by_sampler(StatsxRelationState *relstate, AcquireSampleRowsFunc sampler, int wanted)
{
	StatsxPass *pass = statsx_pass_create(relstate->rel, relstate->spec, 1, true);
	MemoryContext caller = MemoryContextSwitchTo(pass->context);
	HeapTuple *rows = palloc(wanted * sizeof(HeapTuple));
	double total = 0;
	double dead = 0;
	int n = sampler(relstate->rel, DEBUG2, rows, wanted, &total, &dead);

	MemoryContextSwitchTo(caller);
	for (int first = 0; first < n; first += STATSX_BATCH_ROWS)
	{
		add_numbered(pass, rows + first, Min(n - first, STATSX_BATCH_ROWS));
		statsx_relation_state_report(relstate, (double) pass->rows / n, pass->rows);
	}
	return (StatsxScanned){.pass = pass, .whole = n >= total, .table_rows = Max(rint(total), n)};
}

/* A share of a table of unknown size is taken as ANALYZE's usual number of rows. */
static int
rows_to_sample(const StatsxRelationState *relstate)
{
	double most =
		Max(maintenance_work_mem * 1024.0 / ASSUMED_ROW_BYTES, STATSX_WORKING_SAMPLE_ROWS);
	double rows = ceil(statsx_quota_rows(&relstate->quota, expected_rows(relstate)));

	most = Min(most, (double) MaxAllocSize / sizeof(HeapTuple) - 1);
	return rows > 0 ? (int) Min(rows, most) : STATSX_WORKING_SAMPLE_ROWS;
}

/* Notes a foreign table's size, by which file_fdw scales its rows.  Returns its sampler, if any. */
static AcquireSampleRowsFunc
ask_wrapper(StatsxRelationState *relstate)
{
	const FdwRoutine *wrapper = GetFdwRoutineForRelation(relstate->rel, false);
	AcquireSampleRowsFunc sampler = NULL;

	if (wrapper->AnalyzeForeignTable != NULL &&
		wrapper->AnalyzeForeignTable(relstate->rel, &sampler, &relstate->header.pages))
		return sampler;
	relstate->header.pages = UNMEASURED_PAGES;
	return NULL;
}

int64
statsx_count_rows(Relation rel)
{
	const char *sql =
		psprintf("SELECT pg_catalog.count(*) FROM %s", statsx_own_rows_reference(rel));
	bool isnull;
	int64 rows;

	SPI_connect();
	if (SPI_execute(sql, true, 1) != SPI_OK_SELECT)
		elog(ERROR, "could not count the rows of \"%s\"", RelationGetRelationName(rel));
	rows = DatumGetInt64(SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &isnull));
	SPI_finish();
	return rows;
}

StatsxScanned
statsx_scan_other(StatsxRelationState *relstate)
{
	Relation rel = relstate->rel;
	const StatsxQuota *quota = &relstate->quota;
	bool wants_sample = quota->rows > 0 || (quota->page_share > 0 && quota->page_share < 1);
	AcquireSampleRowsFunc sampler = NULL;

	/* postgres_fdw needs no size, and would ask for it in a way that not every server knows. */
	if (rel->rd_rel->relkind == RELKIND_FOREIGN_TABLE &&
		(wants_sample || !statsx_is_postgres_fdw(rel)))
		sampler = ask_wrapper(relstate);
	if (wants_sample && sampler != NULL)
		return scan_by_sampler(relstate, sampler, rows_to_sample(relstate));
	return scan_by_query(relstate);
}
