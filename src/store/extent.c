/*
 * extent.c
 *    The stored form of an extent.
 */
#include "postgres.h"

#include <float.h>

#include "store/codec.h"
#include "store/extent.h"

static void
write_extent(StringInfo out, const void *object)
{
	const StatsxExtent *extent = object;

	statsx_write_int(out, extent->pages);
	statsx_write_double(out, extent->rows);
	statsx_write_double(out, extent->all_visible);
	statsx_write_int(out, extent->height);
}

static void *
read_extent(StatsxReader *in)
{
	StatsxExtent *extent = palloc(sizeof(StatsxExtent));

	extent->pages = (BlockNumber) statsx_read_int(in, 0, MaxBlockNumber);
	extent->rows = statsx_read_double(in, 0, DBL_MAX);
	extent->all_visible = statsx_read_double(in, 0, 1);
	extent->height = (int) statsx_read_int(in, -1, STATSX_MAX_TREE_HEIGHT);
	return extent;
}

const StatsxPartKind statsx_extent_part = {'z', write_extent, read_extent};

bool
statsx_is_locked_import(const StatsxHeader *header, Oid locked_by)
{
	return header->method == STATSX_IMPORT && OidIsValid(locked_by);
}
