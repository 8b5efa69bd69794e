/*
 * row_security.h
 *    Applies the policy that hides some of a scan's rows to its samples.
 */
#ifndef STATSX_ESTIMATE_FILTER_ROW_SECURITY_H
#define STATSX_ESTIMATE_FILTER_ROW_SECURITY_H

#include "estimate/filter/clause.h"
#include "estimate/table/visible_sample.h"

typedef struct StatsxPolicyQual
{
	Expr *written;
	Expr *folded; /* by statsx_policy_simplify() */

	/* Both are NULL if it folded to a constant. */
	StatsxPredicate *predicate;
	StatsxExpression *expression;
} StatsxPolicyQual;

/* What the policy leaves of one of the table's samples. */
typedef struct StatsxVisibleStratum
{
	StatsxVersion *whole;
	StatsxVisibleSample *sample; /* NULL if it leaves no row */
	int hits;
	int examined;
} StatsxVisibleStratum;

typedef struct StatsxPolicy
{
	PlannerInfo *root;
	const RelOptInfo *rel;
	Oid relid;
	double *budget;

	List *quals; /* StatsxPolicyQual, in the order in which they are applied */
	Bitmapset *attnums;
	Selectivity expected; /* core's, for the folded quals */
	double rows;		  /* that are visible; negative if that takes a sample, and none was read */
	bool sampled;		  /* that count comes from a sample */
	StatsxVisibleStratum strata[STATSX_MAX_STRATA];
} StatsxPolicy;

/* NULL unless each of the quals can be evaluated.  The statistics describe that many tuples. */
extern StatsxPolicy *statsx_policy_bind(PlannerInfo *root, const RelOptInfo *rel, const List *quals,
										double tuples, double *budget);

/* The qual that one of the scan's restrictions stands for; else NULL. */
extern StatsxPolicyQual *statsx_policy_qual_of(const StatsxPolicy *policy,
											   const RestrictInfo *rinfo);

/*
 * Replaces the strata by samples of their visible rows that hold these columns,
 * and sets policy->rows.  Returns how many are left.
 */
extern int statsx_policy_restrict(StatsxPolicy *policy, const Bitmapset *attnums,
								  StatsxStratum *strata, int nstrata);

/* Has the policy, which may be NULL, been applied to the samples and left no row of them? */
extern bool statsx_policy_hides_sample(const StatsxPolicy *policy);

/* Do these RestrictInfo keep out all hidden rows? */
extern bool statsx_policy_is_stated(const StatsxPolicy *policy, const List *rinfos);

#endif
