/*
 * shard.h
 *    Has a postgres_fdw partition collected by its own server.
 */
#ifndef STATSX_SHARD_H
#define STATSX_SHARD_H

#include "collect/scan.h"

/*
 * Returns the shard's result as the recipe's parts, under the reading's header
 * with its rows, pages and "complete" set.  NULL if the table has to be read
 * through the wrapper instead.  Raises an error if the server cannot be reached.
 */
extern StatsxVersion *statsx_collect_on_shard(const StatsxReading *reading,
											  const StatsxRecipe *recipe, const StatsxQuota *quota);

#endif
