/*
 * probe.h
 *    Looks up sampled rows of one table among the filtered rows of another.
 */
#ifndef STATSX_ESTIMATE_JOIN_PROBE_H
#define STATSX_ESTIMATE_JOIN_PROBE_H

#include "estimate/join/key_map.h"

/* A relation sample and a row of it in one number; negative if the row is not known. */
typedef int32 StatsxRowId;

#define STATSX_UNKNOWN_ROW (-1)
#define STATSX_ROW_ID(rel_sample, row) ((rel_sample) << 16 | (row))
#define STATSX_ROW_SAMPLE_NO(id) ((id) >> 16)
#define STATSX_ROW_NUMBER(id) ((id) &0xFFFF)

/* A filtered sample with its index on one join key.  It caches what probes have found. */
typedef struct StatsxLookup
{
	const StatsxRelSample *rel_sample;
	StatsxSampleIndex *index;

	/* private */
	bool complete;
	uint16 *npassing; /* per key; unless complete, plus one, and zero until it is needed */
	uint16 *passing;  /* laid out like index->rows */
} StatsxLookup;

/* From one sample to another, for as long as a query is planned. */
typedef struct StatsxProbe
{
	const StatsxLookup *source;
	StatsxLookup *target;
	StatsxKeyMap *key_map;

	/* private */
	bool has_rates;
	double rates[STATSX_KEY_BINS];
} StatsxProbe;

/* What one key finds in the target. */
typedef struct StatsxMatch
{
	double rows;  /* that pass the clauses evaluated on the sample; the sampled ones included */
	double share; /* the rows to credit this key with, for the sake of later joins */
	double unfiltered;
	int nsampled;
	const uint16 *sampled;

	/* private */
	double weight; /* of one source row */
	double total_weight;
	double rate;
	int partner;
	int known; /* sampled rows of which the filter's result is known */
	int passed;
} StatsxMatch;

/*
 * For each of the rows that belongs to the given relation sample of the source, sets
 * matches[i]; rows with the same key share one.  Leaves other entries alone.
 * What is remembered for later probes goes into the context.
 */
extern void statsx_probe(StatsxProbe *probe, MemoryContext context, int rel_sample, int count,
						 const StatsxRowId *rows, const double *weights,
						 const StatsxMatch **matches);

/* The rows that one sampled row of the source finds in today's target, before its filter. */
extern double statsx_probe_unfiltered(const StatsxProbe *probe, int row);

/* The chance that a key has a match, if only this share of the matching rows counts. */
extern double statsx_match_chance(const StatsxProbe *probe, const StatsxMatch *match, double share);

#endif
