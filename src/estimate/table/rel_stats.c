/*
 * rel_stats.c
 *    Answers the planner's questions about a table: from its version, from the version and a
 *    block sample of its changes, or from a dynamic sample.
 *
 * choose_sample.c decides which. The samples are taken in estimate/dynamic.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"

#include "common/settings.h"
#include "estimate/table/choose_sample.h"
#include "estimate/table/leaves.h"
#include "estimate/table/rel_stats.h"

/* A plan that ignores a live version is the stable arm of a first canary: it must be stock's. */
static bool
is_stock_arm(const StatsxRelStats *rel_stats)
{
	ListCell *cell;

	if (rel_stats->version != NULL)
		return false;
	foreach(cell, rel_stats->table->headers)
		if (((const StatsxHeader *) lfirst(cell))->status == STATSX_LIVE)
			return true;
	return !rel_stats->table->readable;
}

/* Its heap then has only some of the rows that the version describes. */
static bool
has_side_table(const StatsxRelStats *rel_stats)
{
	return rel_stats->version != NULL && OidIsValid(rel_stats->version->header.baseline.side_table);
}

bool
statsx_rel_stats_may_read_pages(const StatsxRelStats *rel_stats)
{
	if (rel_stats->version == NULL)
		return !is_stock_arm(rel_stats) && !rel_stats->table->of_extension;
	return !OidIsValid(rel_stats->table->config.locked_by) && !has_side_table(rel_stats);
}

bool
statsx_rel_stats_allow_sampling(StatsxRelStats *rel_stats, int *pages_left, int max_pages)
{
	if (rel_stats->pages_left != NULL)
		return true;
	if (!statsx_rel_stats_may_read_pages(rel_stats))
		return false;
	rel_stats->pages_left = pages_left;
	rel_stats->max_pages = max_pages;
	return true;
}

bool
statsx_rel_stats_is_replica(const StatsxRelStats *rel_stats)
{
	return rel_stats->version != NULL && rel_stats->version->header.method == STATSX_IMPORT &&
		   OidIsValid(rel_stats->table->config.locked_by);
}

static StatsxCachedSample *
pooled(const StatsxRelStats *rel_stats)
{
	return rel_stats->leaf != NULL ? rel_stats->leaf->pooled : NULL;
}

static double
scaled_rows(const StatsxRelStats *rel_stats, BlockNumber pages)
{
	const StatsxHeader *header = &rel_stats->version->header;

	if (header->pages == pages || statsx_rel_stats_is_replica(rel_stats) ||
		(header->baseline.filenode == InvalidOid && header->method != STATSX_IMPORT))
		return header->rows;
	if (header->pages == 0 || header->rows == 0)
		return -1;
	return rint(header->rows / header->pages * pages);
}

/* A pooled leaf's rows come from its counters, within the bounds that the pooled sample sets. */
static double
counted_rows(StatsxRelStats *rel_stats, BlockNumber pages)
{
	const StatsxSampledRel *sampled_rel = statsx_rel_stats_sampled_rel(rel_stats);
	const StatsxChanges *changes = &sampled_rel->changes;
	const StatsxBlockSample *siblings = statsx_cached_block_sample(pooled(rel_stats));
	double least = sampled_rel->old_rows * siblings->survival;
	double most = sampled_rel->old_rows + siblings->new_rows;

	if (sampled_rel->uncounted || changes->inserted + changes->updated + changes->deleted == 0)
		return scaled_rows(rel_stats, pages);
	return rint(Max(
		Min(sampled_rel->old_rows + (double) (changes->inserted - changes->deleted), most), least));
}

static double
sampled_rows(StatsxRelStats *rel_stats, BlockNumber pages)
{
	StatsxCachedSample *cached = pooled(rel_stats);

	if (cached == NULL && rel_stats->max_pages > 0)
		cached = statsx_rel_stats_whole(rel_stats);
	if (cached == NULL)
		return -1;
	rel_stats->sampled = true;
	return Max(rint(statsx_cached_block_sample(cached)->density * pages), 1);
}

double
statsx_rel_stats_rows(StatsxRelStats *rel_stats, BlockNumber pages)
{
	const StatsxCachedSample *changes;

	if (has_side_table(rel_stats))
		return -1;
	if (statsx_wants_sampled_rows(rel_stats))
		return sampled_rows(rel_stats, pages);
	if (rel_stats->version == NULL)
	{
		/* Core assumes ten pages of rows in a partition that was never used. */
		bool unused = pages == 0 && rel_stats->unsound && rel_stats->leaf != NULL &&
					  rel_stats->leaf->parent->leaves->any_rows;

		return unused && statsx_settings.enable_dynamic_sampling ? 0 : -1;
	}
	if (pooled(rel_stats) != NULL && statsx_wants_extrapolation(rel_stats))
		return counted_rows(rel_stats, pages);
	changes = statsx_rel_stats_changes(rel_stats);
	if (changes != NULL)
		return Max(rint(statsx_cached_block_sample(changes)->density * pages), 1);
	if (rel_stats->changes.unchanged)
		return rel_stats->version->header.rows;
	return scaled_rows(rel_stats, pages);
}

static StatsxColumn *
pooled_column(const StatsxRelStats *rel_stats, StatsxCachedSample *cached, AttrNumber attnum)
{
	AttrNumber in_parent = statsx_leaf_column(rel_stats->leaf, attnum);

	return cached != NULL && in_parent != InvalidAttrNumber ?
			   statsx_cached_sample_leaf_column(cached, in_parent) :
			   NULL;
}

static StatsxColumn *
sampled_column(StatsxRelStats *rel_stats, AttrNumber attnum)
{
	StatsxColumn *column = NULL;

	if (pooled(rel_stats) != NULL && !statsx_wants_extrapolation(rel_stats))
		column = pooled_column(rel_stats, pooled(rel_stats), attnum);
	if (column == NULL && rel_stats->leaf != NULL && rel_stats->max_pages == 0)
		column = pooled_column(rel_stats, statsx_rel_stats_whole(rel_stats->leaf->parent), attnum);
	else if (column == NULL && statsx_rel_stats_whole(rel_stats) != NULL)
		column = statsx_cached_sample_column(rel_stats->whole.cached, attnum)->column;
	rel_stats->sampled |= column != NULL;
	return column;
}

/*
 * Core tries "contains" on the bounds of a histogram, which changes of less than a bucket
 * hardly move.  And sorting a block sample's documents takes milliseconds.
 */
static bool
outlasts_changes(StatsxRelStats *rel_stats, const StatsxColumn *column)
{
	const StatsxSampledRel *sampled_rel;

	if (column->type.typid != JSONBOID || column->nbounds < 2 || rel_stats->table->inherited)
		return false;
	sampled_rel = statsx_rel_stats_sampled_rel(rel_stats);
	return !sampled_rel->uncounted &&
		   statsx_sampled_rel_changed_rows(sampled_rel) * column->nbounds < column->rows;
}

StatsxColumn *
statsx_rel_stats_column(StatsxRelStats *rel_stats, AttrNumber attnum)
{
	StatsxColumn *collected;
	StatsxColumn *from_pool;

	if (statsx_wants_sampled_column(rel_stats, attnum))
		return sampled_column(rel_stats, attnum);
	collected = rel_stats->version ? statsx_version_column(rel_stats->version, attnum) : NULL;
	if (collected == NULL || !statsx_wants_extrapolation(rel_stats))
		return collected;
	if (pooled(rel_stats) != NULL &&
		(from_pool = pooled_column(rel_stats, pooled(rel_stats), attnum)))
	{
		rel_stats->extrapolated = true;
		return from_pool;
	}
	if (outlasts_changes(rel_stats, collected) || statsx_rel_stats_changes(rel_stats) == NULL)
		return collected;
	return statsx_cached_sample_column(rel_stats->changes.cached, attnum)->column;
}

bool
statsx_rel_stats_has_new_values(const StatsxRelStats *rel_stats, AttrNumber attnum)
{
	if (rel_stats->changes.cached != NULL &&
		statsx_cached_sample_column(rel_stats->changes.cached, attnum)->new_values)
		return true;
	return rel_stats->sampled && rel_stats->whole.cached != NULL;
}

/* Core asks this of every output column, so it must build no statistics and read no page. */
int32
statsx_rel_stats_width(StatsxRelStats *rel_stats, AttrNumber attnum)
{
	const StatsxColumn *column =
		rel_stats->version ? statsx_version_column(rel_stats->version, attnum) : NULL;

	if (column != NULL && column->width > 0)
		return column->width;
	if (!statsx_wants_sampled_rows(rel_stats))
		return 0;
	if (pooled(rel_stats) != NULL)
	{
		attnum = statsx_leaf_column(rel_stats->leaf, attnum);
		return attnum != InvalidAttrNumber ? statsx_cached_sample_width(pooled(rel_stats), attnum) :
											 0;
	}
	return rel_stats->whole.cached != NULL ?
			   statsx_cached_sample_width(rel_stats->whole.cached, attnum) :
			   0;
}

static bool
has_sampled_columns(StatsxVersion *version, const Bitmapset *attnums)
{
	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
		if (statsx_version_sample(version, (AttrNumber) attnum) == NULL)
			return false;
	return version->header.sample_rows > 0;
}

/* Extrapolating a column also dictionary-codes it in the subsamples, which callers rely on. */
static StatsxExtrapolated
extrapolate_columns(StatsxCachedSample *cached, const Bitmapset *attnums)
{
	StatsxExtrapolated all = {.same_distribution = true};

	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
	{
		const StatsxExtrapolated *extrapolated =
			statsx_cached_sample_column(cached, (AttrNumber) attnum);

		all.skewed_removal |= extrapolated->skewed_removal;
		all.same_distribution &= extrapolated->same_distribution;
	}
	return all;
}

static bool
wants_sampled_columns(StatsxRelStats *rel_stats, const Bitmapset *attnums)
{
	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
		if (statsx_wants_sampled_column(rel_stats, (AttrNumber) attnum))
			return true;
	return statsx_wants_sampled_rows(rel_stats);
}

static int
sampled_strata(StatsxRelStats *rel_stats, const Bitmapset *attnums, StatsxStratum *strata)
{
	StatsxVersion *sample;

	/* The leaves' own statistics are better than a sample of their parent. */
	if (rel_stats->max_pages == 0 ||
		(rel_stats->leaves != NULL && !rel_stats->leaves->unanalyzed) ||
		statsx_rel_stats_whole(rel_stats) == NULL)
		return 0;
	extrapolate_columns(rel_stats->whole.cached, attnums);
	sample = statsx_cached_block_sample(rel_stats->whole.cached)->new_sample->version;
	if (!has_sampled_columns(sample, attnums))
		return 0;
	rel_stats->sampled = true;
	strata[0] = (StatsxStratum){sample, sample->header.rows};
	return 1;
}

static int
extrapolated_strata(StatsxRelStats *rel_stats, const Bitmapset *attnums, StatsxStratum *strata)
{
	const StatsxBlockSample *block_sample = statsx_cached_block_sample(rel_stats->changes.cached);
	StatsxExtrapolated extrapolated = extrapolate_columns(rel_stats->changes.cached, attnums);
	StatsxStratum old = {rel_stats->version, block_sample->old_rows};
	int n = 0;

	if (extrapolated.skewed_removal &&
		has_sampled_columns(block_sample->old_sample->version, attnums))
		old.version = block_sample->old_sample->version;
	if (block_sample->new_sample == NULL ||
		(extrapolated.same_distribution && !extrapolated.skewed_removal) ||
		!has_sampled_columns(block_sample->new_sample->version, attnums))
	{
		strata[0] = (StatsxStratum){old.version, Max(old.rows + block_sample->new_rows, 1)};
		return 1;
	}
	if (old.rows > 0)
		strata[n++] = old;
	strata[n++] = (StatsxStratum){block_sample->new_sample->version, block_sample->new_rows};
	return n;
}

int
statsx_rel_stats_strata(StatsxRelStats *rel_stats, const Bitmapset *attnums,
						StatsxStratum strata[STATSX_MAX_STRATA])
{
	if (wants_sampled_columns(rel_stats, attnums))
		return sampled_strata(rel_stats, attnums, strata);
	if (rel_stats->version == NULL || pooled(rel_stats) != NULL ||
		!has_sampled_columns(rel_stats->version, attnums))
		return 0;
	if (statsx_rel_stats_changes(rel_stats) != NULL)
		return extrapolated_strata(rel_stats, attnums, strata);
	strata[0] = (StatsxStratum){rel_stats->version, rel_stats->version->header.rows};
	return 1;
}

StatsxStatsOrigin
statsx_rel_stats_origin(const StatsxRelStats *rel_stats)
{
	bool sampled = rel_stats->sampled;
	bool extrapolated = rel_stats->extrapolated;
	ListCell *cell;

	foreach(cell, rel_stats->leaves != NULL ? rel_stats->leaves->all_rel_stats : NIL)
	{
		sampled |= ((const StatsxRelStats *) lfirst(cell))->sampled;
		extrapolated |= ((const StatsxRelStats *) lfirst(cell))->extrapolated;
	}
	if (extrapolated)
		return STATSX_FROM_EXTRAPOLATION;
	if (sampled)
		return STATSX_FROM_DYNAMIC_SAMPLE;
	return rel_stats->version ? STATSX_FROM_VERSION : STATSX_FROM_STOCK;
}
