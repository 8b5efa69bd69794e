/*
 * plan_use.h
 *    The plans that one statement has had, and how long each took.
 *    Moments are microseconds.
 */
#ifndef STATSX_POLICY_PLAN_USE_H
#define STATSX_POLICY_PLAN_USE_H

#include "policy/verdict.h"

/* Uses that are kept, per statement. */
#define STATSX_MAX_USES 16

/* How a statement is planned.  The numbers are stored. */
typedef enum StatsxRecipe
{
	STATSX_CURRENT,		/* with the statistics in force */
	STATSX_PREVIOUS,	/* with those of an earlier moment */
	STATSX_STOCK,		/* without statsx */
	STATSX_CUSTOM_PLAN, /* with those in force, anew for each execution */
	STATSX_RECIPES
} StatsxRecipe;

typedef enum StatsxEnding
{
	STATSX_COMPLETED,
	STATSX_FAILED,
	STATSX_CUT_SHORT /* by a timeout, a cancellation or a limit on resources */
} StatsxEnding;

/* It is compared as bytes, and has no padding. */
typedef struct StatsxUseKey
{
	uint64_t planid;	/* a hash of the plan's shape */
	uint32_t versions;	/* a hash of the versions that it was made with */
	uint8_t recipe;		/* StatsxRecipe */
	uint8_t arm;		/* StatsxArm */
	uint8_t size_class; /* its largest filtered scan was expected to give 10^size_class rows */
	uint8_t reserved;
} StatsxUseKey;

/* One plan, as made from one set of versions for values of one size. */
typedef struct StatsxPlanUse
{
	StatsxUseKey key;
	int64_t stats_since; /* when the latest of its versions came into force; 0 without any */
	int64_t first_seen;
	int64_t last_seen;
	uint64_t calls;
	uint64_t timeouts;
	StatsxTimeSum timed; /* the calls that were timed, and did not fail */
	double log_ms;		 /* the sum of the logarithms of their times */
	double plan_ms;		 /* and of the time that it took to plan them */
	bool cached;		 /* a plan has run more than once */

	/* For regression.c. */
	bool beyond_estimates; /* it overruns, and stock may well do better */
	bool rows_counted;	   /* in one of its executions */
	uint64_t next_review;  /* it is not suspected before so many calls were timed */
} StatsxPlanUse;

typedef struct StatsxUses
{
	int count;
	StatsxPlanUse uses[STATSX_MAX_USES];
} StatsxUses;

typedef struct StatsxTiming
{
	double ms;
	double plan_ms; /* 0 if the plan has run before */
	uint32_t calls; /* itself, and the executions before it that were not timed */
	StatsxEnding ending;
} StatsxTiming;

extern const char *statsx_recipe_name(StatsxRecipe recipe);

/* The index of that use, or -1. */
extern int statsx_use_find(const StatsxUses *uses, const StatsxUseKey *key);

/* Adds one, perhaps in place of the one that was seen longest ago, and returns its index. */
extern int statsx_use_add(StatsxUses *uses, const StatsxUseKey *key, int64_t stats_since,
						  int64_t now);

extern void statsx_use_record(StatsxPlanUse *use, const StatsxTiming *timing, int64_t now);

/* The geometric mean of its times, which an accident hardly moves. */
extern double statsx_use_typical_ms(const StatsxPlanUse *use);

/* When a use of that plan was last seen; 0 if there is none. */
extern int64_t statsx_plan_last_seen(const StatsxUses *uses, uint64_t planid);

#endif
