/*
 * join.c
 *    Estimates joins of sampled tables.
 *
 * The join sample of a set of tables is grown from that of a set with one table
 * less, so each join that the planner considers costs one step of bounded work.
 * Of the possible steps, the one with the least expected variance is taken.
 * That usually starts from selective filters and from the "many" side of a key,
 * whose rows are already sampled in proportion to what they contribute.
 */
#include "postgres.h"

#include <math.h>

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "estimate/join/join.h"
#include "estimate/join/key_lookup.h"

/*
 * The members (sampled rows) of a join sample.  Joins of many tables get fewer,
 * since the planner considers so many of them and spends little on each; and
 * fewer still unless the query is expensive.
 */
#define MAX_MEMBERS 512
#define WIDE_JOIN_MEMBERS 128
#define MIN_MEMBERS 64
#define NARROW_JOIN_TABLES 4

/* Where the members themselves are wanted, only one join is made. */
#define OUTPUT_MEMBERS 2048

/* A first step takes more rows if the matches vary much, aiming at an error of 7%. */
#define FIRST_STEP_PRECISION 200
#define FIRST_STEP_GROWTH 6

/* The share of the variance from skew that sampling in key order removes. */
#define SKEW_REMOVED 0.75

/* For the cost of an index scan a rough figure will do. */
#define FANOUT_MEMBERS 64

/* A row that finds a unique key finds one row, give or take the noise of the samples. */
#define UNIQUE_MATCHES 1.05

/* With fewer members than this that match, or that do not, a larger sample is taken. */
#define FEW_MEMBERS 25

/* A sample of less than this share of a table can well miss the rows of a filter. */
#define SPARSE_RATE 0.5

typedef struct JoinSampleEntry
{
	StatsxTableSet tables;
	StatsxJoinSample *join_sample;
	char status;
} JoinSampleEntry;

#define SH_PREFIX JoinSampleIndex
#define SH_ELEMENT_TYPE JoinSampleEntry
#define SH_KEY_TYPE StatsxTableSet
#define SH_KEY tables
#define SH_HASH_KEY(table, key) murmurhash32((uint32) (key) ^ murmurhash32((uint32) ((key) >> 32)))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* One way to get the join sample of a set of tables. */
typedef struct Step
{
	const StatsxJoinSample *base; /* NULL if that is the edge's source alone */
	StatsxEdge *edge;
	StatsxClassSet cyclic; /* classes that close a cycle */
	int count;			   /* members of the base */
	double variance;
} Step;

static StatsxJoinSample *join_sample_of(StatsxJoinGraph *graph, StatsxTableSet tables);

static bool
is_single(StatsxTableSet tables)
{
	return (tables & (tables - 1)) == 0;
}

static int
member_limit(const StatsxJoinGraph *graph)
{
	double narrowness = Min((double) NARROW_JOIN_TABLES / graph->ntables, 1);
	int members = (int) (MAX_MEMBERS * narrowness * narrowness);

	if (graph->outputs != 0)
		return OUTPUT_MEMBERS;
	if (members < WIDE_JOIN_MEMBERS &&
		(graph->budget == NULL || statsx_affords_join_pairs(graph->budget, pow(graph->ntables, 3))))
		return WIDE_JOIN_MEMBERS;
	return Max(members, MIN_MEMBERS);
}

static void
prepare_graph(StatsxJoinGraph *graph)
{
	if (graph->join_samples != NULL)
		return;
	graph->join_samples = JoinSampleIndex_create(graph->context, 16, NULL);

	/* One block holds a usual step, and is kept from one to the next. */
	graph->scratch = AllocSetContextCreate(graph->context, "statsx join step", 64 * 1024, 64 * 1024,
										   ALLOCSET_DEFAULT_MAXSIZE);
}

/* The squared coefficient of variation of the filtered matches that a row finds. */
static double
match_variation(const StatsxJoinGraph *graph, const StatsxEdge *edge)
{
	const StatsxJoinTable *target = graph->tables[edge->to];
	double selectivity = Min(target->rows / target->tuples, 1);

	return edge->skew - 1 + (1 - selectivity) / (selectivity * Min(edge->fanout, 1));
}

/* The variance is that of the base, plus that of sampling the base and the target. */
static Step
plan_step(StatsxJoinGraph *graph, StatsxTableSet rest, const StatsxJoinSample *base, int to)
{
	const StatsxJoinTable *target = graph->tables[to];
	StatsxClassSet shared =
		statsx_graph_classes(graph, rest) & target->classes & graph->inner_classes;
	int from = base ? statsx_join_sample_source(graph, base, shared) : statsx_next_bit(rest, -1);
	const StatsxJoinTable *source = graph->tables[from];
	Step step = {.base = base,
				 .edge = statsx_graph_edge(graph, from, to, shared & source->classes)};
	double variation = match_variation(graph, step.edge);
	double coverage;
	double hits;

	step.cyclic = shared & ~step.edge->classes;
	if (base != NULL)
	{
		step.count = base->count;
		step.variance = base->variance;
		coverage = base->coverage;
	}
	else
	{
		int limit = member_limit(graph);
		double noise = variation - (step.edge->skew - 1) * SKEW_REMOVED;

		step.count =
			(int) Min(Max(noise * FIRST_STEP_PRECISION, graph->ntables > 2 ? limit : limit / 2),
					  limit * FIRST_STEP_GROWTH);
		step.count = Min(step.count, source->hits);
		coverage = Min(step.count / source->rows, 1);
	}
	hits = step.count * step.edge->fanout * target->hits / target->tuples;
	step.variance += (1 - coverage) * (variation + 0.1) / (step.count + 0.1) +
					 (1 - step.edge->rate) / (Min(hits, target->hits) + 1) + (step.cyclic != 0);
	return step;
}

static Step
choose_step(StatsxJoinGraph *graph, StatsxTableSet tables)
{
	Step best = {0};

	statsx_foreach_bit(t, tables)
	{
		StatsxTableSet rest = tables & ~STATSX_BIT(t);
		const JoinSampleEntry *entry = JoinSampleIndex_lookup(graph->join_samples, rest);
		Step step;

		if (entry == NULL && !is_single(rest))
			continue;
		step = plan_step(graph, rest, entry ? entry->join_sample : NULL, t);
		if (best.edge == NULL || step.variance < best.variance)
			best = step;
	}

	/* The planner joined two joins, and never built a set with just one table less. */
	statsx_foreach_bit(t, best.edge == NULL ? tables : 0)
	{
		StatsxTableSet rest = tables & ~STATSX_BIT(t);

		if (statsx_graph_component(graph, rest, statsx_next_bit(rest, -1)) == rest)
			return plan_step(graph, rest, join_sample_of(graph, rest), t);
	}
	return best;
}

/* The filtered matches for a row of the source, knowing nothing of the other tables. */
static double
expected_matches(StatsxJoinGraph *graph, const Step *step)
{
	const StatsxEdge *edge = step->edge;
	const StatsxJoinTable *target = graph->tables[edge->to];

	if (step->base == NULL)
		return edge->fanout * target->rows / target->tuples;
	return join_sample_of(graph, STATSX_BIT(edge->from) | STATSX_BIT(edge->to))->rows /
		   graph->tables[edge->from]->rows;
}

/* Equalities that close a cycle are taken to be independent of the rest. */
static Selectivity
cyclic_selectivity(StatsxJoinGraph *graph, const Step *step)
{
	StatsxClassSet cyclic = step->cyclic;
	int to = step->edge->to;
	Selectivity selectivity = 1;

	while (cyclic != 0)
	{
		int from =
			step->base ? statsx_join_sample_source(graph, step->base, cyclic) : step->edge->from;
		const StatsxEdge *edge =
			statsx_graph_edge(graph, from, to, cyclic & graph->tables[from]->classes);

		selectivity *= Min(edge->fanout / graph->tables[to]->tuples, 1);
		cyclic &= ~edge->classes;
	}
	return selectivity;
}

/* Does no sampled row of the target pass its filter?  Then probes add nothing to its estimate. */
static bool
misses_filter(const StatsxJoinGraph *graph, const StatsxEdge *edge)
{
	return graph->tables[edge->to]->hits == 0 && edge->rate < SPARSE_RATE;
}

static StatsxJoinSample *
take_step(StatsxJoinGraph *graph, StatsxTableSet tables, const Step *step)
{
	StatsxJoinSample *join = MemoryContextAllocZero(graph->context, sizeof(StatsxJoinSample));
	double expected = expected_matches(graph, step);
	Selectivity cyclic = cyclic_selectivity(graph, step);
	MemoryContext caller = MemoryContextSwitchTo(graph->scratch);
	const StatsxJoinSample *base =
		step->base ? step->base : statsx_join_sample_of_table(graph, step->edge, step->count);
	StatsxProbeResult probed = statsx_join_sample_probe(graph, base, step->edge);
	StatsxTotal total = statsx_probe_result_rows(&probed);

	join->tables = tables;
	join->variance = step->variance;
	join->rows = base->rows * expected;
	if (!misses_filter(graph, step->edge))
		join->rows = statsx_probe_result_estimate(&probed, total, join->rows,
												  Max(expected, probed.scales[0]));
	join->rows = statsx_look_up_join(graph, tables, join->rows * cyclic);
	Assert(!isnan(join->rows));
	statsx_join_sample_draw(graph, &probed, total, member_limit(graph), join);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(graph->scratch);
	return join;
}

/* Of two or more connected tables. */
static StatsxJoinSample *
join_sample_of(StatsxJoinGraph *graph, StatsxTableSet tables)
{
	const JoinSampleEntry *entry = JoinSampleIndex_lookup(graph->join_samples, tables);
	StatsxJoinSample *join_sample;
	bool found;
	Step step;

	if (entry != NULL)
		return entry->join_sample;
	CHECK_FOR_INTERRUPTS();
	step = choose_step(graph, tables);
	join_sample = take_step(graph, tables, &step);
	JoinSampleIndex_insert(graph->join_samples, tables, &found)->join_sample = join_sample;
	return join_sample;
}

/* Each connected part has at least one row, like the planner's counts that it is divided by. */
double
statsx_join_rows(StatsxJoinGraph *graph, StatsxTableSet tables)
{
	double rows = 1;

	prepare_graph(graph);
	while (tables != 0)
	{
		int first = statsx_next_bit(tables, -1);
		StatsxTableSet component = statsx_graph_component(graph, tables, first);

		rows *= is_single(component) ? graph->tables[first]->rel->rows :
									   Max(rint(join_sample_of(graph, component)->rows), 1);
		tables &= ~component;
	}
	return rows;
}

const StatsxJoinSample *
statsx_join_members(StatsxJoinGraph *graph, StatsxTableSet tables)
{
	prepare_graph(graph);
	return join_sample_of(graph, tables);
}

StatsxJoinSample *
statsx_known_join_sample(const StatsxJoinGraph *graph, StatsxTableSet tables)
{
	const JoinSampleEntry *entry =
		graph->join_samples ? JoinSampleIndex_lookup(graph->join_samples, tables) : NULL;

	return entry ? entry->join_sample : NULL;
}

/* The chance that a member finds nothing. */
static double
miss_chance(const StatsxProbeResult *probed, int member, double share)
{
	int source = STATSX_ROW_SAMPLE_NO(probed->row_ids[member]);
	double chance = 1;

	for (int j = 0; j < probed->target->nsamples; j++)
		chance *=
			1 - statsx_match_chance(&probed->edge->probes[j * probed->nsources + source],
									probed->matches[j][member], Min(share * probed->scales[j], 1));
	return chance;
}

static StatsxMatching
match_join_sample(const StatsxJoinGraph *graph, const StatsxJoinSample *join_sample,
				  StatsxEdge *edge, double share, double expected)
{
	StatsxProbeResult probed = statsx_join_sample_probe(graph, join_sample, edge);
	const StatsxJoinTable *target = probed.target;
	double mean = edge->fanout * target->rows / target->tuples;
	double rows = join_sample->rows;
	double keyed = rows - join_sample->keyless;
	double found;
	StatsxTotal matched = {0};
	StatsxTotal unmatched = {0};
	StatsxMatching result = {.classes = edge->classes};

	if (probed.known_weight <= 0 || rows <= 0)
		return (StatsxMatching){0};
	for (int m = 0; m < join_sample->count; m++)
	{
		double weight = join_sample->weights[m];
		double missing;

		if (probed.matches[0][m] == NULL)
			continue;
		missing = weight * miss_chance(&probed, m, share);
		statsx_total_add(&unmatched, missing);
		statsx_total_add(&matched, weight - missing);
	}

	/* Estimate the rarer outcome, whose relative error matters more. */
	if (matched.sum < unmatched.sum)
		found = statsx_probe_result_estimate(&probed, matched, rows * expected, 1);
	else
		found = keyed - statsx_probe_result_estimate(&probed, unmatched,
													 expected < 0 ? 0 : keyed - rows * expected, 1);
	result.matched = Min(Max(found / rows, 0), 1);
	result.matches = statsx_probe_result_estimate(&probed, statsx_probe_result_rows(&probed),
												  rows * mean, Max(mean, 1)) /
					 rows;
	return result;
}

StatsxMatching
statsx_join_matching(StatsxJoinGraph *graph, StatsxTableSet tables, int target,
					 StatsxClassSet classes, double share, double expected)
{
	const StatsxJoinSample *join_sample = NULL;
	int from = statsx_next_bit(tables, -1);
	int count = member_limit(graph) * 2;
	StatsxMatching result;
	MemoryContext caller;
	StatsxEdge *edge;

	prepare_graph(graph);
	if (!is_single(tables))
	{
		join_sample = join_sample_of(graph, tables);
		from = statsx_join_sample_source(graph, join_sample, classes);
	}
	edge = statsx_graph_edge(graph, from, target, classes & graph->tables[from]->classes);
	if (misses_filter(graph, edge))
		return (StatsxMatching){0};

	caller = MemoryContextSwitchTo(graph->scratch);
	result = match_join_sample(
		graph, join_sample ? join_sample : statsx_join_sample_of_table(graph, edge, count), edge,
		share, expected);
	if (join_sample == NULL && count < graph->tables[from]->hits &&
		(Min(result.matched, 1 - result.matched) * count < FEW_MEMBERS ||
		 edge->skew * FEW_MEMBERS > count))
		result = match_join_sample(
			graph, statsx_join_sample_of_table(graph, edge, count * FIRST_STEP_GROWTH), edge, share,
			expected);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(graph->scratch);
	return result;
}

static double
measure_fanout(const StatsxJoinGraph *graph, StatsxEdge *edge)
{
	const StatsxJoinSample *rows = statsx_join_sample_of_table(graph, edge, FANOUT_MEMBERS);
	const StatsxJoinTable *source = graph->tables[edge->from];
	const StatsxJoinTable *target = graph->tables[edge->to];
	StatsxProbeResult probed = {.join_sample = rows};
	StatsxTotal total = {0};

	for (int m = 0; m < rows->count; m++)
	{
		StatsxRowId id = rows->row_ids[0][m];
		double found = 0;

		for (int j = 0; j < target->nsamples; j++)
			found += statsx_probe_unfiltered(
				&edge->probes[j * source->nsamples + STATSX_ROW_SAMPLE_NO(id)],
				STATSX_ROW_NUMBER(id));
		probed.known_weight += rows->weights[m];
		statsx_total_add(&total, rows->weights[m] * found);
	}
	return statsx_probe_result_estimate(&probed, total, rows->rows * edge->fanout,
										Max(edge->fanout, 1)) /
		   rows->rows;
}

double
statsx_join_fanout(StatsxJoinGraph *graph, int from, int to, StatsxClassSet classes)
{
	StatsxEdge *edge = statsx_graph_edge(graph, from, to, classes);

	/* No filter can make much of a difference to the lookup of a unique key. */
	if (edge->filtered_fanout < 0 && graph->tables[from]->scan != NULL &&
		(graph->tables[from]->rel->baserestrictinfo == NIL ||
		 edge->fanout * edge->skew < UNIQUE_MATCHES))
		edge->filtered_fanout = edge->fanout;
	if (edge->filtered_fanout < 0)
	{
		MemoryContext caller;

		prepare_graph(graph);
		caller = MemoryContextSwitchTo(graph->scratch);
		edge->filtered_fanout = measure_fanout(graph, edge);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(graph->scratch);
	}
	return edge->filtered_fanout;
}
