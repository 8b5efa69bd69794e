/*
 * range_join.c
 *    Estimates inequalities and range operators between two relations.
 *
 * Core takes an inequality to keep a third of all pairs, so a join on BETWEEN
 * keeps a ninth, however narrow the ranges are.  We try the operators on pairs
 * of sampled rows.  If the relations are also joined by an equality, only pairs
 * that satisfy it will do: a comment is always later than its own post.
 */
#include "postgres.h"

#include "access/transam.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "common/guard.h"
#include "estimate/join/join_key.h"
#include "estimate/relation/from_list.h"
#include "estimate/relation/range_join.h"

#define MAX_PAIRS 65536
#define ENOUGH_HITS 400
#define TIME_LIMIT_US 20000

/* Fewer pairs than this are compared at run time about as fast as we could sample them. */
#define MIN_JOIN_PAIRS 1e6

/* The same for a join that has an equality too, in the rows of its inputs. */
#define MIN_MATCHED_ROWS 20000

bool
statsx_is_range_join_clause(const PlannerInfo *root, const RestrictInfo *rinfo)
{
	const OpExpr *test = (const OpExpr *) rinfo->clause;
	RegProcedure estimator;

	if (!rinfo->can_join || rinfo->mergeopfamilies != NIL || test->opno >= FirstUnpinnedObjectId ||
		bms_num_members(bms_intersect(rinfo->clause_relids, root->all_baserels)) != 2)
		return false;
	estimator = get_oprjoin(test->opno);
	return estimator == F_SCALARLTJOINSEL || estimator == F_SCALARLEJOINSEL ||
		   estimator == F_SCALARGTJOINSEL || estimator == F_SCALARGEJOINSEL ||
		   estimator == F_NETWORKJOINSEL || type_is_range(exprType(linitial(test->args))) ||
		   type_is_range(exprType(lsecond(test->args)));
}

/* The operands that each clause takes from one of the relations, in some of its rows. */
typedef struct Side
{
	List *exprs;
	const StatsxColumnValues *columns;
	int count;
} Side;

typedef struct Comparison
{
	const List *rinfos;
	const RelOptInfo *first;
	Side sides[2];
	int rounds; /* each pairs every row of the longer side with one of the other */
	double pairs;
	double hits;
} Comparison;

static bool
starts_with(const RestrictInfo *rinfo, const RelOptInfo *rel)
{
	return bms_is_member((int) rel->relid, rinfo->left_relids);
}

static bool
pair_passes(const Comparison *comparison, FmgrInfo *functions, const int rows[2])
{
	for (int c = 0; c < list_length(comparison->rinfos); c++)
	{
		const RestrictInfo *rinfo = list_nth(comparison->rinfos, c);
		int side = !starts_with(rinfo, comparison->first);
		const StatsxColumnValues *left = &comparison->sides[side].columns[c + 1];
		const StatsxColumnValues *right = &comparison->sides[!side].columns[c + 1];

		if (left->isnull[rows[side]] || right->isnull[rows[!side]] ||
			!DatumGetBool(FunctionCall2Coll(&functions[c], ((OpExpr *) rinfo->clause)->inputcollid,
											left->values[rows[side]], right->values[rows[!side]])))
			return false;
	}
	return true;
}

static void
compare_pairs(void *arg)
{
	Comparison *comparison = arg;
	const Side *sides = comparison->sides;
	int longer = sides[1].count > sides[0].count;
	FmgrInfo *functions = palloc(list_length(comparison->rinfos) * sizeof(FmgrInfo));
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "statsx pairs", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, comparison->rinfos)
		fmgr_info(get_opcode(((OpExpr *) lfirst_node(RestrictInfo, cell)->clause)->opno),
				  &functions[foreach_current_index(cell)]);
	caller = MemoryContextSwitchTo(scratch);
	for (int round = 0; round < comparison->rounds && comparison->hits < ENOUGH_HITS; round++)
	{
		/* The rounds end with pairs of equal numbers, which in a self-join are one row. */
		int shift = comparison->rounds == 1 ? 0 : round + 1;
		int rows[2];

		for (rows[longer] = 0; rows[longer] < sides[longer].count; rows[longer]++)
		{
			rows[!longer] = (rows[longer] + shift) % sides[!longer].count;
			comparison->hits += pair_passes(comparison, functions, rows);
			CHECK_FOR_INTERRUPTS();
		}
		comparison->pairs += sides[longer].count;
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

/* The side's columns are those of the samples after the first "offset". */
static bool
draw_side(Side *side, const StatsxSamples *samples, int offset)
{
	const StatsxRowId *ids;

	if (samples == NULL)
		return false;
	ids = statsx_samples_draw(samples, STATSX_MAX_TRANSIENT_ROWS, &side->count);
	side->columns = statsx_samples_at(samples, ids, side->count) + offset;
	for (int c = 1; c <= list_length(side->exprs); c++)
		if (side->columns[c].values == NULL)
			return false;
	return side->count > 0;
}

static bool
draw_any_pairs(StatsxSampler *sampler, PlannerInfo *root, RelOptInfo *a, RelOptInfo *b,
			   Comparison *comparison)
{
	Side *sides = comparison->sides;
	double share = statsx_share_read(root, Min(a->rows, b->rows));

	if (a->rows * b->rows * share * share < MIN_JOIN_PAIRS ||
		!draw_side(&sides[0], sampler->read(sampler, root, a, sides[0].exprs), 0) ||
		!draw_side(&sides[1], sampler->read(sampler, root, b, sides[1].exprs), 0))
		return false;
	comparison->rounds =
		Min(MAX_PAIRS / Max(sides[0].count, sides[1].count), Min(sides[0].count, sides[1].count));
	return true;
}

static bool
draw_matched_pairs(StatsxSampler *sampler, PlannerInfo *root, const RelOptInfo *a,
				   const RelOptInfo *b, Comparison *comparison)
{
	Side *sides = comparison->sides;
	const StatsxSamples *samples;

	if ((a->rows + b->rows) * statsx_share_read(root, Min(a->rows, b->rows)) < MIN_MATCHED_ROWS ||
		Min(a->rows, b->rows) < STATSX_MIN_STAKE / 10.0)
		return false;
	samples = statsx_joined_samples(sampler, root, bms_union(a->relids, b->relids),
									list_concat_copy(sides[0].exprs, sides[1].exprs));
	comparison->rounds = 1;
	return draw_side(&sides[0], samples, 0) &&
		   draw_side(&sides[1], samples, list_length(sides[0].exprs));
}

/* An outer join's equalities are in no EquivalenceClass. */
static bool
have_equality(PlannerInfo *root, RelOptInfo *a, RelOptInfo *b)
{
	ListCell *cell;

	foreach(cell, a->joininfo)
		if (lfirst_node(RestrictInfo, cell)->mergeopfamilies != NIL &&
			bms_overlap(lfirst_node(RestrictInfo, cell)->clause_relids, b->relids))
			return true;
	foreach(cell, root->eq_classes)
	{
		const EquivalenceClass *class = lfirst(cell);

		if (!class->ec_has_const && bms_overlap(class->ec_relids, a->relids) &&
			bms_overlap(class->ec_relids, b->relids))
			return true;
	}
	return false;
}

Selectivity
statsx_range_join_selectivity(StatsxSampler *sampler, PlannerInfo *root, RelOptInfo *a,
							  RelOptInfo *b, const List *rinfos)
{
	Comparison comparison = {rinfos, .first = a};
	StatsxTimeLimit time = {.cpu_us = TIME_LIMIT_US};
	ListCell *cell;

	foreach(cell, rinfos)
	{
		const RestrictInfo *rinfo = lfirst(cell);
		Side *left = &comparison.sides[!starts_with(rinfo, a)];
		Side *right = &comparison.sides[starts_with(rinfo, a)];

		left->exprs = lappend(left->exprs, get_leftop(rinfo->clause));
		right->exprs = lappend(right->exprs, get_rightop(rinfo->clause));
	}
	if (!(have_equality(root, a, b) ? draw_matched_pairs(sampler, root, a, b, &comparison) :
									  draw_any_pairs(sampler, root, a, b, &comparison)) ||
		!statsx_guarded(compare_pairs, &comparison, &time, "compare sampled rows", InvalidOid))
		return -1;
	return Max(comparison.hits, 0.5) / comparison.pairs;
}
