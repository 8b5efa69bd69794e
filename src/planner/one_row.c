/*
 * one_row.c
 *    The budget's first question, asked of the parsed query: does a unique key bound it to one row?
 *
 * Such a statement has a budget of nothing.  Even finding its table's statistics
 * would take a twentieth of its time, so the planner's own state comes too late.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/amapi.h"
#include "access/stratnum.h"
#include "access/table.h"
#include "common/hashfn.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "common/settings.h"
#include "planner/arm.h"
#include "planner/levels.h"
#include "planner/one_row.h"
#include "planner/planning.h"

/* Reading this many pages costs more than an index scan, however few rows they are said to hold. */
#define LARGE_PAGES 128

#define MAX_COMPARISONS 4
#define KNOWN_FILTERS 64

/* Columns are bits.  The last stands for all further ones, and the first for system columns. */
#define LAST_COLUMN 63
#define COLUMN_BIT(attnum) (UINT64CONST(1) << Max(Min(attnum, LAST_COLUMN), 0))

/* The conditions of a statement that has one table, without their values. */
typedef struct Filter
{
	Oid relid;
	int ncomparisons; /* "column operator value" */
	Oid operators[MAX_COMPARISONS];
	AttrNumber attnums[MAX_COMPARISONS];
	uint64 other_columns;
} Filter;

/* What has been found of one.  It holds while statsx_cache_discards keeps this value. */
typedef struct KnownFilter
{
	Filter filter;
	uint64 discards;
	bool one_row;
	bool without_canary;
} KnownFilter;

static KnownFilter known[KNOWN_FILTERS];

static bool
add_columns(Node *node, void *arg)
{
	if (node == NULL || IsA(node, Const) || IsA(node, Param))
		return false;
	if (!IsA(node, Var))
		return expression_tree_walker(node, add_columns, arg);
	*(uint64 *) arg |= COLUMN_BIT(((Var *) node)->varattno);
	return false;
}

static bool
add_comparison(Filter *filter, const OpExpr *op)
{
	const Node *column;
	uint64 in_value = 0;

	if (list_length(op->args) != 2 || filter->ncomparisons == MAX_COMPARISONS)
		return false;
	column = linitial(op->args);
	if (IsA(column, RelabelType))
		column = (const Node *) ((const RelabelType *) column)->arg;
	add_columns(lsecond(op->args), &in_value);
	if (!IsA(column, Var) || in_value != 0 || op->inputcollid != ((const Var *) column)->varcollid)
		return false;
	filter->operators[filter->ncomparisons] = op->opno;
	filter->attnums[filter->ncomparisons++] = ((const Var *) column)->varattno;
	return true;
}

static void
add_condition(Filter *filter, Node *condition)
{
	if (!IsA(condition, OpExpr) || !add_comparison(filter, (const OpExpr *) condition))
		add_columns(condition, &filter->other_columns);
}

static bool
read_filter(const Query *query, Filter *filter)
{
	const RangeTblEntry *rte;
	Node *conditions = query->jointree->quals;
	ListCell *cell;

	if (list_length(query->rtable) != 1 || query->hasSubLinks || query->cteList != NIL ||
		conditions == NULL)
		return false;
	rte = linitial(query->rtable);
	if (rte->rtekind != RTE_RELATION || rte->relkind != RELKIND_RELATION ||
		rte->securityQuals != NIL || rte->tablesample != NULL)
		return false;
	memset(filter, 0, sizeof(Filter));
	filter->relid = rte->relid;
	if (is_andclause(conditions))
		foreach(cell, ((const BoolExpr *) conditions)->args)
			add_condition(filter, lfirst(cell));
	else
		add_condition(filter, conditions);
	return filter->ncomparisons > 0;
}

static bool
is_fixed(const Filter *filter, Relation index, int column)
{
	AttrNumber attnum = index->rd_index->indkey.values[column];

	for (int i = 0; i < filter->ncomparisons; i++)
		if (attnum > 0 && filter->attnums[i] == attnum &&
			get_op_opfamily_strategy(filter->operators[i], index->rd_opfamily[column]) ==
				BTEqualStrategyNumber)
			return true;
	return false;
}

/* The columns of a unique index that the filter fixes all of; else 0. */
static uint64
fixed_key(const Filter *filter, Relation index)
{
	uint64 key = 0;

	if (!index->rd_index->indisunique || !index->rd_index->indisvalid ||
		RelationGetIndexPredicate(index) != NIL)
		return 0;
	for (int column = 0; column < IndexRelationGetNumberOfKeyAttributes(index); column++)
	{
		if (!is_fixed(filter, index, column))
			return 0;
		key |= COLUMN_BIT(index->rd_index->indkey.values[column]);
	}
	return key;
}

/* The columns whose conditions might lead the planner to this index. */
static uint64
leading_columns(Relation index)
{
	int ncolumns = index->rd_indam->amcanorder ? 1 : IndexRelationGetNumberOfKeyAttributes(index);
	uint64 columns = 0;

	for (int column = 0; column < ncolumns; column++)
		columns |= COLUMN_BIT(index->rd_index->indkey.values[column]);
	add_columns((Node *) RelationGetIndexExpressions(index), &columns);
	add_columns((Node *) RelationGetIndexPredicate(index), &columns);
	return columns;
}

/*
 * Stock takes a value that it has not seen for as rare as a key's, and may then prefer that
 * value's index.  So there must be none.  A key of one column is rare in any index.
 */
static bool
leads_to_one_row(const Filter *filter, Relation table)
{
	uint64 filtered = filter->other_columns;
	uint64 rivals = 0;
	uint64 rare = 0;
	bool found = false;
	ListCell *cell;

	for (int i = 0; i < filter->ncomparisons; i++)
		filtered |= COLUMN_BIT(filter->attnums[i]);
	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		uint64 key = fixed_key(filter, index);

		found |= key != 0;
		if (key == 0)
			rivals |= leading_columns(index);
		else if (IndexRelationGetNumberOfKeyAttributes(index) == 1)
			rare |= key & ~COLUMN_BIT(LAST_COLUMN);
		index_close(index, NoLock);
	}
	return found && (filtered & rivals & ~rare) == 0;
}

/*
 * In a small table, stock chooses between the index and a scan of a few pages by the true size.
 * Either is cheap, but under a canary or a lock the choice must not follow a stock ANALYZE.  An
 * import stands for pages that the table need not have.
 */
static bool
stock_plans_as_well(const StatsxRelStats *rel_stats)
{
	if (rel_stats->version == NULL || rel_stats->version->header.method == STATSX_IMPORT)
		return false;
	return rel_stats->version->header.pages >= LARGE_PAGES ||
		   (!statsx_may_have_canary(rel_stats->table) &&
			!OidIsValid(rel_stats->table->config.locked_by));
}

static inline KnownFilter *
slot_of(const Filter *filter)
{
	uint32 columns = (uint32) (filter->attnums[0] * MAX_COMPARISONS + filter->ncomparisons);

	return &known[(murmurhash32(filter->relid) + columns) % KNOWN_FILTERS];
}

static inline bool
is_current(const KnownFilter *slot, const Filter *filter)
{
	return slot->discards == statsx_cache_discards &&
		   memcmp(&slot->filter, filter, sizeof(Filter)) == 0;
}

bool
statsx_reads_one_row(const Query *query)
{
	uint64 discards = statsx_cache_discards;
	const StatsxRelStats *rel_stats;
	Filter filter;
	KnownFilter *slot;

	if (!read_filter(query, &filter) || statsx_level_watch != NULL)
		return false;
	rel_stats = statsx_plan_rel_stats_by_oid(filter.relid, false);
	if (rel_stats == NULL || !stock_plans_as_well(rel_stats))
		return false;
	slot = slot_of(&filter);
	if (!is_current(slot, &filter))
	{
		Relation table = table_open(filter.relid, NoLock);
		bool one_row = !table->rd_rel->relhassubclass && leads_to_one_row(&filter, table);

		table_close(table, NoLock);
		*slot = (KnownFilter){filter, discards, one_row, !statsx_may_have_canary(rel_stats->table)};
	}
	return slot->one_row;
}

bool
statsx_known_to_read_one_row(const Query *query)
{
	Filter filter;
	const KnownFilter *slot;

	/* A forced arm must show in EXPLAIN and in the views. */
	if (!read_filter(query, &filter) || statsx_settings.canary_mode != STATSX_CANARY_AUTO)
		return false;
	slot = slot_of(&filter);
	return slot->one_row && slot->without_canary && is_current(slot, &filter);
}
