/*
 * parent_sample.c
 *    Draws a parent's row sample from those of the tables in its tree.
 *
 * A member's sample is in random order, so its first rows are a sample too.
 * Each member gives as many as its share of the rows, and they are interleaved
 * evenly, so that any prefix of the result is again uniform.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "collect/partition/members.h"
#include "common/columns.h"
#include "common/settings.h"
#include "compat.h"
#include "datum/sample.h"
#include "sketch/hash.h"
#include "store/format/codec.h"
#include "store/format/subtotal_part.h"

/* Member m gives count[m] rows, which go to places[first[m]] and onwards. */
typedef struct Draw
{
	int nrows;
	int *count;
	int *first;
	int *places;
} Draw;

typedef struct Turn
{
	double due;
	int drawn; /* index into places */
} Turn;

static int
earlier_turn(const void *a, const void *b)
{
	return (((const Turn *) a)->due > ((const Turn *) b)->due) -
		   (((const Turn *) a)->due < ((const Turn *) b)->due);
}

/* Fractions of a row carry over to the next member, so that small ones get their turn. */
static Draw
plan_draw(const StatsxMembers *members)
{
	int nmembers = list_length(members->headers);
	int most = statsx_settings.stored_sample_rows;
	Draw draw = {0, palloc(nmembers * sizeof(int)), palloc(nmembers * sizeof(int)),
				 palloc(most * sizeof(int))};
	Turn *turns = palloc(most * sizeof(Turn));
	double owed = 0.5;

	for (int m = 0; m < nmembers; m++)
	{
		const StatsxHeader *header = list_nth(members->headers, m);

		owed += members->rate * header->rows;
		draw.first[m] = draw.nrows;
		draw.count[m] = Min(Min((int) owed, header->sample_rows), most - draw.nrows);
		owed -= draw.count[m];
		for (int i = 0; i < draw.count[m]; i++, draw.nrows++)
			turns[draw.nrows] =
				(Turn){(i + statsx_hash_fraction(statsx_hash_integer(draw.nrows))) / draw.count[m],
					   draw.nrows};
	}
	qsort(turns, draw.nrows, sizeof(Turn), earlier_turn);
	for (int place = 0; place < draw.nrows; place++)
		draw.places[turns[place].drawn] = place;
	return draw;
}

static const StatsxSampleColumn *
member_sample(StatsxVersion *version, int64 subtotal, AttrNumber attnum, int wanted)
{
	const StatsxSampleColumn *head;

	if (subtotal != 0)
		return statsx_subtotal_get(version, subtotal, &statsx_sample_part, attnum);
	head = wanted <= STATSX_SAMPLE_HEAD_ROWS &&
				   version->header.sample_rows > 2 * STATSX_SAMPLE_HEAD_ROWS ?
			   statsx_version_get(version, &statsx_sample_head_part, attnum) :
			   NULL;
	return head ? head : statsx_version_sample(version, attnum);
}

/* The column ends before the first row that a member has not kept of it. */
static void
gather(StatsxValues *column, const StatsxHeader *member, int64 subtotal, AttrNumber attnum,
	   const int *places, int count)
{
	StatsxVersion *version = statsx_version_open(member);
	const StatsxSampleColumn *sample = member_sample(version, subtotal, attnum, count);
	int available = sample ? Min(count, sample->nrows) : 0;

	if (available < count)
		column->nrows = Min(column->nrows, places[available]);
	for (int i = 0; i < available && places[i] < column->nrows; i++)
	{
		int code = sample->codes[i];

		column->isnull[places[i]] = code == sample->nvalues;
		if (code < sample->nvalues)
			column->values[places[i]] = statsx_value_copy(&sample->type, sample->values[code]);
	}
	statsx_version_close(version);
}

static StatsxSampleColumn *
draw_column(const StatsxMembers *members, const Draw *draw, AttrNumber attnum)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx draw", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	StatsxValues values = statsx_values_allocate(draw->nrows);
	const StatsxType type = statsx_column_type(members->parent, attnum);
	StatsxSampleColumn *sample;

	for (int m = 0; m < list_length(members->headers); m++)
	{
		const StatsxHeader *member = list_nth(members->headers, m);

		CHECK_FOR_INTERRUPTS();
		if (draw->count[m] > 0 && draw->places[draw->first[m]] < values.nrows)
			gather(&values, member, statsx_member_subtotal(members, m),
				   statsx_map_column(members->parent, attnum, member->relid),
				   &draw->places[draw->first[m]], draw->count[m]);
	}
	sample = statsx_sample_build(attnum, statsx_ops_create(&type), values.values, values.isnull,
								 values.nrows);
	MemoryContextSwitchTo(caller);
	sample = statsx_part_copy(&statsx_sample_part, sample);
	MemoryContextDelete(scratch);
	return sample;
}

List *
statsx_merge_samples(const StatsxMembers *members, const StatsxSpec *spec)
{
	List *samples = NIL;
	Draw draw;

	if (members->headers == NIL)
		return NIL;
	draw = plan_draw(members);
	for (AttrNumber attnum = 1; attnum <= spec->ncolumns && draw.nrows > 0; attnum++)
		if (spec->columns[attnum].sampled)
			samples = lappend(samples, draw_column(members, &draw, attnum));
	return samples;
}
