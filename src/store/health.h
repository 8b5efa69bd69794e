/*
 * health.h
 *    How well a table's newest version still describes it.
 */
#ifndef STATSX_STORE_HEALTH_H
#define STATSX_STORE_HEALTH_H

#include "store/format/version.h"

typedef struct StatsxHealth
{
	bool known;			  /* false for a collected foreign table, and on a standby */
	double health;		  /* 0 to 1 */
	double rows;		  /* now, by the counters */
	double modified_rows; /* since the table was last collected */
	bool changed;		  /* false only if it is known to be as it was */
	bool lost;			  /* the counters started afresh, so modified_rows is a lower bound */
} StatsxHealth;

/*
 * The health of a table; a parent's is summed over its leaves.  Needs no
 * lock and waits for none on the table.  When it was last collected, even if that
 * made no new version, is statsx_store_newest()->checked_at.
 */
extern StatsxHealth statsx_table_health(Oid relid);

/* The health of a table's own rows against a header, which may be NULL.  Reads no table. */
extern StatsxHealth statsx_health_from(const StatsxHeader *header, const StatsxCounters *now);

/* The same for a table with storage, which it opens only if it must and if it can at once. */
extern StatsxHealth statsx_leaf_health(Oid relid, const StatsxHeader *header);

/* Records a table's changes, so that they still count if the counters are lost. */
extern void statsx_health_remember(const StatsxHeader *header, const StatsxHealth *health);
extern void statsx_health_sweep(void);

#endif
