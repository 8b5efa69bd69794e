/*
 * add.c
 *    Stores a new version.
 *
 * This only inserts rows, and what is in force is derived from the headers, so
 * collections never wait for each other.  concurrent.c reconciles those that overlap.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "common/settings.h"
#include "store/add.h"
#include "store/catalog/catalog.h"
#include "store/concurrent.h"
#include "store/pending_version.h"
#include "store/sample_stamp.h"
#include "store/state.h"
#include "store/store.h"
#include "store/trial.h"

/* No worker can reach a temporary table's history, so only this much of it is kept. */
#define TEMPORARY_VERSIONS 2

/* Columns of two row samples must never be mixed, for their rows do not match. */
static bool
takes_over_sample(const StatsxVersion *version, const StatsxHeader *base)
{
	return base != NULL && base->sample_rows > 0 && version->header.sample_rows == 0 &&
		   version->header.rows > 0 && statsx_settings.stored_sample_rows > 0;
}

static void
carry_forward(StatsxVersion *version, const StatsxHeader *base, bool keep_sample)
{
	List *listing;
	ListCell *cell;

	statsx_storage_of(base->relid)->list_parts(base, STATSX_ANY_KIND, true, &listing);
	foreach(cell, listing)
	{
		const StatsxStoredPart *part = lfirst(cell);

		if (statsx_version_find(version, part->kind, part->key) == NULL &&
			(keep_sample || !STATSX_HOLDS_ROWS(part->kind)))
			statsx_copy_part(base, part, &version->header);
	}
	if (keep_sample)
		version->header.sample_rows = base->sample_rows;
}

static void
forget_temporary_history(const StatsxHeader *header)
{
	const List *headers = statsx_store_headers(header->relid, header->inherited);
	const StatsxInForce in_force = statsx_in_force(headers, GetCurrentTimestamp());
	ListCell *cell;

	for_each_from(cell, headers, TEMPORARY_VERSIONS)
	{
		const StatsxHeader *old = lfirst(cell);

		if (old != in_force.stable && old != in_force.canary && old->status != STATSX_PENDING)
			statsx_store_remove(old);
	}
}

void
statsx_store_add(StatsxVersion *version, const StatsxHeader *base)
{
	StatsxHeader *header = &version->header;
	const StatsxStorage *storage = statsx_storage_of(header->relid);
	const StatsxHeader *newest = statsx_store_newest(header->relid, header->inherited);
	bool keep_sample = takes_over_sample(version, base);

	if (keep_sample)
	{
		const StatsxSampleStamp stamp = statsx_sample_stamp(base);

		statsx_version_put_stamp(version, &stamp);
	}
	header->id = header->rank = statsx_store_next_rank();
	header->size_bytes = 0;
	header->nrankings = 0;
	statsx_add_parts(version, header);
	if (base != NULL)
		carry_forward(version, base, keep_sample);
	if (header->status == STATSX_PENDING)
	{
		statsx_retire_pending(header->relid, header->inherited);
		header->ranked_at = GetCurrentTimestamp();
	}
	else
	{
		header->status = STATSX_LIVE;
		statsx_begin_trial(header);
	}
	storage->add_header(header);

	if (storage == &statsx_memory_storage)
		forget_temporary_history(header);
	else
		statsx_note_addition(header, base ? base : newest);
	statsx_invalidate_table(header->relid);
}
