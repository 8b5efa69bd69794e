/*
 * state.c
 *    Which of a table's stored versions are in force.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "port/atomics.h"
#include "utils/timestamp.h"

#include "common/shmem.h"
#include "store/state.h"
#include "store/store.h"

/* When this server was first seen out of recovery; 0 until then.  A crash resets it. */
static pg_atomic_uint64 *primary_since;

static void
init_area(void)
{
	pg_atomic_init_u64(primary_since, 0);
}

void
statsx_state_init(void)
{
	statsx_shmem_register((StatsxShmemArea){.name = "statsx canary clock",
											.size = sizeof(pg_atomic_uint64),
											.address = (void **) &primary_since,
											.init = init_area});
}

/* A standby cannot tell whether the primary's clock runs, so waits to hear that a trial is over. */
TimestampTz
statsx_clock_runs_since(void)
{
	uint64 unset = 0;

	if (RecoveryInProgress())
		return DT_NOEND;
	if (pg_atomic_read_u64(primary_since) == 0)
		pg_atomic_compare_exchange_u64(primary_since, &unset, GetCurrentTimestamp());
	return (TimestampTz) pg_atomic_read_u64(primary_since);
}

/* When the version stops being a canary if it is the newest; 0 if it is none at now. */
static TimestampTz
trial_end(const StatsxHeader *header, TimestampTz now)
{
	return header->trial.left > 0 ?
			   statsx_trial_end(&header->trial, statsx_clock_runs_since(), now) :
			   0;
}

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
		if (in_force.canary == NULL && (in_force.trial_end = trial_end(header, now)) != 0)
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
statsx_in_force_since(const StatsxHeader *header)
{
	return header->trial.end > header->ranked_at && header->trial.end <= GetCurrentTimestamp() ?
			   header->trial.end :
			   header->ranked_at;
}

bool
statsx_is_in_force(const StatsxHeader *header)
{
	const StatsxInForce in_force = statsx_in_force_now(header->relid, header->inherited);

	return (in_force.stable && in_force.stable->id == header->id) ||
		   (in_force.canary && in_force.canary->id == header->id);
}

bool
statsx_is_group_trial(const StatsxHeader *canary)
{
	return canary->reason != NULL && strcmp(canary->reason, STATSX_ADDS_GROUPS) == 0;
}

bool
statsx_canary_is_replaceable(const StatsxHeader *canary)
{
	return canary->trial.end == DT_NOEND || statsx_is_group_trial(canary);
}

TimestampTz
statsx_canary_blocks_until(Oid relid, bool inherited)
{
	StatsxInForce in_force = statsx_in_force_now(relid, inherited);

	return in_force.canary && !statsx_canary_is_replaceable(in_force.canary) ? in_force.trial_end :
																			   0;
}

const char *
statsx_state_name(const StatsxHeader *header, const StatsxInForce *in_force)
{
	if (in_force->canary != NULL && in_force->canary->id == header->id)
		return "CANARY";
	if (in_force->stable != NULL && in_force->stable->id == header->id)
		return "STABLE";
	if (header->status == STATSX_PENDING)
		return "PENDING";
	return header->status == STATSX_REJECTED ? "REJECTED" : "RETIRED";
}
