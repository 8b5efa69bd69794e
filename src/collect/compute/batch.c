/*
 * batch.c
 *    Deforms heap tuples column by column.
 *
 * heap_deform_tuple() decides how to read an attribute once per value.  Here a
 * cursor is kept per row instead, and the decision is made once per column,
 * which leaves loops of a few instructions whose iterations are independent.
 * Tuple data begins on a MAXALIGN boundary, so cursors are aligned as they are.
 */
#include "postgres.h"

#include "access/tupmacs.h"

#include "collect/compute/batch.h"

StatsxBatch *
statsx_batch_create(TupleDesc desc)
{
	StatsxBatch *batch = palloc0(sizeof(StatsxBatch));

	batch->desc = desc;
	for (int i = 0; i < STATSX_BATCH_ROWS; i++)
		batch->every_row[i] = i;
	return batch;
}

void
statsx_batch_load(StatsxBatch *batch, const HeapTupleData *tuples, int nrows)
{
	uint16 flags = 0;
	int fewest_columns = MaxHeapAttributeNumber;

	for (int i = 0; i < nrows; i++)
	{
		HeapTupleHeader tuple = tuples[i].t_data;

		batch->tuples[i] = tuple;
		batch->cursors[i] = (char *) tuple + tuple->t_hoff;
		flags |= tuple->t_infomask;
		fewest_columns = Min(fewest_columns, (int) HeapTupleHeaderGetNatts(tuple));
	}
	batch->nrows = nrows;
	batch->attnum = 0;
	batch->in_step = true;
	batch->offset = 0;
	batch->has_nulls = (flags & HEAP_HASNULL) != 0;
	batch->fewest_columns = fewest_columns;
}

/* Lists the rows that have a value stored for the current column. */
static void
find_present(StatsxBatch *batch)
{
	static const bits8 none_null = 0xff;
	int index = batch->attnum - 1;
	int n = 0;

	if (!batch->has_nulls && batch->attnum <= batch->fewest_columns)
	{
		batch->rows = batch->every_row;
		batch->nvalues = batch->nrows;
		return;
	}
	for (int i = 0; i < batch->nrows; i++)
	{
		HeapTupleHeader tuple = batch->tuples[i];
		bool stored = batch->attnum <= (int) HeapTupleHeaderGetNatts(tuple);
		bool has_bitmap = stored & ((tuple->t_infomask & HEAP_HASNULL) != 0);
		const bits8 *present = has_bitmap ? &tuple->t_bits[index / 8] : &none_null;

		batch->present_rows[n] = i;
		n += stored & (*present >> index % 8 & 1);
	}
	batch->rows = batch->present_rows;
	batch->nvalues = n;
}

/* While every row has had the same columns of fixed length, one offset serves for all cursors. */
static pg_attribute_always_inline void
read_fixed(StatsxBatch *restrict batch, int length, bool byval, uintptr_t alignment)
{
	const uint16 *restrict rows = batch->rows;
	int n = batch->nvalues;

	if (batch->in_step)
	{
		uintptr_t offset = TYPEALIGN(alignment, batch->offset);

		for (int i = 0; i < n; i++)
			batch->values[i] = fetch_att(batch->cursors[i] + offset, byval, length);
		batch->offset = offset + length;
	}
	else
		for (int i = 0; i < n; i++)
		{
			char *at = (char *) TYPEALIGN(alignment, batch->cursors[rows[i]]);

			batch->values[i] = fetch_att(at, byval, length);
			batch->cursors[rows[i]] = at + length;
		}
	batch->stored_bytes = batch->data_bytes = (int64) n * length;
}

static void
read_varlena(StatsxBatch *restrict batch, uintptr_t alignment)
{
	const uint16 *restrict rows = batch->rows;
	int n = batch->nvalues;
	int64 stored_bytes = 0;
	int64 long_headers = 0;

	for (int i = 0; i < n; i++)
	{
		char *at = batch->cursors[rows[i]];
		Size size;

		if (likely(VARATT_IS_1B(at) && !VARATT_IS_1B_E(at)))
			size = VARSIZE_1B(at);
		else
		{
			if (!VARATT_NOT_PAD_BYTE(at))
				at = (char *) TYPEALIGN(alignment, at);
			size = VARSIZE_ANY(at);
			batch->toasted |= !VARATT_IS_4B_U(at);
			long_headers++;
		}
		batch->values[i] = PointerGetDatum(at);
		batch->cursors[rows[i]] = at + size;
		stored_bytes += size;
	}
	batch->stored_bytes = stored_bytes;
	batch->data_bytes =
		stored_bytes - n * VARHDRSZ_SHORT - long_headers * (VARHDRSZ - VARHDRSZ_SHORT);
}

static void
read_present(StatsxBatch *batch, const FormData_pg_attribute *attribute)
{
	uintptr_t alignment = att_align_nominal(1, attribute->attalign);

	if (batch->in_step && (attribute->attlen == -1 || batch->nvalues < batch->nrows))
	{
		for (int i = 0; i < batch->nrows; i++)
			batch->cursors[i] += batch->offset;
		batch->in_step = false;
	}
	batch->toasted = false;
	if (attribute->attlen == -1)
		read_varlena(batch, alignment);
	else if (!attribute->attbyval)
		read_fixed(batch, attribute->attlen, false, alignment);
	else if (attribute->attlen == sizeof(Datum))
		read_fixed(batch, sizeof(Datum), true, alignment);
	else if (attribute->attlen == sizeof(int32))
		read_fixed(batch, sizeof(int32), true, alignment);
	else if (attribute->attlen == sizeof(int16))
		read_fixed(batch, sizeof(int16), true, alignment);
	else
		read_fixed(batch, sizeof(char), true, alignment);
}

/* Rows that are older than the column have the default that it was added with. */
static void
add_missing(StatsxBatch *batch, const FormData_pg_attribute *attribute)
{
	bool isnull;
	Datum value = getmissingattr(batch->desc, batch->attnum, &isnull);

	for (int i = 0; i < batch->nrows && !isnull; i++)
		if (batch->attnum > (int) HeapTupleHeaderGetNatts(batch->tuples[i]))
		{
			batch->present_rows[batch->nvalues] = i;
			batch->values[batch->nvalues++] = value;
			batch->stored_bytes += att_addlength_datum(0, attribute->attlen, value);
			batch->data_bytes += attribute->attlen;
			batch->toasted = attribute->attlen == -1;
		}
}

void
statsx_batch_next_column(StatsxBatch *batch)
{
	const FormData_pg_attribute *attribute = TupleDescAttr(batch->desc, batch->attnum);

	batch->attnum++;
	find_present(batch);
	read_present(batch, attribute);
	if (batch->attnum > batch->fewest_columns)
		add_missing(batch, attribute);
}
