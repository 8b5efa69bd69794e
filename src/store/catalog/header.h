/*
 * header.h
 *    A version's header: its row in statsx.stored_version.
 *
 * As in pg_statistic, statistics are keyed by table and "inherited": they describe
 * either the table's own rows or its whole tree.  A partitioned table has only
 * inherited ones; an inheritance parent has both.  Each such key has a history of
 * versions of its own.
 */
#ifndef STATSX_STORE_CATALOG_HEADER_H
#define STATSX_STORE_CATALOG_HEADER_H

#include "access/htup.h"
#include "access/transam.h"

#include "common/changes.h"
#include "policy/trial.h"

/* The key as one number, for hash tables. */
#define STATSX_STATS_KEY(relid, inherited) ((uint64) (relid) << 1 | (inherited))

/* The letters of both enums are stored. */
typedef enum StatsxMethod
{
	STATSX_FULL = 'f',
	STATSX_SAMPLE = 's',
	STATSX_HISTOGRAM = 'h',
	STATSX_GROUP = 'g',
	STATSX_MERGE = 'm',
	STATSX_IMPORT = 'i'
} StatsxMethod;

typedef enum StatsxStatus
{
	STATSX_LIVE = 'l',	  /* in force, or replaced by a version of higher rank */
	STATSX_PENDING = 'p', /* waits for a user's decision; see pending_version.h */
	STATSX_RETIRED = 't', /* withdrawn with no successor, as by TRUNCATE */
	STATSX_REJECTED = 'j'
} StatsxStatus;

#define STATSX_MAX_RUNNING 8
#define STATSX_MAX_RANKINGS 8

/* A version is ranked first when it is collected, and again each time that it is restored. */
typedef struct StatsxRanking
{
	int64 rank;
	TimestampTz ranked_at;
	TimestampTz trial_end;
} StatsxRanking;

typedef struct StatsxHeader
{
	Oid relid;
	bool inherited;
	int64 id; /* 0 for a version that is not stored */
	StatsxMethod method;
	bool automatic;
	TimestampTz collected_at; /* when the scan began */
	double rows;
	BlockNumber pages;
	int64 size_bytes; /* of the stored parts */
	char *properties; /* a JSON object, or NULL */
	uint64 spec;	  /* a hash of which columns, sizes and groups were collected */

	/*
	 * The scan saw the work of every transaction below horizon, and of none from
	 * next_xid on, but for that of own_xid before own_cid.  Between the two it
	 * missed those then running, of which the oldest are listed.  All of this is
	 * zero in an import.
	 */
	FullTransactionId horizon;
	FullTransactionId next_xid;
	TransactionId own_xid;
	CommandId own_cid;
	int nrunning;
	TransactionId running[STATSX_MAX_RUNNING];

	/* Who wrote the header's row, as any change to the parts does; 0 unless that has committed. */
	TransactionId revision;

	/* The rest may change after the version is stored. */
	int64 rank; /* of the live versions, the one of highest rank is the newest */
	StatsxStatus status;
	char *reason;			 /* for the status, or NULL */
	TimestampTz ranked_at;	 /* when it got that rank */
	StatsxTrial trial;		 /* as a canary, from ranked_at on */
	bool complete;			 /* the spec's parts come from a full scan of the rows at baseline */
	int sample_rows;		 /* in the row sample; 0 if none is kept */
	StatsxCounters baseline; /* health counts from here */
	TimestampTz checked_at;	 /* when baseline was read */

	/* Its rankings before the last restore, latest first. */
	int nrankings;
	StatsxRanking rankings[STATSX_MAX_RANKINGS];
} StatsxHeader;

/* The spec of a version that was trimmed after DDL took away rows that it describes. */
#define STATSX_ERASED_SPEC PG_UINT64_MAX

extern StatsxHeader *statsx_header_copy(const StatsxHeader *header);

/* "FULL", "SAMPLE" and so on. */
extern const char *statsx_method_name(StatsxMethod method);

/* Was this visible row written after the scan?  next_xid is the current one. */
extern bool statsx_row_is_newer(const StatsxHeader *header, const HeapTupleData *row,
								FullTransactionId next_xid);

/* Did the scan run after that recent top-level transaction, or in it?  False in doubt. */
extern bool statsx_saw_transaction(const StatsxHeader *header, TransactionId xid);

#endif
