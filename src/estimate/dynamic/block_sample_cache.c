/*
 * block_sample_cache.c
 *    Caches a table's block samples until the table has changed significantly.
 *
 * A sample is kept in the shared cache, where the backend that finds it stale
 * replaces it for all.  But the minor changes of a hot table, which plans do without
 * for seconds anyway, are left to a worker.  A sample that shows a transaction's own
 * writes stays in that backend.  Either is keyed by version, so arms do not mix.
 */
#include "postgres.h"

#include <math.h>

#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "collect/scan/pages.h"
#include "common/guard.h"
#include "estimate/dynamic/block_sample_cache.h"
#include "estimate/dynamic/sampled_column.h"
#include "estimate/dynamic/staleness.h"
#include "queue/work_item.h"
#include "sketch/hash.h"
#include "store/format/shared_part.h"

/* Per table: enough for two arms, a column that they lack, and a few sets of partitions. */
#define MAX_CACHED_SAMPLES 6

/* A second pass must leave this many pages for the plan's other tables. */
#define RESERVED_PAGES 32

/* A sample of old rows can be compared with a parent's version only if it covers this share. */
#define COVERING_SHARE 0.9

/* A worker that has not replaced a sample by this age is not coming. */
#define MAX_DELEGATED_AGE (15 * USECS_PER_SEC)

/* A work item's argument has a bit for each of the first columns. */
#define DELEGATED_COLUMNS 63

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
	StatsxDatedSample dated;
	StatsxScope scope; /* if it is shared */
	List *columns;	   /* CachedColumn */
	int32 *widths;	   /* by attribute number, plus one; 0 if not yet measured */
	int nwidths;
};

typedef struct SampleRequest
{
	StatsxCachedTable *table;
	StatsxVersion *version;
	const List *sampled_rels;
	StatsxTableState state;
	int max_pages;
	int spare_pages;
	bool shared; /* with other backends */
	StatsxBlockSample result;
} SampleRequest;

/* Until replace() reparents it, it is freed with the caller's context on an error. */
static StatsxCachedSample *
create_cached(const SampleRequest *request)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "statsx cached block sample", ALLOCSET_START_SMALL_SIZES);
	StatsxCachedSample *cached = MemoryContextAlloc(context, sizeof(StatsxCachedSample));

	*cached = (StatsxCachedSample){.context = context,
								   .relid = request->table->relid,
								   .inherited = request->table->inherited,
								   .version = request->version};
	return cached;
}

static void
run_sampling(void *arg)
{
	SampleRequest *request = arg;
	const StatsxVersion *version = request->version;
	StatsxBlockSample block_sample =
		statsx_block_sample(request->table->relid, request->sampled_rels, request->max_pages,
							request->spare_pages, !request->shared);
	double collected = block_sample.old_rows + block_sample.removed;

	if (version != NULL && request->table->inherited)
	{
		block_sample.old_rows = Max(version->header.rows - block_sample.removed, 0);
		if (collected < COVERING_SHARE * version->header.rows || block_sample.old_rows == 0)
			block_sample.old_sample = NULL;
		if (block_sample.old_sample != NULL)
			block_sample.old_sample->version->header.rows = block_sample.old_rows;
	}
	request->result = block_sample;
}

static StatsxCachedSample *
take_sample(SampleRequest *request)
{
	StatsxCachedSample *cached = create_cached(request);
	MemoryContext caller = MemoryContextSwitchTo(cached->context);
	StatsxDatedSample *dated = &cached->dated;

	dated->state = request->state;
	dated->max_pages = request->max_pages;
	dated->taken_at = GetCurrentTimestamp();
	dated->failed = !statsx_guarded(run_sampling, request, NULL, "sample the pages", cached->relid);
	dated->block_sample = request->result;
	MemoryContextSwitchTo(caller);
	return cached;
}

/* Tells a sample from the others that have been under its key. */
static uint64
sample_id(const StatsxDatedSample *dated)
{
	return statsx_hash_bytes(dated, sizeof(StatsxDatedSample));
}

static uint32
sample_group(const StatsxDatedSample *dated)
{
	return (uint32) sample_id(dated) | 1;
}

static void
write_dated(StringInfo out, const void *object)
{
	const StatsxDatedSample *dated = object;

	statsx_write_array(out, dated, 1, sizeof(StatsxDatedSample));
	statsx_write_block_sample(out, &dated->block_sample);
}

/* What is made from a sample is in a scope of its own, and goes when the sample is replaced. */
static void *
read_dated(StatsxReader *in)
{
	const StatsxDatedSample *dated = statsx_read_parallel_array(in, 1, sizeof(StatsxDatedSample));
	StatsxCachedSample *cached = palloc0(sizeof(StatsxCachedSample));

	cached->scope = in->scope = statsx_subscope(in->scope, sample_id(dated));
	if (in->scope.pins != NULL)
		in->scope.pins->group = sample_group(dated);
	cached->dated = *dated;
	cached->dated.block_sample = statsx_read_block_sample(in);
	return cached;
}

static const StatsxPartKind dated_kind = {'%', write_dated, read_dated};

static StatsxScope
request_scope(const SampleRequest *request)
{
	return request->version != NULL ? request->version->scope : request->table->scope;
}

/* The shared sample, after replacing it with "taken" unless that is NULL.  NULL on failure. */
static StatsxCachedSample *
exchange(const SampleRequest *request, const StatsxDatedSample *taken)
{
	StatsxCachedSample *cached = create_cached(request);
	MemoryContext caller = MemoryContextSwitchTo(cached->context);
	StatsxSharedPart part = {{statsx_pins_create(cached->relid, taken ? sample_group(taken) : 0),
							  request_scope(request).id},
							 &dated_kind,
							 statsx_hash_combine(request->state.tables, request->state.files),
							 NULL};
	const StatsxCachedSample *shared =
		taken != NULL ? statsx_shared_put(&part, taken) : statsx_shared_get(&part);

	MemoryContextSwitchTo(caller);
	if (shared == NULL)
	{
		MemoryContextDelete(cached->context);
		return NULL;
	}
	cached->dated = shared->dated;
	cached->scope = shared->scope;
	return cached;
}

static void
forget(StatsxCachedTable *table, StatsxCachedSample *cached)
{
	table->block_samples = list_delete_ptr(table->block_samples, cached);
	statsx_cache_discard(cached->context);
}

/* Puts one sample in the place of another.  Either may be NULL.  Returns the new one. */
static StatsxCachedSample *
replace(StatsxCachedTable *table, StatsxCachedSample *old, StatsxCachedSample *cached)
{
	MemoryContext caller;

	if (old != NULL)
		forget(table, old);
	if (cached == NULL)
		return NULL;
	caller = MemoryContextSwitchTo(table->context);
	table->block_samples = lappend(table->block_samples, cached);
	MemoryContextSetParent(cached->context, table->context);
	MemoryContextSwitchTo(caller);
	if (list_length(table->block_samples) > MAX_CACHED_SAMPLES)
		forget(table, linitial(table->block_samples));
	return cached;
}

static StatsxCachedSample *
find_own(const SampleRequest *request)
{
	const List *cached_samples = request->table->block_samples;
	ListCell *cell;

	foreach(cell, cached_samples)
	{
		StatsxCachedSample *cached = lfirst(cell);

		if (cached->version == request->version &&
			cached->dated.state.tables == request->state.tables)
			return cached;
	}
	return NULL;
}

/*
 * The latest sample that this backend may use, if any, and how stale it is.
 * A shared sample that can be pinned again has not been replaced.
 */
static StatsxCachedSample *
find_latest(const SampleRequest *request, StatsxStaleness *staleness)
{
	StatsxCachedSample *known = find_own(request);
	int64 own_seen = known != NULL ? known->dated.state.own : 0;
	StatsxCachedSample *shared;

	if (known != NULL && !statsx_pins_renew(known->scope.pins))
		known = replace(request->table, known, NULL);
	*staleness = known == NULL ?
					 STATSX_SAMPLE_INVALID :
					 statsx_sample_staleness(&known->dated, &request->state, request->max_pages);
	if (!request->shared || *staleness == STATSX_SAMPLE_FRESH ||
		(*staleness != STATSX_SAMPLE_INVALID && known->scope.pins != NULL) ||
		(shared = exchange(request, NULL)) == NULL)
		return known;
	if (*staleness != STATSX_SAMPLE_INVALID && shared->dated.taken_at <= known->dated.taken_at)
	{
		MemoryContextDelete(shared->context);
		return known;
	}
	statsx_sample_adopt(&shared->dated, &request->state, own_seen);
	*staleness = statsx_sample_staleness(&shared->dated, &request->state, request->max_pages);
	return replace(request->table, known, shared);
}

static void resample_in_background(Oid relid, int64 columns);

static const StatsxWorkItem work_item = {.name = "block sample", .run = resample_in_background};

void
statsx_block_sample_cache_init(void)
{
	statsx_work_item_register(&work_item);
}

/* The worker also makes the columns that this backend has used. */
static bool
delegate(const SampleRequest *request, const StatsxCachedSample *known)
{
	int64 columns = 0;
	ListCell *cell;

	if (!request->shared || known->scope.pins == NULL || known->version == NULL ||
		known->inherited || GetCurrentTimestamp() - known->dated.taken_at > MAX_DELEGATED_AGE)
		return false;
	foreach(cell, known->columns)
	{
		AttrNumber attnum = ((const CachedColumn *) lfirst(cell))->attnum;

		if (attnum <= DELEGATED_COLUMNS)
			columns |= INT64CONST(1) << (attnum - 1);
	}
	return statsx_work_item_request(&work_item, known->relid, columns, 0);
}

/* Pages are read only in a subtransaction, so that a damaged one cannot fail the query. */
static bool
must_resample(const SampleRequest *request, const StatsxCachedSample *known,
			  StatsxStaleness staleness)
{
	bool minor = staleness == STATSX_SAMPLE_DRIFTED;
	bool is_hot;

	if (staleness == STATSX_SAMPLE_FRESH || request->max_pages < STATSX_MIN_SAMPLE_PAGES ||
		!statsx_can_guard())
		return false;
	if (!minor && staleness != STATSX_SAMPLE_STALE)
		return true;
	return statsx_activity_may_resample(request->table->relid, minor, &is_hot) &&
		   !(minor && is_hot && delegate(request, known));
}

static StatsxCachedSample *
resample(SampleRequest *request, StatsxCachedSample *known, StatsxStaleness staleness)
{
	StatsxCachedSample *cached = take_sample(request);
	StatsxCachedSample *shared;

	statsx_sample_set_thresholds(&cached->dated, request->sampled_rels,
								 known != NULL ? &known->dated : NULL, staleness);
	if (!request->shared || cached->dated.failed ||
		(shared = exchange(request, &cached->dated)) == NULL)
		return replace(request->table, known, cached);
	MemoryContextDelete(cached->context);
	return replace(request->table, known, shared);
}

static SampleRequest
make_request(StatsxCachedTable *table, StatsxVersion *version, const List *sampled_rels,
			 int max_pages)
{
	SampleRequest request = {.table = table,
							 .version = version,
							 .sampled_rels = sampled_rels,
							 .state = statsx_table_state(sampled_rels),
							 .max_pages = max_pages};

	request.shared = request.state.shareable && request_scope(&request).pins != NULL;
	return request;
}

/* Only a sample that some plan has shared is replaced, and by one of the same size. */
static void
renew_shared_sample(StatsxCachedTable *table, StatsxVersion *version, int64 columns)
{
	BlockNumber pages = (BlockNumber) statsx_table_pages(table->relid);
	SampleRequest request = make_request(
		table, version, list_make1(statsx_sampled_rel(table->relid, pages, &version->header)), 0);
	StatsxStaleness staleness;
	StatsxCachedSample *cached = find_latest(&request, &staleness);

	if (cached == NULL || staleness == STATSX_SAMPLE_FRESH)
		return;
	request.max_pages = request.spare_pages = cached->dated.max_pages;
	cached = resample(&request, cached, staleness);
	for (AttrNumber attnum = 1; attnum <= DELEGATED_COLUMNS && !cached->dated.failed; attnum++)
		if (columns >> (attnum - 1) & 1)
			statsx_cached_sample_column(cached, attnum);
}

static void
resample_in_background(Oid relid, int64 columns)
{
	if (!ConditionalLockRelationOid(relid, AccessShareLock) || statsx_table_pages(relid) <= 0)
		return;
	statsx_cache_pin();
	PG_TRY();
	{
		StatsxCachedTable *table = statsx_cache_lookup(relid, false);
		ListCell *cell;

		foreach(cell, table->headers)
			renew_shared_sample(table, statsx_cache_version(table, lfirst(cell)), columns);
	}
	PG_FINALLY();
	{
		statsx_cache_unpin();
	}
	PG_END_TRY();
}

StatsxCachedSample *
statsx_cached_sample(StatsxCachedTable *table, StatsxVersion *version, const List *sampled_rels,
					 int max_pages, int *pages_left)
{
	SampleRequest request = make_request(table, version, sampled_rels, Min(max_pages, *pages_left));
	StatsxStaleness staleness;
	StatsxCachedSample *cached = find_latest(&request, &staleness);

	if (cached == NULL && list_length(table->block_samples) >= MAX_CACHED_SAMPLES)
		staleness = STATSX_SAMPLE_STALE;

	if (must_resample(&request, cached, staleness))
	{
		if (*pages_left >= 2 * request.max_pages + RESERVED_PAGES)
			request.spare_pages = request.max_pages;
		cached = resample(&request, cached, staleness);
		*pages_left -= cached->dated.block_sample.pages_read;
	}
	else if (staleness == STATSX_SAMPLE_INVALID)
		return NULL;
	return cached != NULL && !cached->dated.failed ? cached : NULL;
}

const StatsxBlockSample *
statsx_cached_block_sample(const StatsxCachedSample *cached)
{
	return &cached->dated.block_sample;
}

static void
use_sampled_column(StatsxCachedSample *cached, CachedColumn *column, StatsxSampledColumn *sampled)
{
	const StatsxBlockSample *block_sample = &cached->dated.block_sample;

	if (sampled->extrapolated.column != NULL)
		column->extrapolated = sampled->extrapolated;
	if (sampled->in_old.sample != NULL)
		statsx_subsample_add_column(block_sample->old_sample, &sampled->in_old);
	if (sampled->in_new.sample != NULL)
		statsx_subsample_add_column(block_sample->new_sample, &sampled->in_new);
}

static CachedColumn *
get_column(StatsxCachedSample *cached, AttrNumber attnum)
{
	const StatsxSampleSource source = {cached->relid, cached->inherited, cached->version,
									   cached->scope, &cached->dated.block_sample};
	CachedColumn column = {.attnum = attnum};
	StatsxSampledColumn *sampled;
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
	sampled = statsx_sample_column(&source, attnum, column.extrapolated.column);
	if (sampled != NULL)
		use_sampled_column(cached, &column, sampled);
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
		column->for_leaves->served =
			(StatsxServed){.scope = statsx_subscope(whole->served.scope, 0)};
	}
	return column->for_leaves;
}

int32
statsx_cached_sample_width(StatsxCachedSample *cached, AttrNumber attnum)
{
	const StatsxSubsample *sample = cached->dated.block_sample.new_sample;
	bool nullable;

	if (sample == NULL)
		return 0;
	if (attnum >= cached->nwidths)
	{
		cached->nwidths = 2 * attnum;
		cached->widths = MemoryContextAllocZero(cached->context, cached->nwidths * sizeof(int32));
	}
	if (cached->widths[attnum] == 0)
		cached->widths[attnum] = 1 + (statsx_may_sample_column(cached->relid, attnum, &nullable) ?
										  statsx_subsample_width(sample, attnum) :
										  0);
	return cached->widths[attnum] - 1;
}
