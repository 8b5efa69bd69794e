/*
 * recollect.c
 *    Turns a misestimate into tasks with cause FEEDBACK.
 *
 * The cool-down is kept in the table's usage entry, so all statements and all
 * backends share it.  It starts only when something was queued: a table that
 * has not changed yet is picked up as soon as it does.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_class.h"

#include "common/citus.h"
#include "common/settings.h"
#include "observe/feedback/recollect.h"
#include "policy/misestimate.h"
#include "queue/task_intake.h"
#include "store/health.h"
#include "store/store.h"

/* All backends together ask this often at most whether a table has changed. */
#define CHECK_INTERVAL USECS_PER_SEC

/* A table that stays quiet for this many cool-downs was cured, and starts afresh. */
#define RESET_AFTER 4

static int64
cool_down(const StatsxUsage *notes)
{
	return (int64) (USECS_PER_SEC *
					statsx_cool_down(statsx_settings.min_collect_interval_ms / 1000.0,
									 notes->times_queued));
}

/* A join or grouping does not tell which partitions are to blame. */
static const List *
suspects(const StatsxReview *review, const StatsxFinding *finding)
{
	ListCell *cell;

	if (finding->leaves != NIL)
		return finding->leaves;
	foreach(cell, review->findings)
	{
		const StatsxFinding *other = lfirst(cell);

		if (other->varno == finding->varno && other->use == STATSX_USE_TABLE)
			return other->leaves;
	}
	return NIL;
}

/* A foreign or distributed table has no counters, and is due by time alone. */
static bool
has_changed(Oid relid)
{
	const StatsxHeader *newest;
	List *headers;

	if (statsx_rows_are_remote(relid) || !statsx_store_try_headers(relid, false, &headers))
		return false;
	newest = statsx_first_live(headers);
	return newest == NULL || statsx_leaf_health(relid, newest).changed;
}

static bool
queue_changed(const List *leaves, double q_error)
{
	bool queued = false;
	ListCell *cell;

	foreach(cell, leaves)
		if (has_changed(lfirst_oid(cell)))
			queued |= statsx_task_queue_feedback(lfirst_oid(cell), q_error);
	return queued;
}

void
statsx_recollect(const StatsxReview *review, const StatsxFinding *finding, TimestampTz now)
{
	const StatsxTopic topic = statsx_topic(finding->relid, STATSX_USE_TABLE, NULL);
	StatsxObservation table;
	StatsxUsage notes;

	if (!statsx_settings.auto_collect || RecoveryInProgress() || !statsx_usage_read(&topic, &table))
		return;
	notes = table.usage;
	if (now < notes.considered_at + CHECK_INTERVAL || now < notes.queued_at + cool_down(&notes))
		return;
	notes.considered_at = now;
	if (!statsx_usage_annotate(&table, &notes) ||
		!queue_changed(suspects(review, finding),
					   statsx_q_error(finding->rows.estimated, finding->rows.actual)))
		return;
	table.usage = notes;
	notes.times_queued =
		now < notes.queued_at + RESET_AFTER * cool_down(&notes) ? notes.times_queued + 1 : 1;
	notes.queued_at = now;
	statsx_usage_annotate(&table, &notes);
}
