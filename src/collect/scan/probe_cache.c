/*
 * probe_cache.c
 *    Finds out how much of a table and of its indexes is in memory, without reading any of it.
 *
 * Some evenly spaced pages are looked up in shared buffers.  Those are usually
 * the smaller part of the cache, so for the rest mincore() is asked about a
 * mapping of the file that is never touched.  Where that fails, or the file
 * system has a cache of its own as ZFS does, the table keeps stock's costs.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "access/relation.h"
#include "storage/buf_internals.h"
#include "storage/fd.h"
#include "storage/lmgr.h"

#include "collect/scan/pages.h"
#include "collect/scan/probe_cache.h"
#include "compat.h"

/* Enough to tell a relation that lacks a tenth of its pages from one that lacks none. */
#define PROBED_PAGES 256

/* One file of a relation, opened at its first use.  Nothing raises an error while it is open. */
typedef struct Segment
{
	const char *path; /* of the relation's first file */
	BlockNumber number;
	int file; /* negative if it is not open */
} Segment;

static bool
is_in_shared_buffers(Relation rel, BlockNumber block)
{
	BufferTag tag;
	uint32 hash;
	bool found;

	statsx_init_buffer_tag(&tag, rel, block);
	hash = BufTableHashCode(&tag);
	LWLockAcquire(BufMappingPartitionLock(hash), LW_SHARED);
	found = BufTableLookup(&tag, hash) >= 0;
	LWLockRelease(BufMappingPartitionLock(hash));
	return found;
}

static void
close_segment(Segment *segment)
{
	if (segment->file >= 0)
		close(segment->file);
	segment->file = -1;
}

static void
open_segment(Segment *segment, BlockNumber number)
{
	char path[MAXPGPATH];

	close_segment(segment);
	segment->number = number;
	if (number == 0)
		strlcpy(path, segment->path, sizeof(path));
	else
		snprintf(path, sizeof(path), "%s.%u", segment->path, number);
	segment->file = BasicOpenFile(path, O_RDONLY | PG_BINARY);
}

/* The kernel's page in which the block begins speaks for all of it. */
static bool
is_in_kernel_cache(Segment *segment, BlockNumber block)
{
	off_t offset = (off_t) (block % RELSEG_SIZE) * BLCKSZ;
	unsigned char state = 0;
	void *page;

	if (segment->number != block / RELSEG_SIZE)
		open_segment(segment, block / RELSEG_SIZE);
	page = mmap(NULL, 1, PROT_READ, MAP_SHARED, segment->file,
				offset - offset % sysconf(_SC_PAGESIZE));
	if (page == MAP_FAILED)
		return false;
	if (mincore(page, 1, (void *) &state) != 0)
		state = 0;
	munmap(page, 1);
	return (state & 1) != 0;
}

/* Negative if it has no pages. */
static double
resident_share(Relation rel)
{
	BlockNumber pages = RelationGetNumberOfBlocks(rel);
	BlockNumber probed = Min(pages, PROBED_PAGES);
	Segment segment = {statsx_relation_path(rel), InvalidBlockNumber, -1};
	double found = 0;

	for (uint64 nth = 0; nth < probed; nth++)
	{
		BlockNumber block = (2 * nth + 1) * pages / (2 * (uint64) probed);

		found += is_in_shared_buffers(rel, block) || is_in_kernel_cache(&segment, block);
	}
	close_segment(&segment);
	return probed > 0 ? found / probed : -1;
}

/* An index that is being dropped or rebuilt is not waited for. */
static double
index_share(Oid oid)
{
	Relation index;
	double share = -1;

	if (!ConditionalLockRelationOid(oid, AccessShareLock))
		return share;
	index = try_relation_open(oid, NoLock);
	if (index != NULL)
	{
		share = resident_share(index);
		relation_close(index, NoLock);
	}
	UnlockRelationOid(oid, AccessShareLock);
	return share;
}

StatsxResidence *
statsx_probe_cache(Relation table)
{
	double share = statsx_has_heap_pages(table) ? resident_share(table) : -1;
	StatsxResidence *residence;
	const List *indexes;
	ListCell *cell;

	if (share < 0)
		return NULL;
	indexes = RelationGetIndexList(table);
	residence = statsx_new_residence(share, list_length(indexes));
	foreach(cell, indexes)
	{
		share = index_share(lfirst_oid(cell));
		if (share >= 0)
			statsx_add_index_residence(residence, lfirst_oid(cell), share);
	}
	return residence;
}
