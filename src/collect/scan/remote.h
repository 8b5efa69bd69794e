/*
 * remote.h
 *    Runs a query of our own on the server behind a postgres_fdw table.
 */
#ifndef STATSX_COLLECT_SCAN_REMOTE_H
#define STATSX_COLLECT_SCAN_REMOTE_H

#include "utils/jsonb.h"
#include "utils/relcache.h"

extern bool statsx_is_postgres_fdw(Relation rel);

/*
 * The jsonb value that sql selects there, as the current user and within this
 * transaction.  NULL if that is NULL, or if the wrapper cannot be made to ask.
 */
extern Jsonb *statsx_remote_query(Relation rel, char *sql);

typedef struct StatsxRemoteCall
{
	Oid relid; /* a table on that server */
	char *sql; /* selects one jsonb */
} StatsxRemoteCall;

/* Runs two or more calls at the same time, for their effect.  False if none could be made. */
extern bool statsx_remote_run_at_once(const List *calls);

/* Names as the remote server knows them; the table's is qualified and quoted. */
extern char *statsx_remote_table(Relation rel);
extern char *statsx_remote_column(Oid relid, AttrNumber attnum);

#endif
