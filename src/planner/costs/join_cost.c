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

void
statsx_correct_join_costs(const StatsxJoinPair *pair)
{
	StatsxQueryRows *query = statsx_query_rows(pair->root);

	if (query == NULL || query->graph == NULL || !query->may_size_joins ||
		!statsx_settings.correct_costs)
		return;
	statsx_correct_row_costs(query, pair, statsx_session_settings());
	statsx_correct_memoize(query, pair);
	statsx_keep_fallback(query, pair->rel);
}
