/*
 * arm.c
 *    Chooses a plan's arm: all stable versions, or all canaries.
 *
 * The choice is made when the planner first meets a table with a canary, and
 * holds for all its other tables.  A plan whose recipe was prescribed, by a pin
 * or for a trial of its own statement, takes no part in a canary's.
 */
#include "postgres.h"

#include <math.h>

#include "access/xact.h"
#include "common/hashfn.h"
#include "common/pg_prng.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "common/settings.h"
#include "observe/plans/plan_shape.h"
#include "observe/plans/plan_tag.h"
#include "observe/plans/query_id.h"
#include "observe/plans/running.h"
#include "planner/arm.h"
#include "planner/routine.h"
#include "store/state.h"

struct StatsxArmState
{
	StatsxPlanTag tag;
	List *canaries;	   /* StatsxCanary */
	TimestampTz as_of; /* for STATSX_PREVIOUS */
	uint64 fingerprint;
	bool may_skip;
	bool met_parent;
	int nversions;
	int64 versions[STATSX_PLAN_VERSIONS];
};

double statsx_largest_scan;
const List *statsx_previewed_tables;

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
	return (table->pending != NULL && statsx_settings.canary_mode != STATSX_CANARY_AUTO) ||
		   statsx_in_force(table->headers, GetCurrentStatementStartTimestamp()).canary != NULL;
}

StatsxArmState *
statsx_arm_begin(const StatsxChoice *choice)
{
	StatsxArmState *state = palloc(sizeof(StatsxArmState));

	*state = (StatsxArmState){.tag = {.queryid = choice->queryid,
									  .signature = choice->signature,
									  .use.recipe = choice->remedy.recipe,
									  .until = choice->until,
									  .round = choice->round,
									  .pin = choice->pin,
									  .screens = choice->round != 0 && choice->dry_run_ms > 0,
									  .unchanged = choice->unless_changed},
							  .as_of = choice->remedy.as_of,
							  .fingerprint = choice->fingerprint,
							  .may_skip = choice->is_clients && choice->dry_run_ms == 0};
	if (choice->routine != NULL)
		state->tag.thinning = statsx_routine_thinning(choice->routine);
	return state;
}

StatsxRecipe
statsx_arm_recipe(const StatsxArmState *state)
{
	return state->tag.use.recipe;
}

TimestampTz
statsx_arm_until(const StatsxArmState *state)
{
	return state->tag.until;
}

static bool
is_prescribed(const StatsxPlanTag *tag)
{
	return tag->pin != STATSX_NO_PIN || tag->round != 0;
}

void
statsx_arm_leave_to_stock(StatsxArmState *state)
{
	*state = (StatsxArmState){.tag = {.queryid = state->tag.queryid,
									  .signature = state->tag.signature,
									  .use.recipe = STATSX_STOCK,
									  .until = DT_NOEND}};
}

static void
choose_arm(StatsxPlanTag *tag, const StatsxHeader *first_canary)
{
	tag->balance = (uint32) hash_bytes_uint32_extended((uint32) first_canary->id, tag->queryid);
	tag->forced = statsx_settings.canary_mode != STATSX_CANARY_AUTO;
	if (!tag->forced)
		tag->use.arm = statsx_arm_balance_choose(statsx_arm_balance(tag->balance),
												 statsx_settings.canary_fraction,
												 pg_prng_double(&pg_global_prng_state));
	else if (statsx_settings.canary_mode == STATSX_FORCE_CANARY)
		tag->use.arm = STATSX_ARM_CANARY;
	else
		tag->use.arm = STATSX_ARM_STABLE;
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

/* Which partitions a plan reads depends on its values, so their parent stands for them. */
static void
note_version(StatsxArmState *state, const StatsxHeader *header)
{
	StatsxPlanTag *tag = &state->tag;

	if (state->met_parent && get_rel_relispartition(header->relid))
		return;
	state->met_parent |= header->inherited;
	tag->use.versions += murmurhash32((uint32) header->id);
	tag->stats_since = Max(tag->stats_since, statsx_in_force_since(header));
	if (state->nversions < STATSX_PLAN_VERSIONS)
		state->versions[state->nversions++] = header->id;
}

/* What would be in force if the table's pending version, or else its canary, were promoted. */
static StatsxInForce
after_promotion(const StatsxCachedTable *table, StatsxInForce in_force)
{
	const StatsxHeader *candidate = table->pending ? table->pending : in_force.canary;

	return (StatsxInForce){.stable = candidate ? candidate : in_force.stable};
}

static StatsxInForce
in_force_for_session(const StatsxCachedTable *table)
{
	StatsxInForce in_force = in_force_now(table);

	if (list_member_oid(statsx_previewed_tables, table->relid))
		return after_promotion(table, in_force);
	if (table->pending != NULL && statsx_settings.canary_mode == STATSX_FORCE_CANARY)
		return (StatsxInForce){in_force.stable, table->pending, DT_NOEND};
	return in_force;
}

StatsxVersion *
statsx_arm_version(StatsxArmState *state, StatsxCachedTable *table)
{
	StatsxInForce in_force = in_force_for_session(table);
	const StatsxHeader *header = in_force.stable;

	if (state->tag.use.recipe == STATSX_PREVIOUS)
		header = statsx_cache_header_as_of(table, state->as_of);
	if (in_force.canary != NULL && is_prescribed(&state->tag))
		state->tag.until = Min(state->tag.until, in_force.trial_end);
	else if (in_force.canary != NULL)
	{
		if (state->canaries == NIL)
			choose_arm(&state->tag, in_force.canary);
		note_canary(state, &in_force);
		if (state->tag.use.arm == STATSX_ARM_CANARY)
			header = in_force.canary;
	}
	if (header != NULL)
		note_version(state, header);
	return statsx_cache_version(table, header);
}

static bool
has_user_table(const PlannedStmt *plan)
{
	ListCell *cell;

	foreach(cell, plan->rtable)
		if (statsx_is_user_table(lfirst(cell)))
			return true;
	return false;
}

static TimestampTz
in_force_since(const PlannedStmt *plan)
{
	TimestampTz since = 0;
	ListCell *cell;

	foreach(cell, plan->rtable)
	{
		const RangeTblEntry *rte = lfirst(cell);
		const StatsxHeader *stable;

		if (!statsx_is_user_table(rte) || !statsx_cache_is_collectable(rte->relid, rte->inh))
			continue;
		stable = in_force_now(statsx_cache_lookup(rte->relid, rte->inh)).stable;
		if (stable != NULL)
			since = Max(since, statsx_in_force_since(stable));
	}
	return since;
}

void
statsx_arm_finish(StatsxArmState *state, PlannedStmt *plan, instr_time started)
{
	StatsxPlanTag *tag = &state->tag;
	bool is_skipped;

	if (state->canaries == NIL && !is_prescribed(tag) &&
		!(statsx_settings.track_plans && has_user_table(plan)))
		return;
	if (tag->use.recipe == STATSX_PREVIOUS)
		tag->stats_since = Min(tag->stats_since, state->as_of);
	if (tag->pin == STATSX_AUTOMATIC_PIN)
		tag->in_force_since = in_force_since(plan);
	tag->use.planid = statsx_plan_shape(plan);
	tag->use.size_class = (uint8) log10(Max(statsx_largest_scan, 1));
	is_skipped = state->may_skip && !is_prescribed(tag) && statsx_tag_attach_hash(plan, tag);
	if (state->fingerprint != 0)
		statsx_trust_id(state->fingerprint, tag->queryid, is_skipped);
	if (is_skipped)
		return;
	tag->plan_ms = (float4) (statsx_clock_ms() - INSTR_TIME_GET_MILLISEC(started));
	statsx_tag_attach(plan, tag, state->canaries, state->versions, state->nversions);
}
