/*
 * block_ranges.h
 *    A set of pages, of one table or several, from which some are drawn.
 */
#ifndef STATSX_ESTIMATE_DYNAMIC_BLOCK_RANGES_H
#define STATSX_ESTIMATE_DYNAMIC_BLOCK_RANGES_H

#include "estimate/dynamic/sampled_rel.h"

/* Start with zeros. */
typedef struct StatsxRegion
{
	List *stretches;
	int64 pages; /* that can be drawn */
} StatsxRegion;

typedef struct StatsxDraw
{
	const StatsxSegment *segment;
	BlockNumber block;
	double weight; /* the pages that it stands for */
} StatsxDraw;

/* Adds the blocks from start up to, but not including, end. */
extern void statsx_region_add(StatsxRegion *region, const StatsxSegment *segment, BlockNumber start,
							  BlockNumber end);

/* Adds each block below end to one of two regions.  Returns the map pages read: 1 to limit. */
extern int statsx_region_split(StatsxRegion *all_visible, StatsxRegion *others,
							   const StatsxSegment *segment, BlockNumber end, int limit);

/*
 * Draws 1 to region->pages pages, evenly spread and in order; the same ones
 * every time.  With "between" it gives instead the middle of each gap that
 * those leave, at the weight that it would have beside them; 0 if there is no gap.
 */
extern StatsxDraw *statsx_region_draw(const StatsxRegion *region, int ndraws, bool between);

#endif
