/*
 * clause.h
 *    One clause of a scan's filter, classified by how it can be evaluated on stored rows.
 */
#ifndef STATSX_ESTIMATE_FILTER_CLAUSE_H
#define STATSX_ESTIMATE_FILTER_CLAUSE_H

#include "estimate/filter/expression.h"
#include "estimate/filter/predicate.h"
#include "estimate/table/rel_stats.h"

typedef struct StatsxClause
{
	RestrictInfo *rinfo;
	Expr *expr; /* its clause, or the same with the values of subqueries put in */
	Bitmapset *attnums;
	bool readable;						  /* the role may read every row of those columns */
	bool visible;						  /* it may read them in the rows that a policy lets pass */
	struct StatsxPolicyQual *policy_qual; /* that it stands for: every visible row passes it */

	/* Both are NULL if the clause can only be left to core's estimate. */
	StatsxPredicate *predicate;
	StatsxExpression *expression;
	bool one_value; /* it fixes its column to one value, which may be unknown yet */

	bool sampled;							  /* it was evaluated on the scan's row samples */
	StatsxRowSet *passing[STATSX_MAX_STRATA]; /* for a predicate, its own result on each */
} StatsxClause;

/* The columns of one relation in an expression; NULL if it has a system or whole-row column. */
extern Bitmapset *statsx_columns_in(Node *node, Index varno);

/* Looks at the clause's form only. */
extern StatsxClause *statsx_clause_parse(RestrictInfo *rinfo, Index varno);
extern void statsx_clause_restate(StatsxClause *clause, Expr *expr, Index varno);

/* Evaluates the constants of a readable or visible clause; on failure the clause is left to core. */
extern void statsx_clause_bind(StatsxClause *clause, PlannerInfo *root, RelOptInfo *rel,
							   double *budget);

/* Is it a predicate that lets only some given values pass? */
extern bool statsx_clause_names_values(const StatsxClause *clause);

/* Core's selectivity for a list of StatsxClause. */
extern Selectivity statsx_core_selectivity(PlannerInfo *root, const List *clauses);

#endif
