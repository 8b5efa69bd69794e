/*
 * state.c
 *    Which of a table's stored versions are in force.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "policy/force.h"
#include "store/settings.h"
#include "store/state.h"
#include "store/store.h"

static TimestampTz
trial_end(const StatsxHeader *header, const StatsxTableConfig *config, TimestampTz now)
{
	const StatsxTrial trial = {header->ranked_at, header->canary_until, header->first_canary};
	bool has_traffic =
		statsx_settings.canary_fraction > 0 || statsx_settings.canary_mode != STATSX_CANARY_AUTO;

	return statsx_trial_end(&trial, statsx_config_window(config), has_traffic, now);
}

pg_attribute_hot StatsxInForce
statsx_in_force(const List *headers, const StatsxTableConfig *config, TimestampTz now)
{
	StatsxInForce in_force = {0};
	ListCell *cell;

	foreach(cell, headers)
	{
		const StatsxHeader *header = lfirst(cell);

		if (header->status != STATSX_LIVE)
			continue;
		if (in_force.canary == NULL &&
			(in_force.canary_until = trial_end(header, config, now)) != 0)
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
	StatsxTableConfig config = statsx_config_read(relid);

	return statsx_in_force(statsx_store_headers(relid, inherited), &config, GetCurrentTimestamp());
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
