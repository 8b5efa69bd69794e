/*
 * recursion.c
 *    Follows a recursive CTE through an index, to see whether it ends soon.
 *
 * Core expects ten rounds, each of ten times the first rows with the average
 * number of children.  Most nodes of a tree have few descendants or none, and no
 * statistics tell which.  So where core expects many rows, we look the keys up
 * round by round.  If that ends within a few pages, they are the CTE's sample.
 *
 * Conditions other than the keys and the table's own filter are left out, so
 * the count is an upper bound.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "common/hashfn.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "estimate/index/index_probe.h"
#include "estimate/index/single_use.h"
#include "estimate/join/join_key.h"
#include "estimate/relation/from_list.h"
#include "estimate/relation/projection.h"
#include "estimate/relation/recursion.h"

/* As in cost_recursive_union(). */
#define ASSUMED_ROUNDS 10

#define MAX_ROWS 500
#define MAX_PAGES 1000

/* A condition that is left out, such as a depth, may end the query long before the probe. */
#define MAX_PAGES_BEYOND 100

/* Each takes a subtransaction. */
#define MAX_ROUNDS 32

typedef struct Recursion
{
	const PlannerInfo *level;
	StatsxSamples *samples;
	int rounds;
} Recursion;

typedef struct Search
{
	StatsxAllowance *allowance;
	int pages_left;
	RelOptInfo *table;
	StatsxProbeKeys keys; /* the table's side of the join */
	List *links;		  /* the work table's, as Vars */
	bool distinct;
	List *seen; /* if so, the hashes of the keys */

	int ncolumns;
	StatsxColumnValues *columns; /* the rows so far; only the links are known */
	int count;
} Search;

PlannerInfo *
statsx_recursion_level(const PlannerInfo *root, const RangeTblEntry *rte)
{
	for (Index up = 1; root != NULL && up < rte->ctelevelsup; up++)
		root = root->parent_root;
	return root != NULL && root->hasRecursion ? unconstify(PlannerInfo *, root) : NULL;
}

/* Does the level return no more than a row for each one of its FROM list, and about as many? */
static bool
only_projects(const Query *query)
{
	return query->setOperations == NULL && !query->hasAggs && !query->hasTargetSRFs &&
		   query->groupClause == NIL && query->groupingSets == NIL && query->limitCount == NULL &&
		   query->limitOffset == NULL;
}

/* The relation's column in the class, and the type as which it is compared; else NULL. */
static Var *
column_in(const EquivalenceClass *class, const RelOptInfo *rel, Oid *type)
{
	ListCell *cell;

	foreach(cell, class->ec_members)
	{
		const EquivalenceMember *member = lfirst(cell);
		Var *var = statsx_column_of((Node *) member->em_expr, rel->relid);

		*type = member->em_datatype;
		if (var != NULL)
			return var;
	}
	return NULL;
}

static void
add_link(Search *search, const EquivalenceClass *class, const RelOptInfo *work_table)
{
	Oid left;
	Oid right;
	Var *column = column_in(class, search->table, &left);
	Var *link = column_in(class, work_table, &right);
	StatsxType type;
	Oid equality;

	if (class->ec_has_const || column == NULL || link == NULL ||
		column->varcollid != class->ec_collation ||
		!statsx_sampled_type(link->vartype, link->varcollid, &type))
		return;
	equality =
		get_opfamily_member(linitial_oid(class->ec_opfamilies), left, right, BTEqualStrategyNumber);
	if (!OidIsValid(equality))
		return;
	search->keys.columns = lappend(search->keys.columns, column);
	search->keys.equalities = lappend_oid(search->keys.equalities, equality);
	search->links = lappend(search->links, link);
	search->columns[link->varattno] = statsx_column_values(type, MAX_ROWS);
}

/* False unless the level joins the work table to one table. */
static bool
find_links(Search *search, PlannerInfo *root, const RelOptInfo *work_table)
{
	Relids others = bms_difference(root->all_baserels, work_table->relids);
	ListCell *cell;
	int relid;

	if (!only_projects(root->parse) || root->join_info_list != NIL ||
		!bms_get_singleton_member(others, &relid) || find_base_rel(root, relid)->indexlist == NIL)
		return false;
	search->table = find_base_rel(root, relid);
	search->ncolumns = work_table->max_attr;
	search->columns = palloc0((search->ncolumns + 1) * sizeof(StatsxColumnValues));
	foreach(cell, root->eq_classes)
		add_link(search, lfirst(cell), work_table);
	return search->links != NIL;
}

/* About what core expects of the whole recursion. */
static double
expected_rows(const Search *search, PlannerInfo *root, const RelOptInfo *work_table)
{
	double keys = 1;
	ListCell *cell;

	foreach(cell, search->keys.columns)
	{
		VariableStatData data;
		bool is_default;

		examine_variable(root, lfirst(cell), 0, &data);
		keys = Max(keys, get_variable_numdistinct(&data, &is_default));
		ReleaseVariableStats(data);
	}
	return ASSUMED_ROUNDS * work_table->rows * search->table->rows / keys;
}

/* What a level puts in the links.  NIL if it has other types for them. */
static List *
link_outputs(const Search *search, const Query *query)
{
	List *outputs = NIL;
	ListCell *cell;

	foreach(cell, search->links)
	{
		const Var *link = lfirst(cell);
		const TargetEntry *entry = get_tle_by_resno(query->targetList, link->varattno);

		if (entry == NULL || exprType((Node *) entry->expr) != link->vartype)
			return NIL;
		outputs = lappend(outputs, entry->expr);
	}
	return outputs;
}

static StatsxColumnValues *
link_column(const Search *search, int link)
{
	return &search->columns[list_nth_node(Var, search->links, link)->varattno];
}

/* Of a UNION, rows are told apart by their keys alone. */
static void
add_row(Search *search, const Datum *values, const bool *isnull)
{
	uint32 hash = 0;

	for (int k = 0; k < list_length(search->links); k++)
	{
		StatsxColumnValues *column = link_column(search, k);

		column->values[search->count] = values[k];
		column->isnull[search->count] = isnull[k];
		if (search->distinct && !isnull[k])
			hash = hash_combine(hash,
								datum_image_hash(values[k], column->type.byval, column->type.len));
	}
	if (search->distinct && list_member_int(search->seen, (int) hash))
		return;
	search->seen = lappend_int(search->seen, (int) hash);
	search->count++;
}

/* Adds what one level returns for the keys, which may be NULL.  False if that was not all seen. */
static bool
probe_level(Search *search, PlannerInfo *root, RelOptInfo *rel, const StatsxProbeKeys *keys)
{
	StatsxIndexProbe probe = {.root = root,
							  .rel = rel,
							  .clauses = extract_actual_clauses(rel->baserestrictinfo, false),
							  .keys = keys,
							  .outputs = link_outputs(search, root->parse),
							  .max_rows = MAX_ROWS - search->count,
							  .max_pages = search->pages_left};
	bool complete = probe.outputs != NIL && statsx_index_probe(&probe) && probe.complete;
	Size width = list_length(search->links);

	statsx_spend_pages(search->allowance, probe.pages);
	search->pages_left -= probe.pages;
	for (int row = 0; complete && row < probe.nrows; row++)
		add_row(search, &probe.values[row * width], &probe.isnull[row * width]);
	return complete;
}

/* For a recursion that starts from constants. */
static bool
add_listed_rows(Search *search, const StatsxSamples *samples)
{
	int width = list_length(search->links);
	Datum *values = palloc(width * sizeof(Datum));
	bool *isnull = palloc(width * sizeof(bool));
	const StatsxColumnValues *columns;
	const StatsxRowId *ids;
	int count;

	if (samples == NULL || samples->nstrata != 1 || OidIsValid(samples->strata[0].relid) ||
		samples->strata[0].rows > samples->strata[0].passing->nrows ||
		samples->strata[0].hits > MAX_ROWS)
		return false;
	ids = statsx_samples_draw(samples, MAX_ROWS, &count);
	columns = statsx_samples_at(samples, ids, count) + 1;
	for (int row = 0; row < count; row++)
	{
		for (int k = 0; k < width; k++)
		{
			if (columns[k].values == NULL)
				return false;
			values[k] = columns[k].values[row];
			isnull[k] = columns[k].isnull[row];
		}
		add_row(search, values, isnull);
	}
	return count == samples->strata[0].hits;
}

static bool
add_first_rows(Search *search, StatsxSampler *sampler, PlannerInfo *level, RelOptInfo *operand)
{
	PlannerInfo *root = operand->subroot;
	RelOptInfo *from =
		root != NULL && only_projects(root->parse) ? statsx_from_relation(root) : NULL;

	if (from != NULL && IS_SIMPLE_REL(from) && from->rtekind == RTE_RELATION)
		return probe_level(search, root, from, NULL);
	return add_listed_rows(search, sampler->read(sampler, level, operand, search->links));
}

/* Looks up the keys of the rows from "first" on. */
static bool
add_round(Search *search, int first)
{
	int width = list_length(search->links);
	Datum *values = palloc((Size) (search->count - first) * width * sizeof(Datum));

	search->keys.values = values;
	search->keys.count = 0;
	for (int row = first; row < search->count; row++)
	{
		bool isnull = false;

		for (int k = 0; k < width; k++)
		{
			values[search->keys.count * width + k] = link_column(search, k)->values[row];
			isnull |= link_column(search, k)->isnull[row];
		}
		search->keys.count += !isnull;
	}
	return search->keys.count == 0 ||
		   probe_level(search, search->allowance->root, search->table, &search->keys);
}

/* Returns the number of rounds, or 0 if the end was not reached. */
static int
add_rounds(Search *search)
{
	int first = 0;

	for (int round = 1; round <= MAX_ROUNDS; round++)
	{
		int end = search->count;

		if (!add_round(search, first))
			break;
		if (search->count == end)
			return round;
		first = end;
	}
	return 0;
}

static int
page_limit(const Search *search, const RelOptInfo *work_table)
{
	bool exact = work_table->baserestrictinfo == NIL && work_table->joininfo == NIL;

	return Min(statsx_allowed_pages(search->allowance, 0), exact ? MAX_PAGES : MAX_PAGES_BEYOND);
}

void
statsx_follow_recursion(StatsxSampler *sampler, StatsxAllowance *allowance,
						const RelOptInfo *work_table)
{
	PlannerInfo *root = allowance->root;
	PlannerInfo *level = statsx_recursion_level(root, root->simple_rte_array[work_table->relid]);
	const SetOperationStmt *operation =
		level != NULL ? (SetOperationStmt *) level->parse->setOperations : NULL;
	Search search = {.allowance = allowance};
	Recursion *recursion;
	int rounds;

	if (!sampler->enabled || operation == NULL || level != root->parent_root ||
		!IsA(operation->larg, RangeTblRef) || !IsA(operation->rarg, RangeTblRef) ||
		!find_links(&search, root, work_table) ||
		expected_rows(&search, root, work_table) < STATSX_MIN_STAKE)
		return;
	search.distinct = !operation->all;
	search.pages_left = page_limit(&search, work_table);
	if (search.pages_left == 0 ||
		!add_first_rows(&search, sampler, level,
						find_base_rel(level, ((RangeTblRef *) operation->larg)->rtindex)) ||
		(rounds = add_rounds(&search)) == 0)
		return;

	/* A sample never claims zero: one row of NULLs stands for none. */
	for (int k = 0; search.count == 0 && k < list_length(search.links); k++)
		link_column(&search, k)->isnull[0] = true;
	search.count = Max(search.count, 1);

	recursion = palloc(sizeof(Recursion));
	*recursion = (Recursion){level, statsx_samples_create(search.ncolumns), rounds};
	statsx_samples_add(recursion->samples, search.columns, search.count, search.count, InvalidOid);
	sampler->recursions = lappend(sampler->recursions, recursion);
	statsx_plan_for_single_use(root);
}

StatsxSamples *
statsx_recursion_samples(const StatsxSampler *sampler, const PlannerInfo *level, bool work_table)
{
	ListCell *cell;

	foreach(cell, sampler->recursions)
	{
		const Recursion *recursion = lfirst(cell);
		StatsxSamples *samples;

		if (recursion->level != level)
			continue;
		samples = palloc(sizeof(StatsxSamples));
		*samples = *recursion->samples;
		return statsx_samples_scale(samples, statsx_samples_rows(samples) /
												 (work_table ? recursion->rounds : 1));
	}
	return NULL;
}
