/*
 * statements.h
 *    Each statement's plans and their times, in shared memory of fixed size.
 */
#ifndef STATSX_OBSERVE_HISTORY_STATEMENTS_H
#define STATSX_OBSERVE_HISTORY_STATEMENTS_H

#include "executor/execdesc.h"
#include "storage/lwlock.h"

#include "observe/history/texts.h"
#include "observe/plans/running.h"
#include "policy/gain.h"

#define STATSX_STATEMENT_TABLES 8

/* Stands for a text that the user may not see. */
#define STATSX_HIDDEN_TEXT "<insufficient privilege>"

/* As in pg_stat_statements, each role has an entry of its own. */
typedef struct StatsxStatementKey
{
	uint64 queryid;
	Oid database;
	Oid role;
	uint32 signature;
	Oid installation; /* version ids start anew with each CREATE EXTENSION */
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
	bool overruns;		 /* its latest plan takes far longer than its cost implies */
	StatsxGain gain;
	StatsxUses uses;
	StatsxUseNotes notes[STATSX_MAX_USES];
	StatsxRecipeTrial trial;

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
	bool row_counts;
	bool watching;	 /* its plan is unproven, and may never end */
	bool is_suspect; /* and it is on trial, or has replaced another */
} StatsxHistoryNeeds;

extern void statsx_statements_init(void);

/* In this database. */
extern StatsxStatementKey statsx_statement_key(uint64 queryid, uint32 signature, Oid role);

/* NULL if there is no entry.  Safe while a transaction aborts, as is recording. */
extern StatsxStatement *statsx_statement_lock(const StatsxStatementKey *key, LWLockMode mode);
extern void statsx_statement_unlock(const StatsxStatement *entry);

/* Before ExecutorStart(), and after it. */
extern StatsxHistoryNeeds statsx_statement_needs(const StatsxTimedExecution *execution);
extern void statsx_statement_begin(const StatsxTimedExecution *execution, QueryDesc *query,
								   const StatsxHistoryNeeds *needs);

/* Adds an execution to a locked entry.  Returns its use, or NULL if that is gone. */
extern StatsxPlanUse *statsx_statement_record(StatsxStatement *entry,
											  const StatsxTimedExecution *execution,
											  TimestampTz now);

extern void statsx_statement_end_trial(const StatsxStatementKey *key);

/* The OIDs of its tables; NIL if not all are known. */
extern List *statsx_statement_tables(const StatsxStatement *entry);

/* Copies of this database's StatsxStatement with that query id, or for 0 with any. */
extern List *statsx_statements(uint64 queryid);

/* The rule of pg_stat_statements, for the texts and the query id of a role's statement. */
extern bool statsx_may_see_statement(Oid role);

/* Writes all entries to the file that outlasts a crash. */
extern void statsx_statements_save(void);

/* Forgets this database's entries. */
extern void statsx_statements_reset(void);

#endif
