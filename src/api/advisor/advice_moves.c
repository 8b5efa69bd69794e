/*
 * advice_moves.c
 *    The advisor's rule for a table that has taken another's name, and lacks its settings.
 *
 * All is moved by one command, because order matters: a lock refuses the
 * collections, and a window would make canaries of them.
 */
#include "postgres.h"

#include <math.h>

#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "api/advisor/advice.h"
#include "collect/compute/spec.h"
#include "common/columns.h"
#include "common/family.h"
#include "datum/ops.h"
#include "store/access.h"
#include "worker/schedule/job_scope.h"

typedef struct Move
{
	const StatsxAdviceInput *to;
	Oid from;
	const char *from_literal;
	List *settings; /* what is moved, in words */
	StringInfo removals;
	StringInfo additions;
} Move;

static void
note_setting(Move *move, const char *words)
{
	move->settings = list_append_unique(move->settings, makeString(pstrdup(words)));
}

static char *
interval_literal(int64 microseconds)
{
	Interval interval = {.time = microseconds};

	return quote_literal_cstr(
		DatumGetCString(DirectFunctionCall1(interval_out, IntervalPGetDatum(&interval))));
}

static bool
can_have_histogram(Oid relid, const Bitmapset *attnums)
{
	AttrNumber attnum = (AttrNumber) bms_singleton_member(attnums);
	const StatsxType type = statsx_column_type(relid, attnum);

	return statsx_column_target(relid, attnum) > 0 && statsx_ops_create(&type)->compare != NULL;
}

static void
move_declaration(Move *move, const StatsxDeclaration *declaration)
{
	const StatsxAdviceInput *to = move->to;
	const Bitmapset *attnums = statsx_map_columns(move->from, declaration->attnums, to->relid);
	bool is_group = declaration->kind == STATSX_GROUP;
	const char *kind = is_group ? "group" : "histogram";
	const char *columns;

	if (attnums == NULL || statsx_find_declaration(to->declarations, declaration->kind, attnums) ||
		statsx_has_column_set(to->dropped_groups, attnums) ||
		!(is_group ? statsx_can_be_grouped(to, attnums) : can_have_histogram(to->relid, attnums)))
		return;
	columns = statsx_columns_literal(to->relid, attnums);
	note_setting(move, is_group ? "column groups" : "histogram sizes");
	appendStringInfo(move->removals, "SELECT statsx.drop_%s(%s, %s); ", kind, move->from_literal,
					 columns);
	appendStringInfo(move->additions, "SELECT statsx.analyze_%s(%s, %s", kind, to->literal,
					 columns);
	if (!is_group)
		appendStringInfo(move->additions, ", buckets => %d, mcv_size => %d", declaration->buckets,
						 declaration->mcv_size);
	appendStringInfoString(move->additions, "); ");
}

static void
append_job_options(StringInfo call, const StatsxJob *job)
{
	appendStringInfo(call, ", method => '%s'", job->method == STATSX_FULL ? "full" : "sample");
	if (job->exclude_pattern != NULL)
		appendStringInfo(call, ", exclude_pattern => %s", quote_literal_cstr(job->exclude_pattern));
	if (job->collect_ratio != STATSX_UNSET)
		appendStringInfo(call, ", collect_ratio => %.15g", job->collect_ratio);
	if (job->interval_seconds != STATSX_UNSET)
		appendStringInfo(call, ", collect_interval => %s",
						 interval_literal((int64) rint(job->interval_seconds * USECS_PER_SEC)));
	if (job->sample_rows != STATSX_UNSET)
		appendStringInfo(call, ", sample_rows => " INT64_FORMAT, job->sample_rows);
	if (job->max_full_bytes != STATSX_UNSET)
		appendStringInfo(call, ", max_full_size => '" INT64_FORMAT " bytes'", job->max_full_bytes);
	if (job->cron != NULL)
		appendStringInfo(call, ", cron => %s", quote_literal_cstr(job->cron));
}

static bool
has_job(const StatsxAdviceInput *input, const Bitmapset *attnums)
{
	ListCell *cell;

	foreach(cell, input->jobs)
		if (((StatsxJob *) lfirst(cell))->relid == input->relid &&
			bms_equal(statsx_job_columns(lfirst(cell), input->relid), attnums))
			return true;
	return false;
}

static void
move_job(Move *move, const StatsxJob *job)
{
	const StatsxAdviceInput *to = move->to;
	const Bitmapset *attnums = statsx_job_columns(job, to->relid);

	if ((job->columns != NIL && attnums == NULL) || has_job(to, attnums))
		return;
	note_setting(move, "job");
	appendStringInfo(move->removals, "SELECT statsx.drop_analyze_job(" INT64_FORMAT "); ", job->id);
	appendStringInfo(move->additions, "SELECT statsx.create_analyze_job(%s", to->literal);
	if (attnums != NULL)
		appendStringInfo(move->additions, ", %s", statsx_columns_literal(to->relid, attnums));
	append_job_options(move->additions, job);
	appendStringInfoString(move->additions, "); ");
}

/* The table's window, unless it just has its parent's. */
static int64
own_window(Oid relid)
{
	const List *ancestors = statsx_ancestors(relid);
	int64 window = statsx_config_read(relid).canary_window;

	if (ancestors != NIL && statsx_config_read(linitial_oid(ancestors)).canary_window == window)
		return STATSX_DEFAULT_WINDOW;
	return window;
}

static void
move_window(Move *move)
{
	int64 window = own_window(move->from);

	if (window == STATSX_DEFAULT_WINDOW || move->to->config.canary_window == window ||
		own_window(move->to->relid) != STATSX_DEFAULT_WINDOW)
		return;
	note_setting(move, "canary window");
	appendStringInfo(move->removals, "SELECT statsx.set_canary_window(%s, NULL); ",
					 move->from_literal);
	appendStringInfo(move->additions, "SELECT statsx.set_canary_window(%s, %s); ",
					 move->to->literal, interval_literal(window));
}

/* A lock on no statistics would keep the table from getting any. */
static void
begin_moving_lock(Move *move)
{
	appendStringInfo(move->removals, "SELECT statsx.unlock_stats(%s); ", move->from_literal);
	appendStringInfo(move->additions, "%s ", statsx_collect_command(move->to));
}

static void
finish_moving_lock(Move *move)
{
	note_setting(move, "lock");
	appendStringInfo(move->additions, "SELECT statsx.lock_stats(%s); ", move->to->literal);
}

static char *
describe(const Move *move)
{
	StringInfo words = makeStringInfo();
	ListCell *cell;

	foreach(cell, move->settings)
		appendStringInfo(words, "%s%s", words->len > 0 ? ", " : "", strVal(lfirst(cell)));
	return psprintf("The table that had this name is now %s. These settings stayed with it: %s.",
					quote_qualified_identifier(get_namespace_name(get_rel_namespace(move->from)),
											   get_rel_name(move->from)),
					words->data);
}

static void
advise_move(StatsxAdviceInput *input, Oid from)
{
	Move move = {input, from, statsx_table_literal(from), NIL, makeStringInfo(), makeStringInfo()};
	Oid locked_by = statsx_config_read(from).locked_by;
	ListCell *cell;

	if (locked_by == from)
		begin_moving_lock(&move);
	foreach(cell, statsx_own_declarations(from))
		move_declaration(&move, lfirst(cell));
	foreach(cell, input->jobs)
		if (((StatsxJob *) lfirst(cell))->relid == from)
			move_job(&move, lfirst(cell));
	move_window(&move);
	if (locked_by == from)
		finish_moving_lock(&move);
	if (move.settings == NIL)
		return;

	/* Where the old table cannot be changed, its settings are copied. */
	if (!statsx_may_analyze(from) || (OidIsValid(locked_by) && locked_by != from))
		resetStringInfo(move.removals);
	statsx_add_advice(
		input, STATSX_ADVISE_RENAMED, NULL, describe(&move),
		psprintf("%s%.*s", move.removals->data, move.additions->len - 1, move.additions->data));
}

/* One table at a time, since the commands for two could collide. */
void
statsx_advise_moves(StatsxAdviceInput *input)
{
	ListCell *cell;

	foreach(cell, input->predecessors)
	{
		Oid from = lfirst_oid(cell);

		if (input->advice != NIL || !ConditionalLockRelationOid(from, AccessShareLock))
			continue;
		if (statsx_is_collectable(from))
			advise_move(input, from);
		UnlockRelationOid(from, AccessShareLock);
	}
}
