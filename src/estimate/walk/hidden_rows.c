/*
 * hidden_rows.c
 *    Places a visible row among the rows that a policy hides, which a scan must pass all the same.
 *
 * The whole sample would give its exact rank, and so tell about the hidden
 * values next to its own.  So core is asked for the selectivity of "column <
 * value" instead, as the role could ask for itself.  A row's block is no secret.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "estimate/filter/row_security.h"
#include "estimate/walk/hidden_rows.h"

/* Bounds on other columns may cut anywhere.  If they keep less than this, no position is known. */
#define MIN_UNBOUNDED_SHARE 0.5

static Selectivity
selectivity_of(const StatsxHiddenRows *hidden, List *clauses)
{
	return clauselist_selectivity(hidden->scan->root, clauses, 0, JOIN_INNER, NULL);
}

/* False unless core would look at the column's statistics.  Sets the error of what it finds. */
static bool
describe_column(StatsxHiddenRows *hidden)
{
	const StatsxTableScan *scan = hidden->scan;
	const StatsxColumn *column = statsx_rel_stats_column(scan->rel_stats, hidden->key.attnum);
	const TypeCacheEntry *type;
	int nbounds;

	if (column == NULL)
		return false;
	type = lookup_type_cache(column->type.typid, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	hidden->precedes = hidden->key.descending ? type->gt_opr : type->lt_opr;
	hidden->column = makeVar((int) scan->rel->relid, hidden->key.attnum, column->type.typid, -1,
							 column->type.collation, 0);
	nbounds = column->njoin_mcv < column->nmcv ? column->njoin_bounds : column->nbounds;
	if (nbounds > 1)
		hidden->error = 1.0 / (nbounds - 1);
	return OidIsValid(hidden->precedes) && get_func_leakproof(get_opcode(hidden->precedes));
}

static double
visible_rows(const StatsxWalkSamples *samples)
{
	double rows = 0;

	for (int s = 0; s < samples->count; s++)
		rows += statsx_rowset_count(samples->items[s].visited) *
				statsx_walk_sample_weight(&samples->items[s]);
	return rows;
}

StatsxHiddenRows *
statsx_hidden_rows(const StatsxTableScan *scan, const StatsxScanOrder *order, const List *bounds,
				   const StatsxWalkSamples *samples)
{
	StatsxHiddenRows *hidden;
	List *others = NIL;
	Selectivity kept;
	ListCell *cell;

	if (scan->policy == NULL || order->nkeys == 0 || statsx_policy_is_stated(scan->policy, bounds))
		return NULL;
	hidden = palloc(sizeof(StatsxHiddenRows));
	*hidden = (StatsxHiddenRows){.scan = scan, .key = order->keys[0]};
	if (hidden->key.attnum != STATSX_HEAP_ORDER && !describe_column(hidden))
		return NULL;
	foreach(cell, bounds)
	{
		Expr *clause = ((RestrictInfo *) lfirst(cell))->clause;
		int attnum;

		if (bms_get_singleton_member(statsx_columns_in((Node *) clause, scan->rel->relid),
									 &attnum) &&
			attnum == hidden->key.attnum)
			hidden->range = lappend(hidden->range, clause);
		else
			others = lappend(others, clause);
	}
	hidden->range_selectivity = selectivity_of(hidden, hidden->range);
	kept = selectivity_of(hidden, others);
	if (kept < MIN_UNBOUNDED_SHARE || hidden->range_selectivity <= 0)
		return NULL;

	hidden->visited = scan->tuples * hidden->range_selectivity * kept;
	hidden->rows = hidden->visited - visible_rows(samples);
	hidden->error = hidden->error / hidden->range_selectivity + (1 - kept);
	return hidden->rows > 0 ? hidden : NULL;
}

static Selectivity
share_within_range(const StatsxHiddenRows *hidden, Expr *clause)
{
	return selectivity_of(hidden, lappend(list_copy(hidden->range), clause)) /
		   hidden->range_selectivity;
}

static Selectivity
share_of_nulls(const StatsxHiddenRows *hidden)
{
	NullTest *test = makeNode(NullTest);

	test->arg = (Expr *) hidden->column;
	test->nulltesttype = IS_NULL;
	return hidden->range == NIL ? share_within_range(hidden, (Expr *) test) : 0;
}

static Selectivity
share_before_value(const StatsxHiddenRows *hidden, const StatsxSampleColumn *column, int code)
{
	const StatsxType *type = &column->type;
	Const *value;

	if (code == column->nvalues)
		return hidden->key.nulls_first ? 0 : 1 - share_of_nulls(hidden);
	value = makeConst(type->typid, -1, type->collation, type->len, column->values[code], false,
					  type->byval);
	return (hidden->key.nulls_first ? share_of_nulls(hidden) : 0) +
		   share_within_range(hidden, make_opclause(hidden->precedes, BOOLOID, false,
													(Expr *) hidden->column, (Expr *) value,
													InvalidOid, type->collation));
}

/* The hidden rows that precede a sampled one, which that many visible ones do. */
static double
rows_before(const StatsxHiddenRows *hidden, const StatsxSampleColumn *first_key, int row,
			double visible)
{
	int code = first_key->codes[row];
	Selectivity share;

	if (hidden->column != NULL)
		share = share_before_value(hidden, first_key, code);
	else
	{
		share = DatumGetUInt32(first_key->values[code]) / (double) Max(hidden->scan->rel->pages, 1);
		if (hidden->key.descending)
			share = 1 - share;
	}
	return Min(Max(share * hidden->visited - visible, 0), hidden->rows);
}

StatsxWalkPosition
statsx_match_position(const StatsxOrderedMatches *ordered, int match)
{
	StatsxWalkPosition position = statsx_visible_position(ordered, match);
	const StatsxSampledMatch *own = &ordered->matches[match];
	double hidden;

	if (ordered->samples->hidden == NULL)
		return position;
	hidden = rows_before(ordered->samples->hidden, ordered->columns[own->sample][0], own->row,
						 position.rows);
	position.sampled += statsx_as_sampled(ordered->samples, hidden);
	position.rows += hidden;
	return position;
}
