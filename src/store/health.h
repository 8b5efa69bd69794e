/*
 * health.h
 *    How well a table's newest version still describes it.
 */
#ifndef STATSX_STORE_HEALTH_H
#define STATSX_STORE_HEALTH_H

#include "store/version.h"

typedef struct StatsxHealth
{
	bool known;			  /* false for a collected foreign table, and on a standby */
	double health;		  /* 0 to 1 */
	double rows;		  /* today, by the counters */
	double modified_rows; /* since the table was last collected */
	bool changed;		  /* false only if it is known to be as it was */
	bool lost;			  /* the counters started afresh, so modified_rows is a lower bound */
} StatsxHealth;

/*
 * The health of a table's main line; a parent's sums its leaves.  Needs no
 * lock and waits for none on the table.  When it was last collected, even with
 * an immaterial result, is statsx_store_newest()->checked_at.
 */
extern StatsxHealth statsx_table_health(Oid relid);

/* The health of a table's own rows against a header, which may be NULL.  Reads no table. */
extern StatsxHealth statsx_health_from(const StatsxHeader *header, const StatsxCounters *now);

#endif
