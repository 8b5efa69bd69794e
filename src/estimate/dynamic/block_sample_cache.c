/*
 * block_sample_cache.c
 *    Caches a table's block samples until the table has changed significantly.
 *
 * The cache belongs to one backend, so a sample with a transaction's own rows
 * is never seen by another. It is keyed by version, so arms do not mix.
 *
 * A busy table has always changed. A sample is stale once the changes amount to
 * a fiftieth of the rows that it found changed, and is then replaced as the
 * rate limit in activity.c allows. Two rare events bypass that limit: bulk
 * writes by this backend, which have cost more than a sample does, and, after a
 * few seconds, a change four times as large as the last one that bypassed it.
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

/* Per table: enough for two arms, a column that they lack, and a few sets of partitions. */
#define MAX_CACHED_SAMPLES 6

/* A second pass must leave this many pages for the plan's other tables. */
#define RESERVED_PAGES 32

#define SIGNIFICANT_SHARE 0.02

/* Writing this many rows, or this share of a smaller table, takes about as long as a block sample. */
#define BULK_ROWS 1000
#define BULK_SHARE 0.2
#define MIN_BULK_ROWS 8

/* Without these, all backends would resample a small, fast-growing table at once. */
#define OVERDUE_GROWTH 4
#define MIN_OVERDUE_AGE (5 * USECS_PER_SEC)

/* Without counters, resampling backs off by a quarter of the time that nothing has changed. */
#define BACKOFF_DIVISOR 4
#define MAX_BACKOFF USECS_PER_MINUTE

/* A sample of old rows can be compared with a parent's version only if it covers this share. */
#define COVERING_SHARE 0.9

/* The state of the sampled relations, summed up. */
typedef struct TableState
{
	uint32 tables; /* a hash of their OIDs */
	uint32 files;  /* and of their file nodes and truncations */
	int64 pages;
	int64 counted;
	int64 committed;
	int64 own;
	uint64 transactions; /* completed anywhere; 0 while writes are counted */
} TableState;

typedef struct CachedColumn
{
	AttrNumber attnum;
	StatsxExtrapolated extrapolated;
	StatsxColumn *for_leaves;
} CachedColumn;

struct StatsxCachedSample
{
	MemoryContext context;
	Oid relid;
	bool inherited;
	StatsxVersion *version;
	TableState state;
	int max_pages;
	bool failed;
	StatsxBlockSample block_sample;
	TimestampTz taken_at;
	TimestampTz steady_since; /* block samples have found about the same since then */
	double base_rows;		  /* what SIGNIFICANT_SHARE is a share of */
	double overdue_rows;	  /* changed rows from which the rate limit no longer applies */
	List *columns;			  /* CachedColumn */
	int32 *widths;			  /* by attribute number, plus one; 0 if not yet measured */
	int nwidths;
};

typedef enum Staleness
{
	SAMPLE_FRESH,
	SAMPLE_STALE,	/* replace it if the rate limit allows */
	SAMPLE_REPLACE, /* after own bulk writes, or if the plan can afford a larger one */
	SAMPLE_OVERDUE,
	SAMPLE_INVALID /* not to be used again */
} Staleness;

typedef struct GuardedArgs
{
	StatsxCachedSample *cached;
	const List *sampled_rels;
	int spare_pages;
	CachedColumn *column;
} GuardedArgs;

static TableState
read_state(const List *sampled_rels)
{
	TableState state = {0};
	ListCell *cell;

	foreach(cell, sampled_rels)
	{
		const StatsxSampledRel *sampled_rel = lfirst(cell);
		const StatsxCounters *counters = &sampled_rel->counters;

		state.tables += murmurhash32(sampled_rel->relid);
		state.files += murmurhash32(counters->filenode) + sampled_rel->activity.truncations;
		if (sampled_rel->since != NULL)
			state.files += murmurhash32((uint32) sampled_rel->since->collected_at);
		state.pages += counters->pages;
		state.counted += counters->inserted + counters->updated + counters->deleted;
		state.committed += sampled_rel->activity.committed;
		state.own += sampled_rel->activity.own;
	}
	if (!statsx_activity_is_counted())
		state.transactions = statsx_completed_transactions();
	return state;
}

/* The rows that a block sample found added or removed. */
static double
affected_rows(const StatsxCachedSample *cached)
{
	const StatsxBlockSample *block_sample = &cached->block_sample;

	return Max(block_sample->new_rows, block_sample->removed);
}

static double
growth(int64 then, int64 now)
{
	return (double) (now >= then ? now - then : now);
}

/* On a standby, any commit may have been to this table. */
static bool
backoff_has_passed(const StatsxCachedSample *cached, const TableState *now)
{
	int64 backoff = Min((cached->taken_at - cached->steady_since) / BACKOFF_DIVISOR, MAX_BACKOFF);

	return now->transactions != cached->state.transactions &&
		   GetCurrentTimestamp() - cached->taken_at >= backoff;
}

static Staleness
check_staleness(const StatsxCachedSample *cached, const TableState *now, int max_pages)
{
	const TableState *then = &cached->state;
	double own = fabs((double) (now->own - then->own));
	double changed = Max(growth(then->counted, now->counted), own);

	if (now->files != then->files ||
		GetCurrentStatementStartTimestamp() - cached->taken_at >
			Max(statsx_settings.history_retention_s, 1) * USECS_PER_SEC)
		return SAMPLE_INVALID;
	if (cached->failed)
		return SAMPLE_FRESH;
	if (cached->block_sample.pages_read >= cached->max_pages && max_pages >= 2 * cached->max_pages)
		return SAMPLE_REPLACE;

	changed = Max(changed, growth(then->committed, now->committed));
	if (now->transactions != then->transactions)
		changed = Max(changed,
					  (double) (now->pages - then->pages) * Max(cached->block_sample.density, 1));
	if (own > SIGNIFICANT_SHARE * affected_rows(cached) &&
		own >= Min(BULK_ROWS, Max(BULK_SHARE * affected_rows(cached), MIN_BULK_ROWS)))
		return SAMPLE_REPLACE;
	if (changed <= SIGNIFICANT_SHARE * cached->base_rows)
		return now->own < then->own || backoff_has_passed(cached, now) ? SAMPLE_STALE :
																		 SAMPLE_FRESH;
	return changed >= cached->overdue_rows &&
				   GetCurrentTimestamp() - cached->taken_at >= MIN_OVERDUE_AGE ?
			   SAMPLE_OVERDUE :
			   SAMPLE_STALE;
}

static void
run_sampling(void *arg)
{
	const GuardedArgs *args = arg;
	StatsxCachedSample *cached = args->cached;
	StatsxBlockSample block_sample = statsx_block_sample(cached->relid, args->sampled_rels,
														 cached->max_pages, args->spare_pages);
	double collected = block_sample.old_rows + block_sample.removed;

	if (cached->version != NULL && cached->inherited)
	{
		block_sample.old_rows = Max(cached->version->header.rows - block_sample.removed, 0);
		if (collected < COVERING_SHARE * cached->version->header.rows || block_sample.old_rows == 0)
			block_sample.old_sample = NULL;
		if (block_sample.old_sample != NULL)
			block_sample.old_sample->version->header.rows = block_sample.old_rows;
	}
	cached->block_sample = block_sample;
}

/* Repeated updates of a few rows leave little to find, but must still make resampling rarer. */
static double
reported_updates(const List *sampled_rels)
{
	double rows = 0;
	ListCell *cell;

	foreach(cell, sampled_rels)
		rows += (double) ((const StatsxSampledRel *) lfirst(cell))->changes.updated;
	return rows;
}

/* Until keep() reparents it, the result is freed with the caller's context on an error. */
static StatsxCachedSample *
take_sample(const StatsxCachedTable *table, StatsxVersion *version, const List *sampled_rels,
			const TableState *state, int max_pages, int spare_pages)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "statsx cached block sample", ALLOCSET_START_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	StatsxCachedSample *cached = palloc0(sizeof(StatsxCachedSample));
	GuardedArgs args = {.cached = cached, .sampled_rels = sampled_rels, .spare_pages = spare_pages};

	cached->context = context;
	cached->relid = table->relid;
	cached->inherited = table->inherited;
	cached->version = version;
	cached->state = *state;
	cached->max_pages = max_pages;
	cached->taken_at = cached->steady_since = GetCurrentTimestamp();
	cached->failed = !statsx_guarded(run_sampling, &args, NULL, "sample the pages", table->relid);
	cached->base_rows = Max(affected_rows(cached),
							Min(reported_updates(sampled_rels), cached->block_sample.old_rows));
	cached->overdue_rows = Max(cached->base_rows, BULK_ROWS);
	MemoryContextSwitchTo(caller);
	return cached;
}

static void
inherit_backoff(StatsxCachedSample *cached, const StatsxCachedSample *previous, Staleness staleness)
{
	if (fabs(affected_rows(cached) - affected_rows(previous)) <=
		BULK_SHARE * affected_rows(previous))
		cached->steady_since = previous->steady_since;
	if (staleness != SAMPLE_INVALID)
		cached->overdue_rows =
			Max(cached->overdue_rows,
				previous->overdue_rows * (staleness == SAMPLE_OVERDUE ? OVERDUE_GROWTH : 1));
}

static void
forget(StatsxCachedTable *table, StatsxCachedSample *cached)
{
	table->block_samples = list_delete_ptr(table->block_samples, cached);
	statsx_cache_discard(cached->context);
}

static void
keep(StatsxCachedTable *table, StatsxCachedSample *cached)
{
	MemoryContext caller = MemoryContextSwitchTo(table->context);

	table->block_samples = lappend(table->block_samples, cached);
	MemoryContextSetParent(cached->context, table->context);
	MemoryContextSwitchTo(caller);
	if (list_length(table->block_samples) > MAX_CACHED_SAMPLES)
		forget(table, linitial(table->block_samples));
}

static StatsxCachedSample *
find(const StatsxCachedTable *table, const StatsxVersion *version, const TableState *state)
{
	const List *cached_samples = table->block_samples;
	ListCell *cell;

	foreach(cell, cached_samples)
	{
		StatsxCachedSample *cached = lfirst(cell);

		if (cached->version == version && cached->state.tables == state->tables)
			return cached;
	}
	return NULL;
}

StatsxCachedSample *
statsx_cached_sample(StatsxCachedTable *table, StatsxVersion *version, const List *sampled_rels,
					 int max_pages, int *pages_left)
{
	TableState state = read_state(sampled_rels);
	StatsxCachedSample *known = find(table, version, &state);
	StatsxCachedSample *cached;
	Staleness staleness;

	max_pages = Min(max_pages, *pages_left);
	if (known != NULL)
		staleness = check_staleness(known, &state, max_pages);
	else
		staleness =
			list_length(table->block_samples) < MAX_CACHED_SAMPLES ? SAMPLE_INVALID : SAMPLE_STALE;

	/* Pages are read only in a subtransaction, so that a damaged one cannot fail the query. */
	if (staleness == SAMPLE_FRESH || max_pages < STATSX_MIN_SAMPLE_PAGES || !statsx_can_guard() ||
		(staleness == SAMPLE_STALE && !statsx_activity_may_resample(table->relid)))
		return known != NULL && staleness != SAMPLE_INVALID && !known->failed ? known : NULL;

	cached = take_sample(table, version, sampled_rels, &state, max_pages,
						 *pages_left >= 2 * max_pages + RESERVED_PAGES ? max_pages : 0);
	*pages_left -= cached->block_sample.pages_read;
	if (known != NULL)
	{
		inherit_backoff(cached, known, staleness);
		forget(table, known);
	}
	keep(table, cached);
	return cached->failed ? NULL : cached;
}

const StatsxBlockSample *
statsx_cached_block_sample(const StatsxCachedSample *cached)
{
	return &cached->block_sample;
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
apply_distinct_option(const StatsxCachedSample *cached, StatsxColumn *column)
{
	const AttributeOpts *options = get_attribute_options(cached->relid, column->attnum);
	double forced = 0;

	if (options != NULL)
		forced = cached->inherited ? options->n_distinct_inherited : options->n_distinct;
	if (forced != 0)
		column->stadistinct = forced;
}

static void
extrapolate_column(void *arg)
{
	const GuardedArgs *args = arg;
	const StatsxCachedSample *cached = args->cached;
	AttrNumber attnum = args->column->attnum;
	StatsxExtrapolated extrapolated;
	StatsxType type;
	bool nullable;

	/* A sample of the changes alone cannot describe a column that the version lacks. */
	if (!may_be_read(cached->relid, attnum, &nullable) ||
		(cached->version != NULL && args->column->extrapolated.column == NULL))
		return;
	type = statsx_column_type(cached->relid, attnum);
	extrapolated = statsx_extrapolate(cached->version, &cached->block_sample, attnum,
									  statsx_ops_create(&type), nullable);
	if (extrapolated.column != args->column->extrapolated.column)
		apply_distinct_option(cached, extrapolated.column);
	args->column->extrapolated = extrapolated;
}

static CachedColumn *
get_column(StatsxCachedSample *cached, AttrNumber attnum)
{
	CachedColumn column = {.attnum = attnum};
	GuardedArgs args = {.cached = cached, .column = &column};
	MemoryContext caller;
	CachedColumn *kept;
	ListCell *cell;

	foreach(cell, cached->columns)
		if (((CachedColumn *) lfirst(cell))->attnum == attnum)
			return lfirst(cell);

	if (cached->version != NULL)
		column.extrapolated.column = statsx_version_column(cached->version, attnum);
	if (!statsx_can_guard())
		return memcpy(palloc(sizeof(column)), &column, sizeof(column));

	caller = MemoryContextSwitchTo(cached->context);
	statsx_guarded(extrapolate_column, &args, NULL, "sample a column", cached->relid);
	kept = memcpy(palloc(sizeof(column)), &column, sizeof(column));
	cached->columns = lappend(cached->columns, kept);
	MemoryContextSwitchTo(caller);
	return kept;
}

const StatsxExtrapolated *
statsx_cached_sample_column(StatsxCachedSample *cached, AttrNumber attnum)
{
	return &get_column(cached, attnum)->extrapolated;
}

StatsxColumn *
statsx_cached_sample_leaf_column(StatsxCachedSample *cached, AttrNumber attnum)
{
	CachedColumn *column = get_column(cached, attnum);
	const StatsxColumn *whole = column->extrapolated.column;

	if (whole == NULL || whole->stadistinct >= 0)
		return column->extrapolated.column;
	if (column->for_leaves == NULL)
	{
		column->for_leaves =
			MemoryContextAlloc(GetMemoryChunkContext(column), sizeof(StatsxColumn));
		*column->for_leaves = *whole;
		column->for_leaves->stadistinct = rint(-whole->stadistinct * whole->rows);
		column->for_leaves->served = (StatsxServed){.scope = statsx_subscope(whole->served.scope, 0)};
	}
	return column->for_leaves;
}

int32
statsx_cached_sample_width(StatsxCachedSample *cached, AttrNumber attnum)
{
	const StatsxSubsample *sample = cached->block_sample.new_sample;
	bool nullable;

	if (sample == NULL)
		return 0;
	if (attnum >= cached->nwidths)
	{
		cached->nwidths = 2 * attnum;
		cached->widths = MemoryContextAllocZero(cached->context, cached->nwidths * sizeof(int32));
	}
	if (cached->widths[attnum] == 0)
		cached->widths[attnum] = 1 + (may_be_read(cached->relid, attnum, &nullable) ?
										  statsx_subsample_width(sample, attnum) :
										  0);
	return cached->widths[attnum] - 1;
}
