/*
 * block_sample.h
 *    Reads a bounded set of pages to learn what became of a table's rows.
 */
#ifndef STATSX_ESTIMATE_DYNAMIC_BLOCK_SAMPLE_H
#define STATSX_ESTIMATE_DYNAMIC_BLOCK_SAMPLE_H

#include "estimate/dynamic/subsample.h"

/* Old and new rows never overlap: together they are the table's rows today. */
typedef struct StatsxBlockSample
{
	double old_rows;			 /* that were collected and are still there */
	double removed;				 /* that were collected, and have been deleted or updated */
	double new_rows;			 /* all rows, for a table that has no version */
	double unseen;				 /* a guess at the rows with a value that the block sample missed */
	double density;				 /* rows per page of the sampled relations */
	double survival;			 /* the share of their collected rows that is left */
	StatsxSubsample *old_sample; /* NULL unless a noticeable share was removed */
	StatsxSubsample *new_sample; /* NULL if no new row was seen */
	int pages_read;
} StatsxBlockSample;

/* The least that a block sample needs to give each kind of page a chance. */
#define STATSX_MIN_SAMPLE_PAGES 8

/*
 * Samples a list of StatsxSampledRel, which are relid or its descendants, into
 * the current memory context.  It reads up to spare_pages more if reported
 * writes are not found.  Without own_rows it passes over this transaction's.
 */
extern StatsxBlockSample statsx_block_sample(Oid relid, const List *sampled_rels, int max_pages,
											 int spare_pages, bool own_rows);

#endif
