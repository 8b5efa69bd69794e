/*
 * recursion.c
 *    Follows a recursive CTE through an index, to see whether it ends soon.
 *
 * Core expects ten rounds, each of ten times the first rows with the average
 * number of children.  Most nodes of a tree have few descendants or none, and no
 * statistics tell which.  So where core expects many rows, we look the keys up
 * round by round.  If that ends within a few pages, they are the CTE's sample.
 * Of a large round only some keys are followed, and stand for the others, as in
 * Knuth's estimate of the size of a search tree.
 *
 * Conditions other than the keys and the table's own filter are left out, so
 * the count is rather too high.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "common/hashfn.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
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

/* Of one round: the keys that are looked up, and the rows that are kept and counted. */
#define ROUND_KEYS 32
#define ROUND_ROWS 128
#define ROUND_COUNT 50000

#define MAX_ROWS 1024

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
	StatsxSampler *sampler;
	StatsxBudget *budget;
	int pages_left;
	RelOptInfo *table;
	StatsxProbeKeys keys; /* the table's side of the join */
	List *links;		  /* the work table's, as Vars */
	bool distinct;
	List *seen; /* if so, the hashes of the keys */

	int ncolumns;
	StatsxColumnValues *columns; /* the rows so far; only the links are known */
	int count;
	double weight; /* the rows that each of the last round stands for */
	double total;  /* that all stand for */
} Search;

PlannerInfo *
statsx_recursion_level(const PlannerInfo *root, const RangeTblEntry *rte)
{
	for (Index up = 1; root != NULL && up < rte->ctelevelsup; up++)
		root = root->parent_root;
	return root != NULL && root->hasRecursion ? unconstify(PlannerInfo *, root) : NULL;
}

/* Does the level return a row for each one of an inner join?  DISTINCT is taken to keep most. */
static bool
only_projects(const PlannerInfo *root)
{
	const Query *query = root->parse;

	return root->join_info_list == NIL && !query->hasAggs && !query->hasTargetSRFs &&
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

/* Does each row of the other relations find one of this table at most? */
static bool
is_joined_by_key(const PlannerInfo *root, RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, root->eq_classes)
	{
		Oid type;
		const Var *column = column_in(lfirst(cell), rel, &type);

		if (column != NULL && list_length(((EquivalenceClass *) lfirst(cell))->ec_members) > 1 &&
			has_unique_index(rel, column->varattno))
			return true;
	}
	return false;
}

static bool
others_are_joined_by_key(PlannerInfo *root, Relids others)
{
	for (int relid = -1; (relid = bms_next_member(others, relid)) >= 0;)
		if (!is_joined_by_key(root, find_base_rel(root, relid)))
			return false;
	return true;
}

/* False unless the work table is joined to one table, and any others only add columns to it. */
static bool
find_links(Search *search, PlannerInfo *root, const RelOptInfo *work_table)
{
	Relids others = bms_difference(root->all_baserels, work_table->relids);
	ListCell *cell;

	if (!only_projects(root))
		return false;
	search->ncolumns = work_table->max_attr;
	for (int relid = -1; (relid = bms_next_member(others, relid)) >= 0;)
	{
		search->table = find_base_rel(root, relid);
		if (search->table->indexlist == NIL ||
			!others_are_joined_by_key(root, bms_difference(others, search->table->relids)))
			continue;
		search->columns = palloc0((search->ncolumns + 1) * sizeof(StatsxColumnValues));
		foreach(cell, root->eq_classes)
			add_link(search, lfirst(cell), work_table);
		if (search->links != NIL)
			return true;
	}
	return false;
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

/* The expression, or a column of the relation that the level equates with it; else NULL. */
static Node *
in_terms_of(PlannerInfo *root, const RelOptInfo *rel, Node *expr)
{
	ListCell *cell;

	if (bms_is_subset(pull_varnos(root, expr), rel->relids))
		return expr;
	foreach(cell, IsA(expr, Var) ? root->eq_classes : NIL)
	{
		Oid type;
		Var *own = column_in(lfirst(cell), rel, &type);

		if (own != NULL && own->vartype == exprType(expr) &&
			equal(expr,
				  column_in(lfirst(cell), root->simple_rel_array[((Var *) expr)->varno], &type)))
			return (Node *) own;
	}
	return NULL;
}

/* What a level puts in the links.  NIL unless the relation has those values. */
static List *
link_outputs(const Search *search, PlannerInfo *root, const RelOptInfo *rel)
{
	List *outputs = NIL;
	ListCell *cell;

	foreach(cell, search->links)
	{
		const Var *link = lfirst(cell);
		const TargetEntry *entry = get_tle_by_resno(root->parse->targetList, link->varattno);
		Node *output = entry != NULL ? in_terms_of(root, rel, (Node *) entry->expr) : NULL;

		if (output == NULL || exprType(output) != link->vartype)
			return NIL;
		outputs = lappend(outputs, output);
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
	search->total += search->weight;
}

/* The filter, with the values of its subqueries where those were looked up. */
static List *
known_clauses(const Search *search, const PlannerInfo *root, const RelOptInfo *rel)
{
	const StatsxTableScan *scan = search->sampler->table_scan(root, rel);

	if (scan != NULL && scan->known_filter != NIL)
		return scan->known_filter;
	return extract_actual_clauses(rel->baserestrictinfo, false);
}

static bool
run_probe(Search *search, StatsxIndexProbe *probe)
{
	bool succeeded;

	probe->max_pages = search->pages_left;
	succeeded = statsx_index_probe(probe);
	statsx_spend_pages(search->budget, probe->pages);
	search->pages_left -= probe->pages;
	return succeeded;
}

/* Adds what one level returns for the keys, which may be NULL.  False if that cannot be counted. */
static bool
probe_level(Search *search, PlannerInfo *root, RelOptInfo *rel, const StatsxProbeKeys *keys)
{
	StatsxIndexProbe all = {.root = root,
							.rel = rel,
							.clauses = known_clauses(search, root, rel),
							.keys = keys,
							.max_rows = ROUND_COUNT};
	StatsxIndexProbe first = all;
	Size width = list_length(search->links);

	first.outputs = link_outputs(search, root, rel);
	first.max_rows = Min(ROUND_ROWS, MAX_ROWS - search->count);
	if (first.outputs == NIL || !run_probe(search, &first))
		return false;
	if (!first.complete)
	{
		if (first.nrows < ROUND_ROWS || !run_probe(search, &all) || !all.complete)
			return false;
		search->weight *= (double) all.nrows / first.nrows;
	}
	for (int row = 0; row < first.nrows; row++)
		add_row(search, &first.values[row * width], &first.isnull[row * width]);
	return true;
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

	if (samples == NULL || samples->nstrata != 1 ||
		samples->strata[0].rows > samples->strata[0].passing->nrows ||
		samples->strata[0].hits > ROUND_ROWS)
		return false;
	ids = statsx_samples_draw(samples, ROUND_ROWS, &count);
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

/* A table's stored sample will not do: the probes would show the caller's code its deleted keys. */
static bool
add_first_rows(Search *search, PlannerInfo *level, RelOptInfo *operand)
{
	PlannerInfo *root = operand->subroot;
	const RelOptInfo *from;

	if (root == NULL || root->parse->setOperations != NULL ||
		(from = statsx_from_relation(root)) == NULL)
		return false;
	if (IS_SIMPLE_REL(from) && (from->rtekind == RTE_RESULT || from->rtekind == RTE_VALUES ||
								from->rtekind == RTE_FUNCTION))
		return add_listed_rows(
			search, search->sampler->read(search->sampler, level, operand, search->links));
	for (int relid = -1;
		 only_projects(root) && (relid = bms_next_member(root->all_baserels, relid)) >= 0;)
	{
		RelOptInfo *rel = find_base_rel(root, relid);

		if (others_are_joined_by_key(root, bms_difference(root->all_baserels, rel->relids)) &&
			link_outputs(search, root, rel) != NIL)
			return probe_level(search, root, rel, NULL);
	}
	return false;
}

/* Looks up evenly spaced keys of the rows from "first" on. */
static bool
add_round(Search *search, int first)
{
	int width = list_length(search->links);
	int rows = search->count - first;
	int taken = Min(rows, ROUND_KEYS);
	Datum *values = palloc((Size) taken * width * sizeof(Datum));

	search->keys.values = values;
	search->keys.count = 0;
	if (taken < rows)
		search->weight *= (double) rows / taken;
	for (int i = 0; i < taken; i++)
	{
		int row = first + i * rows / taken;
		bool isnull = false;

		for (int k = 0; k < width; k++)
		{
			values[search->keys.count * width + k] = link_column(search, k)->values[row];
			isnull |= link_column(search, k)->isnull[row];
		}
		search->keys.count += !isnull;
	}
	return search->keys.count == 0 ||
		   probe_level(search, search->budget->root, search->table, &search->keys);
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

/* Does the probe apply all that decides which rows the next round gets? */
static bool
applies_all(const Search *search, const PlannerInfo *root)
{
	for (int relid = -1; (relid = bms_next_member(root->all_baserels, relid)) >= 0;)
	{
		const RelOptInfo *rel = root->simple_rel_array[relid];

		if (rel->joininfo != NIL || (rel != search->table && rel->baserestrictinfo != NIL))
			return false;
	}
	return true;
}

static Recursion *
finish_search(const Search *search, const PlannerInfo *level, int rounds)
{
	Recursion *recursion = palloc(sizeof(Recursion));

	/* Of the rows that were not read, it is not known which are repeats. */
	double most = search->distinct ? search->count + search->table->rows : search->total;

	/* A sample never claims zero: one row of NULLs stands for none. */
	for (int k = 0; search->count == 0 && k < list_length(search->links); k++)
		link_column(search, k)->isnull[0] = true;
	*recursion = (Recursion){level, statsx_samples_create(search->ncolumns), rounds};
	statsx_samples_add(recursion->samples, search->columns, Max(search->count, 1),
					   Max(Min(search->total, most), 1), InvalidOid);
	return recursion;
}

void
statsx_follow_recursion(StatsxSampler *sampler, StatsxBudget *budget, const RelOptInfo *work_table)
{
	PlannerInfo *root = budget->root;
	PlannerInfo *level = statsx_recursion_level(root, root->simple_rte_array[work_table->relid]);
	const SetOperationStmt *operation =
		level != NULL ? (SetOperationStmt *) level->parse->setOperations : NULL;
	Search search = {sampler, budget, .weight = 1};
	double expected;
	bool exact;
	int rounds;

	if (!sampler->enabled || operation == NULL || level != root->parent_root ||
		!IsA(operation->larg, RangeTblRef) || !IsA(operation->rarg, RangeTblRef) ||
		!find_links(&search, root, work_table) ||
		(expected = expected_rows(&search, root, work_table)) < STATSX_MIN_STAKE)
		return;
	search.distinct = !operation->all;
	exact = applies_all(&search, root);
	search.pages_left = statsx_allowed_pages(budget, STATSX_PROBE_RECURSION);
	if (!exact)
		search.pages_left = Min(search.pages_left, MAX_PAGES_BEYOND);
	if (search.pages_left == 0 ||
		!add_first_rows(&search, level,
						find_base_rel(level, ((RangeTblRef *) operation->larg)->rtindex)) ||
		(rounds = add_rounds(&search)) == 0 || (!exact && search.total > expected))
		return;
	sampler->recursions = lappend(sampler->recursions, finish_search(&search, level, rounds));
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
