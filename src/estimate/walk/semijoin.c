/*
 * semijoin.c
 *    Finds the sampled rows of one table that survive a query's joins.
 *
 * The inner joins and semi-joins are taken as a tree with that table at its root.
 * A row survives if each child has a sampled row with its key, which passes that
 * table's filter and survives in turn.  Most partners are not in the samples, so
 * this finds only a random part of the survivors; but that lies where all do.
 *
 * An anti-join needs proof that there is no partner: a sample of the whole
 * table, or a key far outside the range of the sampled ones.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "estimate/walk/semijoin.h"
#include "estimate/walk/spread.h"

/* A table that lets this share of the rows pass cannot hold a scan up for long. */
#define MOST_ROWS 0.9

/* A sample with this share of a table's rows shows which keys the table lacks. */
#define WHOLE_TABLE 0.99

/* A range of n sampled keys is widened at each end by this many times 1/n of its width. */
#define RANGE_MARGIN 5

typedef enum Outcome
{
	NOT_TRIED,
	DROPPED,
	SURVIVES
} Outcome;

/* A join as seen from one sample of its source. */
typedef struct Source
{
	StatsxSampleIndex *index; /* NULL until it is used */
	const uint16 *partners[STATSX_MAX_REL_SAMPLES];
	uint8 *outcomes; /* by key */
} Source;

typedef struct Join
{
	const StatsxJoinTable *target;
	List *children; /* Join */
	bool sparse;	/* most rows of the target are not sampled */
	bool complete;	/* all are */
	int ncolumns;
	AttrNumber source_attnums[STATSX_MAX_KEY_COLUMNS];
	AttrNumber target_attnums[STATSX_MAX_KEY_COLUMNS];
	const StatsxSampleIndex *indexes[STATSX_MAX_REL_SAMPLES]; /* of the target */
	Source sources[STATSX_MAX_REL_SAMPLES];
} Join;

static Join *
make_join(const StatsxJoinGraph *graph, const StatsxEdge *edge, List *children)
{
	Join *join = palloc0(sizeof(Join));

	join->target = graph->tables[edge->to];
	join->children = children;
	join->sparse = edge->rate < 0.5;
	join->complete = edge->rate >= WHOLE_TABLE;
	statsx_foreach_bit(class, edge->classes)
	{
		join->source_attnums[join->ncolumns] = graph->tables[edge->from]->attnums[class];
		join->target_attnums[join->ncolumns++] = join->target->attnums[class];
	}
	return join;
}

/* By Cauchy and Schwarz, at least 1 / skew of the rows have a partner. */
static bool
may_drop_rows(const StatsxJoinGraph *graph, const StatsxEdge *edge)
{
	const StatsxJoinTable *target = graph->tables[edge->to];

	return target->rows < MOST_ROWS * target->tuples || 1 / edge->skew < MOST_ROWS;
}

static List *
joins_from(StatsxJoinGraph *graph, int from, StatsxClassSet classes, StatsxTableSet *reached)
{
	StatsxTableSet targets = graph->tables[from]->neighbors & ~*reached;
	List *joins = NIL;

	*reached |= targets;
	statsx_foreach_bit(to, targets)
	{
		StatsxClassSet target_classes = graph->tables[to]->classes & graph->inner_classes;
		const StatsxEdge *edge;
		List *children;

		if ((classes & target_classes) == 0)
			continue;
		edge = statsx_graph_edge(graph, from, to, classes & target_classes);
		children = joins_from(graph, to, target_classes, reached);
		if (children != NIL || may_drop_rows(graph, edge))
			joins = lappend(joins, make_join(graph, edge, children));
	}
	return joins;
}

/* A walk's samples hold the table's columns, and no expressions. */
static StatsxClassSet
classes_of_columns(const StatsxJoinTable *table)
{
	StatsxClassSet classes = 0;

	statsx_foreach_bit(class, table->classes)
		if (table->attnums[class] <= table->rel->max_attr)
			classes |= STATSX_BIT(class);
	return classes;
}

List *
statsx_restricting_joins(StatsxJoinGraph *graph, int table)
{
	StatsxTableSet reached = STATSX_BIT(table);

	return joins_from(graph, table, classes_of_columns(graph->tables[table]), &reached);
}

List *
statsx_anti_joins(StatsxJoinGraph *graph, int table)
{
	StatsxClassSet classes = classes_of_columns(graph->tables[table]) & ~graph->inner_classes;
	List *joins = NIL;
	ListCell *cell;

	foreach(cell, graph->root->join_info_list)
	{
		const SpecialJoinInfo *special = lfirst(cell);
		int to;

		if (special->jointype != JOIN_ANTI ||
			!bms_get_singleton_member(special->syn_righthand, &to))
			continue;
		to = statsx_graph_table_number(graph, to);
		if (to >= 0 && to != table && (classes & graph->tables[to]->classes) != 0)
			joins = lappend(
				joins,
				make_join(graph,
						  statsx_graph_edge(graph, table, to, classes & graph->tables[to]->classes),
						  NIL));
	}
	return joins;
}

Bitmapset *
statsx_semijoin_columns(const List *joins)
{
	Bitmapset *attnums = NULL;
	ListCell *cell;

	foreach(cell, joins)
	{
		const Join *join = lfirst(cell);

		for (int c = 0; c < join->ncolumns; c++)
			attnums = bms_add_member(attnums, join->source_attnums[c]);
	}
	return attnums;
}

static void
prepare_source(Join *join, Source *source, const StatsxRelSample *rel_sample)
{
	source->index = statsx_sample_index(rel_sample, join->ncolumns, join->source_attnums);
	source->outcomes = palloc0(source->index->nkeys);
	for (int t = 0; t < join->target->nsamples; t++)
	{
		StatsxKeyMap *key_map;

		join->indexes[t] = statsx_sample_index(&join->target->rel_samples[t], join->ncolumns,
											   join->target_attnums);
		key_map = statsx_key_map(source->index, join->indexes[t]);
		statsx_key_map_complete(key_map, source->index, join->indexes[t]);
		source->partners[t] = key_map->partners;
	}
}

static bool survives(const List *joins, const StatsxRelSample *rel_sample, int sample, int row,
					 bool once_per_key);

static bool
has_partner(const Join *join, const Source *source, int key)
{
	for (int t = 0; t < join->target->nsamples; t++)
	{
		const StatsxRelSample *rel_sample = &join->target->rel_samples[t];
		const StatsxSampleIndex *index = join->indexes[t];
		int partner = source->partners[t][key];

		if (partner == STATSX_NO_KEY)
			continue;
		for (int i = index->first[partner]; i < index->first[partner + 1]; i++)
			if (index->rows[i] < rel_sample->passing->nrows &&
				statsx_rowset_has(rel_sample->passing, index->rows[i]) &&
				survives(join->children, rel_sample, t, index->rows[i], false))
				return true;
	}
	return false;
}

/*
 * Whether a key's partner is in a sparse sample is one draw for all rows with that
 * key.  With once_per_key only the first of them survives, or they would look like a burst.
 */
static bool
survives(const List *joins, const StatsxRelSample *rel_sample, int sample, int row,
		 bool once_per_key)
{
	ListCell *cell;

	foreach(cell, joins)
	{
		Join *join = lfirst(cell);
		Source *source = &join->sources[sample];
		int key;

		if (source->index == NULL)
			prepare_source(join, source, rel_sample);
		key = row < source->index->nrows ? source->index->row_keys[row] : STATSX_NO_KEY;
		if (key == STATSX_NO_KEY ||
			(once_per_key && join->sparse && source->outcomes[key] != NOT_TRIED))
			return false;
		if (source->outcomes[key] == NOT_TRIED)
			source->outcomes[key] = has_partner(join, source, key) ? SURVIVES : DROPPED;
		if (source->outcomes[key] == DROPPED)
			return false;
	}
	return true;
}

static bool
may_miss_partners(const List *joins)
{
	ListCell *cell;

	foreach(cell, joins)
		if (((Join *) lfirst(cell))->sparse || may_miss_partners(((Join *) lfirst(cell))->children))
			return true;
	return false;
}

void
statsx_semijoin_by_rows(const List *joins, StatsxWalkSamples *samples, int max_hits)
{
	samples->thinned = may_miss_partners(joins);
	for (int s = 0; s < samples->count; s++)
	{
		StatsxWalkSample *sample = &samples->items[s];
		int hits = 0;
		int row = 0;

		CHECK_FOR_INTERRUPTS();
		for (; row < sample->matches->nrows && hits < max_hits; row++)
		{
			if (!statsx_rowset_has(sample->matches, row))
				continue;
			if (survives(joins, &sample->rel_sample, s, row, true))
				hits++;
			else
				statsx_rowset_remove(sample->matches, row);
		}
		statsx_walk_sample_truncate(sample, row);
	}
}

/* Sets the least and greatest code that a passing row of a sample may have.  False if none is known to pass. */
static bool
passing_codes(const StatsxRelSample *rel_sample, const StatsxSampleColumn *column, int *low,
			  int *high)
{
	int hits = 0;
	int margin;

	*low = column->nvalues;
	*high = 0;
	for (int row = 0; row < Min(column->nrows, rel_sample->passing->nrows); row++)
		if (statsx_rowset_has(rel_sample->passing, row) && column->codes[row] < column->nvalues)
		{
			*low = Min(*low, column->codes[row]);
			*high = Max(*high, column->codes[row]);
			hits++;
		}
	if (hits == 0)
		return false;
	margin = hits < STATSX_FEW_MATCHES ? column->nvalues : RANGE_MARGIN * (*high - *low) / hits + 1;
	*low = Max(*low - margin, 0);
	*high = Min(*high + margin, column->nvalues - 1);
	return true;
}

static bool
is_integer(const StatsxType *type)
{
	return type->typid == INT2OID || type->typid == INT4OID || type->typid == INT8OID;
}

/* What compares the values of both dictionaries; NULL if they are not in one order. */
static StatsxOps *
common_order(const StatsxSampleColumn *a, const StatsxSampleColumn *b)
{
	const StatsxType *wider = a->type.len > b->type.len ? &a->type : &b->type;

	if (!a->sorted || !b->sorted || a->type.collation != b->type.collation)
		return NULL;
	if (a->type.typid != b->type.typid &&
		!(is_integer(&a->type) && is_integer(&b->type) && wider->byval))
		return NULL;
	return statsx_ops_create(wider);
}

/* Sets the codes of the source's column from *first to below *end.  False if the samples give no range. */
static bool
find_range(const Join *join, int c, const StatsxSampleColumn *own, int *first, int *end)
{
	bool found = false;

	*first = own->nvalues;
	*end = 0;
	for (int t = 0; t < join->target->nsamples; t++)
	{
		const StatsxRelSample *target = &join->target->rel_samples[t];
		const StatsxSampleColumn *column = target->columns[join->target_attnums[c]];
		StatsxOps *ops = common_order(own, column);
		int least;
		int greatest;
		int low;
		int high;

		if (ops == NULL || ops->compare == NULL)
			return false;
		if (!passing_codes(target, column, &least, &greatest))
			continue;
		statsx_find_code(own, ops, column->values[least], &low, &high);
		*first = Min(*first, low);
		statsx_find_code(own, ops, column->values[greatest], &low, &high);
		*end = Max(*end, high);
		found = true;
	}
	return found;
}

void
statsx_semijoin_by_range(const List *joins, StatsxWalkSamples *samples)
{
	ListCell *cell;

	foreach(cell, joins)
	{
		const Join *join = lfirst(cell);

		for (int s = 0; s < samples->count; s++)
			for (int c = 0; c < join->ncolumns; c++)
			{
				StatsxWalkSample *sample = &samples->items[s];
				const StatsxSampleColumn *own = sample->rel_sample.columns[join->source_attnums[c]];
				int first;
				int end;

				if (!find_range(join, c, own, &first, &end))
					continue;
				statsx_walk_sample_truncate(sample, own->nrows);
				statsx_rowset_intersect(sample->matches, statsx_rowset_of_range(own, first, end));
			}
	}
}

static void
keep_without_partner(Join *join, StatsxWalkSample *sample, int number)
{
	const List *joins = list_make1(join);

	for (int row = 0; row < sample->matches->nrows; row++)
		if (statsx_rowset_has(sample->matches, row) &&
			survives(joins, &sample->rel_sample, number, row, false))
			statsx_rowset_remove(sample->matches, row);
}

/* By the key's first column.  A few keys lie beyond each end of the sampled ones by chance. */
static void
keep_out_of_range(const Join *join, StatsxWalkSample *sample)
{
	const StatsxSampleColumn *own = sample->rel_sample.columns[join->source_attnums[0]];
	StatsxRowSet *rows = statsx_rowset_empty(own->nrows);
	int first;
	int end;

	if (find_range(join, 0, own, &first, &end))
	{
		int margin = RANGE_MARGIN * ((end - first) / Max(join->target->hits, 1) + 1);

		if (first > margin)
			statsx_rowset_unite(rows, statsx_rowset_of_range(own, 0, first));
		if (end + margin < own->nvalues)
			statsx_rowset_unite(rows, statsx_rowset_of_range(own, end, own->nvalues));
	}
	statsx_walk_sample_truncate(sample, own->nrows);
	statsx_rowset_intersect(sample->matches, rows);
}

double
statsx_antijoin(const List *joins, StatsxWalkSamples *samples)
{
	double rows = 0;
	ListCell *cell;

	for (int s = 0; s < samples->count; s++)
	{
		StatsxWalkSample *sample = &samples->items[s];

		foreach(cell, joins)
			if (((Join *) lfirst(cell))->complete)
				keep_without_partner(lfirst(cell), sample, s);
			else
				keep_out_of_range(lfirst(cell), sample);
		rows += statsx_rowset_count(sample->matches) * statsx_walk_sample_weight(sample);
	}
	return rows;
}
