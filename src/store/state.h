/*
 * state.h
 *    Which of a table's stored versions are in force.
 */
#ifndef STATSX_STORE_STATE_H
#define STATSX_STORE_STATE_H

#include "store/catalog/config.h"
#include "store/format/version.h"

/* The reason of a version that is tried for its groups.  It is stored. */
#define STATSX_ADDS_GROUPS "adds column groups that were learnt from the workload"

typedef struct StatsxInForce
{
	const StatsxHeader *stable; /* NULL: stock statistics */
	const StatsxHeader *canary; /* NULL if none is on trial */
	TimestampTz trial_end;		/* DT_NOEND while its clock is stopped */
} StatsxInForce;

extern void statsx_state_init(void);

/* Since when this server has been a primary without a break; DT_NOEND on a standby. */
extern TimestampTz statsx_clock_runs_since(void);

/* For a list like that of statsx_store_headers(). */
extern StatsxInForce statsx_in_force(const List *headers, TimestampTz now);

/* The same, read from the store at this moment. */
extern StatsxInForce statsx_in_force_now(Oid relid, bool inherited);

/* When a version that plans use now was last put in force, or on trial. */
extern TimestampTz statsx_in_force_since(const StatsxHeader *header);

/* Is it the stable version, or the canary? */
extern bool statsx_is_in_force(const StatsxHeader *header);

/*
 * Does a newer version retire this canary, instead of waiting for it or promoting it?
 * So it does if the clock is stopped, and if only learnt groups are on trial.
 */
extern bool statsx_canary_is_replaceable(const StatsxHeader *canary);

/* Does it differ from the stable version only in groups that were learnt from the workload? */
extern bool statsx_is_group_trial(const StatsxHeader *canary);

/* Until when automatic collection must wait for a canary; 0 if it need not. */
extern TimestampTz statsx_canary_blocks_until(Oid relid, bool inherited);

/* "PENDING", "CANARY", "STABLE", "RETIRED" or "REJECTED". */
extern const char *statsx_state_name(const StatsxHeader *header, const StatsxInForce *in_force);

#endif
