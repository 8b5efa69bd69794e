/*
 * subsample.c
 *    A uniform sample of rows, taken from the pages that a block sample has read.
 *
 * The pages were drawn with unequal chances, so each gives rows in proportion
 * to those that it stands for. It gives adjacent rows, so that values which are
 * stored in runs can be recognized (see sample_counts.c).
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/table.h"
#include "access/tupconvert.h"
#include "common/hashfn.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "datum/sample.h"
#include "estimate/dynamic/subsample.h"

#define WIDTH_ROWS 32

typedef struct CandidatePage
{
	Oid relid;
	double rows; /* that it stands for */
	bool newest; /* the table's last page */
	int wrap;	 /* the copy at which the rows wrap around to the top of the page */
	int ncopies;
	HeapTuple copies[FLEXIBLE_ARRAY_MEMBER];
} CandidatePage;

/* Brings rows of a partition or child into the row type of the sampled table. */
typedef struct Converter
{
	Relation target;
	Relation source;
	TupleConversionMap *map;
} Converter;

void
statsx_candidates_add(StatsxCandidates *candidates, const StatsxDraw *draw, int ndraws,
					  HeapTuple *rows, int nrows)
{
	int ncopies = nrows;
	CandidatePage *page;
	uint32 first;

	if (nrows == 0)
		return;
	candidates->partial |= draw->weight > 1;
	candidates->seen += nrows;
	candidates->rows += nrows * draw->weight;

	/* With more rows than the sample holds, twice a page's even share will do. */
	if (candidates->seen > STATSX_SUBSAMPLE_ROWS ||
		(candidates->partial && nrows * ndraws > 2 * STATSX_SUBSAMPLE_ROWS))
		ncopies = Min(nrows, 2 * STATSX_SUBSAMPLE_ROWS / ndraws + 1);
	page = palloc(offsetof(CandidatePage, copies) + ncopies * sizeof(HeapTuple));
	page->relid = draw->sampled_rel->relid;
	page->rows = nrows * draw->weight;
	page->ncopies = ncopies;
	first = hash_bytes_uint32(draw->block + list_length(candidates->pages)) % nrows;
	page->newest = !candidates->has_newest && candidates->partial &&
				   draw->block == draw->sampled_rel->counters.pages - 1;
	candidates->has_newest |= page->newest;
	page->wrap = page->newest ? 0 : nrows - (int) first;
	for (int i = 0; i < ncopies; i++)
		page->copies[i] =
			heap_copytuple(rows[page->newest ? nrows - 1 - i : (int) ((first + i) % nrows)]);
	candidates->pages = lappend(candidates->pages, page);
}

static void
close_source(const Converter *converter)
{
	if (converter->map != NULL)
		free_conversion_map(converter->map);
	if (converter->source != NULL)
		table_close(converter->source, NoLock);
}

static void
convert_from(Converter *converter, Oid relid)
{
	if (converter->source != NULL && RelationGetRelid(converter->source) == relid)
		return;
	close_source(converter);
	converter->source = table_open(relid, NoLock);
	converter->map = relid == RelationGetRelid(converter->target) ?
						 NULL :
						 convert_tuples_by_name(RelationGetDescr(converter->source),
												RelationGetDescr(converter->target));
}

static HeapTuple
convert(const Converter *converter, HeapTuple row)
{
	TupleDesc descriptor = RelationGetDescr(converter->source);

	if (converter->map != NULL)
		return execute_attr_map_tuple(row, converter->map);
	/* The default of a column that was added later is known only to the row's own table. */
	if (converter->source != converter->target &&
		HeapTupleHeaderGetNatts(row->t_data) < descriptor->natts)
		return heap_expand_tuple(row, descriptor);
	return heap_copytuple(row);
}

/*
 * Fills in nrows rows, and returns how many of them are distinct.  The table's
 * last row is always one: queries on an ascending key ask for what lies near it.
 */
static int
take_rows(StatsxSampledRow *rows, int nrows, const StatsxCandidates *candidates, Oid relid)
{
	Converter converter = {.target = table_open(relid, NoLock)};
	double passed = 0;
	int taken = 0;
	int distinct = 0;
	int reserved = 0;
	ListCell *cell;

	foreach(cell, candidates->pages)
	{
		const CandidatePage *page = lfirst(cell);
		int until;

		passed += page->rows;
		reserved += page->newest;
		until = (int) rint(passed / candidates->rows * (nrows - candidates->has_newest)) + reserved;
		convert_from(&converter, page->relid);
		for (int i = 0; taken < until; i++, taken++)
		{
			StatsxSampledRow *row = &rows[taken];
			bool repeat = i >= page->ncopies; /* to make up for the page's low chance */

			row->page = (uint16) foreach_current_index(cell);
			row->follows = i > 0 && i != page->wrap && !repeat;
			row->tuple =
				repeat ? rows[taken - page->ncopies].tuple : convert(&converter, page->copies[i]);
			distinct += !repeat;
		}
	}
	close_source(&converter);
	table_close(converter.target, NoLock);
	return distinct;
}

static void
shuffle(StatsxSampledRow *rows, int nrows)
{
	for (int i = 0; i < nrows; i++)
	{
		uint32 other = hash_bytes_uint32(i) % (i + 1);

		rows[i].place = rows[other].place;
		rows[other].place = (uint16) i;
	}
}

static void
put_blocks(const StatsxSubsample *sample)
{
	int nrows = sample->version->header.sample_rows;
	Relation rel = table_open(sample->version->header.relid, NoLock);
	BlockNumber *blocks = palloc(nrows * sizeof(BlockNumber));

	for (int i = 0; i < nrows; i++)
		blocks[sample->rows[i].place] =
			ItemPointerGetBlockNumberNoCheck(&sample->rows[i].tuple->t_self);
	statsx_sample_put_blocks(sample->version, rel, blocks);
	table_close(rel, NoLock);
	pfree(blocks);
}

StatsxSubsample *
statsx_subsample(const StatsxCandidates *candidates, Oid relid, double rows, int max_rows)
{
	bool complete = !candidates->partial && candidates->seen <= STATSX_SUBSAMPLE_ROWS;
	int nrows = complete ? candidates->seen : Min(candidates->seen, max_rows);
	StatsxHeader header = {.relid = relid,
						   .method = STATSX_SAMPLE,
						   .collected_at = GetCurrentTimestamp(),
						   .rows = rows,
						   .status = STATSX_LIVE,
						   .complete = complete,
						   .sample_rows = nrows};
	StatsxSubsample *sample;
	int distinct;

	if (nrows == 0)
		return NULL;
	sample = palloc0(sizeof(StatsxSubsample));
	sample->version = statsx_version_open(&header);
	sample->rows = palloc0(nrows * sizeof(StatsxSampledRow));
	distinct = take_rows(sample->rows, nrows, candidates, relid);
	sample->fraction = Min(distinct / rows, 1);
	shuffle(sample->rows, nrows);
	put_blocks(sample);
	return sample;
}

static bool
is_toasted(const StatsxType *type, Datum value)
{
	return type->len == -1 && (VARATT_IS_EXTERNAL(DatumGetPointer(value)) ||
							   VARATT_IS_COMPRESSED(DatumGetPointer(value)));
}

/*
 * A value that is stored out of line may have been vacuumed away since its row
 * was copied, and neither it nor a compressed one has a bounded cost.
 */
static StatsxCodedColumn *
code_column(const StatsxSubsample *sample, AttrNumber attnum, StatsxOps *ops)
{
	int nrows = sample->version->header.sample_rows;
	Relation rel = table_open(sample->version->header.relid, NoLock);
	StatsxCodedColumn *column = palloc0(sizeof(StatsxCodedColumn));
	Datum *values = palloc(nrows * sizeof(Datum));
	bool *isnull = palloc(nrows * sizeof(bool));

	for (int i = 0; i < nrows; i++)
	{
		int place = sample->rows[i].place;

		values[place] =
			heap_getattr(sample->rows[i].tuple, attnum, RelationGetDescr(rel), &isnull[place]);
		if (!isnull[place] && is_toasted(&ops->type, values[place]))
		{
			isnull[place] = true;
			column->ntoasted++;
		}
	}
	column->sample = statsx_sample_build(attnum, ops, values, isnull, nrows);
	if (column->sample->nrows != nrows)
		elog(ERROR, "sampled values are too wide to be coded");
	table_close(rel, NoLock);
	pfree(values);
	pfree(isnull);
	return column;
}

void
statsx_subsample_add_column(StatsxSubsample *sample, StatsxCodedColumn *column)
{
	MemoryContext caller = MemoryContextSwitchTo(sample->version->context);

	if (column->ntoasted == 0)
		statsx_version_put_column(sample->version, &statsx_sample_part, column->sample->attnum,
								  column->sample);
	sample->columns = lappend(sample->columns, column);
	MemoryContextSwitchTo(caller);
}

const StatsxCodedColumn *
statsx_subsample_column(StatsxSubsample *sample, AttrNumber attnum, StatsxOps *ops)
{
	StatsxCodedColumn *column;
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, sample->columns)
	{
		column = lfirst(cell);
		if (column->sample->attnum == attnum)
			return column;
	}
	caller = MemoryContextSwitchTo(sample->version->context);
	column = code_column(sample, attnum, ops);
	MemoryContextSwitchTo(caller);
	statsx_subsample_add_column(sample, column);
	return column;
}

StatsxSubsample *
statsx_subsample_uncoded(const StatsxSubsample *sample)
{
	StatsxSubsample *copy;

	if (sample == NULL)
		return NULL;
	copy = palloc(sizeof(StatsxSubsample));
	*copy = (StatsxSubsample){statsx_version_open(&sample->version->header), sample->rows,
							  sample->fraction, NIL};
	return copy;
}

StatsxCodedColumn
statsx_subsample_only_column(const StatsxSubsample *sample)
{
	if (sample == NULL || sample->columns == NIL)
		return (StatsxCodedColumn){0};
	return *(const StatsxCodedColumn *) linitial(sample->columns);
}

int32
statsx_subsample_width(const StatsxSubsample *sample, AttrNumber attnum)
{
	int nrows = sample->version->header.sample_rows;
	Relation rel = table_open(sample->version->header.relid, NoLock);
	int16 length = TupleDescAttr(RelationGetDescr(rel), attnum - 1)->attlen;
	Size bytes = 0;
	int nvalues = 0;

	for (int i = 0; i < nrows && length == -1; i += nrows / WIDTH_ROWS + 1)
	{
		bool isnull;
		Datum value = heap_getattr(sample->rows[i].tuple, attnum, RelationGetDescr(rel), &isnull);

		if (isnull)
			continue;
		bytes += VARSIZE_ANY(DatumGetPointer(value));
		nvalues++;
	}
	table_close(rel, NoLock);
	return nvalues > 0 ? (int32) (bytes / nvalues) : Max(length, 0);
}
