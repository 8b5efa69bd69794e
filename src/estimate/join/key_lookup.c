/*
 * key_lookup.c
 *    Checks the size of an expensive join by following sampled rows through unique indexes.
 *
 * Two thin samples have few keys in common, so they miss most of how one table's
 * filter favors the rows of another, and nearly all of it across a third.  But
 * most joins lead from one table to all others by unique keys.  Looking up the
 * partners of that table's sampled rows gives a uniform sample of the join
 * (Leis et al., 2017).  Each lookup serves every join that it is part of.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_am.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"

#include "estimate/index/index_probe.h"
#include "estimate/join/key_lookup.h"
#include "estimate/table/shrinkage.h"
#include "store/access.h"

#define PAGES_PER_LOOKUP 4
#define MIN_MEMBERS 30
#define MAX_MEMBERS 1000

/* More members in the join than this, for an error of 15%, are not worth their lookups. */
#define ENOUGH_HITS 40

/* The keys of rows that were deleted since the sample was taken would seem to match nothing. */
#define MIN_SURVIVING_SHARE 0.8

/* The values that the members have in one class. */
typedef struct ClassValues
{
	StatsxType type;
	Datum *values;
	bool *isnull;
} ClassValues;

/* What the members found in one table. */
typedef struct Reached
{
	StatsxTableSet path;   /* the tables that led here, and this one */
	StatsxRowSet *passing; /* members that passed all their filters; NULL if the probe failed */
	ClassValues *classes[STATSX_MASK_BITS]; /* of those tables */
} Reached;

/* The sampled rows of one table that are followed, its members. */
typedef struct Origin
{
	int table;
	int count;
	Reached *reached[STATSX_MASK_BITS];
} Origin;

typedef struct StatsxKeyLookups
{
	int members; /* the most for an origin; 0 if the query deserves none */
	Origin *origins[STATSX_MASK_BITS];
} StatsxKeyLookups;

/* How the tables of a join are reached from one of them. */
typedef struct Route
{
	StatsxTableSet tables;
	int nsteps;
	struct
	{
		int from;
		int to;
		const IndexOptInfo *index;
	} steps[STATSX_MASK_BITS];
} Route;

/* Not a subquery, nor a table that is joined on an expression. */
static bool
is_joined_by_columns(const StatsxJoinTable *table)
{
	statsx_foreach_bit(class, table->classes)
		if (table->attnums[class] > table->rel->max_attr)
			return false;
	return table->scan != NULL;
}

static int
class_of_column(const StatsxJoinTable *table, StatsxClassSet classes, int attnum)
{
	statsx_foreach_bit(class, classes & table->classes)
		if (table->attnums[class] == attnum)
			return class;
	return -1;
}

static bool
is_fixed_by_filter(const StatsxJoinTable *table, int attnum)
{
	ListCell *cell;

	foreach(cell, table->scan->clauses)
		if (((StatsxClause *) lfirst(cell))->one_value &&
			bms_is_member(attnum, ((StatsxClause *) lfirst(cell))->attnums))
			return true;
	return false;
}

/* An index that finds at most one row for the values of these classes. */
static const IndexOptInfo *
unique_index(const StatsxJoinTable *table, StatsxClassSet classes)
{
	ListCell *cell;

	if (!is_joined_by_columns(table))
		return NULL;
	foreach(cell, table->rel->indexlist)
	{
		const IndexOptInfo *index = lfirst(cell);
		bool usable = index->unique && index->relam == BTREE_AM_OID && index->indpred == NIL;
		bool joined = false;

		for (int c = 0; usable && c < index->nkeycolumns; c++)
		{
			if (class_of_column(table, classes, index->indexkeys[c]) >= 0)
				joined = true;
			else
				usable = is_fixed_by_filter(table, index->indexkeys[c]);
		}
		if (usable && joined)
			return index;
	}
	return NULL;
}

/* Reaches as many of the tables as it can.  One that would close a cycle stays out. */
static void
find_route(const StatsxJoinGraph *graph, int origin, StatsxTableSet tables, Route *route)
{
	StatsxClassSet known[STATSX_MASK_BITS];

	route->tables = STATSX_BIT(origin);
	route->nsteps = 0;
	known[origin] = graph->tables[origin]->classes & graph->inner_classes;
	for (int next = -1; next < route->nsteps; next++)
	{
		int from = next < 0 ? origin : route->steps[next].to;

		statsx_foreach_bit(to, tables & ~route->tables)
		{
			const StatsxJoinTable *table = graph->tables[to];
			StatsxClassSet own = table->classes & graph->inner_classes;
			const IndexOptInfo *index = own & known[from] ? unique_index(table, known[from]) : NULL;

			if (index == NULL || (own & statsx_graph_classes(graph, route->tables) & ~known[from]))
				continue;
			route->steps[route->nsteps].from = from;
			route->steps[route->nsteps].to = to;
			route->steps[route->nsteps++].index = index;
			route->tables |= STATSX_BIT(to);
			known[to] = known[from] | own;
		}
	}
}

/* Does it come to a filter in or behind a table whose sample lacks most keys? */
static bool
may_add_knowledge(const StatsxJoinGraph *graph, const Route *route)
{
	StatsxTableSet obscured = 0;

	for (int s = 0; s < route->nsteps; s++)
	{
		const StatsxJoinTable *table = graph->tables[route->steps[s].to];

		if ((obscured & STATSX_BIT(route->steps[s].from)) == 0 &&
			table->rel_samples[0].passing->nrows * 2.0 >= table->rel_samples[0].rows)
			continue;
		if (table->rel->baserestrictinfo != NIL)
			return true;
		obscured |= STATSX_BIT(route->steps[s].to);
	}
	return false;
}

static bool
may_be_origin(const StatsxJoinTable *table)
{
	if (!is_joined_by_columns(table))
		return false;
	for (int i = 0; i < table->nsamples; i++)
		if (table->rel_samples[i].rows <
			MIN_SURVIVING_SHARE * table->rel_samples[i].version->header.rows)
			return false;
	return table->hits >= MIN_MEMBERS;
}

static StatsxTableSet
all_tables(const StatsxJoinGraph *graph)
{
	return ~UINT64CONST(0) >> (STATSX_MASK_BITS - graph->ntables);
}

/* The members that it takes to get enough past all filters, if those are independent. */
static double
members_wanted(const StatsxJoinGraph *graph, int origin)
{
	double members = ENOUGH_HITS;
	Route route;

	find_route(graph, origin, all_tables(graph), &route);
	for (int s = 0; s < route.nsteps && members < MAX_MEMBERS; s++)
		members *=
			graph->tables[route.steps[s].to]->tuples / graph->tables[route.steps[s].to]->rows;
	return Max(members, 2 * ENOUGH_HITS);
}

/* Divides the budget among the lookups that the query's joins may need. */
static int
members_per_origin(const StatsxJoinGraph *graph)
{
	int nsteps = 0;
	int members;
	Route route;

	if (graph->budget == NULL)
		return 0;
	for (int t = 0; t < graph->ntables; t++)
	{
		if (!may_be_origin(graph->tables[t]))
			continue;
		find_route(graph, t, all_tables(graph), &route);
		if (may_add_knowledge(graph, &route))
			nsteps += route.nsteps;
	}
	if (nsteps == 0)
		return 0;
	members =
		statsx_allowed_pages(graph->budget, STATSX_PROBE_JOIN_KEYS) / PAGES_PER_LOOKUP / nsteps;
	return members >= MIN_MEMBERS ? Min(members, MAX_MEMBERS) : 0;
}

static ClassValues *
allocate_values(const StatsxType *type, int count)
{
	ClassValues *values = palloc(sizeof(ClassValues));

	*values = (ClassValues){*type, palloc0(count * sizeof(Datum)), palloc(count * sizeof(bool))};
	memset(values->isnull, true, count * sizeof(bool));
	return values;
}

/* Any prefix of a sample is uniform.  The members of several stand for equally many rows. */
static int
choose_members(const StatsxJoinTable *table, StatsxClassSet classes, int sample, int count,
			   uint16 *rows)
{
	const StatsxRelSample *rel_sample = &table->rel_samples[sample];
	StatsxRowSet *passing = statsx_rowset_copy(rel_sample->passing);

	statsx_foreach_bit(class, classes)
		statsx_rowset_truncate(passing, rel_sample->columns[table->attnums[class]]->nrows);
	return statsx_rowset_list(
		passing, (int) (count * (statsx_rel_sample_output(rel_sample) / table->rows)), rows);
}

static Origin *
make_origin(const StatsxJoinGraph *graph, int t, int limit)
{
	const StatsxJoinTable *table = graph->tables[t];
	StatsxClassSet classes = table->classes & graph->inner_classes;
	Origin *origin = palloc0(sizeof(Origin));
	Reached *start = palloc0(sizeof(Reached));
	uint16 *rows = palloc(limit * sizeof(uint16));

	statsx_foreach_bit(class, classes)
		start->classes[class] =
			allocate_values(&table->rel_samples[0].columns[table->attnums[class]]->type, limit);
	for (int i = 0; i < table->nsamples; i++)
	{
		int count = choose_members(table, classes, i, Min(limit, table->hits), rows);

		for (int m = 0; m < count && origin->count < limit; m++, origin->count++)
			statsx_foreach_bit(class, classes)
			{
				const StatsxSampleColumn *column =
					table->rel_samples[i].columns[table->attnums[class]];
				int code = column->codes[rows[m]];

				start->classes[class]->isnull[origin->count] = code == column->nvalues;
				if (code < column->nvalues)
					start->classes[class]->values[origin->count] = column->values[code];
			}
	}
	start->path = STATSX_BIT(t);
	start->passing = statsx_rowset_full(origin->count);
	origin->table = t;
	origin->reached[t] = start;
	return origin;
}

static Var *
make_column(const StatsxJoinTable *table, int class)
{
	const StatsxType *type = &table->rel_samples[0].columns[table->attnums[class]]->type;

	return makeVar((int) table->rel->relid, table->attnums[class], type->typid, -1, type->collation,
				   0);
}

/* One step of a route, as it is taken. */
typedef struct Step
{
	const StatsxJoinTable *table;
	const Reached *from;
	StatsxClassSet classes; /* the table's inner ones, which the probe returns in this order */
	int key_classes[INDEX_MAX_KEYS];
	StatsxProbeKeys keys;
	int *members; /* that the keys belong to */
} Step;

static bool
describe_keys(Step *step, const IndexOptInfo *index)
{
	StatsxClassSet known = 0;

	statsx_foreach_bit(class, step->classes)
		known |= step->from->classes[class] != NULL ? STATSX_BIT(class) : 0;
	for (int c = 0; c < index->nkeycolumns; c++)
	{
		int class = class_of_column(step->table, known, index->indexkeys[c]);
		Oid type;
		Oid equality;

		if (class < 0)
			continue;
		type = getBaseType(step->from->classes[class]->type.typid);
		if (IsBinaryCoercible(type, index->opcintype[c]))
			type = index->opcintype[c];
		equality = get_opfamily_member(index->opfamily[c], index->opcintype[c], type,
									   BTEqualStrategyNumber);
		if (!OidIsValid(equality))
			return false;
		step->key_classes[list_length(step->keys.columns)] = class;
		step->keys.columns = lappend(step->keys.columns, make_column(step->table, class));
		step->keys.equalities = lappend_oid(step->keys.equalities, equality);
	}
	return step->keys.columns != NIL;
}

static void
gather_keys(Step *step)
{
	int width = list_length(step->keys.columns);
	int nrows = step->from->passing->nrows;
	Datum *values = palloc(nrows * width * sizeof(Datum));

	step->members = palloc(nrows * sizeof(int));
	step->keys.values = values;
	for (int m = 0; m < nrows; m++)
	{
		bool usable = statsx_rowset_has(step->from->passing, m);

		for (int c = 0; usable && c < width; c++)
		{
			const ClassValues *class = step->from->classes[step->key_classes[c]];

			usable = !class->isnull[m];
			values[step->keys.count * width + c] = class->values[m];
		}
		if (usable)
			step->members[step->keys.count++] = m;
	}
}

/* Two tables may share more than the key, as they do a tenant's id. */
static void
keep_equal(StatsxRowSet *passing, const ClassValues *a, const ClassValues *b)
{
	StatsxOps *a_ops = statsx_ops_create(&a->type);
	StatsxOps *b_ops = statsx_ops_create(&b->type);

	for (int m = 0; m < passing->nrows; m++)
		if (statsx_rowset_has(passing, m) &&
			(a->isnull[m] || b->isnull[m] ||
			 a_ops->hash(a_ops, a->values[m]) != b_ops->hash(b_ops, b->values[m])))
			statsx_rowset_remove(passing, m);
}

/* Members beyond the last key that was looked up drop out of the sample. */
static void
note_results(const Step *step, const StatsxIndexProbe *probe, Reached *reached)
{
	int nrows = probe->keys_done < step->keys.count ? step->members[probe->keys_done] :
													  step->from->passing->nrows;
	int width = list_length(probe->outputs);
	int position = 0;

	reached->passing = statsx_rowset_empty(nrows);
	statsx_foreach_bit(class, step->classes)
	{
		const StatsxJoinTable *table = step->table;
		ClassValues *found =
			allocate_values(&table->rel_samples[0].columns[table->attnums[class]]->type, nrows);

		for (int k = 0, row = 0; k < probe->keys_done; row += probe->key_rows[k++])
		{
			if (probe->key_rows[k] == 0)
				continue;
			if (position == 0)
				statsx_rowset_add(reached->passing, step->members[k]);
			found->values[step->members[k]] = probe->values[row * width + position];
			found->isnull[step->members[k]] = probe->isnull[row * width + position];
		}
		if (reached->classes[class] != NULL)
			keep_equal(reached->passing, reached->classes[class], found);
		else
			reached->classes[class] = found;
		position++;
	}
}

/* An index's owner can tell which keys were looked up, so a view's right to them is not enough. */
static bool
may_see_keys(const StatsxJoinTable *origin)
{
	Bitmapset *attnums = NULL;

	statsx_foreach_bit(class, origin->classes)
		attnums = bms_add_member(attnums, origin->attnums[class]);
	return statsx_may_see_columns(statsx_scan_table(origin->scan), attnums);
}

/*
 * Which rows a function is called on tells it the keys in the origin's sample,
 * deleted rows included.  So as in safety.c, that is for the origin's owner.
 */
static bool
list_clauses(const StatsxJoinTable *origin, const StatsxJoinTable *table, List **clauses)
{
	ListCell *cell;

	foreach(cell, table->scan->clauses)
	{
		const StatsxClause *clause = lfirst(cell);

		if (clause->predicate == NULL &&
			!statsx_may_see_sampled_rows(statsx_scan_table(origin->scan)))
			return false;
		*clauses = lappend(*clauses, clause->expr);
	}
	return true;
}

static Reached *
take_step(const StatsxJoinGraph *graph, const Origin *origin, const Reached *from, int to,
		  const IndexOptInfo *index)
{
	const StatsxJoinTable *table = graph->tables[to];
	Step step = {.table = table, .from = from, .classes = table->classes & graph->inner_classes};
	StatsxIndexProbe probe = {.root = graph->root,
							  .rel = table->rel,
							  .keys = &step.keys,
							  .max_rows = origin->count,
							  .max_pages =
								  statsx_allowed_pages(graph->budget, STATSX_PROBE_JOIN_KEYS)};
	Reached *reached = memcpy(palloc(sizeof(Reached)), from, sizeof(Reached));

	reached->path |= STATSX_BIT(to);
	reached->passing = NULL;
	if (!may_see_keys(graph->tables[origin->table]) ||
		!list_clauses(graph->tables[origin->table], table, &probe.clauses) ||
		!describe_keys(&step, index))
		return reached;
	gather_keys(&step);
	statsx_foreach_bit(class, step.classes)
		probe.outputs = lappend(probe.outputs, make_column(table, class));
	if (statsx_index_probe(&probe))
		note_results(&step, &probe, reached);
	statsx_spend_pages(graph->budget, probe.pages);
	return reached;
}

/* The members that are in the join; NULL if that cannot be told. */
static StatsxRowSet *
follow_route(const StatsxJoinGraph *graph, Origin *origin, const Route *route)
{
	StatsxRowSet *passing = statsx_rowset_full(origin->count);

	for (int s = 0; s < route->nsteps; s++)
	{
		const Reached *from = origin->reached[route->steps[s].from];
		int to = route->steps[s].to;

		if (origin->reached[to] == NULL)
			origin->reached[to] = take_step(graph, origin, from, to, route->steps[s].index);
		if (origin->reached[to]->passing == NULL ||
			origin->reached[to]->path != (from->path | STATSX_BIT(to)))
			return NULL;
		statsx_rowset_intersect(passing, origin->reached[to]->passing);
	}
	return passing;
}

/* Of the tables that reach all others, the one with the fewest rows has most of them in the join. */
static int
choose_origin(const StatsxJoinGraph *graph, StatsxTableSet tables, Route *route)
{
	int best = -1;

	statsx_foreach_bit(t, tables)
	{
		if (!may_be_origin(graph->tables[t]) ||
			(best >= 0 && graph->tables[t]->rows >= graph->tables[best]->rows))
			continue;
		find_route(graph, t, tables, route);
		if (route->tables == tables)
			best = t;
	}
	if (best >= 0)
		find_route(graph, best, tables, route);
	return best;
}

static double
look_up_join(StatsxJoinGraph *graph, StatsxTableSet tables, double expected)
{
	StatsxKeyLookups *lookups = graph->key_lookups;
	Route route;
	int t = choose_origin(graph, tables, &route);
	StatsxRowSet *passing;
	double share;
	double weight;

	if (t < 0 || !may_add_knowledge(graph, &route))
		return expected;
	if (lookups->origins[t] == NULL)
		lookups->origins[t] =
			make_origin(graph, t, (int) Min(lookups->members, members_wanted(graph, t)));
	passing = follow_route(graph, lookups->origins[t], &route);
	if (passing == NULL || passing->nrows < MIN_MEMBERS)
		return expected;

	share = (double) statsx_rowset_count(passing) / passing->nrows;
	weight = graph->tables[t]->rows / passing->nrows;
	pfree(passing);
	return statsx_reconcile(expected, share * graph->tables[t]->rows, weight * Max(1 - share, 0.1));
}

double
statsx_look_up_join(StatsxJoinGraph *graph, StatsxTableSet tables, double expected)
{
	MemoryContext caller = MemoryContextSwitchTo(graph->context);

	if (graph->key_lookups == NULL)
	{
		graph->key_lookups = palloc0(sizeof(StatsxKeyLookups));
		graph->key_lookups->members = members_per_origin(graph);
	}
	if (graph->key_lookups->members > 0)
		expected = look_up_join(graph, tables, expected);
	MemoryContextSwitchTo(caller);
	return expected;
}
