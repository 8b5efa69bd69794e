/*
 * join_cost.c
 *    Corrects the costs of the paths that core has built for one pair of inputs.
 */
#include "postgres.h"

#include "common/settings.h"
#include "planner/costs/fallback.h"
#include "planner/costs/row_cost.h"
#include "planner/costs/join_cost.h"
#include "planner/costs/memoize.h"

/* NULL if the level's joins keep core's costs. */
static StatsxQueryRows *
corrected_level(PlannerInfo *root)
{
	StatsxQueryRows *query = statsx_settings.correct_costs ? statsx_query_rows(root) : NULL;

	return query != NULL && query->graph != NULL && query->may_size_joins && !query->thin_search ?
			   query :
			   NULL;
}

void
statsx_correct_join_costs(const StatsxJoinPair *pair)
{
	const StatsxQueryRows *query = corrected_level(pair->root);

	if (query == NULL)
		return;
	statsx_correct_row_costs(query, pair, statsx_session_settings());
	statsx_correct_memoize(query, pair);
}

void
statsx_end_join_pair(const StatsxJoinPair *pair)
{
	StatsxQueryRows *query = corrected_level(pair->root);

	if (query != NULL)
		statsx_keep_fallback(query, pair->rel);
}
