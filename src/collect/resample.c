/*
 * resample.c
 *    Draws a version's row sample again, from the rows that are still there.
 *
 * A version describes the table as its scan saw it, and the estimators add what
 * was written since.  So the new sample takes only rows that the scan saw too,
 * and the version's exact counts, its health and its canary go on as they were.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "collect/partition/members.h"
#include "collect/resample.h"
#include "collect/scan/scan.h"
#include "common/citus.h"
#include "common/family.h"
#include "common/settings.h"
#include "datum/sample.h"
#include "store/catalog/config.h"
#include "store/format/codec.h"
#include "store/sample_stamp.h"
#include "store/state.h"
#include "store/store.h"

/* Where fewer of the rows are that old, any of today's describe the table better. */
#define LEAST_SURVIVING_SHARE 0.01

bool
statsx_sample_is_renewable(const StatsxHeader *header)
{
	return header->method != STATSX_IMPORT && !statsx_is_temporary(header->relid) &&
		   (header->inherited || OidIsValid(header->baseline.filenode)) &&
		   !statsx_is_distributed(header->relid) &&
		   !(OidIsValid(statsx_config_read(header->relid).locked_by) && statsx_is_in_force(header));
}

static List *
due_versions(Oid relid, bool inherited)
{
	List *headers = statsx_store_headers(relid, inherited);
	ListCell *cell;

	foreach(cell, headers)
		if (statsx_sample_stamp(lfirst(cell)).due_since == 0 ||
			!statsx_sample_is_renewable(lfirst(cell)))
			headers = foreach_delete_current(headers, cell);
	return headers;
}

/* A version that is busy stays due, and the next check asks again. */
static void
store_sample(const StatsxHeader *header, const StatsxRelationState *relstate, const List *columns,
			 const BlockNumber *blocks, uint64 sources)
{
	const StatsxSampleStamp stamp = {.taken_at = relstate->header.collected_at,
									 .counters = relstate->header.baseline,
									 .sources = sources};
	StatsxVersion *sample = statsx_version_open(&relstate->header);

	statsx_sample_put(sample, columns, !header->inherited && relstate->spec->has_parents);
	if (blocks != NULL)
		statsx_sample_put_blocks(sample, relstate->rel, blocks);
	statsx_version_put_stamp(sample, &stamp);
	statsx_store_try_replace_sample(header, sample);
}

/* In random order, and no more than the version has rows. */
static List *
rows_for(const StatsxHeader *header, const StatsxScanned *scanned, bool from_heap)
{
	FullTransactionId next_xid = ReadNextFullTransactionId();
	List *all = NIL;
	List *rows = NIL;

	for (int i = 0; i < scanned->nsampled; i++)
	{
		all = lappend(all, &scanned->sampled[i]);
		if (from_heap && !statsx_row_is_newer(header, llast(all), next_xid))
			rows = lappend(rows, llast(all));
	}
	if (list_length(rows) < LEAST_SURVIVING_SHARE * list_length(all))
		rows = all;
	return list_truncate(rows, (int) Min(header->rows, statsx_settings.stored_sample_rows));
}

static StatsxSampleColumn *
code_column(Relation rel, AttrNumber attnum, const List *rows)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx column", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	const StatsxType type = statsx_column_type(RelationGetRelid(rel), attnum);
	const StatsxValues values = statsx_values_allocate(list_length(rows));
	StatsxSampleColumn *column;

	for (int i = 0; i < values.nrows; i++)
		values.values[i] =
			heap_getattr(list_nth(rows, i), attnum, RelationGetDescr(rel), &values.isnull[i]);
	column = statsx_sample_build(attnum, statsx_ops_create(&type), values.values, values.isnull,
								 values.nrows);
	MemoryContextSwitchTo(caller);
	column = statsx_part_copy(&statsx_sample_part, column);
	MemoryContextDelete(scratch);
	return column;
}

static List *
code_rows(Relation rel, const StatsxSpec *spec, const List *rows)
{
	List *columns = NIL;

	for (AttrNumber attnum = 1; attnum <= spec->ncolumns && rows != NIL; attnum++)
		if (spec->columns[attnum].sampled)
			columns = lappend(columns, code_column(rel, attnum, rows));
	return columns;
}

/* Only the row sample is wanted, so nothing is counted. */
static const StatsxSpec *
sample_only_spec(Relation rel)
{
	StatsxSpec *spec = statsx_spec_create(rel, NULL, false);

	spec->ngroups = 0;
	for (int attnum = 1; attnum <= spec->ncolumns; attnum++)
		spec->columns[attnum].summarized = false;
	return spec;
}

static BlockNumber *
blocks_of(const List *rows)
{
	BlockNumber *blocks = palloc(list_length(rows) * sizeof(BlockNumber));

	for (int i = 0; i < list_length(rows); i++)
		blocks[i] = ItemPointerGetBlockNumberNoCheck(&((HeapTuple) list_nth(rows, i))->t_self);
	return blocks;
}

static void
renew_own(StatsxRelationState *relstate)
{
	StatsxScanned scanned;
	ListCell *cell;

	relstate->spec = sample_only_spec(relstate->rel);
	relstate->quota.rows = Max(statsx_settings.stored_sample_rows, 1);
	scanned = statsx_scan_relation(relstate);
	foreach(cell, due_versions(relstate->relid, false))
	{
		const StatsxHeader *header = lfirst(cell);
		const List *rows = rows_for(header, &scanned, statsx_rows_are_in_heap(relstate));

		store_sample(header, relstate, code_rows(relstate->rel, relstate->spec, rows),
					 blocks_of(rows), 0);
	}
}

static void
renew_merged(const StatsxRelationState *relstate, const StatsxHeader *header)
{
	uint64 sources;
	const StatsxMembers members =
		statsx_members(header->relid, statsx_sample_sources(header, &sources));

	store_sample(header, relstate,
				 statsx_merge_samples(&members, statsx_spec_create(relstate->rel, NULL, true)),
				 NULL, sources);
}

StatsxOutcome
statsx_resample(const StatsxRequest *request)
{
	Oid relid = request->relid;
	StatsxCollection collection = {
		.request = request,
		.outcome = {.method = STATSX_SAMPLE, .properties = pstrdup("{\"row_sample_only\": true}")},
		.context = CurrentMemoryContext,
		.keeps_locks = true,
		.span = 1};
	StatsxRelationState relstate;
	ListCell *cell;

	if (!statsx_relation_state_begin(&relstate, &collection, relid, false))
		return collection.outcome;
	if (due_versions(relid, false) != NIL && statsx_relation_state_locate(&relstate))
		renew_own(&relstate);
	foreach(cell, due_versions(relid, true))
		renew_merged(&relstate, lfirst(cell));
	statsx_relation_state_end(&relstate);
	return collection.outcome;
}
