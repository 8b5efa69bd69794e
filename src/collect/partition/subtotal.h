/*
 * subtotal.h
 *    Lets the merge of a large tree read only the tables near those that changed.
 *
 * The tree's tables are cut into runs of some fifty.  A subtotal is the merge of
 * one run, and stands in for it until any of its versions changes.  The parent's
 * newest version holds the subtotals, and passes them on to the next.
 */
#ifndef STATSX_COLLECT_PARTITION_SUBTOTAL_H
#define STATSX_COLLECT_PARTITION_SUBTOTAL_H

#include "collect/partition/members.h"

typedef struct StatsxSubtotals
{
	const StatsxMembers *tables;
	const StatsxSpec *spec;
	List *runs;
	const StatsxHeader *holder; /* the version whose subtotals are used, or NULL */
	StatsxMembers members;		/* what to merge: subtotals, and the tables that are in none */
} StatsxSubtotals;

/*
 * Finds the subtotals that still hold for the tables and the spec, or without reuse none.
 * Nobody else can change their holder until the transaction ends.
 */
extern StatsxSubtotals statsx_subtotals_find(const StatsxMembers *tables, const StatsxSpec *spec,
											 uint64 spec_hash, bool reuse);

/* Moves them to the version that this transaction has merged from them, and adds what is missing. */
extern void statsx_subtotals_store(const StatsxSubtotals *subtotals, const StatsxHeader *merged);

extern const StatsxPartKind statsx_label_part;

#endif
