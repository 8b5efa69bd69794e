/*
 * feedback.c
 *    Counts rows in a share of executions, and records what they show.
 *
 * An execution that is not sampled costs one random number and two looks at an
 * empty list.  A sampled one counts its rows, and reads no clock while it runs.
 * One that ends in an error is forgotten with its memory.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "common/pg_prng.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "utils/rls.h"
#include "utils/timestamp.h"

#include "common/family.h"
#include "common/settings.h"
#include "observe/canary/measure.h"
#include "observe/feedback/feedback.h"
#include "observe/feedback/functions.h"
#include "observe/feedback/recollect.h"
#include "policy/misestimate.h"
#include "store/access.h"
#include "store/catalog/catalog.h"

/* Lives in the execution's own memory context. */
typedef struct Sample
{
	dlist_node link;
	MemoryContextCallback on_release;
	const QueryDesc *query;
	bool ran;
	bool running;
	bool reached_end;
	bool went_back;
	bool opaque; /* it calls a function that may read data */
} Sample;

static dlist_head samples = DLIST_STATIC_INIT(samples);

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

		statsx_observe_usage(&topic, finding->generic, now);
		rest = bms_difference(rest, statsx_topic_attnums(&topic));
	} while (!bms_is_empty(rest));
}

static void
record_misestimate(const Sample *sample, const StatsxReview *review, const StatsxFinding *finding,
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
							  .opaque = sample->opaque || review->foreign,
							  .role = GetAuthenticatedUserId(),
							  .user = GetUserId(),
							  .nrelations = review->nrelations,
							  .ntables = list_length(review->tables)};
	StatsxObservation sum;

	topic.queryid = statsx_statement_id(sample->query);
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

/* A cursor that has scrolled or was rewound has returned some rows twice. */
static StatsxDemand
demand_of(const Sample *sample)
{
	if (sample->went_back || statsx_node_loops(sample->query->planstate) > 1)
		return STATSX_REPLAYED;
	return sample->reached_end ? STATSX_DRAINED : STATSX_STOPPED;
}

static void
record_sample(const Sample *sample)
{
	MemoryContext caller = MemoryContextSwitchTo(sample->query->estate->es_query_cxt);
	const StatsxReview review = statsx_review(sample->query, demand_of(sample));
	TimestampTz now = GetCurrentTimestamp();
	ListCell *cell;

	foreach(cell, review.findings)
	{
		const StatsxFinding *finding = lfirst(cell);

		if (!statsx_is_collectable(finding->relid) || statsx_is_temporary(finding->relid))
			continue;
		record_usage(finding, now);
		if (statsx_is_misestimate(finding->rows.estimated, finding->rows.actual))
			record_misestimate(sample, &review, finding, now);
	}
	MemoryContextSwitchTo(caller);
}

static void
forget_sample(void *arg)
{
	dlist_delete(&((Sample *) arg)->link);
}

static void
begin_sample(const QueryDesc *query, bool opaque)
{
	MemoryContext context = query->estate->es_query_cxt;
	Sample *sample = MemoryContextAllocZero(context, sizeof(Sample));

	sample->query = query;
	sample->opaque = opaque;
	sample->on_release = (MemoryContextCallback){.func = forget_sample, .arg = sample};
	MemoryContextRegisterResetCallback(context, &sample->on_release);
	dlist_push_head(&samples, &sample->link);
}

static Sample *
find_sample(const QueryDesc *query)
{
	dlist_iter iter;

	dlist_foreach(iter, &samples)
		if (dlist_container(Sample, link, iter.cur)->query == query)
			return dlist_container(Sample, link, iter.cur);
	return NULL;
}

/* Whatever a function is declared to be, a query that starts within another shows that it reads. */
static void
note_nested_query(void)
{
	dlist_iter iter;

	dlist_foreach(iter, &samples)
	{
		Sample *sample = dlist_container(Sample, link, iter.cur);

		sample->opaque |= sample->running;
	}
}

/* A parallel worker counts if its leader does, and hands its counts over. */
void
statsx_feedback_start(ExecutorStart_hook_type start, QueryDesc *query, int flags)
{
	bool sampled = pg_prng_uint32(&pg_global_prng_state) < statsx_settings.feedback_rate * 0x1p32 &&
				   !(flags & EXEC_FLAG_EXPLAIN_ONLY) && !IsParallelWorker() &&
				   query->plannedstmt->relationOids != NIL && statsx_available();

	if (!dlist_is_empty(&samples))
		note_nested_query();
	if (!sampled)
	{
		start(query, flags);
		return;
	}
	query->instrument_options |= INSTRUMENT_ROWS;
	begin_sample(query, statsx_start_noting_functions(start, query, flags));
}

void
statsx_feedback_before_run(const QueryDesc *query)
{
	Sample *sample = find_sample(query);

	if (sample != NULL)
		sample->running = true;
}

void
statsx_feedback_after_run(const QueryDesc *query, ScanDirection direction, uint64 count)
{
	Sample *sample = find_sample(query);

	if (sample == NULL)
		return;
	sample->running = false;
	if (ScanDirectionIsNoMovement(direction))
		return;
	sample->ran = true;
	sample->went_back |= ScanDirectionIsBackward(direction);
	sample->reached_end = count == 0 || query->estate->es_processed < count;
}

void
statsx_feedback_end(const QueryDesc *query)
{
	const Sample *sample = find_sample(query);

	if (sample != NULL && sample->ran && statsx_available())
		record_sample(sample);
}
