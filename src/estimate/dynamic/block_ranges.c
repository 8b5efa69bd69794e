/*
 * block_ranges.c
 *    Draws pages from ranges of blocks, or from the blocks that the visibility map marks or
 *    leaves unmarked.
 *
 * The blocks are cut into as many equal strata as pages are wanted, and one
 * page is drawn from each. That follows a trend, such as an ascending key, as
 * well as a fixed stride would, and cannot fall in step with a periodic
 * pattern.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/visibilitymap.h"
#include "common/hashfn.h"
#include "port/pg_bitutils.h"
#include "storage/bufmgr.h"

#include "estimate/dynamic/block_ranges.h"

/* The layout of a map page.  Going through the accessor would cost 0.3 ms for each. */
#define MAP_BYTES (BLCKSZ - MAXALIGN(SizeOfPageHeaderData))
#define BLOCKS_PER_BYTE (BITS_PER_BYTE / BITS_PER_HEAPBLOCK)
#define BLOCKS_PER_MAP ((BlockNumber) (MAP_BYTES * BLOCKS_PER_BYTE))
#define ALL_VISIBLE_BITS 0x55

typedef struct BlockRange
{
	const StatsxSampledRel *sampled_rel;
	BlockNumber start;
	BlockNumber members;
	double weight;	  /* above 1 if it stands for map pages that were not read */
	const uint8 *map; /* NULL if every block is a member */
	uint8 inversion;  /* 0xFF if the unmarked blocks are the members */
} BlockRange;

static void
add_range(StatsxBlockRanges *ranges, BlockRange range)
{
	if (range.members == 0)
		return;
	ranges->list =
		lappend(ranges->list, memcpy(palloc(sizeof(BlockRange)), &range, sizeof(BlockRange)));
	ranges->pages += range.members;
}

void
statsx_block_ranges_add(StatsxBlockRanges *ranges, const StatsxSampledRel *sampled_rel,
						BlockNumber start, BlockNumber end)
{
	add_range(ranges, (BlockRange){sampled_rel, start, end - start, 1, NULL, 0});
}

/* The all-visible bits of nblocks blocks from the start of a map page; zeros if it is missing. */
static uint8 *
copy_map(Relation rel, BlockNumber start, BlockNumber nblocks)
{
	Size nbytes = (nblocks + BLOCKS_PER_BYTE - 1) / BLOCKS_PER_BYTE;
	uint8 *map = palloc0(MAP_BYTES);
	Buffer buffer = InvalidBuffer;

	visibilitymap_get_status(rel, start, &buffer);
	if (!BufferIsValid(buffer))
		return map;
	memcpy(map, PageGetContents(BufferGetPage(buffer)), nbytes);
	ReleaseBuffer(buffer);
	for (Size i = 0; i < nbytes; i++)
		map[i] &= ALL_VISIBLE_BITS;
	if (nblocks % BLOCKS_PER_BYTE != 0)
		map[nbytes - 1] &= (1 << (nblocks % BLOCKS_PER_BYTE * BITS_PER_HEAPBLOCK)) - 1;
	return map;
}

int
statsx_block_ranges_split(StatsxBlockRanges *all_visible, StatsxBlockRanges *others,
						  const StatsxSampledRel *sampled_rel, BlockNumber end, int limit)
{
	Relation rel = table_open(sampled_rel->relid, NoLock);
	int64 nmaps = ((int64) end + BLOCKS_PER_MAP - 1) / BLOCKS_PER_MAP;
	int nread = (int) Min(nmaps, limit);

	for (int i = 0; i < nread; i++)
	{
		BlockNumber start = (BlockNumber) (i * nmaps / nread * BLOCKS_PER_MAP);
		int64 next = Min((i + 1) * nmaps / nread * BLOCKS_PER_MAP, end);
		BlockNumber nblocks = Min(end - start, BLOCKS_PER_MAP);
		double weight = (double) (next - start) / nblocks;
		uint8 *map = copy_map(rel, start, nblocks);
		BlockNumber marked = (BlockNumber) pg_popcount((const char *) map, MAP_BYTES);

		add_range(all_visible, (BlockRange){sampled_rel, start, marked, weight, map, 0});
		add_range(others, (BlockRange){sampled_rel, start, nblocks - marked, weight, map, 0xFF});
	}
	table_close(rel, NoLock);
	return nread;
}

static BlockNumber
nth_member(const BlockRange *range, BlockNumber n)
{
	if (range->map == NULL)
		return range->start + n;
	for (BlockNumber byte = 0;; byte++)
	{
		uint32 members = (range->map[byte] ^ range->inversion) & ALL_VISIBLE_BITS;

		if (n < pg_number_of_ones[members])
		{
			for (; n > 0; n--)
				members &= members - 1;
			return range->start + byte * BLOCKS_PER_BYTE +
				   pg_rightmost_one_pos32(members) / BITS_PER_HEAPBLOCK;
		}
		n -= pg_number_of_ones[members];
	}
}

StatsxDraw *
statsx_block_ranges_draw(const StatsxBlockRanges *ranges, int ndraws, bool between)
{
	StatsxDraw *draws = palloc(ndraws * sizeof(StatsxDraw));
	const ListCell *cell = list_head(ranges->list);
	const BlockRange *range = lfirst(cell);
	int64 passed = 0;
	int64 previous = -1;

	for (int i = 0; i < ndraws; i++)
	{
		int64 first = i * ranges->pages / ndraws;
		int64 width = (i + 1) * ranges->pages / ndraws - first;
		int64 member = first + hash_bytes_uint32(i) % width;
		int64 gap = member - previous;

		previous = member;
		if (between)
		{
			member -= gap / 2;
			width = gap / 2;
		}

		while (member - passed >= range->members)
		{
			passed += range->members;
			cell = lnext(ranges->list, cell);
			range = lfirst(cell);
		}
		draws[i].sampled_rel = range->sampled_rel;
		draws[i].block = nth_member(range, (BlockNumber) (member - passed));
		draws[i].weight = (double) width * range->weight;
	}
	return draws;
}
