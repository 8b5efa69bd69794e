/*
 * explain_estimates.c
 *    statsx.explain_estimates(): each row count of a plan, beside stock's, with its origin.
 *
 * The query is planned twice.  The planner keeps a row count for every set of
 * relations that it considered, so stock's is at hand even for a join that
 * stock's own plan does not make.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "optimizer/pathnode.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "api/args.h"
#include "api/inspect/actual_rows.h"
#include "api/inspect/policy_notice.h"
#include "api/query_text.h"
#include "common/settings.h"
#include "planner/correction.h"
#include "planner/paths/group_rows.h"
#include "planner/paths/join_rows.h"
#include "planner/planning.h"
#include "store/catalog/catalog.h"

PG_FUNCTION_INFO_V1(statsx_explain_estimates);

/* Where the statistics of one or more tables came from. */
typedef struct Origin
{
	const char *rel_stats; /* NULL for no table */
	int64 version;		   /* 0 if there is none, or several */
	TimestampTz collected_at;
	StatsxEstimateMethod method;
} Origin;

/* Sources go with the planning, so what they say is noted while it lasts. */
typedef struct Level
{
	PlannerInfo *root;
	Origin *origins; /* by range table index */
	List *sampled_joins;
	List *corrections;
	StatsxEstimateMethod group_method;
	StatsxEstimateMethod distinct_method;
	PlannerInfo *stock;
	const List *scans; /* of the whole plan, if it was run */
} Level;

static const char *const origin_names[] = {[STATSX_FROM_STOCK] = "stock",
										   [STATSX_FROM_VERSION] = "version",
										   [STATSX_FROM_EXTRAPOLATION] = "extrapolated",
										   [STATSX_FROM_DYNAMIC_SAMPLE] = "dynamic sample"};

static Origin
note_origin(const StatsxQueryRows *query, const RangeTblEntry *rte, int rti)
{
	const StatsxTableScan *scan = query != NULL ? query->scans[rti] : NULL;
	const StatsxRelStats *rel_stats = statsx_plan_rel_stats(rte);
	Origin origin = {
		.rel_stats =
			origin_names[rel_stats ? statsx_rel_stats_origin(rel_stats) : STATSX_FROM_STOCK]};

	if (rel_stats != NULL && rel_stats->version != NULL)
	{
		origin.version = rel_stats->version->header.id;
		origin.collected_at = rel_stats->version->header.collected_at;
	}
	if (scan != NULL)
	{
		ListCell *cell;

		origin.method = scan->method;
		foreach(cell, scan->leaves)
			origin.method = Max(origin.method, ((StatsxTableScan *) lfirst(cell))->method);
	}
	return origin;
}

static void
note_level(PlannerInfo *root, List **levels)
{
	const StatsxQueryRows *query = statsx_query_rows(root);
	Level *level = palloc0(sizeof(Level));
	ListCell *cell;

	level->root = root;
	level->corrections = statsx_reported_corrections(root);
	level->origins = palloc0(root->simple_rel_array_size * sizeof(Origin));
	for (int rti = 1; rti < root->simple_rel_array_size; rti++)
		if (root->simple_rel_array[rti] != NULL &&
			root->simple_rte_array[rti]->rtekind == RTE_RELATION)
			level->origins[rti] = note_origin(query, root->simple_rte_array[rti], rti);
	*levels = lappend(*levels, level);
	if (query == NULL)
		return;

	foreach(cell, root->join_rel_list)
		if (statsx_join_was_sampled(query, ((RelOptInfo *) lfirst(cell))->relids))
			level->sampled_joins = lappend(level->sampled_joins, lfirst(cell));
	level->group_method = statsx_grouping_method(query, UPPERREL_GROUP_AGG);
	level->distinct_method = statsx_grouping_method(query, UPPERREL_DISTINCT);
}

static void
note_stock_level(PlannerInfo *root, List **roots)
{
	*roots = lappend(*roots, root);
}

/* From the most settled source to the least. */
static int
source_rank(const char *rel_stats)
{
	static const char *const all_rel_stats[] = {"stock", "version", "extrapolated",
												"dynamic sample"};
	int rank = lengthof(all_rel_stats) - 1;

	while (rank > 0 && strcmp(rel_stats, all_rel_stats[rank]) != 0)
		rank--;
	return rank;
}

/* Several tables are as settled, and as recent, as the least of them. */
static Origin
common_origin(const Level *level, const Bitmapset *relids)
{
	Origin common = {0};

	for (int rti = -1; (rti = bms_next_member(relids, rti)) >= 0;)
	{
		const Origin *origin = &level->origins[rti];

		if (origin->rel_stats == NULL)
			continue;
		if (common.rel_stats == NULL)
			common = *origin;
		if (source_rank(origin->rel_stats) > source_rank(common.rel_stats))
			common.rel_stats = origin->rel_stats;
		if (origin->version != common.version)
			common.version = 0;
		if (origin->collected_at != 0 &&
			(common.collected_at == 0 || origin->collected_at < common.collected_at))
			common.collected_at = origin->collected_at;
	}
	return common;
}

static Datum
relation_names(const PlannerInfo *root, const Bitmapset *relids)
{
	ArrayBuildState *names = initArrayResult(TEXTOID, CurrentMemoryContext, false);

	for (int rti = -1; (rti = bms_next_member(relids, rti)) >= 0;)
	{
		const RangeTblEntry *rte = root->simple_rte_array[rti];
		const char *name =
			rte->rtekind == RTE_RELATION ? get_rel_name(rte->relid) : rte->eref->aliasname;

		if (rte->rtekind != RTE_JOIN)
			accumArrayResult(names, CStringGetTextDatum(name), false, TEXTOID,
							 CurrentMemoryContext);
	}
	return makeArrayResult(names, CurrentMemoryContext);
}

typedef struct Estimate
{
	const char *kind;
	const Bitmapset *relids;
	double rows;
	double stock_rows; /* negative if stock never considered it */
	StatsxEstimateMethod method;
	const List *corrections; /* that may be about it */
	const Path *grouping;	 /* unless it is a scan or a join */
} Estimate;

static void
add_corrections(StatsxRow *row, const Estimate *estimate)
{
	ArrayBuildState *texts = NULL;
	ListCell *cell;

	foreach(cell, estimate->corrections)
	{
		const StatsxCorrection *correction = lfirst(cell);

		if (bms_equal(correction->relids, estimate->relids))
			texts = accumArrayResult(texts, CStringGetTextDatum(correction->text), false, TEXTOID,
									 CurrentMemoryContext);
	}
	statsx_row_add_if(row, texts != NULL, texts ? makeArrayResult(texts, CurrentMemoryContext) : 0);
}

static void
add_actual_rows(StatsxRow *row, const Level *level, const Estimate *estimate)
{
	double rows = -1;

	if (level->scans != NIL)
		rows = estimate->grouping ?
				   statsx_actual_groups(level->scans, level->root, estimate->grouping) :
				   statsx_actual_rows(level->scans, level->root, estimate->relids);
	statsx_row_add_if(row, rows >= 0, Float8GetDatum(rows));
}

static void
emit(FunctionCallInfo fcinfo, const Level *level, Estimate estimate)
{
	static const char *const methods[] = {[STATSX_BY_COLUMNS] = "column statistics",
										  [STATSX_BY_HISTOGRAM] = "column statistics",
										  [STATSX_BY_GROUP] = "column group",
										  [STATSX_BY_SAMPLE] = "row sample",
										  [STATSX_BY_PROBE] = "index probe"};
	Origin origin = common_origin(level, estimate.relids);
	StatsxRow row = {0};

	statsx_row_add_text(&row, estimate.kind);
	statsx_row_add(&row, relation_names(level->root, estimate.relids));
	statsx_row_add(&row, Float8GetDatum(estimate.rows));
	statsx_row_add_if(&row, estimate.stock_rows >= 0, Float8GetDatum(estimate.stock_rows));
	statsx_row_add_text(&row, origin.rel_stats ? origin.rel_stats : "stock");
	statsx_row_add_if(&row, origin.version != 0, Int64GetDatum(origin.version));
	statsx_row_add_if(&row, origin.collected_at != 0, TimestampTzGetDatum(origin.collected_at));
	statsx_row_add_text(&row, methods[estimate.method]);
	add_corrections(&row, &estimate);
	add_actual_rows(&row, level, &estimate);
	statsx_row_emit(&row, fcinfo);
}

static void
emit_scans(FunctionCallInfo fcinfo, const Level *level)
{
	for (int rti = 1; rti < level->root->simple_rel_array_size; rti++)
	{
		RelOptInfo *rel = level->root->simple_rel_array[rti];
		const RelOptInfo *stock = level->stock && rti < level->stock->simple_rel_array_size ?
									  level->stock->simple_rel_array[rti] :
									  NULL;

		if (level->origins[rti].rel_stats == NULL || !IS_SIMPLE_REL(rel) || rel->pathlist == NIL ||
			(IS_OTHER_REL(rel) && rel->rows <= 0))
			continue;
		emit(fcinfo, level,
			 (Estimate){level->root->simple_rte_array[rti]->inh ? "append" : "scan", rel->relids,
						rel->rows, stock ? stock->rows : -1, level->origins[rti].method,
						level->corrections, NULL});
	}
}

/* The input of a path that has one, within its own query level. */
static Path *
only_input(Path *path)
{
#define INPUT_OF(type) \
	case T_##type: \
		return ((type *) path)->subpath

	switch (nodeTag(path))
	{
		INPUT_OF(AggPath);
		INPUT_OF(GatherMergePath);
		INPUT_OF(GatherPath);
		INPUT_OF(GroupingSetsPath);
		INPUT_OF(GroupPath);
		INPUT_OF(LimitPath);
		INPUT_OF(LockRowsPath);
		INPUT_OF(MaterialPath);
		INPUT_OF(MemoizePath);
		INPUT_OF(ModifyTablePath);
		INPUT_OF(ProjectionPath);
		INPUT_OF(ProjectSetPath);
		INPUT_OF(SortPath);
		INPUT_OF(UniquePath);
		INPUT_OF(UpperUniquePath);
		INPUT_OF(WindowAggPath);
		case T_IncrementalSortPath:
			return ((IncrementalSortPath *) path)->spath.subpath;
		default:
			return NULL;
	}
#undef INPUT_OF
}

static void
emit_joins(FunctionCallInfo fcinfo, const Level *level, Path *path)
{
	const RelOptInfo *stock;
	List *inputs = NIL;
	ListCell *cell;

	check_stack_depth();
	while (only_input(path) != NULL)
		path = only_input(path);
	if (IsA(path, NestPath) || IsA(path, MergePath) || IsA(path, HashPath))
		inputs = list_make2(((JoinPath *) path)->outerjoinpath, ((JoinPath *) path)->innerjoinpath);
	else if (IsA(path, AppendPath))
		inputs = ((AppendPath *) path)->subpaths;
	else if (IsA(path, MergeAppendPath))
		inputs = ((MergeAppendPath *) path)->subpaths;
	foreach(cell, inputs)
		emit_joins(fcinfo, level, lfirst(cell));
	if (!IS_JOIN_REL(path->parent))
		return;

	stock = level->stock ? find_join_rel(level->stock, path->parent->relids) : NULL;
	emit(fcinfo, level,
		 (Estimate){"join", path->parent->relids, path->parent->rows, stock ? stock->rows : -1,
					list_member_ptr(level->sampled_joins, path->parent) ? STATSX_BY_SAMPLE :
																		  STATSX_BY_COLUMNS,
					level->corrections, NULL});
}

static Path *
cheapest_path(PlannerInfo *root, UpperRelationKind stage)
{
	ListCell *cell;

	foreach(cell, root != NULL ? root->upper_rels[stage] : NIL)
		if (!IS_OTHER_REL((RelOptInfo *) lfirst(cell)))
			return ((RelOptInfo *) lfirst(cell))->cheapest_total_path;
	return NULL;
}

static void
emit_grouping(FunctionCallInfo fcinfo, const Level *level, const char *kind,
			  UpperRelationKind stage, StatsxEstimateMethod method)
{
	const Path *path = cheapest_path(level->root, stage);
	const Path *stock = cheapest_path(level->stock, stage);

	if (path != NULL)
		emit(fcinfo, level,
			 (Estimate){kind, level->root->all_baserels, path->rows, stock ? stock->rows : -1,
						method, NIL, path});
}

static void
emit_level(FunctionCallInfo fcinfo, const Level *level)
{
	const Query *parse = level->root->parse;
	Path *path = cheapest_path(level->root, UPPERREL_FINAL);

	if (parse->setOperations != NULL)
		return;
	emit_scans(fcinfo, level);
	if (path != NULL)
		emit_joins(fcinfo, level, path);
	if (parse->groupClause != NIL)
		emit_grouping(fcinfo, level, "group", UPPERREL_GROUP_AGG, level->group_method);
	emit_grouping(fcinfo, level, "distinct", UPPERREL_DISTINCT, level->distinct_method);
}

Datum
statsx_explain_estimates(PG_FUNCTION_ARGS)
{
	List *levels = NIL;
	List *stock_roots = NIL;
	List *scans = NIL;
	StatsxQueryText given;
	PlannedStmt *plan;
	bool actual;
	ListCell *cell;

	statsx_require_available();
	actual = DatumGetBool(statsx_arg(fcinfo, 1, "actual"));
	given = statsx_analyze_query_text(TextDatumGetCString(statsx_arg(fcinfo, 0, "query")));
	if (actual)
		statsx_require_values(&given);
	statsx_rewrite_query_text(&given);
	statsx_notice_bypassed_policies(given.query);
	statsx_plan_query_text(&given, false, note_stock_level, &stock_roots);
	plan = statsx_plan_query_text(&given, statsx_settings.enabled, note_level, &levels);
	if (actual)
		scans = statsx_count_scans(plan, &given);

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, levels)
	{
		Level *level = lfirst(cell);

		if (list_length(stock_roots) == list_length(levels))
			level->stock = list_nth(stock_roots, foreach_current_index(cell));
		level->scans = scans;
		emit_level(fcinfo, level);
	}
	return (Datum) 0;
}
