/*
 * join_sample.c
 *    A weighted sample of the rows of a join, grown by one table at a time.
 *
 * Joining samples outright leaves almost nothing of them after a few tables.
 * Here each step looks the members up in the whole sample of the next table,
 * weights them by the rows they are expected to find there, and draws a bounded
 * number of successors.  A member that finds no sampled row lives on with an
 * unknown row in that table, and is later taken to behave like the others.
 *
 * Drawing is systematic, so the same query always gets the same estimate.
 */
#include "postgres.h"

#include <math.h>

#include "estimate/join/join_sample.h"
#include "estimate/table/shrinkage.h"

#define FEW_TERMS 2

static void
add_members(StatsxPopulation *population, int slice, const uint16 *rows, int count, double total)
{
	for (int i = 0; i < count; i++)
	{
		population->row_ids[0][population->count] = STATSX_ROW_ID(slice, rows[i]);
		population->weights[population->count++] = total / count;
	}
}

/*
 * Takes evenly spaced rows in the order of their keys.  Each heavy key then
 * gets its due share of members, which leaves far less noise than chance would.
 */
static int
take_spaced_rows(const StatsxSlice *slice, const StatsxKey *key, int quota, uint16 *rows)
{
	uint32 stride = (uint32) (((uint64) slice->hits << 16) / quota);
	uint64 end = (uint64) key->first[key->nkeys] << 16;
	int count = 0;

	for (uint64 position = stride / 2; position < end && count < 2 * quota; position += stride)
	{
		rows[count] = key->rows[position >> 16];
		count += statsx_rowset_has(slice->passing, rows[count]);
	}
	return count;
}

static void
add_slice(StatsxPopulation *population, int number, const StatsxLookup *lookup, int quota)
{
	const StatsxSlice *slice = lookup->slice;
	const StatsxKey *key = lookup->key;
	uint16 *rows = palloc(2 * quota * sizeof(uint16));
	double output = statsx_slice_output(slice);
	double without_key = 0;
	int count = 0;

	if (quota > 0 && slice->hits >= 2 * quota && key->nrows == slice->passing->nrows)
		count = take_spaced_rows(slice, key, quota, rows);
	if (count == 0)
		count = statsx_rowset_list(slice->passing, quota, rows);
	else if (key->null_rows != NULL)
		without_key =
			output * statsx_rowset_count_common(key->null_rows, slice->passing) / slice->hits;
	add_members(population, number, rows, count, output - without_key);
	population->keyless += without_key;
}

StatsxPopulation *
statsx_population_of_table(const StatsxJoinGraph *graph, const StatsxEdge *edge, int count)
{
	const StatsxJoinTable *source = graph->tables[edge->from];
	StatsxPopulation *population = palloc0(sizeof(StatsxPopulation));
	int room = 2 * (Min(count, source->hits) + source->nslices);
	double passing = 0;

	population->tables = STATSX_BIT(edge->from);
	population->rows = source->rows;
	population->weights = palloc(room * sizeof(double));
	population->nkept = 1;
	population->kept = palloc(sizeof(int));
	population->kept[0] = edge->from;
	population->row_ids = palloc(sizeof(StatsxRowId *));
	population->row_ids[0] = palloc(room * sizeof(StatsxRowId));
	for (int s = 0; s < source->nslices; s++)
	{
		const StatsxSlice *slice = &source->slices[s];
		double share = statsx_slice_output(slice) / source->rows;

		add_slice(population, s, edge->probes[s].source,
				  count >= source->hits ? slice->hits : (int) (count * share) + 1);
		passing += slice->rows * slice->selectivity;
	}
	population->coverage = Min(population->count / passing, 1);
	return population;
}

int
statsx_population_source(const StatsxJoinGraph *graph, const StatsxPopulation *population,
						 StatsxClassSet classes)
{
	int best = -1;
	int most = 0;

	for (int k = 0; k < population->nkept; k++)
	{
		int shared = pg_popcount64(graph->tables[population->kept[k]]->classes & classes);

		if (shared > most)
		{
			best = population->kept[k];
			most = shared;
		}
	}
	return best;
}

StatsxProbing
statsx_population_probe(const StatsxJoinGraph *graph, const StatsxPopulation *population,
						StatsxEdge *edge)
{
	StatsxProbing probing = {population, edge, graph->tables[edge->to],
							 .nsources = graph->tables[edge->from]->nslices};
	int k = 0;

	while (population->kept[k] != edge->from)
		k++;
	probing.row_ids = population->row_ids[k];
	for (int j = 0; j < probing.target->nslices; j++)
	{
		const StatsxSlice *slice = &probing.target->slices[j];
		StatsxProbe *probes = &edge->probes[j * probing.nsources];

		probing.matches[j] = palloc0(population->count * sizeof(StatsxMatch *));
		probing.scales[j] = slice->thinning * slice->rows / probes->target->key->table_rows;
		for (int i = 0; i < probing.nsources; i++)
			statsx_probe(&probes[i], graph->context, i, population->count, probing.row_ids,
						 population->weights, probing.matches[j]);
	}
	for (int m = 0; m < population->count && probing.matches[0] != NULL; m++)
		if (probing.matches[0][m] != NULL)
			probing.known_weight += population->weights[m];
	return probing;
}

StatsxTotal
statsx_probing_rows(const StatsxProbing *probing)
{
	StatsxTotal total = {0};

	for (int j = 0; j < probing->target->nslices; j++)
		for (int m = 0; m < probing->population->count; m++)
		{
			const StatsxMatch *match = probing->matches[j][m];
			double rows =
				match ? probing->population->weights[m] * match->rows * probing->scales[j] : 0;

			statsx_total_add(&total, rows);
		}
	return total;
}

double
statsx_probing_estimate(const StatsxProbing *probing, StatsxTotal total, double expected,
						double typical)
{
	const StatsxPopulation *population = probing->population;
	double scale;
	double one_hit;
	double grain;

	if (probing->known_weight <= 0)
		return expected;
	scale = (population->rows - population->keyless) / probing->known_weight;
	one_hit = probing->known_weight / population->count * typical;

	/* A quarter of a hit keeps the grain honest when next to nothing was found. */
	grain = (total.squares + one_hit * one_hit / 4) / (total.sum + one_hit / 4);
	grain *= Max(1 - population->coverage / scale, 0);

	/* Many members that each find little add up to less than a typical hit, yet are no few hits. */
	if (total.terms > FEW_TERMS && total.sum * scale < expected)
		return statsx_shrink(expected, total.sum * scale, grain * scale);
	return statsx_reconcile(expected, total.sum * scale, grain * scale);
}

/* A table is of use if it has a class for later joins that no earlier one has as well. */
static bool
is_needed(const StatsxJoinGraph *graph, const StatsxPopulation *join, int table,
		  StatsxClassSet outside)
{
	StatsxClassSet classes = graph->tables[table]->classes & outside;

	for (int k = 0; k < join->nkept; k++)
		if ((classes & ~graph->tables[join->kept[k]]->classes) == 0)
			return false;
	return classes != 0;
}

typedef struct Drawing
{
	double step;	 /* the weight for which one successor is drawn */
	double position; /* weight passed over since the last */
	double drawn;
	bool lossy;
	int room;
	int count;
	int *parents;
	StatsxRowId *row_ids;
	double *weights;
} Drawing;

static inline void
add_successor(Drawing *drawing, int parent, StatsxRowId row_id, double weight)
{
	if (drawing->count == drawing->room)
		return;
	drawing->parents[drawing->count] = parent;
	drawing->row_ids[drawing->count] = row_id;
	drawing->weights[drawing->count++] = weight;
	drawing->drawn += weight;
}

/* A light member survives now and then with a full step's weight; a heavy one splits. */
static inline void
draw_successors(Drawing *drawing, int parent, int slice, const StatsxMatch *match, double weight)
{
	int count = 1;

	if (weight < drawing->step)
	{
		drawing->lossy = true;
		drawing->position += weight;
		if (drawing->position < drawing->step)
			return;
		drawing->position -= drawing->step;
		weight = drawing->step;
	}
	if (match == NULL || match->nsampled == 0)
	{
		add_successor(drawing, parent, STATSX_UNKNOWN_ROW, weight);
		return;
	}
	if (match->nsampled > 1)
	{
		count = (int) Min(weight / drawing->step, match->nsampled);
		drawing->lossy |= count < match->nsampled;
	}
	for (int i = 0, next = drawing->count % match->nsampled; i < count; i++)
	{
		add_successor(drawing, parent, STATSX_ROW_ID(slice, match->sampled[next]), weight / count);
		next = next + 1 < match->nsampled ? next + 1 : 0;
	}
}

static Drawing
draw_members(const StatsxProbing *probing, StatsxTotal total, int count)
{
	const StatsxPopulation *base = probing->population;
	double average = total.sum / probing->known_weight;
	Drawing drawing = {.step = average * (base->rows - base->keyless) / count, .room = count + 1};

	drawing.position = drawing.step / 2;
	drawing.parents = palloc(drawing.room * sizeof(int));
	drawing.row_ids = palloc(drawing.room * sizeof(StatsxRowId));
	drawing.weights = palloc(drawing.room * sizeof(double));
	for (int j = 0; j < probing->target->nslices; j++)
		for (int m = 0; m < base->count; m++)
		{
			const StatsxMatch *match = probing->matches[j][m];
			double rows = match ? match->share * probing->scales[j] : j == 0 ? average : 0;

			if (rows > 0)
				draw_successors(&drawing, m, j, match, base->weights[m] * rows);
		}
	return drawing;
}

void
statsx_population_draw(const StatsxJoinGraph *graph, const StatsxProbing *probing,
					   StatsxTotal total, int count, StatsxPopulation *join)
{
	const StatsxPopulation *base = probing->population;
	StatsxTableSet all = ~UINT64CONST(0) >> (STATSX_MASK_BITS - graph->ntables);
	StatsxClassSet outside = statsx_graph_classes(graph, all & ~join->tables);
	Drawing drawing = {0};

	if ((outside & statsx_graph_classes(graph, join->tables)) == 0)
		return;
	if (total.sum > 0)
		drawing = draw_members(probing, total, count);

	join->count = drawing.count;
	join->coverage = drawing.lossy ? 0 : base->coverage * probing->edge->rate;
	join->weights = MemoryContextAlloc(graph->context, join->count * sizeof(double));
	for (int m = 0; m < drawing.count; m++)
		join->weights[m] = drawing.weights[m] * (join->rows / drawing.drawn);

	join->kept = MemoryContextAlloc(graph->context, (base->nkept + 1) * sizeof(int));
	join->row_ids = MemoryContextAlloc(graph->context, (base->nkept + 1) * sizeof(StatsxRowId *));
	for (int k = 0; k <= base->nkept; k++)
	{
		int table = k < base->nkept ? base->kept[k] : probing->edge->to;
		StatsxRowId *ids;

		if (!is_needed(graph, join, table, outside))
			continue;
		ids = MemoryContextAlloc(graph->context, join->count * sizeof(StatsxRowId));
		for (int m = 0; m < drawing.count; m++)
			ids[m] = k < base->nkept ? base->row_ids[k][drawing.parents[m]] : drawing.row_ids[m];
		join->kept[join->nkept] = table;
		join->row_ids[join->nkept++] = ids;
	}
}
