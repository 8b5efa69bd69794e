/*
 * members.h
 *    The versions of the tables in a tree, as a parent's merge reads them.
 */
#ifndef STATSX_COLLECT_PARTITION_MEMBERS_H
#define STATSX_COLLECT_PARTITION_MEMBERS_H

#include "collect/compute/spec.h"
#include "datum/distribution.h"

typedef struct StatsxMembers
{
	Oid parent;
	List *headers; /* the newest StatsxHeader of each table that has rows and a version */
	double rows;   /* in all of them */
	double rate;   /* the share of those that the parent's row sample takes */

	/* NULL, or by position: the subtotal (subtotal.h) that a header stands for, or 0. */
	int64 *subtotals;

	List *unstored; /* NIL, or by position: the StatsxVersion, which exists only in memory */
} StatsxMembers;

/* Of tables with those headers. */
extern StatsxMembers statsx_members(Oid parent, List *headers);

/* Of versions that are in memory, and have rows.  Their merge gets no row sample. */
extern StatsxMembers statsx_unstored_members(Oid parent, List *versions);

extern StatsxVersion *statsx_member_open(const StatsxMembers *members, int position);
extern void statsx_member_close(const StatsxMembers *members, StatsxVersion *version);

static inline int64
statsx_member_subtotal(const StatsxMembers *members, int position)
{
	return members->subtotals ? members->subtotals[position] : 0;
}

/* Draws the parent's row sample from the members' own, as a list of StatsxSampleColumn. */
extern List *statsx_merge_samples(const StatsxMembers *members, const StatsxSpec *spec);

/* NULL if a member lacks the column.  Without detail, it merges their declared histograms. */
extern StatsxColumn *statsx_merge_column(const StatsxMembers *members, AttrNumber attnum,
										 StatsxShape shape, StatsxDetail **detail);

/* Leaves out a group if a member has neither it nor, for a declared one, a sample of its columns. */
extern void statsx_put_merged_groups(StatsxVersion *version, const StatsxMembers *members,
									 const StatsxSpec *spec);

/* Puts all of those in a version of the parent. */
extern void statsx_put_merged_parts(StatsxVersion *version, Relation parent,
									const StatsxMembers *members, const StatsxSpec *spec);

#endif
