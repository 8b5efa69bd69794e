/*
 * shared_sample.h
 *    The forms in which a block sample, and each column that is made from it, are shared.
 */
#ifndef STATSX_ESTIMATE_DYNAMIC_SHARED_SAMPLE_H
#define STATSX_ESTIMATE_DYNAMIC_SHARED_SAMPLE_H

#include "estimate/dynamic/extrapolate.h"

/* All that extrapolating one column gives. */
typedef struct StatsxSampledColumn
{
	StatsxExtrapolated extrapolated; /* its column is NULL if the version's still holds */

	/* The column in either subsample; its sample is NULL if it was not coded there. */
	StatsxCodedColumn in_old;
	StatsxCodedColumn in_new;
} StatsxSampledColumn;

extern const StatsxPartKind statsx_sampled_column_kind;

/* Coded columns are left out. */
extern void statsx_write_block_sample(StringInfo out, const StatsxBlockSample *block_sample);
extern StatsxBlockSample statsx_read_block_sample(StatsxReader *in);

#endif
