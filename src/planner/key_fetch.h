/*
 * key_fetch.h
 *    Recognises the statements whose plan no statistics can change.
 */
#ifndef STATSX_PLANNER_KEY_FETCH_H
#define STATSX_PLANNER_KEY_FETCH_H

#include "nodes/parsenodes.h"

#include "estimate/table/rel_stats.h"

/* The table, if the statement does nothing but find one row by its primary key; or InvalidOid. */
extern Oid statsx_key_fetch_table(const Query *query);

/* Does stock plan a fetch from that table as well as its version would? */
extern bool statsx_key_fetch_suits_stock(const StatsxRelStats *rel_stats);

/*
 * Notes that such a statement needs nothing of us.  That holds for all of its
 * kind for as long as statsx_cache_discards has this value.
 */
extern void statsx_key_fetch_remember(const Query *query, uint64 discards);

/* Is the statement of a kind that was so noted?  Reads no catalog. */
extern bool statsx_key_fetch_is_known(const Query *query);

#endif
