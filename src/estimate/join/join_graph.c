/*
 * join_graph.c
 *    The sampled tables of one query, and the equalities that join them.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "estimate/filter/scan_sample.h"
#include "estimate/join/join_graph.h"
#include "estimate/join/join_key.h"

static StatsxJoinTable *
enter_table(StatsxJoinGraph *graph, const StatsxJoinKey *key)
{
	int *number = &graph->table_numbers[key->rel->relid];

	if (*number < 0)
	{
		if (graph->ntables == STATSX_MASK_BITS)
			return NULL;
		*number = graph->ntables++;
		graph->tables[*number] = palloc0(sizeof(StatsxJoinTable));
		graph->tables[*number]->rel = key->rel;
		graph->tables[*number]->scan = key->scan;
	}
	return graph->tables[*number];
}

AttrNumber
statsx_graph_column(const StatsxJoinTable *table, const Node *expr)
{
	ListCell *cell;

	if (IsA(expr, Var))
		return ((const Var *) expr)->varattno;
	foreach(cell, table->exprs)
		if (equal(lfirst(cell), expr))
			return (AttrNumber) (table->rel->max_attr + 1 + foreach_current_index(cell));
	return InvalidAttrNumber;
}

static void
add_class(StatsxJoinGraph *graph, const List *keys, const EquivalenceClass *origin)
{
	int class = graph->nclasses;
	ListCell *cell;

	if (list_length(keys) < 2 || class == STATSX_MASK_BITS)
		return;
	graph->origins[graph->nclasses++] = origin;
	if (origin != NULL)
		graph->inner_classes |= STATSX_BIT(class);
	foreach(cell, keys)
	{
		const StatsxJoinKey *key = lfirst(cell);
		StatsxJoinTable *table = enter_table(graph, key);

		if (table == NULL)
			continue;
		table->exprs = list_append_unique(table->exprs, key->expr);
		table->classes |= STATSX_BIT(class);
		table->attnums[class] = statsx_graph_column(table, key->expr);
	}
}

/* A class with a constant joins nothing: core turns it into a filter on each table. */
static void
add_inner_classes(StatsxJoinGraph *graph)
{
	ListCell *cell;

	foreach(cell, graph->root->eq_classes)
	{
		const EquivalenceClass *class = lfirst(cell);
		List *exprs = NIL;
		ListCell *member;

		if (class->ec_has_const || class->ec_broken || class->ec_merged != NULL ||
			bms_membership(class->ec_relids) != BMS_MULTIPLE)
			continue;
		foreach(member, class->ec_members)
			if (!((EquivalenceMember *) lfirst(member))->em_is_child)
				exprs = lappend(exprs, ((EquivalenceMember *) lfirst(member))->em_expr);
		add_class(graph,
				  statsx_equated_keys(graph->sampler, graph->root, exprs, class->ec_opfamilies,
									  class->ec_collation),
				  class);
	}
}

/* On 15, a selectivity above one marks a clause that filters have made redundant. */
static bool
is_equijoin(const RestrictInfo *rinfo)
{
	return rinfo->can_join && rinfo->mergeopfamilies != NIL && rinfo->norm_selec <= 1;
}

static void
add_outer_classes(StatsxJoinGraph *graph, const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->joininfo)
	{
		const RestrictInfo *rinfo = lfirst(cell);
		const OpExpr *equality = (OpExpr *) rinfo->clause;

		if (is_equijoin(rinfo) && !rinfo->is_pushed_down &&
			statsx_graph_class_of(graph, rinfo) == 0)
			add_class(graph,
					  statsx_equated_keys(graph->sampler, graph->root, equality->args,
										  rinfo->mergeopfamilies, equality->inputcollid),
					  NULL);
	}
}

static void
add_outputs(StatsxJoinGraph *graph, const List *keys)
{
	ListCell *cell;

	foreach(cell, keys)
	{
		const StatsxJoinKey *key = lfirst(cell);
		int t = graph->table_numbers[key->rel->relid];

		if (t < 0)
			continue;
		graph->outputs |= STATSX_BIT(t);
		graph->tables[t]->exprs = list_append_unique(graph->tables[t]->exprs, key->expr);
	}
}

/* The columns, if the table is one and nothing else is needed of it. */
static Bitmapset *
stored_columns(const StatsxJoinTable *table)
{
	Bitmapset *attnums = NULL;
	ListCell *cell;

	foreach(cell, table->exprs)
	{
		if (table->scan == NULL || !IsA(lfirst(cell), Var))
			return NULL;
		attnums = bms_add_member(attnums, lfirst_node(Var, cell)->varattno);
	}
	return attnums;
}

/* The relation drops out of the classes whose values the sampler does not know. */
static void
ask_sampler(const StatsxJoinGraph *graph, StatsxJoinTable *table)
{
	const StatsxSamples *samples =
		graph->sampler->read(graph->sampler, graph->root, table->rel, table->exprs);

	table->nsamples = samples != NULL ? samples->nstrata : 0;
	for (int s = 0; s < table->nsamples; s++)
	{
		StatsxRelSample *rel_sample = &table->rel_samples[s];

		*rel_sample = samples->strata[s];
		rel_sample->columns =
			palloc0((table->rel->max_attr + 1 + samples->ncolumns) * sizeof(StatsxSampleColumn *));
		for (int c = 1; c <= samples->ncolumns; c++)
			rel_sample->columns[statsx_graph_column(table, list_nth(table->exprs, c - 1))] =
				samples->strata[s].columns[c];
		statsx_foreach_bit(class, table->classes)
			if (rel_sample->columns[table->attnums[class]] == NULL)
				table->classes &= ~STATSX_BIT(class);
	}
}

/* A table without samples drops out of its classes. */
static void
read_table(StatsxJoinGraph *graph, StatsxJoinTable *table)
{
	const Bitmapset *attnums = stored_columns(table);

	if (attnums != NULL)
		table->nsamples = statsx_scan_rel_samples(table->scan, attnums, table->rel_samples);
	else
		ask_sampler(graph, table);
	for (int i = 0; i < table->nsamples; i++)
	{
		table->rows += statsx_rel_sample_output(&table->rel_samples[i]);
		table->tuples += table->rel_samples[i].rows;
		table->hits += table->rel_samples[i].hits;
	}
	if (table->rows <= 0 || table->classes == 0)
	{
		table->classes = 0;
		graph->table_numbers[table->rel->relid] = -1;
	}
}

StatsxJoinGraph *
statsx_join_graph(StatsxSampler *sampler, PlannerInfo *root, const List *outputs)
{
	StatsxJoinGraph *graph = palloc0(sizeof(StatsxJoinGraph));
	Size size = root->simple_rel_array_size * sizeof(int);
	bool joined = false;

	graph->root = root;
	graph->sampler = sampler;
	graph->context = CurrentMemoryContext;
	graph->nrels = root->simple_rel_array_size;
	graph->table_numbers = memset(palloc(size), -1, size);
	add_inner_classes(graph);
	for (int i = 1; i < root->simple_rel_array_size && root->join_info_list != NIL; i++)
		if (bms_is_member(i, root->all_baserels))
			add_outer_classes(graph, root->simple_rel_array[i]);
	add_outputs(graph, outputs);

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

	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	statsx_foreach_bit(t, statsx_graph_tables(graph, relids))
	{
		const StatsxJoinTable *table = graph->tables[t];
		AttrNumber attnum = statsx_graph_column(table, node);

		statsx_foreach_bit(class, table->classes)
			if (table->attnums[class] == attnum)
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

/*
 * Rows that were drawn from the source's own sample are all found in it again,
 * though they may be rare in its table.  Looked up from their side, they count right.
 */
static double
correction_for_drawn(const StatsxProbe *probe)
{
	StatsxSampleIndex *source = probe->source->index;
	StatsxSampleIndex *target = probe->target->index;

	if (!target->transient || target->relid != source->relid || source->nrows >= source->table_rows)
		return 1;
	return Min(statsx_key_map(target, source)->fanout * target->table_rows /
				   (probe->key_map->fanout * source->table_rows),
			   1);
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
		edge->corrections[j] = 1;
		edge->rate += Min(targets[j].index->nrows, to->rel_samples[j].passing->nrows) / to->tuples;
		for (int i = 0; i < from->nsamples; i++)
		{
			StatsxProbe *probe = &edge->probes[j * from->nsamples + i];
			StatsxKeyMap *key_map = statsx_key_map(sources[i].index, targets[j].index);
			double mean = key_map->fanout * to->rel_samples[j].rows / targets[j].index->table_rows;
			double share = from->rel_samples[i].rows / from->tuples;

			*probe =
				(StatsxProbe){.source = &sources[i], .target = &targets[j], .key_map = key_map};
			edge->corrections[j] = Min(edge->corrections[j], correction_for_drawn(probe));
			mean *= edge->corrections[j];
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

	Assert(classes != 0 && (source->classes & graph->tables[to]->classes & classes) == classes);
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
	*edge = (StatsxEdge){
		.from = from, .to = to, .classes = classes, .filtered_fanout = -1, .source_keys = -1};
	connect_rel_samples(edge, source, graph->tables[to]);
	source->edges = lappend(source->edges, edge);
	MemoryContextSwitchTo(caller);
	return edge;
}
