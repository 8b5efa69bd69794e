/*
 * subtotal_part.c
 *    Names the parts of a subtotal.
 */
#include "postgres.h"

#include "store/format/subtotal_part.h"

/* From the lowest: some of the part's own key, its kind's letter, and the subtotal. */
#define KEY_BITS 22
#define KIND_BITS 6

#define LOW_BITS(value, n) ((value) & ((INT64CONST(1) << (n)) - 1))

int64
statsx_subtotal_of_key(uint64 key)
{
	return (int64) (key - LOW_BITS(key, KIND_BITS + KEY_BITS)) | PG_INT64_MIN;
}

static int64
stored_key(int64 subtotal, const StatsxPartKind *kind, int64 key)
{
	return subtotal | LOW_BITS(kind->code, KIND_BITS) << KEY_BITS | LOW_BITS(key, KEY_BITS);
}

static const StatsxPartKind *
stored_kind(const StatsxVersion *version, const StatsxPartKind *kind)
{
	StatsxPartKind *stored = MemoryContextAlloc(version->context, sizeof(StatsxPartKind));

	*stored = *kind;
	stored->code = STATSX_SUBTOTAL_KIND;
	return stored;
}

void *
statsx_subtotal_get(StatsxVersion *version, int64 subtotal, const StatsxPartKind *kind, int64 key)
{
	if (subtotal == 0)
		return statsx_version_get(version, kind, key);
	return statsx_version_get(version, stored_kind(version, kind), stored_key(subtotal, kind, key));
}

void
statsx_version_make_subtotal(StatsxVersion *version, int64 subtotal)
{
	ListCell *cell;

	foreach(cell, version->parts)
	{
		StatsxPart *part = lfirst(cell);

		part->key = stored_key(subtotal, part->kind, part->key);
		part->kind = stored_kind(version, part->kind);
	}
}
