/*
 * subtotal.c
 *    Finds, makes and passes on the subtotals of a parent.
 *
 * A subtotal is always merged from tables, never from other subtotals, so its
 * errors do not add up over time.  Like the row sample it may be erased or purged
 * at any time, and then the next merge reads the tables again.
 */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "collect/partition/subtotal.h"
#include "common/settings.h"
#include "datum/sample.h"
#include "sketch/hash.h"
#include "store/catalog/table_storage.h"
#include "store/format/subtotal_part.h"
#include "store/sample_stamp.h"
#include "store/store.h"

#define MIN_TABLES 128

/* Past its least length a run ends by a table's name, so that a new table moves few of the ends. */
#define MIN_RUN 32
#define MEAN_EXTRA_RUN 16

/* A subtotal has more sampled rows than the parent needs now, and finer histograms. */
#define SAMPLE_RESERVE 1.5
#define BUCKET_RESERVE 4

/* The part that says what a subtotal was made from. */
typedef struct Label
{
	uint64 identity;
	double rate;
	int sample_rows;
} Label;

typedef struct Run
{
	List *headers;
	double rows;
	uint64 identity; /* of the spec, and of the tables' versions and samples */
	int64 newest_id; /* among those versions */
	int64 subtotal;	 /* its name, or 0 if it is to have none */
	bool found;
} Run;

static void
write_label(StringInfo out, const void *object)
{
	const Label *label = object;

	statsx_write_int(out, (int64) label->identity);
	statsx_write_double(out, label->rate);
	statsx_write_int(out, label->sample_rows);
}

static void *
read_label(StatsxReader *in)
{
	Label *label = palloc(sizeof(Label));

	label->identity = (uint64) statsx_read_int(in, PG_INT64_MIN, PG_INT64_MAX);
	label->rate = statsx_read_double(in, 0, 1);
	label->sample_rows = (int) statsx_read_int(in, 0, STATSX_MAX_STORED_SAMPLE_ROWS);
	return label;
}

const StatsxPartKind statsx_label_part = {'l', write_label, read_label};

/* Other versions may lack the sketches, and then so would the whole subtotal. */
static bool
may_join_run(const StatsxHeader *header)
{
	return OidIsValid(header->baseline.filenode) && header->method != STATSX_IMPORT &&
		   header->spec != STATSX_ERASED_SPEC;
}

/* A version keeps its id when it loses parts, or its sample is renewed to be rid of deleted rows. */
static void
add_to_run(Run *run, StatsxHeader *header)
{
	const int64 state[] = {header->id, (int64) header->rows, header->size_bytes,
						   statsx_sample_stamp(header).taken_at};

	run->headers = lappend(run->headers, header);
	run->rows += header->rows;
	run->identity = statsx_hash_combine(run->identity, statsx_hash_bytes(state, sizeof(state)));
	run->newest_id = Max(run->newest_id, header->id);
}

static bool
is_complete(const Run *run)
{
	const char *name = list_length(run->headers) >= MIN_RUN ?
						   get_rel_name(((StatsxHeader *) llast(run->headers))->relid) :
						   NULL;

	return name != NULL && statsx_hash_bytes(name, strlen(name)) % MEAN_EXTRA_RUN == 0;
}

static Run *
find_run(const List *runs, int64 subtotal)
{
	ListCell *cell;

	foreach(cell, runs)
		if (((Run *) lfirst(cell))->subtotal == subtotal)
			return lfirst(cell);
	return NULL;
}

/* The first run has the tables that get no subtotal. */
static List *
cut_into_runs(const List *headers, uint64 spec_hash)
{
	Run *others = palloc0(sizeof(Run));
	List *runs = list_make1(others);
	ListCell *cell;

	foreach(cell, headers)
	{
		if (!may_join_run(lfirst(cell)))
		{
			others->headers = lappend(others->headers, lfirst(cell));
			continue;
		}
		if (llast(runs) == others || is_complete(llast(runs)))
			runs = lappend(runs, palloc0(sizeof(Run)));
		add_to_run(llast(runs), lfirst(cell));
	}
	for_each_from(cell, runs, 1)
	{
		Run *run = lfirst(cell);

		run->identity = statsx_hash_combine(run->identity, spec_hash);
		if (find_run(runs, statsx_subtotal_of_key(run->identity)) == NULL)
			run->subtotal = statsx_subtotal_of_key(run->identity);
	}
	return runs;
}

/* Changing the header keeps others from taking the parts away between two reads. */
static const StatsxHeader *
lock_holder(Oid parent)
{
	ListCell *cell;

	foreach(cell, statsx_store_headers(parent, true))
	{
		const StatsxHeader *header = lfirst(cell);
		List *parts;

		statsx_table_storage.list_parts(header, STATSX_SUBTOTAL_KIND, true, &parts);
		if (parts != NIL)
			return statsx_try_revise(header, &(StatsxRevision){.keeps_plans = true}) ? header :
																					   NULL;
	}
	return NULL;
}

/* Nothing looks for deleted rows in a version without a sample, so it must inherit no rows. */
static bool
suits_rate(const Label *label, double rate)
{
	return rate > 0 ? label->rate >= rate : label->sample_rows == 0;
}

/* Adds the run's subtotal to the members if the holder has it, and else its tables. */
static void
add_members(StatsxMembers *members, Run *run, StatsxVersion *holder)
{
	const Label *label = run->subtotal != 0 ?
							 statsx_subtotal_get(holder, run->subtotal, &statsx_label_part, 0) :
							 NULL;
	StatsxHeader *header;

	run->found =
		label != NULL && label->identity == run->identity && suits_rate(label, members->rate);
	if (!run->found)
	{
		members->headers = list_concat(members->headers, run->headers);
		return;
	}
	header = statsx_header_copy(&holder->header);
	header->rows = run->rows;
	header->sample_rows = label->sample_rows;
	members->subtotals[list_length(members->headers)] = run->subtotal;
	members->headers = lappend(members->headers, header);
}

StatsxSubtotals
statsx_subtotals_find(const StatsxMembers *tables, const StatsxSpec *spec, uint64 spec_hash,
					  bool reuse)
{
	StatsxSubtotals subtotals = {.tables = tables, .spec = spec, .members = *tables};
	StatsxVersion *holder;
	ListCell *cell;

	if (list_length(tables->headers) < MIN_TABLES || statsx_is_temporary(tables->parent))
		return subtotals;
	subtotals.runs = cut_into_runs(tables->headers, spec_hash);
	subtotals.holder = lock_holder(tables->parent);
	if (subtotals.holder == NULL || !reuse)
		return subtotals;
	holder = statsx_version_open(subtotals.holder);
	subtotals.members.headers = NIL;
	subtotals.members.subtotals = palloc0(list_length(tables->headers) * sizeof(int64));
	foreach(cell, subtotals.runs)
		add_members(&subtotals.members, lfirst(cell), holder);
	statsx_version_close(holder);
	return subtotals;
}

/* A value that is rare in this run may be frequent in others. */
static StatsxShape
with_reserve(StatsxShape shape)
{
	shape.buckets *= BUCKET_RESERVE;
	shape.keep_all_below = shape.max_mcv = STATSX_MAX_MCV_SIZE;
	return shape;
}

static void
put_column(StatsxVersion *version, const StatsxMembers *members, AttrNumber attnum,
		   const StatsxColumnSpec *spec)
{
	StatsxDetail *detail;
	StatsxColumn *column = statsx_merge_column(
		members, attnum, with_reserve(statsx_shape_for_target(spec->target)), &detail);

	if (column == NULL)
		return;
	statsx_version_put_copy(version, &statsx_column_part, attnum, column);
	statsx_version_put_copy(version, &statsx_detail_part, attnum, detail);
	if (spec->buckets == 0)
		return;
	column = statsx_merge_column(
		members, attnum, with_reserve(statsx_shape_for_histogram(spec->buckets, spec->mcv_size)),
		NULL);
	if (column != NULL)
		statsx_version_put_copy(version, &statsx_histogram_part, attnum, column);
}

static void
put_parts(StatsxVersion *version, const StatsxMembers *members, const StatsxSpec *spec)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx subtotal", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	for (AttrNumber attnum = 1; attnum <= spec->ncolumns; attnum++)
	{
		if (spec->columns[attnum].summarized)
			put_column(version, members, attnum, &spec->columns[attnum]);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	statsx_put_merged_groups(version, members, spec);
	statsx_sample_put(version, statsx_merge_samples(members, spec), false);
}

static void
store_subtotal(const StatsxSubtotals *subtotals, const Run *run, const StatsxHeader *merged)
{
	StatsxVersion *version = statsx_version_open(
		&(StatsxHeader){.relid = merged->relid, .collected_at = merged->collected_at});
	MemoryContext caller = MemoryContextSwitchTo(version->context);
	StatsxMembers members = statsx_members(merged->relid, run->headers);
	Label label;

	members.rate = Min(members.rate, subtotals->tables->rate * SAMPLE_RESERVE);
	put_parts(version, &members, subtotals->spec);
	label = (Label){run->identity, members.rate, version->header.sample_rows};
	statsx_version_put(version, &statsx_label_part, 0, NULL, &label);
	statsx_version_make_subtotal(version, run->subtotal);
	statsx_try_revise(merged, &(StatsxRevision){.added = version, .keeps_plans = true});
	MemoryContextSwitchTo(caller);
	statsx_version_close(version);
}

static bool
was_found(const StatsxStoredPart *part, const void *runs)
{
	const Run *run = find_run(runs, statsx_subtotal_of_key(part->key));

	return run != NULL && run->found;
}

static bool
is_of_subtotal(const StatsxStoredPart *part, const void *arg)
{
	return part->kind == STATSX_SUBTOTAL_KIND;
}

static void
add_bytes(StatsxHeader *header, void *bytes)
{
	header->size_bytes += *(const int64 *) bytes;
}

static void
take_from_holder(const StatsxSubtotals *subtotals, const StatsxHeader *merged)
{
	int64 gained = statsx_table_storage_move_parts(subtotals->holder, merged, STATSX_SUBTOTAL_KIND,
												   was_found, subtotals->runs);
	int64 lost = -gained;

	statsx_store_update(merged, add_bytes, &gained, false);
	statsx_try_revise(subtotals->holder, &(StatsxRevision){.change = add_bytes,
														   .obsolete = is_of_subtotal,
														   .arg = &lost,
														   .keeps_plans = true});
}

static bool
has_just_changed(const StatsxSubtotals *subtotals, const Run *run)
{
	return subtotals->holder != NULL && run->newest_id > subtotals->holder->id;
}

void
statsx_subtotals_store(const StatsxSubtotals *subtotals, const StatsxHeader *merged)
{
	int nchanged = 0;
	bool few_changed;
	ListCell *cell;

	if (subtotals->holder != NULL)
		take_from_holder(subtotals, merged);
	foreach(cell, subtotals->runs)
		nchanged += has_just_changed(subtotals, lfirst(cell));

	/* Where changes are that local, the same tables are likely to change again. */
	few_changed = nchanged <= Max(list_length(subtotals->runs) / 8, 1);
	foreach(cell, subtotals->runs)
	{
		const Run *run = lfirst(cell);

		if (run->subtotal != 0 && !run->found && !(few_changed && has_just_changed(subtotals, run)))
			store_subtotal(subtotals, run, merged);
	}
}
