/*
 * lookup.h
 *    Recognises the tables that a query reads by a unique key.
 */
#ifndef STATSX_ESTIMATE_TABLE_LOOKUP_H
#define STATSX_ESTIMATE_TABLE_LOOKUP_H

#include "nodes/pathnodes.h"

typedef struct StatsxLookups StatsxLookups;

/* Works out which columns the conditions of one query level fix. */
extern StatsxLookups *statsx_find_lookups(PlannerInfo *root);

/* Do they fix a unique key of this relation, whose index list must be filled in? */
extern bool statsx_is_lookup(const StatsxLookups *lookups, const RelOptInfo *rel);

/* The same by the relation's own restrictions, once core has set them.  It has one row at most. */
extern bool statsx_is_unique_lookup(const RelOptInfo *rel);

#endif
