/*
 * sample_stamp.c
 *    The stored form of a sample's stamp, and the sources of a parent's sample.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "common/family.h"
#include "sketch/hash.h"
#include "store/format/codec.h"
#include "store/history.h"
#include "store/sample_stamp.h"
#include "store/store.h"

static void
write_stamp(StringInfo out, const void *object)
{
	const StatsxSampleStamp *stamp = object;

	statsx_write_int(out, stamp->taken_at);
	statsx_write_int(out, stamp->counters.filenode);
	statsx_write_int(out, stamp->counters.pages);
	statsx_write_int(out, stamp->counters.inserted);
	statsx_write_int(out, stamp->counters.updated);
	statsx_write_int(out, stamp->counters.deleted);
	statsx_write_int(out, stamp->counters.epoch);
	statsx_write_int(out, stamp->counters.side_table);
	statsx_write_int(out, stamp->counters.side_state);
	statsx_write_int(out, (int64) stamp->sources);
	statsx_write_int(out, stamp->due_since);
}

static void *
read_stamp(StatsxReader *in)
{
	StatsxSampleStamp *stamp = palloc(sizeof(StatsxSampleStamp));

	stamp->taken_at = statsx_read_int(in, 0, END_TIMESTAMP);
	stamp->counters.filenode = (Oid) statsx_read_int(in, 0, OID_MAX);
	stamp->counters.pages = (BlockNumber) statsx_read_int(in, 0, MaxBlockNumber);
	stamp->counters.inserted = statsx_read_int(in, 0, PG_INT64_MAX);
	stamp->counters.updated = statsx_read_int(in, 0, PG_INT64_MAX);
	stamp->counters.deleted = statsx_read_int(in, 0, PG_INT64_MAX);
	stamp->counters.epoch = statsx_read_int(in, 0, END_TIMESTAMP);
	stamp->counters.side_table = (Oid) statsx_read_int(in, 0, OID_MAX);
	stamp->counters.side_state = statsx_read_int(in, PG_INT64_MIN, PG_INT64_MAX);
	stamp->sources = (uint64) statsx_read_int(in, PG_INT64_MIN, PG_INT64_MAX);
	stamp->due_since = statsx_read_int(in, 0, END_TIMESTAMP);
	stamp->stored = true;
	return stamp;
}

const StatsxPartKind statsx_stamp_part = {'S', write_stamp, read_stamp};

StatsxSampleStamp
statsx_sample_stamp(const StatsxHeader *header)
{
	StatsxVersion *version = statsx_version_open(header);
	const StatsxSampleStamp *stored = statsx_version_get(version, &statsx_stamp_part, 0);
	StatsxSampleStamp stamp = {.taken_at = header->collected_at};

	/* A collection that made no new version has moved the baseline past the sample. */
	if (stored != NULL)
		stamp = *stored;
	else if (header->checked_at <= header->collected_at && header->method != STATSX_IMPORT)
		stamp.counters = header->baseline;
	statsx_version_close(version);
	return stamp;
}

void
statsx_version_put_stamp(StatsxVersion *version, const StatsxSampleStamp *stamp)
{
	StatsxSampleStamp *copy = MemoryContextAlloc(version->context, sizeof(StatsxSampleStamp));

	*copy = *stamp;
	statsx_version_put(version, &statsx_stamp_part, 0, NULL, copy);
}

static bool
is_stamp(const StatsxStoredPart *part, const void *arg)
{
	return part->kind == statsx_stamp_part.code;
}

bool
statsx_try_replace_stamp(const StatsxHeader *header, const StatsxVersion *stamp)
{
	const StatsxRevision revision = {.obsolete = is_stamp, .added = stamp, .keeps_plans = true};

	return statsx_try_revise(header, &revision);
}

/*
 * The version that was merged or, once that has lost its sample, the newest.  A foreign
 * table's newest may have been read through a mapping that the parent's does not record.
 */
static const StatsxHeader *
source_in(Oid member, const StatsxHeader *parent, bool *as_merged)
{
	const StatsxHeader *merged = statsx_version_merged_into(member, false, parent);
	StatsxHeader *newest;

	*as_merged = merged != NULL && (merged->sample_rows > 0 || merged->rows == 0);
	if (*as_merged)
		return merged;
	newest = statsx_store_newest(member, false);
	if (newest != NULL && !OidIsValid(newest->baseline.filenode))
		newest->sample_rows = 0;
	return newest;
}

List *
statsx_sample_sources(const StatsxHeader *parent, uint64 *identity)
{
	List *sources = NIL;
	ListCell *cell;

	*identity = 0;
	foreach(cell, statsx_tree_of(parent->relid))
	{
		const StatsxHeader *source;
		StatsxSampleStamp stamp;
		bool as_merged;

		CHECK_FOR_INTERRUPTS();
		source = source_in(lfirst_oid(cell), parent, &as_merged);
		if (source == NULL)
			continue;
		if (source->rows > 0)
			sources = lappend(sources, unconstify(StatsxHeader *, source));
		stamp = statsx_sample_stamp(source);
		if (!as_merged || stamp.taken_at > source->collected_at)
			*identity += statsx_hash_combine(source->id, source->sample_rows ? stamp.taken_at : 0);
	}
	return sources;
}
