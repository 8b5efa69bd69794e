/*
 * state.c
 *    Which of a table's stored versions are in force.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "store/state.h"
#include "store/store.h"
#include "store/trial.h"

StatsxInForce
statsx_in_force(const List *headers, TimestampTz now)
{
	StatsxInForce in_force = {0};
	ListCell *cell;

	foreach(cell, headers)
	{
		const StatsxHeader *header = lfirst(cell);

		if (header->status != STATSX_LIVE)
			continue;
		if (in_force.canary == NULL &&
			(in_force.canary_until = statsx_canary_end(header, now)) != 0)
			in_force.canary = header;
		else
		{
			in_force.stable = header;
			break;
		}
	}
	return in_force;
}

StatsxInForce
statsx_in_force_now(Oid relid, bool inherited)
{
	return statsx_in_force(statsx_store_headers(relid, inherited), GetCurrentTimestamp());
}

TimestampTz
statsx_canary_holds_until(Oid relid, bool inherited)
{
	StatsxInForce in_force = statsx_in_force_now(relid, inherited);

	return in_force.canary && !statsx_canary_yields(in_force.canary) ? in_force.canary_until : 0;
}

const char *
statsx_state_name(const StatsxHeader *header, const StatsxInForce *in_force)
{
	if (in_force->canary != NULL && in_force->canary->id == header->id)
		return "CANARY";
	if (in_force->stable != NULL && in_force->stable->id == header->id)
		return "STABLE";
	return header->status == STATSX_REJECTED ? "REJECTED" : "RETIRED";
}
