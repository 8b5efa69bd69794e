/*
 * parts.c
 *    The stored form of each kind of part.
 *
 * Each reader mirrors its writer field by field.  To change a layout, raise
 * STATSX_PART_FORMAT and keep reading the old one, by in->format.
 */
#include "postgres.h"

#include <float.h>

#include "access/htup_details.h"
#include "catalog/pg_type.h"

#include "common/settings.h"
#include "sketch/hash.h"
#include "store/format/codec.h"
#include "store/format/parts.h"

static double
read_amount(StatsxReader *in)
{
	return statsx_read_double(in, 0, DBL_MAX);
}

static AttrNumber
read_attnum(StatsxReader *in)
{
	return statsx_read_int(in, 1, MaxHeapAttributeNumber);
}

static void
write_slot(StringInfo out, const StatsxSlot *slot)
{
	statsx_write_int(out, slot->kind);
	statsx_write_int(out, slot->op);
	statsx_write_array(out, slot->numbers, slot->nnumbers, sizeof(float4));
	statsx_write_type(out, &slot->type);
	statsx_write_values(out, &slot->type, slot->values, slot->nvalues);
}

static void
read_slot(StatsxReader *in, StatsxSlot *slot)
{
	slot->kind = statsx_read_int(in, 1, PG_INT16_MAX);
	slot->op = statsx_read_int(in, 0, PG_UINT32_MAX);
	slot->numbers = statsx_read_array(in, &slot->nnumbers, sizeof(float4));
	slot->type = statsx_read_type(in);
	slot->values = statsx_read_values(in, &slot->type, &slot->nvalues);
}

static void
write_column(StringInfo out, const void *object)
{
	const StatsxColumn *column = object;

	statsx_write_int(out, column->attnum);
	statsx_write_type(out, &column->type);
	statsx_write_int(out, column->method);
	statsx_write_int(out, column->collected_at);
	statsx_write_double(out, column->rows);
	statsx_write_double(out, column->nulls);
	statsx_write_double(out, column->data_size);
	statsx_write_double(out, column->ndv);
	statsx_write_double(out, column->stadistinct);
	statsx_write_int(out, column->width);
	statsx_write_values(out, &column->type, column->mcv, column->nmcv);
	statsx_write_array(out, column->counts, column->nmcv, sizeof(double));
	statsx_write_values(out, &column->type, column->bounds, column->nbounds);
	statsx_write_int(out, column->njoin_mcv);
	statsx_write_values(out, &column->type, column->join_bounds, column->njoin_bounds);
	statsx_write_int(out, column->has_correlation);
	statsx_write_double(out, column->correlation);
	statsx_write_int(out, column->nslots);
	for (int i = 0; i < column->nslots; i++)
		write_slot(out, &column->slots[i]);
}

static void *
read_column(StatsxReader *in)
{
	StatsxColumn *column = palloc0(sizeof(StatsxColumn));

	column->served.scope = in->scope;
	column->attnum = read_attnum(in);
	column->type = statsx_read_type(in);
	column->method = statsx_read_int(in, 'a', 'z');
	column->collected_at = statsx_read_int(in, PG_INT64_MIN, PG_INT64_MAX);
	column->rows = read_amount(in);
	column->nulls = statsx_read_double(in, 0, column->rows);
	column->data_size = read_amount(in);
	column->ndv = read_amount(in);
	column->stadistinct = statsx_read_double(in, -1, DBL_MAX);
	column->width = statsx_read_int(in, 0, PG_INT32_MAX);
	column->mcv = statsx_read_values(in, &column->type, &column->nmcv);
	column->counts = statsx_read_parallel_array(in, column->nmcv, sizeof(double));
	column->bounds = statsx_read_values(in, &column->type, &column->nbounds);
	column->njoin_mcv = statsx_read_int(in, 0, column->nmcv);
	column->join_bounds = statsx_read_values(in, &column->type, &column->njoin_bounds);
	column->has_correlation = statsx_read_int(in, 0, 1);
	column->correlation = statsx_read_double(in, -1, 1);
	column->nslots = statsx_read_int(in, 0, STATISTIC_NUM_SLOTS);
	for (int i = 0; i < column->nslots; i++)
		read_slot(in, &column->slots[i]);
	return column;
}

/* No column need have an expression's type, so core may have let it be altered. */
static void *
read_expression(StatsxReader *in)
{
	in->pinned_types = false;
	return read_column(in);
}

static void
write_detail(StringInfo out, const void *object)
{
	const StatsxDetail *detail = object;
	const Datum range[] = {detail->min, detail->max};

	statsx_write_type(out, &detail->type);
	statsx_write_values(out, &detail->type, range, detail->has_range ? 2 : 0);
	statsx_write_array(out, detail->sketch.bytes, detail->sketch.size, 1);
}

static void *
read_detail(StatsxReader *in)
{
	StatsxDetail *detail = palloc0(sizeof(StatsxDetail));
	const Datum *range;
	int nvalues;

	detail->type = statsx_read_type(in);
	range = statsx_read_values(in, &detail->type, &nvalues);
	detail->has_range = nvalues == 2;
	if (detail->has_range)
	{
		detail->min = range[0];
		detail->max = range[1];
	}
	detail->sketch.bytes = statsx_read_array(in, &detail->sketch.size, 1);
	return detail;
}

int
statsx_sample_code_size(int nvalues)
{
	return nvalues <= PG_UINT8_MAX ? sizeof(uint8) : sizeof(uint16);
}

static void
write_coded_values(StringInfo out, const StatsxSampleColumn *sample)
{
	uint8 *narrow;

	statsx_write_type(out, &sample->type);
	statsx_write_int(out, sample->sorted);
	statsx_write_values(out, &sample->type, sample->values, sample->nvalues);
	if (statsx_sample_code_size(sample->nvalues) == sizeof(uint16))
	{
		statsx_write_array(out, sample->codes, sample->nrows, sizeof(uint16));
		return;
	}
	narrow = palloc(sample->nrows);
	for (int i = 0; i < sample->nrows; i++)
		narrow[i] = sample->codes[i];
	statsx_write_array(out, narrow, sample->nrows, sizeof(uint8));
	pfree(narrow);
}

static StatsxSampleColumn *
read_coded_values(StatsxReader *in, AttrNumber attnum)
{
	StatsxSampleColumn *sample = palloc0(sizeof(StatsxSampleColumn));
	uint16 highest = 0;

	sample->attnum = attnum;
	sample->type = statsx_read_type(in);
	sample->sorted = statsx_read_int(in, 0, 1);
	sample->values = statsx_read_values(in, &sample->type, &sample->nvalues);
	if (statsx_sample_code_size(sample->nvalues) == sizeof(uint16))
		sample->codes = statsx_read_array(in, &sample->nrows, sizeof(uint16));
	else
	{
		const uint8 *narrow = statsx_read_array(in, &sample->nrows, sizeof(uint8));

		sample->codes = statsx_read_expansion(in, sample->nrows * sizeof(uint16));
		for (int i = 0, n = in->expanded ? 0 : sample->nrows; i < n; i++)
			sample->codes[i] = narrow[i];
	}
	if (in->expanded)
		return sample;
	for (int i = 0; i < sample->nrows; i++)
		highest = Max(highest, sample->codes[i]);
	in->failed |= highest > sample->nvalues || sample->nvalues > STATSX_MAX_STORED_SAMPLE_ROWS ||
				  sample->nrows > STATSX_MAX_STORED_SAMPLE_ROWS;
	return sample;
}

static void
write_sample(StringInfo out, const void *object)
{
	const StatsxSampleColumn *sample = object;

	statsx_write_int(out, sample->attnum);
	write_coded_values(out, sample);
}

static void *
read_sample(StatsxReader *in)
{
	return read_coded_values(in, read_attnum(in));
}

static void
write_sample_blocks(StringInfo out, const void *object)
{
	const StatsxSampleBlocks *blocks = object;

	statsx_write_int(out, blocks->filenode);
	write_coded_values(out, blocks->column);
}

static void *
read_sample_blocks(StatsxReader *in)
{
	StatsxSampleBlocks *blocks = palloc(sizeof(StatsxSampleBlocks));

	blocks->filenode = (Oid) statsx_read_int(in, 0, OID_MAX);
	blocks->column = read_coded_values(in, InvalidAttrNumber);
	in->failed |= blocks->column->type.typid != OIDOID;
	return blocks;
}

/* The NULL flags, and then only the values that are not NULL. */
static void
write_group_member(StringInfo out, const StatsxGroup *group, int member)
{
	Datum *present = palloc(group->nmcv * sizeof(Datum));
	int npresent = 0;

	for (int i = 0; i < group->nmcv; i++)
		if (!group->isnull[member][i])
			present[npresent++] = group->mcv[member][i];
	statsx_write_int(out, group->attnums[member]);
	statsx_write_type(out, &group->types[member]);
	statsx_write_array(out, group->isnull[member], group->nmcv, sizeof(bool));
	statsx_write_values(out, &group->types[member], present, npresent);
	pfree(present);
}

static void
read_group_member(StatsxReader *in, StatsxGroup *group, int member)
{
	const uint8 *flags;
	const Datum *present;
	int npresent;
	int next = 0;

	group->attnums[member] = read_attnum(in);
	group->types[member] = statsx_read_type(in);
	flags = statsx_read_parallel_array(in, group->nmcv, sizeof(bool));
	present = statsx_read_values(in, &group->types[member], &npresent);
	group->mcv[member] = statsx_read_expansion(in, group->nmcv * sizeof(Datum));
	group->isnull[member] = statsx_read_expansion(in, group->nmcv * sizeof(bool));
	if (in->expanded)
		return;
	for (int i = 0; i < group->nmcv && !in->failed; i++)
	{
		group->isnull[member][i] = flags[i] != 0;
		group->mcv[member][i] = flags[i] == 0 && next++ < npresent ? present[next - 1] : 0;
	}
	in->failed |= next != npresent;
}

static void
write_group(StringInfo out, const void *object)
{
	const StatsxGroup *group = object;

	statsx_write_int(out, group->declared);
	statsx_write_int(out, group->method);
	statsx_write_int(out, group->collected_at);
	statsx_write_double(out, group->rows);
	statsx_write_double(out, group->ndv);
	statsx_write_array(out, group->counts, group->nmcv, sizeof(double));
	statsx_write_int(out, group->ncolumns);
	for (int member = 0; member < group->ncolumns; member++)
		write_group_member(out, group, member);
	statsx_write_array(out, group->sketch.bytes, group->sketch.size, 1);
}

static void *
read_group(StatsxReader *in)
{
	StatsxGroup *group = palloc0(sizeof(StatsxGroup));

	group->declared = statsx_read_int(in, 0, 1);
	group->method = statsx_read_int(in, 'a', 'z');
	group->collected_at = statsx_read_int(in, PG_INT64_MIN, PG_INT64_MAX);
	group->rows = read_amount(in);
	group->ndv = read_amount(in);
	group->counts = statsx_read_array(in, &group->nmcv, sizeof(double));
	group->ncolumns = statsx_read_int(in, 1, STATSX_MAX_GROUP_COLUMNS);
	for (int member = 0; member < group->ncolumns; member++)
		read_group_member(in, group, member);
	group->sketch.bytes = statsx_read_array(in, &group->sketch.size, 1);
	return group;
}

const StatsxPartKind statsx_column_part = {'c', write_column, read_column};
const StatsxPartKind statsx_histogram_part = {'h', write_column, read_column};
const StatsxPartKind statsx_expression_part = {'x', write_column, read_expression};
const StatsxPartKind statsx_detail_part = {'d', write_detail, read_detail};
const StatsxPartKind statsx_group_part = {'g', write_group, read_group};
const StatsxPartKind statsx_sample_part = {'R', write_sample, read_sample};
const StatsxPartKind statsx_sample_head_part = {'P', write_sample, read_sample};
const StatsxPartKind statsx_sample_blocks_part = {'B', write_sample_blocks, read_sample_blocks};

int64
statsx_group_key(const Bitmapset *attnums)
{
	uint64 hash = 0;
	int attnum = -1;

	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
		hash = statsx_hash_combine(hash, attnum);
	return (int64) (hash >> 1);
}

Bitmapset *
statsx_group_attnums(const StatsxGroup *group)
{
	Bitmapset *attnums = NULL;

	for (int member = 0; member < group->ncolumns; member++)
		attnums = bms_add_member(attnums, group->attnums[member]);
	return attnums;
}

StatsxColumn *
statsx_version_column(StatsxVersion *version, AttrNumber attnum)
{
	StatsxColumn **recent = &version->recent_columns[(uint16) attnum % STATSX_RECENT_COLUMNS];
	StatsxColumn *column = *recent;

	if (column != NULL && column->attnum == attnum)
		return column;
	column = statsx_version_get(version, &statsx_histogram_part, attnum);
	if (column == NULL)
		column = statsx_version_get(version, &statsx_column_part, attnum);
	return *recent = column;
}

StatsxDetail *
statsx_version_detail(StatsxVersion *version, AttrNumber attnum)
{
	return statsx_version_get(version, &statsx_detail_part, attnum);
}

StatsxSampleColumn *
statsx_version_sample(StatsxVersion *version, AttrNumber attnum)
{
	StatsxSampleColumn *sample = statsx_version_get(version, &statsx_sample_part, attnum);

	/* Row sets are sized by the header, which may have been read before the sample was renewed. */
	if (sample != NULL && version->header.id != 0 && sample->nrows > version->header.sample_rows)
		return NULL;
	return sample;
}

void
statsx_version_put_column(StatsxVersion *version, const StatsxPartKind *kind, AttrNumber attnum,
						  void *object)
{
	Bitmapset *attnums = bms_make_singleton(attnum);

	statsx_version_put(version, kind, attnum, attnums, object);
	bms_free(attnums);
}

void
statsx_version_put_copy(StatsxVersion *version, const StatsxPartKind *kind, AttrNumber attnum,
						const void *object)
{
	MemoryContext caller = MemoryContextSwitchTo(version->context);

	statsx_version_put_column(version, kind, attnum, statsx_part_copy(kind, object));
	MemoryContextSwitchTo(caller);
}

void
statsx_version_put_group(StatsxVersion *version, StatsxGroup *group)
{
	Bitmapset *attnums = statsx_group_attnums(group);

	statsx_version_put(version, &statsx_group_part, statsx_group_key(attnums), attnums, group);
}

double
statsx_column_tail_rows(const StatsxColumn *column)
{
	double rows = column->rows - column->nulls;

	for (int i = 0; i < column->nmcv; i++)
		rows -= column->counts[i];
	return Max(rows, 0);
}

double
statsx_served_tail_rows(StatsxColumn *column)
{
	if (!column->served.has_tail_rows)
		column->served.tail_rows = statsx_column_tail_rows(column);
	column->served.has_tail_rows = true;
	return column->served.tail_rows;
}
