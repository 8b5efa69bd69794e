/*
 * state.h
 *    Which of a table's stored versions are in force.
 */
#ifndef STATSX_STATE_H
#define STATSX_STATE_H

#include "store/config.h"
#include "store/version.h"

typedef struct StatsxInForce
{
	const StatsxHeader *stable; /* NULL: stock statistics */
	const StatsxHeader *canary; /* NULL outside a window */
	TimestampTz canary_until;
} StatsxInForce;

/* Applies policy/force.h to headers by descending rank, under this session's settings. */
extern StatsxInForce statsx_in_force(const List *headers, const StatsxTableConfig *config,
									 TimestampTz now);

/* The same, read from the store at this moment. */
extern StatsxInForce statsx_in_force_now(Oid relid, bool inherited);

/* "CANARY", "STABLE", "RETIRED" or "REJECTED". */
extern const char *statsx_state_name(const StatsxHeader *header, const StatsxInForce *in_force);

#endif
