/*
 * citus.h
 *    Finds the shards of a Citus table, and runs queries where they are.
 */
#ifndef STATSX_COMMON_CITUS_H
#define STATSX_COMMON_CITUS_H

#include "nodes/pg_list.h"

/* One copy of a shard.  A reference table has a copy of its only shard on every node. */
typedef struct StatsxPlacement
{
	int64 id;	/* a shard that is moved gets another */
	char *name; /* qualified and quoted */
	char *host;
	int port;
	int turn;	   /* its number among the table's placements on that node, from 0 */
	bool is_first; /* of the shard's copies */
} StatsxPlacement;

/* A query of one value, which may call the shard "rel". */
typedef struct StatsxShardCall
{
	const StatsxPlacement *placement;
	const char *query;
	char *result; /* as text; empty for NULL and for no row */
} StatsxShardCall;

/* Does Citus keep the table's rows in shards?  Reference tables count too. */
extern bool statsx_is_distributed(Oid relid);

/* Is it distributed, or a foreign table?  No counter here then follows its rows. */
extern bool statsx_rows_are_remote(Oid relid);

/*
 * StatsxPlacement by ascending turn.  Raises an error if a shard has none, or if
 * this transaction has changed the table in a way that other sessions cannot see.
 */
extern List *statsx_placements(Oid relid);

extern StatsxShardCall *statsx_shard_call(const StatsxPlacement *placement, const char *query);

/*
 * Makes the calls at the same time and as that role, each in a transaction of its
 * own, which no rollback here undoes.  Raises an error if any of them fails.
 */
extern void statsx_call_shards(const List *calls, Oid role);

/* Makes such calls a few for each node at a time.  They must be in the order of their turns. */
extern void statsx_call_shards_in_turn(const List *calls, Oid role);

/* Takes the next few calls for each node off such a list. */
extern List *statsx_next_shard_calls(List **calls, int per_node);

#endif
