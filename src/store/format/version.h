/*
 * version.h
 *    A version: one table's statistics as one collection saw them.
 *
 * A version is a header and a set of parts: one column's statistics, one
 * column of the row sample, one group, and so on (parts.h).  A stored version
 * reads each at its first use.  Parts change only to lose values that have left
 * the table (erasure.c, sample_stamp.h).
 *
 * A table has up to two lines of versions, as in pg_statistic: one for its own
 * rows, and an "inherited" one for its whole tree.  A partitioned table has
 * only the second; an inheritance parent has both.
 */
#ifndef STATSX_STORE_FORMAT_VERSION_H
#define STATSX_STORE_FORMAT_VERSION_H

#include "access/attnum.h"
#include "access/transam.h"
#include "lib/stringinfo.h"
#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"

#include "common/changes.h"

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
	STATSX_RETIRED = 't', /* withdrawn with no successor, as by TRUNCATE */
	STATSX_REJECTED = 'j'
} StatsxStatus;

#define STATSX_MAX_RUNNING 8
#define STATSX_MAX_TERMS 8

/* One time that a version was the newest: after its collection, or after a restore. */
typedef struct StatsxTerm
{
	int64 rank;
	TimestampTz ranked_at;
	TimestampTz canary_until;
} StatsxTerm;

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

	/* The rest may change after the version is stored. */
	int64 rank; /* of the live versions, the one of highest rank is the newest */
	StatsxStatus status;
	char *reason;			  /* for the status, or NULL */
	TimestampTz ranked_at;	  /* when it got that rank; its canary window starts here */
	TimestampTz canary_until; /* 0 if it applied at once; DT_NOEND while its clock is stopped */
	int64 canary_length;	  /* of its trial, in microseconds */
	int64 canary_left;		  /* of those, when the clock was last read; 0 once it is over */
	bool first_canary;		  /* it is tried although the table has no window */
	bool complete;			  /* the spec's parts come from a full scan of the rows at baseline */
	int sample_rows;		  /* in the row sample; 0 if none is kept */
	StatsxCounters baseline;  /* health counts from here */
	TimestampTz checked_at;	  /* when baseline was read */

	/* Its terms before the last restore, latest first. */
	int nterms;
	StatsxTerm terms[STATSX_MAX_TERMS];
} StatsxHeader;

/* The spec of a version that was cut down after DDL took away rows that it describes. */
#define STATSX_ERASED_SPEC PG_UINT64_MAX

typedef struct StatsxReader StatsxReader; /* codec.h */

/* One kind of part; define it once, in static storage. */
typedef struct StatsxPartKind
{
	char code; /* stored; a capital letter marks a kind that holds sampled rows */
	void (*write)(StringInfo out, const void *object);
	void *(*read)(StatsxReader *in); /* may point into the reader's bytes */
} StatsxPartKind;

typedef struct StatsxPart
{
	const StatsxPartKind *kind;
	int64 key;
	Bitmapset *attnums; /* dropping or retyping one of these columns voids the part */
	void *object;		/* NULL: looked for and absent */
} StatsxPart;

typedef struct StatsxVersion
{
	StatsxHeader header;
	MemoryContext context; /* holds this struct and every part */
	List *parts;		   /* StatsxPart, as put or read so far */
	struct StatsxPartIndex_hash *index;
	List *derived;			/* for estimate/table/derived.c; allocate in context */
	bool cached;			/* the planner's, so reading a part must not wait for a lock */
	bool damaged;			/* a part could not be used, and that has been logged */
	TimestampTz sampled_at; /* of the sample parts that have been read, or 0 */
} StatsxVersion;

/*
 * Makes a version in a context of its own below the current one.  With a
 * stored header it reads that version's parts on demand; with id 0 it is empty.
 */
extern StatsxVersion *statsx_version_open(const StatsxHeader *header);
extern void statsx_version_close(StatsxVersion *version);

/* The part, or NULL if it is absent, damaged, or was made for other column types. */
extern void *statsx_version_get(StatsxVersion *version, const StatsxPartKind *kind, int64 key);

/* The object of every part of one kind, in key order; version->parts then has their keys. */
extern List *statsx_version_get_all(StatsxVersion *version, const StatsxPartKind *kind);

/* A part that has been put or looked for; reads nothing. */
extern StatsxPart *statsx_version_find(const StatsxVersion *version, char kind, int64 key);

/*
 * Adds or replaces a part, which must outlive the version or lie in its context.
 * A NULL object keeps statsx_store_add() from carrying that part forward.
 */
extern void statsx_version_put(StatsxVersion *version, const StatsxPartKind *kind, int64 key,
							   const Bitmapset *attnums, void *object);

/* "FULL", "SAMPLE" and so on. */
extern const char *statsx_method_name(StatsxMethod method);

#endif
