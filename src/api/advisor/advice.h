/*
 * advice.h
 *    What advise() knows of one table, and the rules that it applies to it.
 */
#ifndef STATSX_API_ADVISOR_ADVICE_H
#define STATSX_API_ADVISOR_ADVICE_H

#include "utils/relcache.h"

#include "store/catalog/config.h"
#include "store/health.h"

/* In the order in which they are best followed on one table. */
typedef enum StatsxAdviceKind
{
	STATSX_ADVISE_RENAMED,
	STATSX_ADVISE_MISSING,
	STATSX_ADVISE_STALE,
	STATSX_ADVISE_GROUP,
	STATSX_ADVISE_HISTOGRAM,

	/* These mend no estimate, so they follow all that do. */
	STATSX_ADVISE_CANARY,
	STATSX_ADVISE_SAMPLE,
	STATSX_ADVISE_UNUSED
} StatsxAdviceKind;

typedef struct StatsxAdvice
{
	StatsxAdviceKind kind;
	Bitmapset *attnums; /* NULL if it is about the whole table */
	char *reason;
	char *command;
} StatsxAdvice;

typedef struct StatsxAdviceInput
{
	Relation rel;
	Oid relid;
	const char *literal; /* its qualified name as an SQL string */
	const List *jobs;	 /* of the database, by table */
	List *predecessors;	 /* OIDs of the tables that had its name before */
	StatsxTableConfig config;
	StatsxVersion *version; /* the newest, or NULL */
	StatsxHealth health;
	List *declarations;
	List *dropped_groups; /* Bitmapset */
	bool rejected;		  /* its latest version was, and recently */
	List *usage;		  /* StatsxObservation */
	int64 uses;			  /* sampled executions that read it */
	List *misestimates;	  /* that persist and that the user may see, worst first */
	List *advice;		  /* StatsxAdvice so far */
} StatsxAdviceInput;

/* The table's qualified name as an SQL string. */
extern char *statsx_table_literal(Oid relid);

/* The columns' names as an SQL array. */
extern char *statsx_columns_literal(Oid relid, const Bitmapset *attnums);

/* The call that collects the table. */
extern char *statsx_collect_command(const StatsxAdviceInput *input);

extern bool statsx_can_be_grouped(const StatsxAdviceInput *input, const Bitmapset *attnums);

extern void statsx_add_advice(StatsxAdviceInput *input, StatsxAdviceKind kind, Bitmapset *attnums,
							  char *reason, char *command);

/* The rule for settings that a renamed table has taken with it. */
extern void statsx_advise_moves(StatsxAdviceInput *input);

/* Fills input->advice. */
extern void statsx_apply_advice_rules(StatsxAdviceInput *input);

#endif
