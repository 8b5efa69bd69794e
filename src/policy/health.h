/*
 * health.h
 *    Health: the share of a table that its statistics still describe.
 */
#ifndef STATSX_POLICY_HEALTH_H
#define STATSX_POLICY_HEALTH_H

#include <stdbool.h>

/* What is known of one table since its last collection. */
typedef struct StatsxHealthFacts
{
	bool collected;
	bool rewritten;
	double rows; /* at the collection */
	double inserted;
	double updated;
	double deleted;
	double pages; /* at the collection */
	double pages_added;

	/* If the counters were lost, the counts above begin at the loss. */
	bool lost;
	double seen_before_loss; /* changed rows that had been noted by then */
	double days_since_loss;
} StatsxHealthFacts;

/* The sums over a parent's leaves. */
typedef struct StatsxTreeChanges
{
	double changed_rows;
	double total_rows;
	int changed_partitions;
	int partitions;
} StatsxTreeChanges;

/* The larger of the table's rows then and now. */
extern double statsx_health_total_rows(const StatsxHealthFacts *facts);
extern double statsx_health_changed_rows(const StatsxHealthFacts *facts);
extern double statsx_health_of(const StatsxHealthFacts *facts);
extern double statsx_tree_health(const StatsxTreeChanges *tree);

#endif
