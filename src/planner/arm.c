/*
 * arm.c
 *    Chooses a plan's arm.
 *
 * The choice is made when the planner first meets a table with a canary, and
 * holds for all its other tables.  A planning that meets none has no state
 * here, and its plan is neither tagged nor measured.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "common/pg_prng.h"
#include "utils/timestamp.h"

#include "common/settings.h"
#include "observe/plans/plan_shape.h"
#include "observe/plans/plan_tag.h"
#include "observe/plans/running.h"
#include "planner/arm.h"
#include "store/state.h"

struct StatsxArmState
{
	StatsxPlanTag tag;
	List *canaries; /* StatsxCanary */
};

static StatsxInForce
in_force_now(const StatsxCachedTable *table)
{
	StatsxInForce in_force = statsx_in_force(table->headers, GetCurrentStatementStartTimestamp());

	/* Only now is the clock worth reading: a procedure may have run past the window's end. */
	if (in_force.canary != NULL)
		in_force = statsx_in_force(table->headers, GetCurrentTimestamp());
	return in_force;
}

bool
statsx_may_have_canary(const StatsxCachedTable *table)
{
	return statsx_in_force(table->headers, GetCurrentStatementStartTimestamp()).canary != NULL;
}

static StatsxArmState *
choose_arm(const Query *query, const StatsxHeader *first_canary)
{
	StatsxArmState *state = palloc0(sizeof(StatsxArmState));
	StatsxPlanTag *tag = &state->tag;

	tag->until = DT_NOEND;
	tag->balance =
		(uint32) hash_bytes_uint32_extended((uint32) first_canary->id, (uint64) query->queryId);
	tag->forced = statsx_settings.canary_mode != STATSX_CANARY_AUTO;
	if (!tag->forced)
		tag->arm = statsx_arm_balance_choose(statsx_arm_balance(tag->balance),
											 statsx_settings.canary_fraction,
											 pg_prng_double(&pg_global_prng_state));
	else if (statsx_settings.canary_mode == STATSX_FORCE_CANARY)
		tag->arm = STATSX_ARM_CANARY;
	else
		tag->arm = STATSX_ARM_STABLE;
	return state;
}

/* A trial of learnt column groups goes on across versions, so it is identified by the table. */
static uint64
trial_identity(const StatsxHeader *canary)
{
	if (statsx_is_group_trial(canary))
		return hash_bytes_uint32_extended(canary->relid, 1 + canary->inherited);
	return hash_bytes_uint32_extended((uint32) canary->id, 0);
}

static void
note_canary(StatsxArmState *state, const StatsxInForce *in_force)
{
	const StatsxHeader *header = in_force->canary;
	StatsxCanary *canary = palloc0(sizeof(StatsxCanary));

	canary->version = header->id;
	canary->relid = header->relid;
	canary->inherited = header->inherited;
	state->canaries = lappend(state->canaries, canary);

	/* A sum, because the arms may meet the tables in different orders. */
	state->tag.trial += trial_identity(header);
	state->tag.until = Min(state->tag.until, in_force->trial_end);
}

StatsxVersion *
statsx_arm_version(StatsxArmState **state, const Query *query, StatsxCachedTable *table)
{
	StatsxInForce in_force = in_force_now(table);

	if (in_force.canary == NULL)
		return statsx_cache_version(table, in_force.stable);
	if (*state == NULL)
		*state = choose_arm(query, in_force.canary);
	note_canary(*state, &in_force);
	return statsx_cache_version(table, (*state)->tag.arm == STATSX_ARM_CANARY ? in_force.canary :
																				in_force.stable);
}

uint64
statsx_arm_recorded(const StatsxArmState *state)
{
	return state ? statsx_arm_balance(state->tag.balance)->recorded : 0;
}

void
statsx_arm_finish(StatsxArmState *state, PlannedStmt *plan, instr_time started)
{
	if (state == NULL)
		return;
	state->tag.planid = statsx_plan_shape(plan);
	state->tag.plan_ms = statsx_clock_ms() - INSTR_TIME_GET_MILLISEC(started);
	statsx_tag_attach(plan, &state->tag, state->canaries);
}
