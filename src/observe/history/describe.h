/*
 * describe.h
 *    Puts a statement and its plan into words, and reads them back.
 */
#ifndef STATSX_OBSERVE_HISTORY_DESCRIBE_H
#define STATSX_OBSERVE_HISTORY_DESCRIBE_H

#include "executor/execdesc.h"

#include "observe/history/texts.h"

/* What it takes to plan a statement again, beside its role.  It is that of its first execution. */
typedef struct StatsxStatementSource
{
	char *query;
	char *search_path;
	int nparams;
	Oid *types;	   /* InvalidOid for a parameter that is not used */
	char **values; /* for their types' input functions, under DateStyle ISO; NULL for NULL */
} StatsxStatementSource;

/* The EXPLAIN of a plan whose executor has started. */
extern char *statsx_plan_text(QueryDesc *query);

/*
 * StatsxPackedText of the plan, whose executor has started, and perhaps of the
 * statement.  What cannot be had without an error or a wait is left out.
 */
extern List *statsx_describe(QueryDesc *query, uint64 planid, bool with_statement);

/* The statement's or a plan's text, which ends in an ellipsis if it was cut; or NULL. */
extern char *statsx_described(const StatsxTexts *texts, uint64 id);

/* A plan's text with a question mark for each constant. */
extern char *statsx_without_constants(const char *plan);

/* For a LOG message: the statement's beginning, if the log may have it.  text may be NULL. */
extern int statsx_errdetail_statement(const char *text);

/* NULL if a part was too long to keep, or the statement names variables, as in PL/pgSQL. */
extern StatsxStatementSource *statsx_statement_source(const StatsxTexts *texts);

#endif
