/*
 * fallback.c
 *    Brings back the best path of a join after one that was too cheap has crowded it out.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "optimizer/pathnode.h"

#include "planner/costs/fallback.h"
#include "planner/paths/rebuild.h"

#define MIN_SHARE_AT_STAKE 0.1

/* Flat copies of the cheapest paths that a join had before the pair at hand; add_path() frees. */
typedef struct Fallback
{
	const RelOptInfo *rel;
	Path *path;
	Path *partial_path;
	char status;
} Fallback;

#define SH_PREFIX Fallbacks
#define SH_ELEMENT_TYPE Fallback
#define SH_KEY_TYPE const RelOptInfo *
#define SH_KEY rel
#define SH_HASH_KEY(table, key) murmurhash32((uint32) (uintptr_t) (key))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

Path *
statsx_cheapest_so_far(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->pathlist)
		if (((Path *) lfirst(cell))->param_info == NULL)
			return lfirst(cell);
	return NULL;
}

bool
statsx_is_at_stake(const RelOptInfo *rel, Cost cost)
{
	const Path *cheapest = statsx_cheapest_so_far(rel);

	return cost >
		   Max(STATSX_MIN_COST_AT_STAKE, cheapest ? MIN_SHARE_AT_STAKE * cheapest->total_cost : 0);
}

static void
keep(Path **kept, const Path *path)
{
	if (path != NULL && (*kept == NULL || (*kept)->total_cost != path->total_cost))
		*kept = statsx_copy_path(path);
}

/* GEQO's joins do not last, and it tries only one pair for each. */
void
statsx_keep_fallback(StatsxQueryRows *query, const RelOptInfo *rel)
{
	const Path *path = statsx_cheapest_so_far(rel);
	Fallback *fallback;
	bool found;

	if (path == NULL || path->total_cost < STATSX_MIN_COST_AT_STAKE ||
		CurrentMemoryContext != query->context)
		return;
	if (query->fallbacks == NULL)
		query->fallbacks = Fallbacks_create(query->context, 16, NULL);
	fallback = Fallbacks_insert(query->fallbacks, rel, &found);
	if (!found)
		fallback->path = fallback->partial_path = NULL;
	keep(&fallback->path, path);
	keep(&fallback->partial_path, rel->partial_pathlist ? linitial(rel->partial_pathlist) : NULL);
}

void
statsx_restore_fallback(const StatsxQueryRows *query, RelOptInfo *rel)
{
	const Fallback *fallback = query->fallbacks ? Fallbacks_lookup(query->fallbacks, rel) : NULL;

	if (fallback != NULL && fallback->path != NULL)
		add_path(rel, statsx_copy_path(fallback->path));
	if (fallback != NULL && fallback->partial_path != NULL)
		add_partial_path(rel, statsx_copy_path(fallback->partial_path));
}
