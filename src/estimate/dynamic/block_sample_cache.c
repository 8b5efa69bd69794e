/*
 * block_sample_cache.c
 *    A table's surveys, kept in its cache entry until the table has changed materially.
 *
 * The cache belongs to one backend, so a sample with a transaction's own rows
 * is never seen by another, and it is keyed by version, so arms do not mix.
 *
 * A busy table has always changed.  A new survey is due once the change is a
 * fiftieth of what the last one found, and then goes ahead at the pace that
 * activity.c allows.  Two things override the pace, and neither can happen
 * often: this backend's own writes, which have cost more than a survey does,
 * and, after a few seconds, a change four times that which overrode it last.
 */
#include "postgres.h"

#include <math.h>

#include "access/xact.h"
#include "catalog/pg_attribute.h"
#include "common/hashfn.h"
#include "utils/attoptcache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "common/guard.h"
#include "common/settings.h"
#include "compat.h"
#include "estimate/dynamic/block_sample_cache.h"

/* For two arms, a column that they lack, and a few ways of pruning. */
#define MAX_DRIFTS 6

/* A second look must leave the plan's other tables something. */
#define RESERVED_PAGES 32

#define MATERIAL_SHARE 0.02

/* Writing this many rows, or this share of a smaller table, takes about as long as a survey. */
#define BULK_ROWS 1000
#define BULK_SHARE 0.2
#define MIN_BULK_ROWS 8

/* Otherwise every backend would answer a young, busy table's first growth spurts at once. */
#define PATIENCE_GROWTH 4
#define MIN_PATIENCE (5 * USECS_PER_SEC)

/* Without counters, a table rests for a quarter of the time that it has been steady. */
#define REST_DIVISOR 4
#define MAX_REST USECS_PER_MINUTE

/* Survivors say nothing of a version unless they come from nearly all of its table. */
#define COVERING_SHARE 0.9

/* The state of the segments, summed up. */
typedef struct Reading
{
	uint32 tables; /* a hash of their OIDs */
	uint32 files;  /* and of their file nodes and truncations */
	int64 pages;
	int64 counted;
	int64 committed;
	int64 own;
	uint64 transactions; /* completed anywhere; 0 while writes are counted */
} Reading;

typedef struct DriftColumn
{
	AttrNumber attnum;
	StatsxBlend blend;
	StatsxColumn *lent;
} DriftColumn;

struct StatsxDrift
{
	MemoryContext context;
	Oid relid;
	bool inherited;
	StatsxVersion *version;
	Reading reading;
	int max_pages;
	bool failed;
	StatsxSurvey survey;
	double density;
	double survival;
	TimestampTz taken_at;
	TimestampTz steady_since; /* surveys have found about the same since then */
	double basis;			  /* the rows against which a change is material */
	double patience;		  /* changed rows at which the pace no longer applies */
	List *columns;			  /* DriftColumn */
	int32 *widths;			  /* by attribute number, plus one; 0 if not yet measured */
	int nwidths;
};

typedef enum Verdict
{
	STILL_GOOD,
	DUE,	/* at the shared pace */
	EARNED, /* by this backend's writes, or by a plan that can afford a better one */
	OVERDUE,
	VOID /* not to be used again */
} Verdict;

typedef struct Work
{
	StatsxDrift *drift;
	const List *segments;
	int spare_pages;
	DriftColumn *column;
} Work;

static Reading
take_reading(const List *segments)
{
	Reading reading = {0};
	ListCell *cell;

	foreach(cell, segments)
	{
		const StatsxSegment *segment = lfirst(cell);
		const StatsxCounters *counters = &segment->counters;

		reading.tables += murmurhash32(segment->relid);
		reading.files += murmurhash32(counters->filenode) + segment->activity.truncations;
		if (segment->since != NULL)
			reading.files += murmurhash32((uint32) segment->since->collected_at);
		reading.pages += counters->pages;
		reading.counted += counters->inserted + counters->updated + counters->deleted;
		reading.committed += segment->activity.committed;
		reading.own += segment->activity.own;
	}
	if (!statsx_activity_is_counted())
		reading.transactions = statsx_completed_transactions();
	return reading;
}

/* The rows that a survey speaks for: more changes than that make no further difference. */
static double
extent(const StatsxDrift *drift)
{
	const StatsxSurvey *survey = &drift->survey;

	return Max(survey->new_rows, survey->removed);
}

static double
growth(int64 then, int64 now)
{
	return (double) (now >= then ? now - then : now);
}

/* On a standby, any commit may have been to this table. */
static bool
has_rested(const StatsxDrift *drift, const Reading *now)
{
	int64 rest = Min((drift->taken_at - drift->steady_since) / REST_DIVISOR, MAX_REST);

	return now->transactions != drift->reading.transactions &&
		   GetCurrentTimestamp() - drift->taken_at >= rest;
}

static Verdict
judge(const StatsxDrift *drift, const Reading *now, int max_pages)
{
	const Reading *then = &drift->reading;
	double own = fabs((double) (now->own - then->own));
	double changed = Max(growth(then->counted, now->counted), own);

	if (now->files != then->files ||
		GetCurrentStatementStartTimestamp() - drift->taken_at >
			Max(statsx_settings.history_retention_s, 1) * USECS_PER_SEC)
		return VOID;
	if (drift->failed)
		return STILL_GOOD;
	if (drift->survey.pages_read >= drift->max_pages && max_pages >= 2 * drift->max_pages)
		return EARNED;

	changed = Max(changed, growth(then->committed, now->committed));
	if (now->transactions != then->transactions)
		changed = Max(changed, (double) (now->pages - then->pages) * Max(drift->density, 1));
	if (own > MATERIAL_SHARE * extent(drift) &&
		own >= Min(BULK_ROWS, Max(BULK_SHARE * extent(drift), MIN_BULK_ROWS)))
		return EARNED;
	if (changed <= MATERIAL_SHARE * drift->basis)
		return now->own < then->own || has_rested(drift, now) ? DUE : STILL_GOOD;
	return changed >= drift->patience && GetCurrentTimestamp() - drift->taken_at >= MIN_PATIENCE ?
			   OVERDUE :
			   DUE;
}

static void
run_survey(void *arg)
{
	const Work *work = arg;
	StatsxDrift *drift = work->drift;
	StatsxSurvey survey =
		statsx_survey(drift->relid, work->segments, drift->max_pages, work->spare_pages);
	double collected = survey.old_rows + survey.removed;

	drift->density = (survey.old_rows + survey.new_rows) / (double) Max(drift->reading.pages, 1);
	drift->survival = collected > 0 ? survey.old_rows / collected : 1;
	if (drift->version != NULL && drift->inherited)
	{
		survey.old_rows = Max(drift->version->header.rows - survey.removed, 0);
		if (collected < COVERING_SHARE * drift->version->header.rows || survey.old_rows == 0)
			survey.old_sample = NULL;
		if (survey.old_sample != NULL)
			survey.old_sample->version->header.rows = survey.old_rows;
	}
	drift->survey = survey;
}

/* Updates of a few hot rows leave little to find, and must slow the surveys down all the same. */
static double
reported_updates(const List *segments)
{
	double rows = 0;
	ListCell *cell;

	foreach(cell, segments)
		rows += (double) ((const StatsxSegment *) lfirst(cell))->changes.updated;
	return rows;
}

/* It stays below the caller's context, and so is freed on a cancellation, until it is kept. */
static StatsxDrift *
survey_anew(const StatsxCachedTable *table, StatsxVersion *version, const List *segments,
			const Reading *reading, int max_pages, int spare_pages)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "statsx drift", ALLOCSET_START_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	StatsxDrift *drift = palloc0(sizeof(StatsxDrift));
	Work work = {.drift = drift, .segments = segments, .spare_pages = spare_pages};

	drift->context = context;
	drift->relid = table->relid;
	drift->inherited = table->inherited;
	drift->version = version;
	drift->reading = *reading;
	drift->max_pages = max_pages;
	drift->taken_at = drift->steady_since = GetCurrentTimestamp();
	drift->failed = !statsx_guarded(run_survey, &work, NULL, "sample the pages", table->relid);
	drift->basis = Max(extent(drift), Min(reported_updates(segments), drift->survey.old_rows));
	drift->patience = Max(drift->basis, BULK_ROWS);
	MemoryContextSwitchTo(caller);
	return drift;
}

static void
succeed(StatsxDrift *drift, const StatsxDrift *previous, Verdict verdict)
{
	if (fabs(extent(drift) - extent(previous)) <= BULK_SHARE * extent(previous))
		drift->steady_since = previous->steady_since;
	if (verdict != VOID)
		drift->patience =
			Max(drift->patience, previous->patience * (verdict == OVERDUE ? PATIENCE_GROWTH : 1));
}

static void
forget(StatsxCachedTable *table, StatsxDrift *drift)
{
	table->drift = list_delete_ptr(table->drift, drift);
	statsx_cache_discard(drift->context);
}

static void
keep(StatsxCachedTable *table, StatsxDrift *drift)
{
	MemoryContext caller = MemoryContextSwitchTo(table->context);

	table->drift = lappend(table->drift, drift);
	MemoryContextSetParent(drift->context, table->context);
	MemoryContextSwitchTo(caller);
	if (list_length(table->drift) > MAX_DRIFTS)
		forget(table, linitial(table->drift));
	statsx_cache_grew();
}

static StatsxDrift *
find(const StatsxCachedTable *table, const StatsxVersion *version, const Reading *reading)
{
	const List *drifts = table->drift;
	ListCell *cell;

	foreach(cell, drifts)
	{
		StatsxDrift *drift = lfirst(cell);

		if (drift->version == version && drift->reading.tables == reading->tables)
			return drift;
	}
	return NULL;
}

StatsxDrift *
statsx_drift(StatsxCachedTable *table, StatsxVersion *version, const List *segments, int max_pages,
			 int *pages_left)
{
	Reading reading = take_reading(segments);
	StatsxDrift *known = find(table, version, &reading);
	StatsxDrift *drift;
	Verdict verdict;

	max_pages = Min(max_pages, *pages_left);
	if (known != NULL)
		verdict = judge(known, &reading, max_pages);
	else
		verdict = list_length(table->drift) < MAX_DRIFTS ? VOID : DUE;

	/* Only the guard shields the query from a damaged page. */
	if (verdict == STILL_GOOD || max_pages < STATSX_MIN_SURVEY_PAGES || !statsx_can_guard() ||
		(verdict == DUE && !statsx_activity_may_resample(table->relid)))
		return known != NULL && verdict != VOID && !known->failed ? known : NULL;

	drift = survey_anew(table, version, segments, &reading, max_pages,
						*pages_left >= 2 * max_pages + RESERVED_PAGES ? max_pages : 0);
	*pages_left -= drift->survey.pages_read;
	if (known != NULL)
	{
		succeed(drift, known, verdict);
		forget(table, known);
	}
	keep(table, drift);
	return drift->failed ? NULL : drift;
}

const StatsxSurvey *
statsx_drift_survey(const StatsxDrift *drift)
{
	return &drift->survey;
}

double
statsx_drift_density(const StatsxDrift *drift)
{
	return drift->density;
}

double
statsx_drift_survival(const StatsxDrift *drift)
{
	return drift->survival;
}

/* Columns with SET STATISTICS 0 are never read, and virtual ones are not stored. */
static bool
may_be_read(Oid relid, AttrNumber attnum, bool *nullable)
{
	HeapTuple tuple = SearchSysCacheAttNum(relid, attnum);
	Form_pg_attribute attribute;
	bool isnull;
	bool allowed;
	Datum target;

	if (tuple == NULL)
		return false;
	attribute = (Form_pg_attribute) GETSTRUCT(tuple);
	target = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attstattarget, &isnull);
	allowed = (isnull || DatumGetInt16(target) != 0) && !statsx_attribute_is_virtual(attribute);
	*nullable = !attribute->attnotnull;
	ReleaseSysCache(tuple);
	return allowed;
}

static void
apply_distinct_option(const StatsxDrift *drift, StatsxColumn *column)
{
	const AttributeOpts *options = get_attribute_options(drift->relid, column->attnum);
	double forced = 0;

	if (options != NULL)
		forced = drift->inherited ? options->n_distinct_inherited : options->n_distinct;
	if (forced != 0)
		column->stadistinct = forced;
}

static void
blend_column(void *arg)
{
	const Work *work = arg;
	const StatsxDrift *drift = work->drift;
	AttrNumber attnum = work->column->attnum;
	StatsxBlend blend;
	StatsxType type;
	bool nullable;

	/* A survey of changes alone cannot speak for a column that the version lacks. */
	if (!may_be_read(drift->relid, attnum, &nullable) ||
		(drift->version != NULL && work->column->blend.column == NULL))
		return;
	type = statsx_column_type(drift->relid, attnum);
	blend =
		statsx_blend(drift->version, &drift->survey, attnum, statsx_ops_create(&type), nullable);
	if (blend.column != work->column->blend.column)
		apply_distinct_option(drift, blend.column);
	work->column->blend = blend;
}

static DriftColumn *
get_column(StatsxDrift *drift, AttrNumber attnum)
{
	DriftColumn column = {.attnum = attnum};
	Work work = {.drift = drift, .column = &column};
	MemoryContext caller;
	DriftColumn *kept;
	ListCell *cell;

	foreach(cell, drift->columns)
		if (((DriftColumn *) lfirst(cell))->attnum == attnum)
			return lfirst(cell);

	if (drift->version != NULL)
		column.blend.column = statsx_version_column(drift->version, attnum);
	if (!statsx_can_guard())
		return memcpy(palloc(sizeof(column)), &column, sizeof(column));

	caller = MemoryContextSwitchTo(drift->context);
	statsx_guarded(blend_column, &work, NULL, "sample a column", drift->relid);
	kept = memcpy(palloc(sizeof(column)), &column, sizeof(column));
	drift->columns = lappend(drift->columns, kept);
	MemoryContextSwitchTo(caller);
	statsx_cache_grew();
	return kept;
}

const StatsxBlend *
statsx_drift_column(StatsxDrift *drift, AttrNumber attnum)
{
	return &get_column(drift, attnum)->blend;
}

StatsxColumn *
statsx_drift_lend_column(StatsxDrift *drift, AttrNumber attnum)
{
	DriftColumn *column = get_column(drift, attnum);
	const StatsxColumn *whole = column->blend.column;

	if (whole == NULL || whole->stadistinct >= 0)
		return column->blend.column;
	if (column->lent == NULL)
	{
		column->lent = MemoryContextAlloc(GetMemoryChunkContext(column), sizeof(StatsxColumn));
		*column->lent = *whole;
		column->lent->stadistinct = rint(-whole->stadistinct * whole->rows);
		memset(column->lent->served, 0, sizeof(column->lent->served));
	}
	return column->lent;
}

int32
statsx_drift_width(StatsxDrift *drift, AttrNumber attnum)
{
	const StatsxPageSample *sample = drift->survey.new_sample;
	bool nullable;

	if (sample == NULL)
		return 0;
	if (attnum >= drift->nwidths)
	{
		drift->nwidths = 2 * attnum;
		drift->widths = MemoryContextAllocZero(drift->context, drift->nwidths * sizeof(int32));
	}
	if (drift->widths[attnum] == 0)
		drift->widths[attnum] = 1 + (may_be_read(drift->relid, attnum, &nullable) ?
										 statsx_page_sample_width(sample, attnum) :
										 0);
	return drift->widths[attnum] - 1;
}
