/*
 * members.h
 *    The versions of the tables in a tree, as a parent's merge reads them.
 */
#ifndef STATSX_COLLECT_PARTITION_MEMBERS_H
#define STATSX_COLLECT_PARTITION_MEMBERS_H

#include "collect/compute/spec.h"

typedef struct StatsxMembers
{
	Oid parent;
	List *headers; /* the newest StatsxHeader of each table that has rows and a version */
	double rows;   /* in all of them */
} StatsxMembers;

/* Draws the parent's row sample from the members' own, as a list of StatsxSampleColumn. */
extern List *statsx_merge_samples(const StatsxMembers *members, const StatsxSpec *spec);

/* NULL if a member has neither the group nor, for a declared one, a sample of its columns. */
extern StatsxGroup *statsx_merge_group(const StatsxMembers *members, const StatsxGroupSpec *spec);

#endif
