/*
 * request.h
 *    What a collection is asked to do, and what it reports back.
 */
#ifndef STATSX_COLLECT_COMPUTE_REQUEST_H
#define STATSX_COLLECT_COMPUTE_REQUEST_H

#include "common/collect_params.h"
#include "store/format/version.h"

/* Limits on requests, each well above what is useful. */
#define STATSX_MAX_BUCKETS 10000
#define STATSX_MAX_SAMPLE_ROWS INT64CONST(1000000000000)

/* What to collect, and how.  Zero is the default of every field below method. */
typedef struct StatsxRequest
{
	Oid relid;
	StatsxMethod method; /* STATSX_MERGE only merges what the leaves already have */
	Bitmapset *attnums;	 /* NULL: every column */
	StatsxCollectParams params;

	/* Unasked: passes over locked tables and running canary windows without an error. */
	bool automatic;

	/*
	 * For a background worker, which must call inside a plain transaction of
	 * its own, with no snapshot pushed and a current memory context that
	 * outlives transactions.  The collection commits about once a second,
	 * starts no parallel workers, and fails with ERRCODE_LOCK_NOT_AVAILABLE
	 * rather than wait long for a lock or go on after the table was altered.
	 * It returns inside a transaction, which the caller commits.
	 */
	bool background;

	/* Called many times a second, also in parallel mode.  It may raise an error. */
	void (*on_progress)(double fraction, int64 rows_scanned);

	/* If this says no, the result only resets the health of the current version. */
	bool (*is_significant)(StatsxVersion *current, StatsxVersion *fresh);
} StatsxRequest;

/* How much of one table to read; all zeros is everything. */
typedef struct StatsxQuota
{
	double rows;	   /* at least this many, */
	double row_share;  /* and at least this share of the table's, */
	double max_rows;   /* but no more than this, unless 0 */
	double page_share; /* or instead, every row of this share of the pages */
} StatsxQuota;

typedef struct StatsxOutcome
{
	StatsxMethod method; /* as applied: a sample of the whole table is STATSX_FULL */
	int64 rows_scanned;
	List *stored;	  /* OIDs of the tables that got a new version */
	List *skipped;	  /* OIDs of the leaves that seemed unchanged and were not read */
	char *properties; /* a JSON object: the request as applied */
} StatsxOutcome;

/* Raises an error if a column is unfit, as it may have become while the request was queued. */
extern void statsx_check_columns(const StatsxRequest *request);

/* Records the histograms or the group that it asks for, so that later collections keep them. */
extern void statsx_request_declare(const StatsxRequest *request);

/* For a table that makes up this share of the tree, which may be too large to read in full. */
extern StatsxQuota statsx_request_quota(const StatsxRequest *request, double share, bool too_large);

/* The rows that a quota asks of a table of that many. */
extern double statsx_quota_rows(const StatsxQuota *quota, double table_rows);

/* The request as applied, as a JSON object. */
extern char *statsx_request_properties(const StatsxRequest *request, int64 rows_read, int workers);

/* The warning for a table that skip_locked passes over. */
extern void statsx_report_busy(Oid relid);

#endif
