/*
 * feedback.c
 *    Records the usage and the misestimates that a counted execution shows.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/rls.h"
#include "utils/timestamp.h"

#include "common/family.h"
#include "common/settings.h"
#include "observe/feedback/feedback.h"
#include "observe/feedback/recollect.h"
#include "observe/plans/query_id.h"
#include "policy/misestimate.h"
#include "store/catalog/collectable.h"

/* More columns than a topic holds are recorded in several, so that none seems unused. */
static void
record_usage(const StatsxFinding *finding, TimestampTz now)
{
	Bitmapset *rest = finding->attnums;

	if (rest == NULL && finding->use != STATSX_USE_TABLE)
		return;
	do
	{
		const StatsxTopic topic = statsx_topic(finding->relid, finding->use, rest);

		statsx_observe_usage(&topic, now);
		rest = bms_difference(rest, statsx_topic_attnums(&topic));
	} while (!bms_is_empty(rest));
}

static void
record_misestimate(const QueryDesc *query, const StatsxReview *review, const StatsxFinding *finding,
				   TimestampTz now)
{
	StatsxTopic topic = statsx_topic(finding->relid, finding->use, finding->attnums);
	StatsxMisestimate seen = {.estimated = finding->rows.estimated,
							  .actual = finding->rows.actual,
							  .computed = finding->computed,
							  .stopped = finding->stopped,
							  .limited = review->limited,
							  .enabled = statsx_settings.enabled,
							  .secured =
								  check_enable_rls(finding->relid, InvalidOid, true) == RLS_ENABLED,
							  .opaque = review->opaque,
							  .user = GetUserId(),
							  .ntables = list_length(review->tables)};
	StatsxObservation sum;

	topic.queryid = statsx_statement_id(query);
	topic.generic = finding->generic;
	for (int i = 0; i < Min(seen.ntables, STATSX_MAX_STATEMENT_TABLES); i++)
		seen.tables[i] = list_nth_oid(review->tables, i);
	for (int i = 0; i < STATSX_MAX_GROUP_COLUMNS; i++)
		seen.parameterized |= bms_is_member(topic.attnums[i], finding->parameterized) << i;
	sum = statsx_observe_misestimate(&topic, &seen, now);

	/* Fresher statistics would not have helped a plan that could not use them. */
	if (statsx_misestimate_persists(&sum, 0) && !finding->generic && statsx_settings.enabled)
		statsx_recollect(review, finding, now);
}

void
statsx_feedback_record(const QueryDesc *query, StatsxDemand demand, bool opaque)
{
	MemoryContext caller = MemoryContextSwitchTo(query->estate->es_query_cxt);
	StatsxReview review = statsx_review(query, demand);
	TimestampTz now = GetCurrentTimestamp();
	ListCell *cell;

	review.opaque |= opaque;
	foreach(cell, review.findings)
	{
		const StatsxFinding *finding = lfirst(cell);

		if (!statsx_is_collectable(finding->relid) || statsx_is_temporary(finding->relid))
			continue;
		record_usage(finding, now);
		if (statsx_is_misestimate(finding->rows.estimated, finding->rows.actual))
			record_misestimate(query, &review, finding, now);
	}
	MemoryContextSwitchTo(caller);
}
