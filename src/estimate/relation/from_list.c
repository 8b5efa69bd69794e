/*
 * from_list.c
 *    Samples of the rows that a query level's FROM and WHERE produce.
 *
 * The members of a join sample show which rows go together, but they are few.
 * So if all that is asked for comes from one relation, whose rows the join
 * roughly keeps, that relation's own samples are used.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"

#include "estimate/join/join.h"
#include "estimate/join/join_key.h"
#include "estimate/join/join_size.h"
#include "estimate/relation/from_list.h"

/* A join roughly keeps a relation's rows if it changes their number by less than this factor. */
#define ROUGHLY 2

#define MIN_KNOWN_MEMBERS 50

RelOptInfo *
statsx_from_relation(PlannerInfo *root)
{
	int relid;

	/* Core takes a short cut for a SELECT without FROM. */
	if (root->all_baserels == NULL)
	{
		const List *from = root->parse->jointree->fromlist;

		return list_length(from) == 1 && IsA(linitial(from), RangeTblRef) ?
				   root->simple_rel_array[linitial_node(RangeTblRef, from)->rtindex] :
				   NULL;
	}
	if (bms_get_singleton_member(root->all_baserels, &relid))
		return find_base_rel(root, relid);
	for (int i = list_length(root->join_rel_list) - 1; i >= 0; i--)
	{
		RelOptInfo *join = list_nth(root->join_rel_list, i);

		if (bms_is_subset(root->all_baserels, join->relids))
			return join;
	}
	return NULL;
}

static const StatsxRowId *
kept_rows(const StatsxJoinSample *join, int table)
{
	for (int k = 0; k < join->nkept; k++)
		if (join->kept[k] == table)
			return join->row_ids[k];
	return NULL;
}

/* Draws by their weight from the members whose rows in these tables are all known. */
static int *
draw_known_members(const StatsxJoinSample *join, StatsxTableSet tables, int *count)
{
	double *weights = palloc(join->count * sizeof(double));
	int *members = palloc(join->count * sizeof(int));
	double total = 0;
	double passed = 0;
	int known = 0;

	for (int m = 0; m < join->count; m++)
	{
		weights[m] = join->weights[m];
		statsx_foreach_bit(t, tables)
			if (kept_rows(join, t)[m] == STATSX_UNKNOWN_ROW)
				weights[m] = 0;
		total += weights[m];
		known += weights[m] > 0;
	}
	*count = 0;
	for (int m = 0; m < join->count; m++)
		for (passed += weights[m]; *count < known && (*count + 0.5) * total / known < passed;)
			members[(*count)++] = m;
	return members;
}

static StatsxColumnValues
member_values(const StatsxJoinGraph *graph, const StatsxJoinSample *join, const StatsxJoinKey *key,
			  const int *members, int count)
{
	int t = key != NULL ? statsx_graph_table_number(graph, (int) key->rel->relid) : -1;
	StatsxRowId *ids;

	if (t < 0 || (join->tables & STATSX_BIT(t)) == 0)
		return (StatsxColumnValues){0};
	ids = palloc(count * sizeof(StatsxRowId));
	for (int i = 0; i < count; i++)
		ids[i] = kept_rows(join, t)[members[i]];
	return statsx_column_at(graph->tables[t]->rel_samples,
							statsx_graph_column(graph->tables[t], key->expr), ids, count);
}

StatsxSamples *
statsx_joined_samples(StatsxSampler *sampler, PlannerInfo *root, const Bitmapset *relids,
					  const List *exprs)
{
	StatsxSamples *samples = statsx_samples_create(list_length(exprs));
	StatsxColumnValues *columns = palloc((samples->ncolumns + 1) * sizeof(StatsxColumnValues));
	StatsxJoinKey **keys = palloc0((samples->ncolumns + 1) * sizeof(StatsxJoinKey *));
	const StatsxJoinSample *join;
	StatsxJoinGraph *graph;
	StatsxTableSet tables;
	List *outputs = NIL;
	const int *members;
	int first;
	int count;

	for (int c = 1; c <= samples->ncolumns; c++)
		if (list_nth(exprs, c - 1) != NULL &&
			(keys[c] = statsx_join_key(sampler, root, list_nth(exprs, c - 1))) != NULL)
			outputs = lappend(outputs, keys[c]);
	if (outputs == NIL || sampler->levels_left-- <= 0 ||
		(graph = statsx_join_graph(sampler, root, outputs)) == NULL)
		return NULL;
	tables = statsx_visible_tables(graph, relids);
	if ((first = statsx_next_bit(tables & graph->outputs, -1)) < 0 ||
		(tables = statsx_graph_component(graph, tables, first)) == STATSX_BIT(first))
		return NULL;

	join = statsx_join_members(graph, tables);
	members = draw_known_members(join, tables & graph->outputs, &count);
	if (count == 0 || count < Min(MIN_KNOWN_MEMBERS, join->rows / 2))
		return NULL;
	for (int c = 1; c <= samples->ncolumns; c++)
		columns[c] = member_values(graph, join, keys[c], members, count);
	statsx_samples_add(samples, columns, count, join->rows,
					   graph->tables[first]->rel_samples[0].relid);
	return samples;
}

/* The relation that the expressions read, if it is just one and no outer join can null it. */
static RelOptInfo *
only_source(PlannerInfo *root, const List *exprs)
{
	Relids relids =
		bms_int_members(pull_varnos(root, (Node *) list_copy(exprs)), root->all_baserels);
	ListCell *cell;
	int relid;

	if (!bms_get_singleton_member(relids, &relid))
		return NULL;
	foreach(cell, root->join_info_list)
	{
		const SpecialJoinInfo *special = lfirst(cell);

		if (bms_is_member(relid, special->syn_righthand) ||
			(special->jointype == JOIN_FULL && bms_is_member(relid, special->syn_lefthand)))
			return NULL;
	}
	return find_base_rel(root, relid);
}

StatsxSamples *
statsx_from_samples(StatsxSampler *sampler, PlannerInfo *root, const List *exprs)
{
	RelOptInfo *from = statsx_from_relation(root);
	StatsxSamples *samples = NULL;
	RelOptInfo *source;

	if (from == NULL)
		return NULL;
	if (IS_SIMPLE_REL(from))
		return sampler->read(sampler, root, from, exprs);
	source = only_source(root, exprs);
	if (source == NULL || from->rows > source->rows * ROUGHLY ||
		from->rows * ROUGHLY < source->rows)
		samples = statsx_joined_samples(sampler, root, from->relids, exprs);
	if (samples == NULL && source != NULL)
		samples = sampler->read(sampler, root, source, exprs);
	return statsx_samples_scale(samples, from->rows);
}
