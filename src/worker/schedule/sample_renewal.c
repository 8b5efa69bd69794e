/*
 * sample_renewal.c
 *    Finds the row samples that may hold deleted rows, and has them renewed in time.
 *
 * A row may have been deleted just after it was sampled, so the time counts from
 * the sample's taking.  A sample is marked as due when most of sample_retention
 * has passed, and a task renews it whatever the jobs, the daily window and
 * auto_collect say.  If that has not happened after a grace period, the sample
 * goes, and its stamp stays due.  A parent's is due once one below it has been
 * replaced, and has a grace period of its own.
 */
#include "postgres.h"

#include "access/xact.h"
#include "pgstat.h"
#include "utils/timestamp.h"

#include "collect/resample.h"
#include "common/family.h"
#include "common/settings.h"
#include "policy/schedule.h"
#include "queue/task_table.h"
#include "queue/task_xact.h"
#include "store/catalog/catalog.h"
#include "store/catalog/config.h"
#include "store/sample_stamp.h"
#include "store/state.h"
#include "store/store.h"
#include "worker/schedule/last_attempt.h"
#include "worker/schedule/needs_analyze.h"
#include "worker/schedule/sample_renewal.h"

/* Shares of the retention.  With a second grace period, they leave a twentieth for the checks. */
#define DUE_SHARE 0.75
#define GRACE_SHARE 0.1

/* By default, a foreign table that is in use is collected again within half the retention. */
#define AGEING_SHARE (DUE_SHARE - 0.5)

static double
retention(void)
{
	return Min(statsx_settings.sample_retention_s, statsx_settings.history_retention_s);
}

static bool
is_old(const StatsxSampleStamp *stamp, TimestampTz now)
{
	return statsx_seconds_since(stamp->taken_at, now) >= DUE_SHARE * retention();
}

bool
statsx_sample_is_ageing(const StatsxHeader *header, TimestampTz now)
{
	return statsx_seconds_since(statsx_sample_stamp(header).taken_at, now) >=
		   AGEING_SHARE * retention();
}

bool
statsx_values_are_old(const StatsxHeader *header, TimestampTz now)
{
	return statsx_seconds_since(header->collected_at, now) >= DUE_SHARE * retention();
}

static bool
may_have_lost_rows(Oid relid, const StatsxSampleStamp *stamp)
{
	StatsxCounters now;
	StatsxChanges changes;

	if (!OidIsValid(stamp->counters.filenode) || !pgstat_track_counts)
		return true;
	now = statsx_counters_try_read(relid);
	changes = statsx_changes_between(&stamp->counters, &now);
	if (changes.rewritten || changes.lost || changes.updated + changes.deleted > 0)
		return true;

	/* ON COMMIT DELETE ROWS leaves no count, and keeps the file node. */
	if (statsx_is_temporary(relid) && (changes.inserted > 0 || changes.pages_added < 0))
		return true;

	/* A reset of just this table's counters does not show if they were zero, or have caught up. */
	return statsx_counters_last_reset() > stamp->taken_at &&
		   (now.inserted == 0 || changes.inserted > 0);
}

/* What a replaced merge was drawn from is not on record, so it is drawn once more. */
static bool
has_other_sources(const StatsxHeader *header, const StatsxSampleStamp *stamp, TimestampTz now)
{
	const StatsxHeader *newest = statsx_store_newest(header->relid, true);
	uint64 sources;

	statsx_sample_sources(header, &sources);
	return sources != stamp->sources ||
		   (!stamp->stored && is_old(stamp, now) && (newest == NULL || newest->id != header->id));
}

static bool
is_due(const StatsxHeader *header, const StatsxSampleStamp *stamp, TimestampTz now)
{
	if (header->inherited && header->method != STATSX_IMPORT)
		return has_other_sources(header, stamp, now);
	return is_old(stamp, now) && may_have_lost_rows(header->relid, stamp);
}

static StatsxVersion *
version_with_stamp(const StatsxHeader *header, const StatsxSampleStamp *stamp)
{
	StatsxVersion *version = statsx_version_open(
		&(StatsxHeader){.relid = header->relid, .collected_at = stamp->taken_at});

	statsx_version_put_stamp(version, stamp);
	return version;
}

static void
queue_renewal(Oid relid, TimestampTz now)
{
	StatsxTask task = statsx_task_make(STATSX_RENEWAL, STATSX_BY_HEALTH, relid);
	const StatsxLastAttempt attempt = statsx_last_attempt_read(relid, STATSX_RENEWAL_ATTEMPTS);

	if (statsx_task_is_active(relid) || statsx_last_attempt_backs_off(&attempt, now))
		return;
	task.method = STATSX_SAMPLE;
	task.lengthy = statsx_is_lengthy(&task, statsx_last_attempt_seconds(&attempt));
	statsx_task_register(&task);
}

/* A lock pins the estimates, and the sample is part of them. */
static bool
is_pinned(const StatsxHeader *header, const StatsxSampleStamp *stamp, TimestampTz now)
{
	return statsx_seconds_since(stamp->taken_at, now) < statsx_settings.history_retention_s &&
		   OidIsValid(statsx_config_read(header->relid).locked_by) && statsx_is_in_force(header);
}

void
statsx_watch_sample(const StatsxHeader *header, TimestampTz now)
{
	StatsxSampleStamp stamp = statsx_sample_stamp(header);

	if ((header->sample_rows == 0 && !stamp.stored) ||
		(stamp.due_since == 0 && !is_due(header, &stamp, now)) || is_pinned(header, &stamp, now))
		return;
	if (!statsx_sample_is_renewable(header))
	{
		statsx_store_try_purge_sample(header);
		return;
	}
	if (stamp.due_since == 0)
	{
		stamp.due_since = now;
		statsx_try_replace_stamp(header, version_with_stamp(header, &stamp));
	}
	else if (header->sample_rows > 0 &&
			 statsx_seconds_since(stamp.due_since, now) >= GRACE_SHARE * retention())
		statsx_store_try_replace_sample(header, version_with_stamp(header, &stamp));
	queue_renewal(header->relid, now);
}

/* No worker can reach a session's temporary tables, so it checks them itself. */
static void
watch_temporary_samples(XactEvent event, void *arg)
{
	static TimestampTz last_check;
	TimestampTz now;
	ListCell *cell;

	if (event != XACT_EVENT_PRE_COMMIT || !statsx_has_temporary_versions())
		return;
	now = GetCurrentStatementStartTimestamp();
	if (!TimestampDifferenceExceeds(last_check, now, statsx_settings.check_interval_ms) ||
		!statsx_available() || !statsx_store_intact())
		return;
	last_check = now;
	foreach(cell, statsx_temporary_headers())
	{
		const StatsxHeader *header = lfirst(cell);
		StatsxTableConfig config;

		if (statsx_is_temporary(header->relid) && statsx_config_try_read(header->relid, &config))
			statsx_watch_sample(header, now);
	}
}

void
statsx_sample_renewal_init(void)
{
	RegisterXactCallback(watch_temporary_samples, NULL);
}
