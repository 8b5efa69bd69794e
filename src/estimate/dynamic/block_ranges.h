/*
 * block_ranges.h
 *    A set of pages, of one table or several, from which some are drawn.
 */
#ifndef STATSX_ESTIMATE_DYNAMIC_BLOCK_RANGES_H
#define STATSX_ESTIMATE_DYNAMIC_BLOCK_RANGES_H

#include "estimate/dynamic/sampled_rel.h"

/* Start with zeros. */
typedef struct StatsxBlockRanges
{
	List *list;
	int64 pages; /* that can be drawn */
} StatsxBlockRanges;

typedef struct StatsxDraw
{
	const StatsxSampledRel *sampled_rel;
	BlockNumber block;
	double weight; /* the pages that it stands for */
} StatsxDraw;

/* Adds the blocks from start up to, but not including, end. */
extern void statsx_block_ranges_add(StatsxBlockRanges *ranges, const StatsxSampledRel *sampled_rel,
									BlockNumber start, BlockNumber end);

/* Adds each block below end to one of two sets.  Returns the map pages read: 1 to limit. */
extern int statsx_block_ranges_split(StatsxBlockRanges *all_visible, StatsxBlockRanges *others,
									 const StatsxSampledRel *sampled_rel, BlockNumber end,
									 int limit);

/*
 * Draws 1 to ranges->pages pages, evenly spread and in order; the same ones
 * every time.  With "between" it gives instead the middle of each gap between
 * those, with the weight that it has once both sets are read; 0 if there is no
 * gap.
 */
extern StatsxDraw *statsx_block_ranges_draw(const StatsxBlockRanges *ranges, int ndraws,
											bool between);

#endif
