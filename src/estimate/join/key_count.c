/*
 * key_count.c
 *    Estimates how many different keys the rows of a join look up in one more table.
 *
 * A key that has m rows is counted once if each of them counts for 1/m (Horvitz
 * and Thompson, 1952).  The sample's index knows m, so a few members will do.
 * Joins only lose keys.  That they lose many shows as repeats in their sample.
 */
#include "postgres.h"

#include "estimate/group/distinct.h"
#include "estimate/join/join.h"
#include "estimate/join/join_sample.h"
#include "estimate/join/key_count.h"

/* Joins of many tables get fewer, as in join.c. */
#define MEMBERS 128
#define WIDE_JOIN_MEMBERS 32
#define WIDE_JOIN_TABLES 8

/* So many of a key's sampled rows show what share of them passes the filter. */
#define ROWS_PER_KEY 16

typedef struct Member
{
	uint32 hash; /* of its key */
	StatsxRowId row;
	double weight;
} Member;

/* Of one table's key, in a join that has that table. */
typedef struct KeyCount
{
	int table;
	StatsxClassSet classes;
	double keys;
} KeyCount;

#define ST_SORT sort_by_key
#define ST_ELEMENT_TYPE Member
#define ST_COMPARE(a, b) (((a)->hash > (b)->hash) - ((a)->hash < (b)->hash))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static int
member_limit(const StatsxJoinGraph *graph)
{
	return graph->ntables < WIDE_JOIN_TABLES ? MEMBERS : WIDE_JOIN_MEMBERS;
}

static const StatsxLookup *
lookup_of(const StatsxEdge *edge, StatsxRowId id)
{
	return edge->probes[STATSX_ROW_SAMPLE_NO(id)].source;
}

/* The other rows of the table that pass its filter and have this row's key. */
static double
twin_rows(const StatsxEdge *edge, StatsxRowId id)
{
	const StatsxRelSample *rel_sample = lookup_of(edge, id)->rel_sample;
	const StatsxSampleIndex *index = lookup_of(edge, id)->index;
	int row = STATSX_ROW_NUMBER(id);
	int key = row < index->nrows ? index->row_keys[row] : STATSX_NO_KEY;
	double examined = 0;
	double passed = 0;
	double others;

	if (key == STATSX_NO_KEY)
		return 0;
	for (int i = index->first[key]; i < index->first[key + 1] && examined < ROWS_PER_KEY; i++)
	{
		if (index->rows[i] == row || index->rows[i] >= rel_sample->passing->nrows)
			continue;
		examined++;
		passed += statsx_rowset_has(rel_sample->passing, index->rows[i]);
	}
	others = Max(index->counts[key] - 1, examined);
	return rel_sample->residual_selectivity *
		   (passed + (others - examined) * (passed + rel_sample->selectivity) / (examined + 1));
}

static const StatsxEdge *
with_key_counts(const StatsxJoinGraph *graph, StatsxEdge *edge)
{
	const StatsxJoinSample *sample;

	if (edge->source_keys >= 0)
		return edge;
	sample = statsx_join_sample_of_table(graph, edge, member_limit(graph));
	edge->source_keys = sample->count > 0 ? 0 : sample->rows;
	edge->rows_per_key = 1;
	for (int m = 0; m < sample->count; m++)
	{
		double twins = twin_rows(edge, sample->row_ids[0][m]);

		edge->source_keys += sample->weights[m] / (1 + twins);
		edge->rows_per_key += twins * sample->weights[m] / sample->rows;
	}
	return edge;
}

double
statsx_key_share(StatsxJoinGraph *graph, int table, int partner, StatsxClassSet classes)
{
	const StatsxEdge *edge =
		with_key_counts(graph, statsx_graph_edge(graph, table, partner, classes));

	return edge->rows_per_key / Max(graph->tables[table]->rows, edge->rows_per_key);
}

/*
 * Keys that came up in several sampled rows are counted.  Each of the others also
 * stands for keys that did not come up (Good, 1953), which are taken to have as
 * many rows as it would have if the join's other tables had no liking for any key.
 */
static double
joined_keys(const StatsxJoinSample *sample, const StatsxEdge *edge, const StatsxRowId *rows,
			double growth, int limit)
{
	Member *members = palloc(sample->count * sizeof(Member));
	int stride = sample->count / limit + 1; /* so many keys take the twins of one */
	double keys = 0;
	double twins = 0;
	int singles = 0;
	int count = 0;

	for (int m = 0; m < sample->count; m++)
	{
		const StatsxSampleIndex *index = rows[m] >= 0 ? lookup_of(edge, rows[m])->index : NULL;
		int row = STATSX_ROW_NUMBER(rows[m]);

		if (index == NULL || row >= index->nrows)
			keys += sample->weights[m];
		else if (index->row_keys[row] != STATSX_NO_KEY)
			members[count++] =
				(Member){index->hashes[index->row_keys[row]], rows[m], sample->weights[m]};
	}
	sort_by_key(members, count);
	for (int first = 0, end; first < count; first = end)
	{
		double weight = 0;
		bool repeated = false;

		for (end = first; end < count && members[end].hash == members[first].hash; end++)
		{
			weight += members[end].weight;
			repeated |= members[end].row != members[first].row;
		}
		keys++;
		if (repeated)
			continue;
		if (singles++ % stride == 0)
			twins = twin_rows(edge, members[first].row);
		keys += Max(weight / Max(growth, 1) - 1, 0) / (1 + twins * Min(growth, 1));
	}
	pfree(members);
	return keys;
}

/* The planner asks about the same key of a join for each table and index that it may lead to. */
static double
known_joined_keys(StatsxJoinGraph *graph, StatsxJoinSample *sample, int kept,
				  const StatsxEdge *edge)
{
	const StatsxJoinTable *table = graph->tables[edge->from];
	MemoryContext caller;
	KeyCount *count;
	ListCell *cell;

	foreach(cell, sample->key_counts)
	{
		count = lfirst(cell);
		if (count->table == edge->from && count->classes == edge->classes)
			return count->keys;
	}
	caller = MemoryContextSwitchTo(graph->context);
	count = palloc(sizeof(KeyCount));
	*count = (KeyCount){edge->from, edge->classes,
						joined_keys(sample, edge, sample->row_ids[kept], sample->rows / table->rows,
									member_limit(graph))};
	sample->key_counts = lappend(sample->key_counts, count);
	MemoryContextSwitchTo(caller);
	return count->keys;
}

static double
keys_in(StatsxJoinGraph *graph, StatsxTableSet tables, double rows, StatsxEdge *edge)
{
	StatsxJoinSample *sample =
		statsx_known_join_sample(graph, statsx_graph_component(graph, tables, edge->from));
	double table_rows = graph->tables[edge->from]->rows;
	double keys = statsx_distinct_after_filter(with_key_counts(graph, edge)->source_keys,
											   table_rows, rows / table_rows);

	for (int k = 0; sample != NULL && sample->count > 0 && k < sample->nkept; k++)
		if (sample->kept[k] == edge->from)
		{
			double joined = known_joined_keys(graph, sample, k, edge);

			keys = Min(keys, joined);
		}
	return Min(keys, rows);
}

double
statsx_distinct_keys(StatsxJoinGraph *graph, StatsxTableSet tables, double rows, int target,
					 StatsxClassSet classes)
{
	double fewest = -1;

	if (pg_popcount64(classes) > STATSX_MAX_KEY_COLUMNS ||
		(graph->tables[target]->classes & classes) != classes)
		return -1;
	statsx_foreach_bit(t, tables)
	{
		double keys;

		if ((graph->tables[t]->classes & classes) != classes || graph->tables[t]->rows <= 0)
			continue;
		keys = keys_in(graph, tables, rows, statsx_graph_edge(graph, t, target, classes));
		if (fewest < 0 || keys < fewest)
			fewest = Max(keys, 1);
	}
	return fewest;
}
