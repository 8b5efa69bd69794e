/*
 * table.h
 *    Collects the rows of one table into a version, and stores it.
 */
#ifndef STATSX_COLLECT_TABLE_H
#define STATSX_COLLECT_TABLE_H

#include "collect/partition/shard.h"

/* attnums are the table's own.  With may_skip, a table that seems unchanged is not read. */
extern void statsx_collect_table(StatsxCollection *collection, Oid relid, const Bitmapset *attnums,
								 const StatsxQuota *quota, bool may_skip);

/* Ahead of that call, with its arguments: lets the table join a head start if it is a shard. */
extern void statsx_offer_head_start(StatsxHeadStart *start, StatsxCollection *collection, Oid relid,
									const Bitmapset *attnums, const StatsxQuota *quota);

/* May the line get a new version now?  Says why not, unless the collection is automatic. */
extern bool statsx_may_replace(const StatsxCollection *collection, Oid relid, bool inherited);

/* Stores the version, on top of base if there is one, unless it is no different. */
extern void statsx_relation_state_store(const StatsxRelationState *relstate, StatsxVersion *version,
										const StatsxHeader *base);

/* Might another collection of the table's own rows differ from that version, which may be NULL? */
extern bool statsx_is_outdated(Relation rel, const StatsxHeader *newest);

#endif
