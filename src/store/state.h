/*
 * state.h
 *    Which of a table's stored versions are in force.
 */
#ifndef STATSX_STORE_STATE_H
#define STATSX_STORE_STATE_H

#include "store/catalog/config.h"
#include "store/format/version.h"

typedef struct StatsxInForce
{
	const StatsxHeader *stable; /* NULL: stock statistics */
	const StatsxHeader *canary; /* NULL outside a window */
	TimestampTz canary_until;	/* DT_NOEND while its clock is stopped */
} StatsxInForce;

/* For the headers of one line, by descending rank. */
extern StatsxInForce statsx_in_force(const List *headers, TimestampTz now);

/* The same, read from the store at this moment. */
extern StatsxInForce statsx_in_force_now(Oid relid, bool inherited);

/* Until when automatic collection must wait for a canary; 0 if it need not. */
extern TimestampTz statsx_canary_holds_until(Oid relid, bool inherited);

/* "CANARY", "STABLE", "RETIRED" or "REJECTED". */
extern const char *statsx_state_name(const StatsxHeader *header, const StatsxInForce *in_force);

#endif
