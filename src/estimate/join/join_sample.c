/*
 * join_sample.c
 *    A weighted sample of the rows of a join, grown by one table at a time.
 *
 * Joining the tables' samples leaves almost no rows after a few tables.
 * Instead, each step looks the members (the sampled rows of the join so far) up
 * in the whole sample of the next table, weights them by the rows that they are
 * expected to find there, and resamples a bounded number of them, as a particle
 * filter does. A member that finds no sampled row is kept with an unknown row
 * in that table, and is later assumed to behave like the others.
 *
 * Resampling is systematic, so the same query always gets the same estimate.
 */
#include "postgres.h"

#include "estimate/join/join_sample.h"
#include "estimate/table/shrinkage.h"

#define FEW_TERMS 2

static void
add_members(StatsxJoinSample *join_sample, int rel_sample, const uint16 *rows, int count,
			double total)
{
	for (int i = 0; i < count; i++)
	{
		join_sample->row_ids[0][join_sample->count] = STATSX_ROW_ID(rel_sample, rows[i]);
		join_sample->weights[join_sample->count++] = total / count;
	}
}

/*
 * Takes evenly spaced rows in the order of their keys.  Each frequent key then
 * gets its share of the members, with far less variance than in a random draw.
 */
static int
take_spaced_rows(const StatsxRelSample *rel_sample, const StatsxSampleIndex *index, int quota,
				 uint16 *rows)
{
	uint32 stride = (uint32) (((uint64) rel_sample->hits << 16) / quota);
	uint64 end = (uint64) index->first[index->nkeys] << 16;
	int count = 0;

	for (uint64 position = stride / 2; position < end && count < 2 * quota; position += stride)
	{
		rows[count] = index->rows[position >> 16];
		count += statsx_rowset_has(rel_sample->passing, rows[count]);
	}
	return count;
}

static void
add_rel_sample(StatsxJoinSample *join_sample, int number, const StatsxLookup *lookup, int quota)
{
	const StatsxRelSample *rel_sample = lookup->rel_sample;
	const StatsxSampleIndex *index = lookup->index;
	uint16 *rows = palloc(2 * quota * sizeof(uint16));
	double output = statsx_rel_sample_output(rel_sample);
	double without_key = 0;
	int count = 0;

	if (quota > 0 && rel_sample->hits >= 2 * quota && index->nrows == rel_sample->passing->nrows)
		count = take_spaced_rows(rel_sample, index, quota, rows);
	if (count == 0)
		count = statsx_rowset_list(rel_sample->passing, quota, rows);
	else if (index->null_rows != NULL)
		without_key = output * statsx_rowset_count_common(index->null_rows, rel_sample->passing) /
					  rel_sample->hits;
	add_members(join_sample, number, rows, count, output - without_key);
	join_sample->keyless += without_key;
}

StatsxJoinSample *
statsx_join_sample_of_table(const StatsxJoinGraph *graph, const StatsxEdge *edge, int count)
{
	const StatsxJoinTable *source = graph->tables[edge->from];
	StatsxJoinSample *join_sample = palloc0(sizeof(StatsxJoinSample));
	int room = 2 * (Min(count, source->hits) + source->nsamples);
	double passing = 0;

	join_sample->tables = STATSX_BIT(edge->from);
	join_sample->rows = source->rows;
	join_sample->weights = palloc(room * sizeof(double));
	join_sample->nkept = 1;
	join_sample->kept = palloc(sizeof(int));
	join_sample->kept[0] = edge->from;
	join_sample->row_ids = palloc(sizeof(StatsxRowId *));
	join_sample->row_ids[0] = palloc(room * sizeof(StatsxRowId));
	for (int s = 0; s < source->nsamples; s++)
	{
		const StatsxRelSample *rel_sample = &source->rel_samples[s];
		double share = statsx_rel_sample_output(rel_sample) / source->rows;

		add_rel_sample(join_sample, s, edge->probes[s].source,
					   count >= source->hits ? rel_sample->hits : (int) (count * share) + 1);
		passing += rel_sample->rows * rel_sample->selectivity;
	}
	join_sample->coverage = Min(join_sample->count / passing, 1);
	return join_sample;
}

int
statsx_join_sample_source(const StatsxJoinGraph *graph, const StatsxJoinSample *join_sample,
						  StatsxClassSet classes)
{
	int best = -1;
	int most = 0;

	for (int k = 0; k < join_sample->nkept; k++)
	{
		int shared = pg_popcount64(graph->tables[join_sample->kept[k]]->classes & classes);

		if (shared > most)
		{
			best = join_sample->kept[k];
			most = shared;
		}
	}
	return best;
}

StatsxProbeResult
statsx_join_sample_probe(const StatsxJoinGraph *graph, const StatsxJoinSample *join_sample,
						 StatsxEdge *edge)
{
	StatsxProbeResult probed = {join_sample, edge, graph->tables[edge->to],
								.nsources = graph->tables[edge->from]->nsamples};
	int k = 0;

	while (join_sample->kept[k] != edge->from)
		k++;
	probed.row_ids = join_sample->row_ids[k];
	for (int j = 0; j < probed.target->nsamples; j++)
	{
		const StatsxRelSample *rel_sample = &probed.target->rel_samples[j];
		StatsxProbe *probes = &edge->probes[j * probed.nsources];

		probed.matches[j] = palloc0(join_sample->count * sizeof(StatsxMatch *));
		probed.scales[j] = edge->corrections[j] * rel_sample->residual_selectivity *
						   rel_sample->rows / probes->target->index->table_rows;
		for (int i = 0; i < probed.nsources; i++)
			statsx_probe(&probes[i], graph->context, i, join_sample->count, probed.row_ids,
						 join_sample->weights, probed.matches[j]);
	}
	for (int m = 0; m < join_sample->count && probed.matches[0] != NULL; m++)
		if (probed.matches[0][m] != NULL)
			probed.known_weight += join_sample->weights[m];
	return probed;
}

StatsxTotal
statsx_probe_result_rows(const StatsxProbeResult *probed)
{
	StatsxTotal total = {0};

	for (int j = 0; j < probed->target->nsamples; j++)
		for (int m = 0; m < probed->join_sample->count; m++)
		{
			const StatsxMatch *match = probed->matches[j][m];
			double rows =
				match ? probed->join_sample->weights[m] * match->rows * probed->scales[j] : 0;

			statsx_total_add(&total, rows);
		}
	return total;
}

double
statsx_probe_result_estimate(const StatsxProbeResult *probed, StatsxTotal total, double expected,
							 double typical)
{
	const StatsxJoinSample *join_sample = probed->join_sample;
	double scale;
	double one_hit;
	double dispersion;

	if (probed->known_weight <= 0)
		return expected;
	scale = (join_sample->rows - join_sample->keyless) / probed->known_weight;
	one_hit = probed->known_weight / join_sample->count * typical;

	/* A quarter of a hit keeps the dispersion above zero when next to nothing was found. */
	dispersion = (total.squares + one_hit * one_hit / 4) / (total.sum + one_hit / 4);
	dispersion *= Max(1 - join_sample->coverage / scale, 0);

	/* Many small terms are good evidence, even if they add up to less than a typical hit. */
	if (total.terms > FEW_TERMS && total.sum * scale < expected)
		return statsx_shrink(expected, total.sum * scale, dispersion * scale);
	return statsx_reconcile(expected, total.sum * scale, dispersion * scale);
}

/* Must the table's row ids be kept?  For output, or for a class that no kept table has. */
static bool
is_needed(const StatsxJoinGraph *graph, const StatsxJoinSample *join, int table,
		  StatsxClassSet outside)
{
	StatsxClassSet classes = graph->tables[table]->classes & outside;

	if (graph->outputs & STATSX_BIT(table))
		return true;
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

/* A member lighter than a step is kept with that probability; a heavier one is split. */
static inline void
draw_successors(Drawing *drawing, int parent, int rel_sample, const StatsxMatch *match,
				double weight)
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
		add_successor(drawing, parent, STATSX_ROW_ID(rel_sample, match->sampled[next]),
					  weight / count);
		next = next + 1 < match->nsampled ? next + 1 : 0;
	}
}

static Drawing
draw_members(const StatsxProbeResult *probed, StatsxTotal total, int count)
{
	const StatsxJoinSample *base = probed->join_sample;
	double average = total.sum / probed->known_weight;
	Drawing drawing = {.step = average * (base->rows - base->keyless) / count, .room = count + 1};

	drawing.position = drawing.step / 2;
	drawing.parents = palloc(drawing.room * sizeof(int));
	drawing.row_ids = palloc(drawing.room * sizeof(StatsxRowId));
	drawing.weights = palloc(drawing.room * sizeof(double));
	for (int j = 0; j < probed->target->nsamples; j++)
		for (int m = 0; m < base->count; m++)
		{
			const StatsxMatch *match = probed->matches[j][m];
			double rows = match ? match->share * probed->scales[j] : j == 0 ? average : 0;

			if (rows > 0)
				draw_successors(&drawing, m, j, match, base->weights[m] * rows);
		}
	return drawing;
}

void
statsx_join_sample_draw(const StatsxJoinGraph *graph, const StatsxProbeResult *probed,
						StatsxTotal total, int count, StatsxJoinSample *join)
{
	const StatsxJoinSample *base = probed->join_sample;
	StatsxTableSet all = ~UINT64CONST(0) >> (STATSX_MASK_BITS - graph->ntables);
	StatsxClassSet outside = statsx_graph_classes(graph, all & ~join->tables);
	Drawing drawing = {0};

	if ((outside & statsx_graph_classes(graph, join->tables)) == 0 && graph->outputs == 0)
		return;
	if (total.sum > 0)
		drawing = draw_members(probed, total, count);

	join->count = drawing.count;
	join->coverage = drawing.lossy ? 0 : base->coverage * probed->edge->rate;
	join->weights = MemoryContextAlloc(graph->context, join->count * sizeof(double));
	for (int m = 0; m < drawing.count; m++)
		join->weights[m] = drawing.weights[m] * (join->rows / drawing.drawn);

	join->kept = MemoryContextAlloc(graph->context, (base->nkept + 1) * sizeof(int));
	join->row_ids = MemoryContextAlloc(graph->context, (base->nkept + 1) * sizeof(StatsxRowId *));
	for (int k = 0; k <= base->nkept; k++)
	{
		int table = k < base->nkept ? base->kept[k] : probed->edge->to;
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
