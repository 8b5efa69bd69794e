/*
 * rebuild.h
 *    Makes paths agree with corrected row counts.
 */
#ifndef STATSX_PLANNER_PATHS_REBUILD_H
#define STATSX_PLANNER_PATHS_REBUILD_H

#include "planner/override.h"
#include "planner/paths/rows.h"

/* The arguments of set_join_pathlist_hook: a join, and one pair of its inputs. */
typedef struct StatsxJoinPair
{
	PlannerInfo *root;
	RelOptInfo *rel;
	RelOptInfo *outer;
	RelOptInfo *inner;
	JoinType type;
	JoinPathExtraData *extra;
} StatsxJoinPair;

/* Are the paths just those that core builds for a plain table of "rows" rows? */
extern bool statsx_has_core_paths(PlannerInfo *root, RelOptInfo *rel, double rows);

/* Replaces all paths by those that core builds for a plain table. */
extern void statsx_rebuild_scan_paths(PlannerInfo *root, RelOptInfo *rel);

/* The paths that core builds with these of the table's indexes.  It keeps its own. */
extern List *statsx_build_index_paths(StatsxQueryRows *query, RelOptInfo *rel, List *indexes);

/*
 * Builds the paths again, which calls set_join_pathlist_hook again.  Returns
 * false and leaves them alone unless all are core's, and of this pair.
 */
extern bool statsx_rebuild_join_paths(const StatsxJoinPair *pair);

/* Adds the paths that core builds for the pair under these settings.  Our hook then does nothing. */
extern void statsx_add_join_paths(const StatsxJoinPair *pair,
								  const StatsxPlannerSettings *settings);

/* For the paths of any relation that cannot be built again.  Their costs stay. */
extern void statsx_scale_path_rows(RelOptInfo *rel, double factor);

/* The same for its parameterized paths. */
extern void statsx_scale_parameterized_rows(RelOptInfo *rel, double factor);

/* From now on, the table's index paths are costed as index_selectivity.c and page_cost.c say. */
extern void statsx_wrap_index_costs(StatsxQueryRows *query, RelOptInfo *rel);

/* Tells core's join costs what these clauses let pass together: in an inner join, and in others. */
extern void statsx_preset_join_clauses(const List *clauses, Selectivity inner, Selectivity outer);

/* The same for clauses that core only ever applies together.  A negative figure is not set. */
extern void statsx_preset_shares(const List *clauses, Selectivity inner, Selectivity outer);

/* Tells core what share of a hash table on this relation's side of the clauses one bucket holds. */
extern void statsx_preset_bucket_size(PlannerInfo *root, const List *clauses, Relids hashed,
									  Selectivity share);

/* A flat copy of a join's path, or of a Gather or Material.  NULL for any other. */
extern Path *statsx_copy_path(const Path *path);

#endif
