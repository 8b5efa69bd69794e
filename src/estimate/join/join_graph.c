/*
 * join_graph.c
 *    The sampled tables of one query, and the equalities that join them.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "estimate/filter/scan_sample.h"
#include "estimate/join/join_graph.h"
#include "estimate/table/lookup.h"

/* Types of one family hash equal values alike. */
static Oid
hash_family(Oid type)
{
	type = getBaseType(type);
	if (type == INT2OID || type == INT4OID)
		return INT8OID;
	return type == VARCHAROID ? TEXTOID : type;
}

static bool
is_deterministic(Oid collation)
{
	return !OidIsValid(collation) || get_collation_isdeterministic(collation);
}

/*
 * A row found by a unique key is hardly ever in a sparse sample, and such
 * queries are too fast to afford loading one.
 */
static bool
is_candidate(const StatsxTableScan *scan)
{
	const StatsxVersion *version;

	if (scan == NULL || scan->rel->reloptkind != RELOPT_BASEREL)
		return false;
	version = scan->rel_stats->version;
	return !statsx_is_unique_lookup(scan->rel) ||
		   (version != NULL && version->header.sample_rows * 2.0 >= version->header.rows);
}

/* The columns of one prospective class. */
typedef struct Equality
{
	StatsxTableScan *const *scans;
	const List *families; /* of its operator */
	Oid collation;
	List *columns;
} Equality;

/* Adds a column, if its type's default equality is the one that the query uses. */
static void
add_column(Equality *equality, Node *node)
{
	Var *var;

	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	if (!IsA(node, Var))
		return;
	var = statsx_column_of(node, ((Var *) node)->varno);
	if (var == NULL || !is_candidate(equality->scans[var->varno]) ||
		!list_member_oid(equality->families,
						 lookup_type_cache(var->vartype, TYPECACHE_BTREE_OPFAMILY)->btree_opf))
		return;
	if (var->varcollid != equality->collation &&
		!(is_deterministic(var->varcollid) && is_deterministic(equality->collation)))
		return;
	if (equality->columns == NIL ||
		((Var *) linitial(equality->columns))->vartype == var->vartype ||
		hash_family(((Var *) linitial(equality->columns))->vartype) == hash_family(var->vartype))
		equality->columns = lappend(equality->columns, var);
}

static StatsxJoinTable *
enter_table(StatsxJoinGraph *graph, StatsxTableScan *scan)
{
	int *number = &graph->table_numbers[scan->rel->relid];

	if (*number < 0)
	{
		if (graph->ntables == STATSX_MASK_BITS)
			return NULL;
		*number = graph->ntables++;
		graph->tables[*number] = palloc0(sizeof(StatsxJoinTable));
		graph->tables[*number]->scan = scan;
	}
	return graph->tables[*number];
}

static void
add_class(StatsxJoinGraph *graph, const Equality *equality, const EquivalenceClass *origin)
{
	int class = graph->nclasses;
	ListCell *cell;

	if (list_length(equality->columns) < 2 || class == STATSX_MASK_BITS)
		return;
	graph->origins[graph->nclasses++] = origin;
	if (origin != NULL)
		graph->inner_classes |= STATSX_BIT(class);
	foreach(cell, equality->columns)
	{
		const Var *var = lfirst(cell);
		StatsxJoinTable *table = enter_table(graph, equality->scans[var->varno]);

		if (table == NULL)
			continue;
		table->classes |= STATSX_BIT(class);
		table->attnums[class] = var->varattno;
	}
}

/* A class with a constant joins nothing: core turns it into a filter on each table. */
static void
add_inner_classes(StatsxJoinGraph *graph, StatsxTableScan *const *scans)
{
	ListCell *cell;

	foreach(cell, graph->root->eq_classes)
	{
		const EquivalenceClass *class = lfirst(cell);
		Equality equality = {scans, class->ec_opfamilies, class->ec_collation, NIL};
		ListCell *member;

		if (class->ec_has_const || class->ec_broken || class->ec_merged != NULL ||
			bms_membership(class->ec_relids) != BMS_MULTIPLE)
			continue;
		foreach(member, class->ec_members)
			if (!((EquivalenceMember *) lfirst(member))->em_is_child)
				add_column(&equality, (Node *) ((EquivalenceMember *) lfirst(member))->em_expr);
		add_class(graph, &equality, class);
	}
}

/* On 15, a selectivity above one marks a clause that filters have made redundant. */
static bool
is_equijoin(const RestrictInfo *rinfo)
{
	return rinfo->can_join && rinfo->mergeopfamilies != NIL && rinfo->norm_selec <= 1;
}

static void
add_outer_classes(StatsxJoinGraph *graph, StatsxTableScan *const *scans, const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->joininfo)
	{
		const RestrictInfo *rinfo = lfirst(cell);
		Equality equality = {.scans = scans, .families = rinfo->mergeopfamilies};

		if (!is_equijoin(rinfo) || rinfo->is_pushed_down ||
			statsx_graph_class_of(graph, rinfo) != 0)
			continue;
		equality.collation = ((OpExpr *) rinfo->clause)->inputcollid;
		add_column(&equality, get_leftop(rinfo->clause));
		add_column(&equality, get_rightop(rinfo->clause));
		add_class(graph, &equality, NULL);
	}
}

/* A table without samples drops out of its classes. */
static void
read_table(StatsxJoinGraph *graph, StatsxJoinTable *table)
{
	Bitmapset *attnums = NULL;

	statsx_foreach_bit(class, table->classes)
		attnums = bms_add_member(attnums, table->attnums[class]);
	table->nsamples = statsx_scan_rel_samples(table->scan, attnums, table->rel_samples);
	for (int i = 0; i < table->nsamples; i++)
	{
		table->rows += statsx_rel_sample_output(&table->rel_samples[i]);
		table->tuples += table->rel_samples[i].rows;
		table->hits += table->rel_samples[i].hits;
	}
	if (table->rows <= 0)
	{
		table->classes = 0;
		graph->table_numbers[table->scan->rel->relid] = -1;
	}
}

StatsxJoinGraph *
statsx_join_graph(PlannerInfo *root, StatsxTableScan *const *scans)
{
	StatsxJoinGraph *graph = palloc0(sizeof(StatsxJoinGraph));
	Size size = root->simple_rel_array_size * sizeof(int);
	bool joined = false;

	graph->root = root;
	graph->context = CurrentMemoryContext;
	graph->nrels = root->simple_rel_array_size;
	graph->table_numbers = memset(palloc(size), -1, size);
	add_inner_classes(graph, scans);
	for (int i = 1; i < root->simple_rel_array_size && root->join_info_list != NIL; i++)
		if (is_candidate(scans[i]))
			add_outer_classes(graph, scans, scans[i]->rel);

	for (int t = 0; t < graph->ntables; t++)
		read_table(graph, graph->tables[t]);
	for (int t = 0; t < graph->ntables; t++)
		for (int other = 0; other < graph->ntables; other++)
		{
			StatsxClassSet shared = graph->tables[t]->classes & graph->tables[other]->classes;

			joined |= other != t && shared != 0;
			if (other != t && (shared & graph->inner_classes) != 0)
				graph->tables[t]->neighbors |= STATSX_BIT(other);
		}
	return joined ? graph : NULL;
}

StatsxTableSet
statsx_graph_tables(const StatsxJoinGraph *graph, const Bitmapset *relids)
{
	StatsxTableSet tables = 0;

	for (int relid = -1; (relid = bms_next_member(relids, relid)) >= 0;)
		if (statsx_graph_table_number(graph, relid) >= 0)
			tables |= STATSX_BIT(graph->table_numbers[relid]);
	return tables;
}

StatsxClassSet
statsx_graph_classes(const StatsxJoinGraph *graph, StatsxTableSet tables)
{
	StatsxClassSet classes = 0;

	statsx_foreach_bit(t, tables)
		classes |= graph->tables[t]->classes;
	return classes;
}

static StatsxClassSet
classes_of_column(const StatsxJoinGraph *graph, Node *node, const Bitmapset *relids)
{
	StatsxClassSet classes = 0;

	statsx_foreach_bit(t, statsx_graph_tables(graph, relids))
	{
		const StatsxJoinTable *table = graph->tables[t];
		const Var *var = statsx_column_of(node, table->scan->rel->relid);

		statsx_foreach_bit(class, var != NULL ? table->classes : 0)
			if (table->attnums[class] == var->varattno)
				classes |= STATSX_BIT(class);
	}
	return classes;
}

StatsxClassSet
statsx_graph_class_of(const StatsxJoinGraph *graph, const RestrictInfo *rinfo)
{
	if (!is_equijoin(rinfo))
		return 0;
	if (rinfo->parent_ec != NULL)
	{
		statsx_foreach_bit(class, graph->inner_classes)
			if (graph->origins[class] == rinfo->parent_ec)
				return STATSX_BIT(class);
		return 0;
	}
	return classes_of_column(graph, get_leftop(rinfo->clause), rinfo->left_relids) &
		   classes_of_column(graph, get_rightop(rinfo->clause), rinfo->right_relids) &
		   ~graph->inner_classes;
}

StatsxTableSet
statsx_graph_component(const StatsxJoinGraph *graph, StatsxTableSet tables, int table)
{
	StatsxTableSet component = STATSX_BIT(table);
	StatsxTableSet frontier = component;

	while (frontier != 0)
	{
		StatsxTableSet reached = 0;

		statsx_foreach_bit(t, frontier)
			reached |= graph->tables[t]->neighbors;
		frontier = reached & tables & ~component;
		component |= frontier;
	}
	return component;
}

/* One for each relation sample.  Edges with the same key at this end share them. */
static StatsxLookup *
table_lookups(StatsxJoinTable *table, int ncolumns, const int *classes)
{
	AttrNumber attnums[STATSX_MAX_KEY_COLUMNS];
	StatsxLookup *lookups;
	StatsxSampleIndex *index;
	ListCell *cell;

	for (int c = 0; c < ncolumns; c++)
		attnums[c] = table->attnums[classes[c]];
	index = statsx_sample_index(&table->rel_samples[0], ncolumns, attnums);
	foreach(cell, table->lookups)
		if (((StatsxLookup *) lfirst(cell))->index == index)
			return lfirst(cell);

	lookups = palloc0(table->nsamples * sizeof(StatsxLookup));
	for (int i = 0; i < table->nsamples; i++)
	{
		lookups[i].rel_sample = &table->rel_samples[i];
		lookups[i].index = statsx_sample_index(&table->rel_samples[i], ncolumns, attnums);
	}
	table->lookups = lappend(table->lookups, lookups);
	return lookups;
}

static uint64
column_rank(const StatsxJoinTable *table, int class)
{
	AttrNumber attnum = table->attnums[class];

	return (uint64) table->rel_samples[0].columns[attnum]->type.typid << 16 | attnum;
}

/* Orders a key's columns alike in every query, so that its index is built only once. */
static int
order_classes(const StatsxJoinTable *a, const StatsxJoinTable *b, StatsxClassSet set, int *classes)
{
	const StatsxJoinTable *reference = a->rel_samples[0].relid <= b->rel_samples[0].relid ? a : b;
	int count = 0;

	statsx_foreach_bit(class, set)
	{
		int i = count++;

		for (; i > 0 && column_rank(reference, classes[i - 1]) > column_rank(reference, class); i--)
			classes[i] = classes[i - 1];
		classes[i] = class;
	}
	return count;
}

static void
connect_rel_samples(StatsxEdge *edge, StatsxJoinTable *from, StatsxJoinTable *to)
{
	int classes[STATSX_MAX_KEY_COLUMNS];
	int ncolumns = order_classes(from, to, edge->classes, classes);
	const StatsxLookup *sources = table_lookups(from, ncolumns, classes);
	StatsxLookup *targets = table_lookups(to, ncolumns, classes);
	double squares = 0;

	edge->probes = palloc0(sizeof(StatsxProbe) * from->nsamples * to->nsamples);
	for (int j = 0; j < to->nsamples; j++)
	{
		edge->rate += Min(targets[j].index->nrows, to->rel_samples[j].passing->nrows) / to->tuples;
		for (int i = 0; i < from->nsamples; i++)
		{
			StatsxKeyMap *key_map = statsx_key_map(sources[i].index, targets[j].index);
			double mean = key_map->fanout * to->rel_samples[j].rows / targets[j].index->table_rows;
			double share = from->rel_samples[i].rows / from->tuples;

			edge->probes[j * from->nsamples + i] =
				(StatsxProbe){.source = &sources[i], .target = &targets[j], .key_map = key_map};
			edge->fanout += share * mean;
			squares += share * mean * mean * key_map->skew;
		}
	}
	edge->rate = Min(edge->rate, 1);
	edge->skew = Max(squares / (edge->fanout * edge->fanout), 1);
}

StatsxEdge *
statsx_graph_edge(StatsxJoinGraph *graph, int from, int to, StatsxClassSet classes)
{
	StatsxJoinTable *source = graph->tables[from];
	MemoryContext caller;
	StatsxEdge *edge;
	ListCell *cell;

	while (pg_popcount64(classes) > STATSX_MAX_KEY_COLUMNS)
		classes &= classes - 1;
	foreach(cell, source->edges)
	{
		edge = lfirst(cell);
		if (edge->to == to && edge->classes == classes)
			return edge;
	}

	caller = MemoryContextSwitchTo(graph->context);
	edge = palloc(sizeof(StatsxEdge));
	*edge = (StatsxEdge){.from = from, .to = to, .classes = classes, .filtered_fanout = -1};
	connect_rel_samples(edge, source, graph->tables[to]);
	source->edges = lappend(source->edges, edge);
	MemoryContextSwitchTo(caller);
	return edge;
}
