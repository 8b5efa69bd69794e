/*
 * statements.h
 *    Each statement's plans and their times, in shared memory of fixed size.
 */
#ifndef STATSX_OBSERVE_HISTORY_STATEMENTS_H
#define STATSX_OBSERVE_HISTORY_STATEMENTS_H

#include "executor/execdesc.h"

#include "observe/history/texts.h"
#include "observe/plans/running.h"

#define STATSX_STATEMENT_TABLES 8

/* Stands for a text that the user may not see. */
#define STATSX_HIDDEN_TEXT "<insufficient privilege>"

/* As in pg_stat_statements, each role has an entry of its own. */
typedef struct StatsxStatementKey
{
	uint64 queryid;
	Oid database;
	Oid role;
	uint64 installation; /* version ids start anew with each CREATE EXTENSION */
} StatsxStatementKey;

typedef struct StatsxUseNotes
{
	bool described; /* its text was asked for, which is done once */
	int nversions;
	int64 versions[STATSX_PLAN_VERSIONS];
} StatsxUseNotes;

typedef struct StatsxStatement
{
	StatsxStatementKey key;
	TimestampTz last_seen;
	StatsxTimeSum total; /* planning included */
	StatsxUses uses;
	StatsxUseNotes notes[STATSX_MAX_USES];

	/* Partitions aside.  There may be more than are listed. */
	int ntables;
	Oid tables[STATSX_STATEMENT_TABLES];

	StatsxTexts texts;
} StatsxStatement;

/* What the history wants of an execution that is about to start. */
typedef struct StatsxHistoryNeeds
{
	bool is_new; /* its use is not listed */
	bool plan_text;
	bool statement_text;
} StatsxHistoryNeeds;

typedef struct StatsxHistoryStatus
{
	uint64 calls; /* of its use */
	double mean_ms;
} StatsxHistoryStatus;

extern void statsx_statements_init(void);

/* Before ExecutorStart(), after it, and at the end.  The last is safe while a transaction aborts. */
extern StatsxHistoryNeeds statsx_statement_needs(const StatsxTimedExecution *execution);
extern void statsx_statement_begin(const StatsxTimedExecution *execution, QueryDesc *query,
								   const StatsxHistoryNeeds *needs);
extern StatsxHistoryStatus statsx_statement_record(const StatsxTimedExecution *execution,
												   TimestampTz now);

/* Copies of this database's StatsxStatement with that query id, or for 0 with any. */
extern List *statsx_statements(uint64 queryid);

/* The rule of pg_stat_statements, for the texts and the query id of a role's statement. */
extern bool statsx_may_see_statement(Oid role);

/* Forgets this database's entries. */
extern void statsx_statements_reset(void);

#endif
