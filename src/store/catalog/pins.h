/*
 * pins.h
 *    The recipes that statements are pinned to, in statsx.statement_pin.
 *
 * Changes are transactional, and drop the cached plans of every session at
 * commit.  Callers check privileges.
 */
#ifndef STATSX_STORE_CATALOG_PINS_H
#define STATSX_STORE_CATALOG_PINS_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

#include "policy/recipe_trial.h"

typedef struct StatsxPin
{
	uint64 queryid;
	Oid role;		  /* whose executions it is for; InvalidOid for everyone's */
	uint32 signature; /* with a role, that of the statement's tables; else 0 */
	bool automatic;
	StatsxRemedy remedy;
	TimestampTz since;
	TimestampTz expires; /* may be DT_NOEND */
	List *tables;		 /* OIDs of those whose earlier versions it needs; NIL for all */
	const char *reason;
} StatsxPin;

/* An automatic pin that was not looked at for so long belongs to a statement that is gone. */
#define STATSX_AUTOMATIC_PIN_LIFE (31 * USECS_PER_DAY)

extern void statsx_pins_init(void);

/*
 * Finds the pin that governs the role's executions, without its tables and reason.  It reads
 * this backend's copy, and waits for no lock.
 */
extern bool statsx_pin_find(uint64 queryid, uint32 signature, Oid role, StatsxPin *pin);

/* StatsxPin that are in force. */
extern List *statsx_pins(void);

/*
 * A user's pin replaces all of the statement's.  An automatic one replaces the role's, and is
 * not added, for which this returns false, if the user has one.
 */
extern bool statsx_pin_add(const StatsxPin *pin);

/* These return whether there was any. */
extern bool statsx_pins_remove(uint64 queryid);
extern bool statsx_automatic_pin_remove(uint64 queryid, uint32 signature, Oid role);

/* Deletes the pins that have expired, and those from before a major upgrade. */
extern void statsx_pins_sweep(void);

#endif
