/*
 * collect.h
 *    Turns a relation into stored versions.
 */
#ifndef STATSX_COLLECT_COLLECT_H
#define STATSX_COLLECT_COLLECT_H

#include "utils/relcache.h"

#include "store/format/version.h"

/* Limits on requests, each well above what is useful. */
#define STATSX_MAX_BUCKETS 10000
#define STATSX_MAX_MCV_SIZE 10000
#define STATSX_MAX_SAMPLE_ROWS INT64CONST(1000000000000)

/* What to collect.  Zero is the default of every field below method. */
typedef struct StatsxRequest
{
	Oid relid;
	StatsxMethod method; /* STATSX_MERGE only merges what the leaves already have */
	Bitmapset *attnums;	 /* NULL: every column */
	bool force;			 /* read unchanged leaves too */
	bool sample_large;	 /* sample if there is more than statsx.small_table_size to read */
	bool skip_locked;	 /* pass over a table of the tree rather than wait for its lock */
	bool only;			 /* leave the tables below it alone */

	/* STATSX_SAMPLE and STATSX_HISTOGRAM */
	int64 rows;
	double percent;

	/* STATSX_HISTOGRAM; these have no defaults */
	int buckets;
	int mcv_size;
	double sample_ratio;
	int64 max_rows;
} StatsxRequest;

/* How to go about it.  Every field may be zero. */
typedef struct StatsxCollectOptions
{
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
} StatsxCollectOptions;

typedef struct StatsxOutcome
{
	StatsxMethod method; /* as applied: a sample of the whole table is STATSX_FULL */
	int64 rows_scanned;
	List *stored;	  /* OIDs of the tables that got a new version */
	List *skipped;	  /* OIDs of the leaves that seemed unchanged and were not read */
	char *properties; /* a JSON object: the request as applied */
} StatsxOutcome;

/*
 * Collects the table, or every table of its tree and then the parents within
 * that tree, as each one's owner.  The caller has checked privileges, and sees
 * to it that the parents above request->relid are merged later.  It reports to
 * pg_stat_progress_analyze, and honours the vacuum cost delay if that is active.
 */
extern StatsxOutcome statsx_collect(const StatsxRequest *request,
									const StatsxCollectOptions *options);

/* Raises an error if a column is unfit, as it may have become while the request was queued. */
extern void statsx_check_columns(const StatsxRequest *request);

/* Might another collection of the table's own rows differ from that version, which may be NULL? */
extern bool statsx_is_outdated(Relation rel, const StatsxHeader *newest);

/* The warning for a table that skip_locked passes over. */
extern void statsx_report_busy(Oid relid);

/*
 * Lets another subsystem name column groups worth profiling at a table's next
 * collection, as a list of Bitmapset.  Those of indexes and keys are known.
 */
typedef List *(*StatsxGroupHint)(Oid relid);
extern StatsxGroupHint statsx_group_hint;

#endif
