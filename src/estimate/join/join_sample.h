/*
 * join_sample.h
 *    A weighted sample of the rows of a join, grown by one table at a time.
 */
#ifndef STATSX_ESTIMATE_JOIN_JOIN_SAMPLE_H
#define STATSX_ESTIMATE_JOIN_JOIN_SAMPLE_H

#include "estimate/join/join_graph.h"

typedef struct StatsxJoinSample
{
	StatsxTableSet tables;
	double rows;
	double keyless;	 /* of those, rows that have no member because their key is NULL */
	double variance; /* of rows, relative and roughly; to choose between ways of getting here */
	double coverage; /* the share of the join's rows that are members */

	int count;
	double *weights; /* the rows that each member stands for */

	/* The members' rows in those tables that later joins need, best known first. */
	int nkept;
	int *kept;
	StatsxRowId **row_ids;

	List *key_counts; /* private to key_count.c */
} StatsxJoinSample;

/* What the members of a join sample find at the other end of an edge. */
typedef struct StatsxProbeResult
{
	const StatsxJoinSample *join_sample;
	const StatsxEdge *edge;
	const StatsxJoinTable *target;
	const StatsxRowId *row_ids; /* in the edge's source */
	int nsources;

	/* Per relation sample of the target, then per member; NULL if the member's key is unknown. */
	const StatsxMatch **matches[STATSX_MAX_REL_SAMPLES];
	double scales[STATSX_MAX_REL_SAMPLES]; /* from a match's rows to those of today's scan */
	double known_weight;				   /* of the members whose key is known */
} StatsxProbeResult;

/* About this many of the filtered rows of an edge's source, or all that are sampled. */
extern StatsxJoinSample *statsx_join_sample_of_table(const StatsxJoinGraph *graph,
													 const StatsxEdge *edge, int count);

/* The kept table that has most of these classes; -1 if none has any. */
extern int statsx_join_sample_source(const StatsxJoinGraph *graph,
									 const StatsxJoinSample *join_sample, StatsxClassSet classes);

/* The edge must start at a kept table. */
extern StatsxProbeResult statsx_join_sample_probe(const StatsxJoinGraph *graph,
												  const StatsxJoinSample *join_sample,
												  StatsxEdge *edge);

/* A total over the join sample, as statsx_reconcile() takes it. */
typedef struct StatsxTotal
{
	double sum;
	double squares;
	int terms; /* that are not zero */
} StatsxTotal;

static inline void
statsx_total_add(StatsxTotal *total, double term)
{
	total->sum += term;
	total->squares += term * term;
	total->terms += term > 0;
}

/* The rows of the join, summed over the members whose key is known. */
extern StatsxTotal statsx_probe_result_rows(const StatsxProbeResult *probed);

/*
 * Combines a total over the members with known keys with the total expected for
 * all of them.  A member that contributes is assumed to add its weight times
 * "typical".
 */
extern double statsx_probe_result_estimate(const StatsxProbeResult *probed, StatsxTotal total,
										   double expected, double typical);

/* Fills in about "count" members of the join, whose tables and rows are set. */
extern void statsx_join_sample_draw(const StatsxJoinGraph *graph, const StatsxProbeResult *probed,
									StatsxTotal total, int count, StatsxJoinSample *join);

#endif
