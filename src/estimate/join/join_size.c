/*
 * join_size.c
 *    The rows of a join as the planner builds it, of any type and of any inputs.
 *
 * The inputs' own row counts are taken as given, and samples only supply the
 * selectivity of the equalities between their sampled tables.  Relations
 * without samples and other clauses thus keep core's estimates.
 */
#include "postgres.h"

#include <math.h>

#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"

#include "estimate/join/join.h"
#include "estimate/join/join_size.h"

StatsxTableSet
statsx_visible_tables(const StatsxJoinGraph *graph, const Bitmapset *relids)
{
	StatsxTableSet tables = statsx_graph_tables(graph, relids);
	ListCell *cell;

	foreach(cell, graph->root->join_info_list)
	{
		const SpecialJoinInfo *special = lfirst(cell);

		if (!bms_is_subset(special->min_righthand, relids) ||
			!bms_overlap(relids, special->syn_lefthand))
			continue;
		tables &= ~statsx_graph_tables(graph, special->syn_righthand);
		if (special->jointype == JOIN_FULL)
			tables &= ~statsx_graph_tables(graph, special->syn_lefthand);
	}
	return tables;
}

/* Returns the clauses that state one of these classes, and sets *others to the rest. */
static List *
split_clauses(const StatsxJoinGraph *graph, const List *clauses, StatsxClassSet classes,
			  List **others)
{
	List *stating = NIL;
	ListCell *cell;

	*others = NIL;
	foreach(cell, clauses)
	{
		if (statsx_graph_class_of(graph, lfirst(cell)) & classes)
			stating = lappend(stating, lfirst(cell));
		else
			*others = lappend(*others, lfirst(cell));
	}
	return stating;
}

static StatsxClassSet
shared_inner_classes(const StatsxJoinGraph *graph, StatsxTableSet a, StatsxTableSet b)
{
	return statsx_graph_classes(graph, a) & statsx_graph_classes(graph, b) & graph->inner_classes;
}

static Selectivity
inner_selectivity(StatsxJoinGraph *graph, StatsxTableSet a, StatsxTableSet b)
{
	return Min(statsx_join_rows(graph, a | b) / statsx_join_rows(graph, a) /
				   statsx_join_rows(graph, b),
			   1);
}

/* A sample of groups favors large ones, which find more than others.  But no row finds two. */
static Selectivity
most_for_groups(PlannerInfo *root, const RelOptInfo *rel, const RelOptInfo *other,
				const List *clauses)
{
	if (rel->reloptkind != RELOPT_BASEREL || rel->rtekind != RTE_SUBQUERY ||
		!innerrel_is_unique(root, bms_union(rel->relids, other->relids), other->relids,
							unconstify(RelOptInfo *, rel), JOIN_INNER, unconstify(List *, clauses),
							false))
		return 1;
	return 1 / rel->rows;
}

static bool
size_inner_join(StatsxJoinGraph *graph, const RelOptInfo *outer, const RelOptInfo *inner,
				SpecialJoinInfo *sjinfo, const List *restrictlist, StatsxJoinSize *size)
{
	StatsxTableSet left = statsx_visible_tables(graph, outer->relids);
	StatsxTableSet right = statsx_visible_tables(graph, inner->relids);
	List *others;

	size->clauses =
		split_clauses(graph, restrictlist, shared_inner_classes(graph, left, right), &others);
	if (size->clauses == NIL)
		return false;
	size->selectivity = fmin(inner_selectivity(graph, left, right),
							 fmin(most_for_groups(graph->root, outer, inner, size->clauses),
								  most_for_groups(graph->root, inner, outer, size->clauses)));
	size->matched = -1;
	size->rows = outer->rows * inner->rows * size->selectivity *
				 clauselist_selectivity(graph->root, others, 0, JOIN_INNER, sjinfo);
	return true;
}

/* Of a set of tables, the one that has most of these classes; -1 if none has any. */
static int
best_table(const StatsxJoinGraph *graph, StatsxTableSet tables, StatsxClassSet classes)
{
	int best = -1;
	int most = 0;

	statsx_foreach_bit(t, tables)
	{
		int shared = pg_popcount64(graph->tables[t]->classes & classes);

		if (shared > most)
		{
			best = t;
			most = shared;
		}
	}
	return best;
}

/* The selectivity of the clauses that the samples do not cover. */
typedef struct Residual
{
	Selectivity pairs;
	Selectivity outer_rows; /* by conditions on the outer side alone */
} Residual;

static Residual
residual_of(PlannerInfo *root, const List *clauses, const RelOptInfo *outer,
			const RelOptInfo *inner)
{
	SpecialJoinInfo as_inner = {.type = T_SpecialJoinInfo,
								.min_lefthand = outer->relids,
								.min_righthand = inner->relids,
								.syn_lefthand = outer->relids,
								.syn_righthand = inner->relids,
								.jointype = JOIN_INNER};
	List *on_pairs = NIL;
	List *on_outer = NIL;
	ListCell *cell;

	foreach(cell, clauses)
	{
		if (bms_overlap(((RestrictInfo *) lfirst(cell))->clause_relids, inner->relids))
			on_pairs = lappend(on_pairs, lfirst(cell));
		else
			on_outer = lappend(on_outer, lfirst(cell));
	}
	return (Residual){clauselist_selectivity(root, on_pairs, 0, JOIN_INNER, &as_inner),
					  clauselist_selectivity(root, on_outer, 0, JOIN_INNER, &as_inner)};
}

/* What an average row of one input finds in the other. */
typedef struct Found
{
	double matches;
	double matched;
} Found;

/*
 * The keys are looked up in one table of the inner side.  The rest of that side
 * multiplies or thins out its rows, whatever their keys.  "expected" is core's
 * chance of a match, or negative if it has none to offer.
 */
static bool
find_matches(StatsxJoinGraph *graph, const RelOptInfo *outer, const RelOptInfo *inner,
			 const List *clauses, double expected, StatsxJoinSize *size, Found *found)
{
	StatsxTableSet sources = statsx_graph_tables(graph, outer->relids);
	StatsxTableSet visible = statsx_visible_tables(graph, outer->relids);
	StatsxClassSet classes = 0;
	StatsxMatching matching;
	Residual residual;
	List *others;
	double growth;
	ListCell *cell;
	int from;
	int to;

	foreach(cell, clauses)
		classes |= statsx_graph_class_of(graph, lfirst(cell));
	classes &= statsx_graph_classes(graph, sources);
	to = best_table(graph, statsx_graph_tables(graph, inner->relids), classes);
	if (to < 0)
		return false;
	classes &= graph->tables[to]->classes;
	from = best_table(graph, statsx_graph_classes(graph, visible) & classes ? visible : sources,
					  classes);
	if (from < 0)
		return false;
	classes &= graph->tables[from]->classes;
	if (pg_popcount64(classes) > STATSX_MAX_KEY_COLUMNS)
		return false;

	size->clauses = split_clauses(graph, clauses, classes, &others);
	residual = residual_of(graph->root, others, outer, inner);
	growth = inner->rows / graph->tables[to]->rel->rows;
	sources = visible & STATSX_BIT(from) ? statsx_graph_component(graph, visible, from) :
										   STATSX_BIT(from);
	matching = statsx_join_matching(graph, sources, to, classes, Min(growth, 1) * residual.pairs,
									expected);
	if (matching.classes != classes)
		return false;

	size->selectivity = Min(matching.matches * growth / inner->rows, 1);
	size->matched = matching.matched;
	found->matched = matching.matched * residual.outer_rows;
	found->matches =
		Max(matching.matches * growth * residual.pairs * residual.outer_rows, found->matched);
	return true;
}

/* Is it "column IS NULL" on the given side?  Every row that found no match passes that. */
static bool
tests_for_null(const RestrictInfo *rinfo, const RelOptInfo *nullable)
{
	const NullTest *test = (NullTest *) rinfo->clause;

	return IsA(test, NullTest) && test->nulltesttype == IS_NULL && IsA(test->arg, Var) &&
		   bms_is_member(((Var *) test->arg)->varno, nullable->relids);
}

/* Applies the clauses that follow an outer join to its matched and unmatched rows. */
static double
filter_outer_join(PlannerInfo *root, const List *filters, const RelOptInfo *nullable,
				  SpecialJoinInfo *sjinfo, double matched, double unmatched)
{
	List *null_tests = NIL;
	List *others = NIL;
	ListCell *cell;

	foreach(cell, filters)
	{
		if (tests_for_null(lfirst(cell), nullable))
			null_tests = lappend(null_tests, lfirst(cell));
		else
			others = lappend(others, lfirst(cell));
	}
	matched *= clauselist_selectivity(root, null_tests, 0, sjinfo->jointype, sjinfo);
	return (matched + unmatched) *
		   clauselist_selectivity(root, others, 0, sjinfo->jointype, sjinfo);
}

static bool
size_special_join(StatsxJoinGraph *graph, const RelOptInfo *joinrel, const RelOptInfo *outer,
				  const RelOptInfo *inner, SpecialJoinInfo *sjinfo, const List *restrictlist,
				  StatsxJoinSize *size)
{
	JoinType type = sjinfo->jointype;
	double core_share = Min(joinrel->rows / outer->rows, 1);
	List *conditions = NIL;
	List *filters = NIL;
	double unmatched;
	ListCell *cell;
	Found found;

	foreach(cell, restrictlist)
	{
		if (type != JOIN_SEMI &&
			RINFO_IS_PUSHED_DOWN((RestrictInfo *) lfirst(cell), joinrel->relids))
			filters = lappend(filters, lfirst(cell));
		else
			conditions = lappend(conditions, lfirst(cell));
	}
	if (!find_matches(graph, outer, inner, conditions,
					  type == JOIN_SEMI ? core_share :
					  type == JOIN_ANTI ? 1 - core_share :
										  -1,
					  size, &found))
		return false;

	unmatched = outer->rows * (1 - found.matched);
	if (type == JOIN_FULL)
	{
		StatsxJoinSize unused;
		Found reverse;

		if (!find_matches(graph, inner, outer, conditions, -1, &unused, &reverse))
			return false;
		size->rows =
			Max(outer->rows * found.matches + unmatched + inner->rows * (1 - reverse.matched),
				inner->rows) *
			clauselist_selectivity(graph->root, filters, 0, type, sjinfo);
	}
	else if (type == JOIN_SEMI)
		size->rows = outer->rows * found.matched;
	else
		size->rows =
			filter_outer_join(graph->root, filters, inner, sjinfo,
							  type == JOIN_LEFT ? outer->rows * found.matches : 0, unmatched);
	return true;
}

bool
statsx_join_size(StatsxJoinGraph *graph, const RelOptInfo *joinrel, const RelOptInfo *outer,
				 const RelOptInfo *inner, SpecialJoinInfo *sjinfo, const List *restrictlist,
				 StatsxJoinSize *size)
{
	if (sjinfo->jointype == JOIN_INNER)
		return size_inner_join(graph, outer, inner, sjinfo, restrictlist, size);
	if (bms_overlap(outer->relids, sjinfo->min_righthand))
		return size_special_join(graph, joinrel, inner, outer, sjinfo, restrictlist, size);
	return size_special_join(graph, joinrel, outer, inner, sjinfo, restrictlist, size);
}

double
statsx_parameterized_rows(StatsxJoinGraph *graph, const RelOptInfo *rel,
						  const ParamPathInfo *parameters)
{
	StatsxTableSet own = statsx_graph_tables(graph, rel->relids);
	StatsxTableSet sources = statsx_graph_tables(graph, parameters->ppi_req_outer);
	List *others;

	if (split_clauses(graph, parameters->ppi_clauses, shared_inner_classes(graph, own, sources),
					  &others) == NIL)
		return -1;
	return rel->rows * inner_selectivity(graph, sources, own) *
		   clauselist_selectivity(graph->root, others, (int) rel->relid, JOIN_INNER, NULL);
}
