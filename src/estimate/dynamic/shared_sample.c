/*
 * shared_sample.c
 *    Writes and reads block samples and their columns, for the shared cache.
 *
 * These bytes are never stored, so structs are written whole.  A pointer that
 * comes back with one tells only whether its object follows.
 */
#include "postgres.h"

#include <float.h>

#include "estimate/dynamic/shared_sample.h"

static void
write_subsample(StringInfo out, const StatsxSubsample *sample)
{
	int nrows = sample->version->header.sample_rows;
	const void *blocks = statsx_version_get(sample->version, &statsx_sample_blocks_part, 0);

	statsx_write_array(out, &sample->version->header, 1, sizeof(StatsxHeader));
	statsx_write_double(out, sample->fraction);
	statsx_write_array(out, sample->rows, nrows, sizeof(StatsxSampledRow));
	for (int i = 0; i < nrows; i++)
	{
		const HeapTupleData *tuple = sample->rows[i].tuple;

		statsx_write_array(out, tuple, 1, sizeof(HeapTupleData));
		statsx_write_array(out, tuple->t_data, (int) tuple->t_len, 1);
	}
	statsx_write_int(out, blocks != NULL);
	if (blocks != NULL)
		statsx_sample_blocks_part.write(out, blocks);
}

/* The first reading sets the rows' pointers, in the bytes themselves. */
static void
read_rows(StatsxReader *in, StatsxSubsample *sample, int nrows)
{
	Size *end = statsx_read_expansion(in, sizeof(Size));

	sample->rows = statsx_read_parallel_array(in, nrows, sizeof(StatsxSampledRow));
	if (in->expanded)
	{
		in->position = *end;
		return;
	}
	for (int i = 0; i < nrows && !in->failed; i++)
	{
		HeapTuple tuple = statsx_read_parallel_array(in, 1, sizeof(HeapTupleData));

		if (tuple != NULL)
			tuple->t_data = statsx_read_parallel_array(in, (int) tuple->t_len, 1);
		sample->rows[i].tuple = tuple;
	}
	*end = in->position;
}

static StatsxSubsample *
read_subsample(StatsxReader *in)
{
	StatsxSubsample *sample = palloc0(sizeof(StatsxSubsample));
	const StatsxHeader *header = statsx_read_struct(in, sizeof(StatsxHeader));

	sample->version = statsx_version_open(header);
	sample->version->scope = statsx_subscope(in->scope, in->position);
	sample->fraction = statsx_read_double(in, 0, 1);
	read_rows(in, sample, header->sample_rows);
	if (statsx_read_int(in, 0, 1))
		statsx_version_put(sample->version, &statsx_sample_blocks_part, 0, NULL,
						   statsx_sample_blocks_part.read(in));
	return sample;
}

void
statsx_write_block_sample(StringInfo out, const StatsxBlockSample *block_sample)
{
	statsx_write_array(out, block_sample, 1, sizeof(StatsxBlockSample));
	if (block_sample->old_sample != NULL)
		write_subsample(out, block_sample->old_sample);
	if (block_sample->new_sample != NULL)
		write_subsample(out, block_sample->new_sample);
}

StatsxBlockSample
statsx_read_block_sample(StatsxReader *in)
{
	StatsxBlockSample *block_sample = statsx_read_struct(in, sizeof(StatsxBlockSample));

	if (block_sample->old_sample != NULL)
		block_sample->old_sample = read_subsample(in);
	if (block_sample->new_sample != NULL)
		block_sample->new_sample = read_subsample(in);
	return *block_sample;
}

static void
write_coded(StringInfo out, const StatsxSampleColumn *sample)
{
	if (sample == NULL)
		return;
	statsx_sample_part.write(out, sample);
	statsx_write_double(out, sample->redundancy);
	statsx_write_double(out, sample->coverage);
}

static StatsxSampleColumn *
read_coded(StatsxReader *in)
{
	StatsxSampleColumn *sample = statsx_sample_part.read(in);

	sample->redundancy = (float4) statsx_read_double(in, 0, FLT_MAX);
	sample->coverage = (float4) statsx_read_double(in, 0, FLT_MAX);
	return sample;
}

static void
write_sampled_column(StringInfo out, const void *object)
{
	const StatsxSampledColumn *column = object;

	statsx_write_array(out, column, 1, sizeof(StatsxSampledColumn));
	if (column->extrapolated.column != NULL)
		statsx_column_part.write(out, column->extrapolated.column);
	write_coded(out, column->in_old.sample);
	write_coded(out, column->in_new.sample);
}

static void *
read_sampled_column(StatsxReader *in)
{
	StatsxSampledColumn *column = statsx_read_struct(in, sizeof(StatsxSampledColumn));

	if (column->extrapolated.column != NULL)
		column->extrapolated.column = statsx_column_part.read(in);
	if (column->in_old.sample != NULL)
		column->in_old.sample = read_coded(in);
	if (column->in_new.sample != NULL)
		column->in_new.sample = read_coded(in);
	return column;
}

const StatsxPartKind statsx_sampled_column_kind = {'|', write_sampled_column, read_sampled_column};
