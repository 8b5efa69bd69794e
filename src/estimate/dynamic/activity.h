/*
 * activity.h
 *    Counts each table's recent writes, and limits the rate at which it is resampled.
 */
#ifndef STATSX_ESTIMATE_DYNAMIC_ACTIVITY_H
#define STATSX_ESTIMATE_DYNAMIC_ACTIVITY_H

#include "datatype/timestamp.h"
#include "utils/relcache.h"

/* Counts are of rows inserted, updated or deleted.  Only their differences mean anything. */
typedef struct StatsxActivity
{
	int64 committed;		 /* by any backend; may start again from zero */
	int64 own;				 /* by this one, committed or not; a rollback lowers it */
	int64 open;				 /* the part of that which is not committed */
	int64 recent;			 /* committed so lately that the server's counters may lack them */
	uint32 truncations;		 /* by this backend */
	TimestampTz last_commit; /* 0 if none is known */
	bool exclusive;			 /* this transaction may have altered or truncated the table */
} StatsxActivity;

extern void statsx_activity_init(void);
extern void statsx_activity_note_truncation(Oid relid);
extern StatsxActivity statsx_activity_read(Relation rel);

/* Moves with the rows that this backend can see written, and those of tables that hash alike. */
extern int64 statsx_activity_writes(Relation rel);

/* False on a standby and with track_counts off, where writes go uncounted. */
extern bool statsx_activity_is_counted(void);

/*
 * Permits one more sample, unless the table or this backend is over its rate limit.
 * A table is hot if the next would have to wait.
 */
extern bool statsx_activity_may_resample(Oid relid, bool minor_change, bool *is_hot);

#endif
