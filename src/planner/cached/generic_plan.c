/*
 * generic_plan.c
 *    Runs a cached plan only with values that it suits.
 *
 * Core turns to a generic plan if its cost is below the average of the custom
 * ones, and then runs it with any value.  But that cost is a guess for an
 * average value, and the better the custom plans are estimated, the likelier a
 * low guess wins.  A plan without parameters is cached at once, whatever
 * settings it has read.
 *
 * So each execution of such a plan is put in a class by the sizes of its values.
 * The first of a class is planned anew.  If that gives the same plan, the class
 * runs the cached one from then on; if not, it is planned every time.  Frequent
 * values thus get their own plans, and the others do not pay for it.
 *
 * Core also errs the other way: it takes planning to be nearly free, so a small
 * statement is planned for ever if its values are rarer than the average.  Where
 * the classes can tell all values apart, it is made to try the generic plan.
 *
 * No hook precedes the plan cache's choice, so the plan is replaced as the
 * executor starts.  The new one comes from the cache's own query tree, under the
 * locks that it took, just as its custom plans do.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "tcop/tcopprot.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "common/plan_note.h"
#include "common/settings.h"
#include "estimate/table/lookup.h"
#include "observe/plans/plan_shape.h"
#include "planner/arm.h"
#include "planner/cached/comparison.h"
#include "planner/cached/cost_bound.h"
#include "planner/cached/generic_plan.h"
#include "planner/cached/plan_source.h"
#include "planner/cached/size_class.h"
#include "planner/paths/rows.h"
#include "planner/planning.h"

/* What planning costs for each relation, in operators.  Core charges 1,000, and calls that low. */
#define PLANNING_OPERATORS 40000

/* An expensive plan must come out the same for so many values of a class. */
#define MAX_AGREEMENTS 5

/* A plan is given up, where there is a choice, once it has been passed over so much more than run. */
#define MAX_MISSES 8

#define NCLASSES 64

typedef enum Verdict
{
	UNDECIDED,
	RUN_CACHED,
	PLAN_ANEW
} Verdict;

typedef struct SizeClass
{
	uint32 id;
	uint8 verdict;
	uint8 agreements;
} SizeClass;

/* It lives in unknowns.context, which the plan source owns once the plan is made. */
typedef struct StatsxGenericPlan
{
	StatsxUnknowns unknowns;
	CachedPlanSource *source;
	MemoryContextCallback on_delete;
	uint64 shape;
	bool deserves_trial; /* whatever core thinks of its cost */
	bool never_runs;	 /* the recipe is custom_plan */
	int misses;
	SizeClass classes[NCLASSES]; /* by id; one may take another's place */
} GenericPlan;

typedef struct Entry
{
	CachedPlanSource *source;
	GenericPlan *generic;
} Entry;

/* A plan can outlive its source, so its note is a key to this table and no more. */
static HTAB *generic_plans;

/* The latest one that was made, until its source is planned with values. */
static GenericPlan *latest;

/* The note of a plan that stands in for a cached one. */
typedef struct Replacement
{
	PlannedStmt *cached;
	MemoryContext context;
} Replacement;

static bool
holds_one_query(const CachedPlanSource *source)
{
	return source != NULL && list_length(source->query_list) == 1 &&
		   linitial_node(Query, source->query_list)->commandType != CMD_UTILITY;
}

static GenericPlan *
begin_generic_plan(const StatsxPlanning *planning)
{
	CachedPlanSource *source = statsx_find_plan_source(planning->query_string);
	MemoryContext context;
	GenericPlan *generic;

	if (!holds_one_query(source))
		return NULL;
	context = AllocSetContextCreate(planning->context, "statsx generic plan", ALLOCSET_SMALL_SIZES);
	generic = MemoryContextAllocZero(context, sizeof(GenericPlan));
	generic->unknowns.context = context;
	generic->source = source;
	return generic;
}

/* A partition has the filters of its parent. */
static bool
is_partition(const PlannerInfo *root, const RelOptInfo *rel)
{
	return rel->reloptkind == RELOPT_OTHER_MEMBER_REL &&
		   root->simple_rte_array[root->append_rel_array[rel->relid]->parent_relid]->rtekind ==
			   RTE_RELATION;
}

void
statsx_note_unknown_values(PlannerInfo *root, const RelOptInfo *rel)
{
	StatsxPlanning *planning = statsx_planning;
	StatsxTableScan *scan;

	if (root->glob->boundParams != NULL || planning->query_string == NULL ||
		is_partition(root, rel) || !statsx_has_unknowns(rel))
		return;
	scan = statsx_table_scan(statsx_query_rows(root), rel);
	if (scan == NULL || !statsx_scan_has_statistics(scan, NULL) ||
		(statsx_is_unique_lookup(rel) && bms_equal(rel->relids, root->all_baserels)))
		return;
	if (planning->generic == NULL)
		planning->generic = begin_generic_plan(planning);
	if (planning->generic == NULL)
		planning->query_string = NULL; /* the plan is not for the cache, so look no more */
	else
		statsx_add_unknowns(&planning->generic->unknowns, scan);
}

static GenericPlan *
find_by_source(CachedPlanSource *source)
{
	const Entry *entry =
		generic_plans ? hash_search(generic_plans, &source, HASH_FIND, NULL) : NULL;

	return entry ? entry->generic : NULL;
}

static void
forget(void *arg)
{
	GenericPlan *generic = arg;

	if (latest == generic)
		latest = NULL;
	if (find_by_source(generic->source) == generic)
		hash_search(generic_plans, &generic->source, HASH_REMOVE, NULL);
}

static void
remember(GenericPlan *generic)
{
	const GenericPlan *former = find_by_source(generic->source);
	HASHCTL layout = {.keysize = sizeof(CachedPlanSource *), .entrysize = sizeof(Entry)};

	if (generic_plans == NULL)
		generic_plans = hash_create("statsx generic plans", 64, &layout, HASH_ELEM | HASH_BLOBS);
	if (former != NULL)
		MemoryContextDelete(former->unknowns.context);
	generic->on_delete = (MemoryContextCallback){.func = forget, .arg = generic};
	MemoryContextRegisterResetCallback(generic->unknowns.context, &generic->on_delete);
	((Entry *) hash_search(generic_plans, &generic->source, HASH_ENTER, NULL))->generic = generic;
	MemoryContextSetParent(generic->unknowns.context, generic->source->context);
}

static uint32
plan_key(const GenericPlan *generic)
{
	return (uint32) (uintptr_t) generic->source;
}

static double
planning_cost(const PlannedStmt *plan)
{
	return PLANNING_OPERATORS * cpu_operator_cost * (list_length(plan->rtable) + 1);
}

static bool
was_cheaper_than_planning(const CachedPlanSource *source, const PlannedStmt *plan)
{
	return source->num_custom_plans > 0 &&
		   source->total_custom_cost / (double) source->num_custom_plans < planning_cost(plan);
}

/*
 * Core sets generic_cost once it has a generic plan, and if that is too high, asks
 * for a custom one at once.  So that is when the cost can be changed.  A prohibitive
 * one stands: Citus gives it to a plan that would raise an error for lack of the values.
 */
void
statsx_overrule_plan_cache(const char *query_string)
{
	if (latest == NULL || query_string != latest->source->query_string)
		return;
	if (latest->deserves_trial && latest->source->generic_cost < disable_cost)
		latest->source->generic_cost = 0;
	latest = NULL;
}

void
statsx_keep_unknown_values(const StatsxPlanning *planning, PlannedStmt *plan)
{
	GenericPlan *generic = planning->generic;
	bool never_runs =
		!planning->has_values && statsx_arm_recipe(planning->arm) == STATSX_CUSTOM_PLAN;

	if (generic == NULL && !never_runs)
		statsx_overrule_plan_cache(planning->query_string);
	if (generic == NULL && never_runs && planning->query_string != NULL)
		generic = begin_generic_plan(planning);
	if (generic == NULL ||
		(generic->unknowns.filters == NIL && !generic->unknowns.has_params && !never_runs))
		return;
	generic->never_runs = never_runs;
	generic->shape = statsx_plan_shape(plan);
	generic->deserves_trial =
		was_cheaper_than_planning(generic->source, plan) &&
		statsx_all_params_are_sized(&generic->unknowns, linitial(generic->source->query_list));
	remember(generic);
	latest = generic;
	statsx_note_add(&plan->invalItems, STATSX_NOTE_PLAN_SOURCE, &generic->source,
					sizeof(CachedPlanSource *));
	statsx_plan_depends_on(&plan->invalItems, plan_key(generic));
}

/* NULL unless this is still the valid generic plan of a source. */
static GenericPlan *
find_by_plan(const PlannedStmt *plan)
{
	CachedPlanSource *source;
	GenericPlan *generic;
	int position = 0;

	if (!statsx_note_next(plan, STATSX_NOTE_PLAN_SOURCE, &position, &source,
						  sizeof(CachedPlanSource *)))
		return NULL;
	generic = find_by_source(source);
	return generic != NULL && source->is_valid && source->gplan != NULL &&
				   source->gplan->is_valid && linitial(source->gplan->stmt_list) == plan ?
			   generic :
			   NULL;
}

static SizeClass *
find_class(GenericPlan *generic, uint32 id)
{
	SizeClass *slot = &generic->classes[id == STATSX_AS_ASSUMED ? 0 : 1 + id % (NCLASSES - 1)];

	if (slot->id != id)
		*slot = (SizeClass){.id = id};
	return slot;
}

/* Can the cached plan lose less with these values than planning would take? */
static bool
is_safe(const GenericPlan *generic, const PlannedStmt *cached, uint32 id, const StatsxValue *values)
{
	double growth = id == STATSX_AS_ASSUMED ? 1 : statsx_growth(&generic->unknowns, values);

	return statsx_cost_bound(cached, growth) < planning_cost(cached);
}

/* A plan without parameters was made for the values of this class. */
static bool
needs_no_comparison(const GenericPlan *generic, const PlannedStmt *cached, uint32 id, bool safe)
{
	return id == STATSX_AS_ASSUMED &&
		   (!generic->unknowns.has_params ||
			(safe && was_cheaper_than_planning(generic->source, cached)));
}

/* Returns whether the cached plan will do this time.  Its bound counts only if estimates agree. */
static bool
judge(GenericPlan *generic, SizeClass *size_class, bool safe, const PlannedStmt *cached,
	  const PlannedStmt *custom)
{
	double relative_cost = custom->planTree->total_cost / planning_cost(cached);

	if (size_class->verdict == PLAN_ANEW)
		return false;
	if (!(safe && relative_cost < 1) && statsx_plan_shape(custom) != generic->shape)
		size_class->verdict = PLAN_ANEW;
	else if (++size_class->agreements >= Min(relative_cost, MAX_AGREEMENTS))
		size_class->verdict = RUN_CACHED;
	return size_class->verdict != PLAN_ANEW;
}

/* Keeps pg_prepared_statements true, and leaves the average that core decides by as it is. */
static void
count_miss(GenericPlan *generic)
{
	CachedPlanSource *source = generic->source;

	if (source->num_custom_plans > 0)
		source->total_custom_cost += source->total_custom_cost / (double) source->num_custom_plans;
	source->num_custom_plans++;
	source->num_generic_plans--;
	generic->misses = Min(generic->misses + 1, MAX_MISSES);
	if (generic->misses < MAX_MISSES)
		return;
	generic->deserves_trial = false;
	source->generic_cost =
		linitial_node(PlannedStmt, source->gplan->stmt_list)->planTree->total_cost;
	if (generic->unknowns.has_settings)
		statsx_invalidate_plans(plan_key(generic));
}

/* Having a list of parameters, if an empty one, marks the plan as not for the cache. */
static PlannedStmt *
make_custom_plan(const CachedPlanSource *source, const QueryDesc *query)
{
	return pg_plan_query(copyObjectImpl(linitial(source->query_list)), query->sourceText,
						 source->cursor_options, query->params ? query->params : makeParamList(0));
}

/* The caller may have made a cursor scroll because the cached plan can. */
static bool
can_stand_in(const PlannedStmt *custom, int flags)
{
	return !(flags & EXEC_FLAG_BACKWARD) || ExecSupportsBackwardScan(custom->planTree);
}

/* The recipe may have been one of a trial that is over. */
static PlannedStmt *
plan_by_recipe(GenericPlan *generic, const QueryDesc *query, int flags)
{
	PlannedStmt *custom = make_custom_plan(generic->source, query);
	StatsxPlanTag tag;

	generic = find_by_plan(query->plannedstmt);
	if (generic == NULL || !can_stand_in(custom, flags))
		return query->plannedstmt;
	count_miss(generic);
	if (!statsx_tag_read(custom, &tag) || tag.use.recipe != STATSX_CUSTOM_PLAN)
		statsx_invalidate_plans(plan_key(generic));
	return custom;
}

/* Evaluating and planning run users' functions, after which the source must be found again. */
static PlannedStmt *
choose_plan(GenericPlan *generic, const QueryDesc *query, int flags)
{
	PlannedStmt *cached = query->plannedstmt;
	const StatsxValue *values = statsx_evaluate_unknowns(&generic->unknowns, query->params);
	SizeClass *size_class;
	PlannedStmt *custom;
	uint32 id;
	bool safe;

	generic = find_by_plan(cached);
	if (generic == NULL)
		return cached;
	id = values ? statsx_size_class(&generic->unknowns, values) : STATSX_AS_ASSUMED;
	size_class = find_class(generic, id);
	safe = size_class->verdict == UNDECIDED && is_safe(generic, cached, id, values);
	if (size_class->verdict == UNDECIDED && needs_no_comparison(generic, cached, id, safe))
		size_class->verdict = RUN_CACHED;
	if (size_class->verdict == RUN_CACHED)
	{
		generic->misses = Max(generic->misses - 1, 0);
		return cached;
	}
	custom = make_custom_plan(generic->source, query);
	generic = find_by_plan(cached);
	if (generic == NULL || judge(generic, find_class(generic, id), safe, cached, custom) ||
		!can_stand_in(custom, flags))
		return cached;
	count_miss(generic);
	return custom;
}

void
statsx_check_generic_plan(QueryDesc *query, int flags)
{
	GenericPlan *generic = find_by_plan(query->plannedstmt);
	Replacement replacement = {.cached = query->plannedstmt};
	MemoryContext caller;

	if (generic == NULL || !statsx_settings.enabled ||
		(!generic->never_runs && (plan_cache_mode == PLAN_CACHE_MODE_FORCE_GENERIC_PLAN ||
								  (generic->source->cursor_options & CURSOR_OPT_GENERIC_PLAN))))
		return;
	replacement.context =
		AllocSetContextCreate(CurrentMemoryContext, "statsx custom plan", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(replacement.context);
	query->plannedstmt = generic->never_runs ? plan_by_recipe(generic, query, flags) :
											   choose_plan(generic, query, flags);
	if (query->plannedstmt != replacement.cached)
		statsx_note_add(&query->plannedstmt->invalItems, STATSX_NOTE_REPLACES, &replacement,
						sizeof(Replacement));
	MemoryContextSwitchTo(caller);
	if (query->plannedstmt == replacement.cached)
		MemoryContextDelete(replacement.context);
}

void
statsx_restore_generic_plan(QueryDesc *query)
{
	Replacement replacement;
	int position = 0;

	if (!statsx_note_next(query->plannedstmt, STATSX_NOTE_REPLACES, &position, &replacement,
						  sizeof(Replacement)))
		return;
	query->plannedstmt = replacement.cached;
	MemoryContextDelete(replacement.context);
}
