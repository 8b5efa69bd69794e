/*
 * table.c
 *    Collects the rows of one table into a version, and stores it.
 */
#include "postgres.h"

#include <math.h>

#include "commands/progress.h"
#include "pgstat.h"

#include "collect/finish.h"
#include "collect/learnt_groups.h"
#include "collect/partition/distributed.h"
#include "collect/partition/shard.h"
#include "collect/scan/probe_cache.h"
#include "collect/table.h"
#include "common/citus.h"
#include "common/columns.h"
#include "common/settings.h"
#include "compat.h"
#include "store/add.h"
#include "store/concurrent.h"
#include "store/format/origin.h"
#include "store/pending_version.h"
#include "store/state.h"
#include "store/store.h"

#define SIGNIFICANT_GROWTH 0.2

static void
list_in_outcome(const StatsxCollection *collection, List **tables, Oid relid)
{
	MemoryContext caller = MemoryContextSwitchTo(collection->context);

	*tables = lappend_oid(*tables, relid);
	MemoryContextSwitchTo(caller);
}

static bool
is_locked(const StatsxRelationState *relstate)
{
	return OidIsValid(statsx_config_read(relstate->relid).locked_by);
}

/* An automatic collection does not cut a running canary short. */
static bool
waits_for_canary(const StatsxRelationState *relstate)
{
	return relstate->request->automatic &&
		   statsx_canary_blocks_until(relstate->relid, relstate->header.inherited) != 0;
}

bool
statsx_may_replace(const StatsxRelationState *relstate)
{
	if (!is_locked(relstate))
		return !waits_for_canary(relstate);
	if (!relstate->request->automatic)
		statsx_report_locked(relstate->relid);
	return false;
}

/* Takes size, snapshot and change counters from another scan's header; health counts from there. */
static void
copy_scan_state(StatsxHeader *header, void *arg)
{
	const StatsxHeader *other = arg;

	header->rows = other->rows;
	header->pages = other->pages;
	header->horizon = other->horizon;
	header->next_xid = other->next_xid;
	header->own_xid = other->own_xid;
	header->own_cid = other->own_cid;
	header->nrunning = other->nrunning;
	memcpy(header->running, other->running, sizeof(header->running));
	header->baseline = other->baseline;
	header->checked_at = other->checked_at;
	header->complete = false;
}

static bool
is_significant(const StatsxRequest *request, const StatsxHeader *newest, StatsxVersion *fresh)
{
	return request->is_significant == NULL ||
		   request->is_significant(statsx_version_open(newest), fresh);
}

/* What was read through another user mapping must not pass for what this one shows. */
static bool
has_same_origins(const StatsxHeader *earlier, StatsxVersion *fresh)
{
	return statsx_origins_equal(statsx_version_origins(statsx_version_open(earlier)),
								statsx_version_origins(fresh));
}

void
statsx_save_version(const StatsxRelationState *relstate, StatsxVersion *version,
					const StatsxHeader *base)
{
	StatsxCollection *collection = relstate->collection;
	StatsxHeader *header = &version->header;
	bool pending = relstate->request->params.pending;
	const StatsxHeader *newest = statsx_base_version(header->relid, header->inherited, pending);
	StatsxUntriedGroups untried;

	/* A lock may have been set while the table was read. */
	if (!statsx_may_replace(relstate))
		return;
	if (!header->inherited)
		statsx_version_put_origins(version, statsx_current_origins(header->relid, false));
	if (newest != NULL && !has_same_origins(newest, version))
		base = NULL;
	else if (newest != NULL && !is_significant(relstate->request, newest, version))
	{
		/* Sessions scale the row count by the header's pages, so must hear of a change in those. */
		statsx_store_update(newest, copy_scan_state, header,
							fabs((double) header->pages - newest->pages) >
								SIGNIFICANT_GROWTH * newest->pages + 1);
		return;
	}
	if (pending)
		header->status = STATSX_PENDING;
	untried = statsx_withhold_groups(version, base);
	statsx_store_add(version, base);
	statsx_note_collection_start(header, relstate->known,
								 !collection->keeps_locks && !header->inherited);
	statsx_try_groups(header, &untried);
	list_in_outcome(collection, &collection->outcome.stored, header->relid);
}

static bool
is_current(Relation rel, const StatsxHeader *newest, const StatsxSpec *spec)
{
	if (newest == NULL || newest->method == STATSX_IMPORT ||
		statsx_may_have_changed(rel, &newest->baseline))
		return false;
	if (newest->sample_rows == 0 && newest->rows > 0 && statsx_settings.stored_sample_rows > 0)
		return false;
	return newest->spec == statsx_spec_hash(rel, spec) ||
		   (!spec->whole &&
			newest->spec == statsx_spec_hash(rel, statsx_spec_create(rel, NULL, false)));
}

bool
statsx_is_outdated(Relation rel, const StatsxHeader *newest)
{
	return !is_current(rel, newest, statsx_spec_create(rel, NULL, false));
}

/* For a version that holds the result of reading that many rows, in full if it is "complete". */
static void
complete_header(StatsxVersion *version, const StatsxRelationState *relstate, int64 rows_read)
{
	StatsxCollection *collection = relstate->collection;
	StatsxHeader *header = &version->header;

	header->method = relstate->request->method;
	if (header->method == STATSX_FULL || header->method == STATSX_SAMPLE)
		header->method = header->complete ? STATSX_FULL : STATSX_SAMPLE;
	header->spec = statsx_spec_hash(relstate->rel, relstate->spec);
	header->properties = statsx_request_properties(relstate->request, rows_read, relstate->workers);
	collection->sampled |= !header->complete;
	collection->workers = Max(collection->workers, relstate->workers);
	pgstat_progress_update_param(PROGRESS_ANALYZE_PHASE, PROGRESS_ANALYZE_PHASE_FINALIZE_ANALYZE);
}

static bool
is_as_collected(const StatsxRelationState *relstate, const StatsxHeader *newest)
{
	return newest->complete && !statsx_may_have_changed(relstate->rel, &newest->baseline);
}

/* Would a few rows take the place of a larger sample?  Extrapolation makes up for that one's age. */
static bool
would_shrink_sample(const StatsxHeader *newest, const StatsxCounters *now,
					const StatsxScanned *scanned)
{
	return !scanned->whole && scanned->pass->rows < newest->sample_rows &&
		   newest->method != STATSX_IMPORT && newest->baseline.filenode == now->filenode;
}

/* A histogram is added to the newest version if that is still exact, or has the larger sample. */
static StatsxVersion *
reusable_version(const StatsxRelationState *relstate, const StatsxHeader *newest,
				 const StatsxScanned *scanned)
{
	StatsxVersion *version;

	if (relstate->request->method != STATSX_HISTOGRAM || newest == NULL ||
		!(is_as_collected(relstate, newest) ||
		  would_shrink_sample(newest, &relstate->header.baseline, scanned)))
		return NULL;
	version = statsx_version_open(newest);
	return statsx_origins_equal(statsx_version_origins(version),
								statsx_current_origins(relstate->relid, false)) ?
			   version :
			   NULL;
}

static bool
has_other_columns(const StatsxHeader *base, const StatsxSpec *spec)
{
	StatsxVersion *version = statsx_version_open(base);

	for (int attnum = 1; attnum <= spec->ncolumns; attnum++)
		if (spec->columns[attnum].target > 0 && !spec->columns[attnum].summarized &&
			statsx_version_column(version, attnum) != NULL)
			return true;
	return false;
}

/*
 * The columns that are carried forward are as stale as they were, so health goes
 * on counting from their collection.  An automatic collection of some columns
 * is all that the table is going to get, and would otherwise repeat for ever.
 */
static void
inherit_staleness(StatsxHeader *header, const StatsxHeader *base,
				  const StatsxRelationState *relstate)
{
	StatsxChanges changes = statsx_changes_between(&base->baseline, &header->baseline);

	if (relstate->spec->whole || !has_other_columns(base, relstate->spec))
		return;
	header->complete &= is_as_collected(relstate, base);
	if (header->automatic || changes.rewritten || changes.lost)
		return;
	header->baseline.inserted = base->baseline.inserted;
	header->baseline.updated = base->baseline.updated;
	header->baseline.deleted = base->baseline.deleted;
}

static void
collect_here(StatsxRelationState *relstate)
{
	StatsxResidence *residence = statsx_probe_cache(relstate->rel); /* before the scan alters it */
	StatsxScanned scanned = statsx_scan_relation(relstate);
	const StatsxHeader *newest =
		statsx_base_version(relstate->relid, false, relstate->request->params.pending);
	StatsxVersion *unchanged = reusable_version(relstate, newest, &scanned);
	StatsxVersion *version = statsx_version_open(&relstate->header);

	pgstat_progress_update_param(PROGRESS_ANALYZE_PHASE, PROGRESS_ANALYZE_PHASE_COMPUTE_STATS);
	version->header.rows = unchanged ? newest->rows : scanned.table_rows;
	version->header.complete = unchanged || scanned.whole;
	statsx_finish(version, relstate, &scanned, unchanged);
	statsx_version_put(version, &statsx_residence_part, 0, NULL, residence);
	complete_header(version, relstate, scanned.pass->rows);
	if (unchanged != NULL && !is_as_collected(relstate, newest))
	{
		/* It has the older sample, whose age and horizon must stay on record. */
		copy_scan_state(&version->header, &unchanged->header);
		version->header.collected_at = newest->collected_at;
	}
	else if (newest != NULL)
		inherit_staleness(&version->header, newest, relstate);
	statsx_save_version(relstate, version, relstate->spec->whole && !unchanged ? NULL : newest);
}

static void
collect_rows(StatsxRelationState *relstate)
{
	StatsxVersion *fetched;
	int64 rows_read;

	pgstat_progress_update_param(PROGRESS_ANALYZE_PHASE,
								 PROGRESS_ANALYZE_PHASE_ACQUIRE_SAMPLE_ROWS);
	fetched = statsx_collect_on_shard(relstate);
	if (fetched == NULL)
	{
		collect_here(relstate);
		return;
	}
	/* The shard does not say how many rows its sample came to. */
	rows_read = (int64) Min(statsx_quota_rows(&relstate->quota, fetched->header.rows),
							fetched->header.rows);
	statsx_relation_state_report(relstate, 1, rows_read);
	complete_header(fetched, relstate, rows_read);
	statsx_save_version(relstate, fetched, relstate->spec->whole ? NULL : relstate->known);
}

/* Every shard sends all the columns that it has, so nothing is carried forward. */
static void
collect_distributed(StatsxRelationState *relstate)
{
	StatsxVersion *merged;

	if (relstate->request->params.pending)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot collect a pending version of distributed table \"%s\"",
							   RelationGetRelationName(relstate->rel)),
						errhint("Give it a canary window instead.")));
	merged = statsx_collect_distributed(relstate);
	if (merged == NULL)
	{
		ereport(NOTICE,
				(errmsg("collected the shards of \"%s\", but did not merge their statistics",
						RelationGetRelationName(relstate->rel)),
				 errdetail("That needs the right to read all its columns and rows."),
				 errhint("A collection with async => true also merges them.")));
		return;
	}
	complete_header(merged, relstate,
					relstate->collection->outcome.rows_scanned - relstate->rows_before);
	statsx_save_version(relstate, merged, NULL);
}

/* Settles what the request means for this table.  False if the table lacks one of its columns. */
static bool
resolve_request(StatsxRelationState *relstate, const StatsxQuota *quota)
{
	const StatsxRequest *request = relstate->request;
	const Bitmapset *attnums =
		statsx_map_columns(request->relid, request->attnums, relstate->relid);

	/* A request for all columns includes those that only a child has. */
	if (request->attnums != NULL && attnums == NULL)
		return false;
	relstate->spec = statsx_spec_create(relstate->rel, attnums, false);
	relstate->quota = *quota;

	/* A foreign table's size is known only from its last collection. */
	if (request->params.sample_large && relstate->rel->rd_rel->relkind == RELKIND_FOREIGN_TABLE &&
		relstate->known != NULL && relstate->known->rows > statsx_settings.foreign_small_table_rows)
		relstate->quota.rows = statsx_settings.sample_rows;
	return true;
}

static void
follow_move(StatsxHeader *header, void *arg)
{
	const StatsxHeader *now = arg;

	header->baseline = now->baseline;
	header->checked_at = now->checked_at;
}

/*
 * Compressing a table moves its rows to a side table, and changes none.  A write
 * that goes straight to the side table is not counted, but shows in the row count.
 */
static bool
keep_version_if_moved(const StatsxRelationState *relstate)
{
	const StatsxHeader *known = relstate->known;
	StatsxHeader now = relstate->header;
	StatsxChanges changes;

	if (known == NULL || !known->complete || OidIsValid(known->baseline.side_table) ||
		!OidIsValid(now.baseline.side_table) || known->method == STATSX_IMPORT ||
		known->spec != statsx_spec_hash(relstate->rel, relstate->spec))
		return false;
	changes = statsx_changes_between(&known->baseline, &now.baseline);
	return pgstat_track_counts && !changes.lost &&
		   changes.inserted + changes.updated + changes.deleted == 0 &&
		   (double) statsx_count_rows(relstate->rel) == known->rows &&
		   statsx_store_update(known, follow_move, &now, true);
}

static void
collect_unless_current(StatsxRelationState *relstate)
{
	StatsxCollection *collection = relstate->collection;
	bool current = collection->skips_unchanged &&
				   is_current(relstate->rel, relstate->known, relstate->spec) &&
				   (relstate->known->complete || collection->request->params.sample_large);

	if (!current && !statsx_relation_state_locate(relstate))
		return;
	if (current || ((collection->skips_unchanged || collection->request->automatic) &&
					keep_version_if_moved(relstate)))
		list_in_outcome(collection, &collection->outcome.skipped, relstate->relid);
	else
		collect_rows(relstate);
}

void
statsx_collect_table(StatsxCollection *collection, Oid relid, const StatsxQuota *quota)
{
	StatsxRelationState relstate;

	if (!statsx_relation_state_begin(&relstate, collection, relid, false))
		return;
	if (statsx_may_replace(&relstate) && resolve_request(&relstate, quota))
	{
		if (statsx_is_distributed(relid))
			collect_distributed(&relstate);
		else
			collect_unless_current(&relstate);
	}
	statsx_relation_state_end(&relstate);
}

void
statsx_prepare_shard(StatsxShardBatch *batch, StatsxCollection *collection, Oid relid,
					 const StatsxQuota *quota)
{
	StatsxRelationState relstate;

	/* Under skip_locked the shards take turns, or a busy one would be reported twice. */
	if (collection->request->params.skip_locked ||
		!statsx_relation_state_begin(&relstate, collection, relid, false))
		return;
	if (!is_locked(&relstate) && !waits_for_canary(&relstate) && resolve_request(&relstate, quota))
		statsx_shard_batch_add(batch, &relstate);
	statsx_relation_state_end(&relstate);
}
