/*
 * relation_size.c
 *    Takes row counts and widths from the same source as the column statistics,
 *    and decides which tables of a plan may be sampled, and how much.
 *
 * Core reads counts and widths from the catalogs, where any VACUUM or ANALYZE
 * moves them.  The leaves of a parent are sized together, once core has added
 * the last of them, since their number decides how they are sampled.  Which one
 * is the last cannot always be told in time: it may be a partitioned partition
 * whose own are all pruned, or another session's temporary table.  The leaves
 * are then sized when their statistics are first wanted, and estimated again.
 */
#include "postgres.h"

#include "access/table.h"
#include "optimizer/cost.h"
#include "utils/snapmgr.h"

#include "collect/scan/pages.h"
#include "common/settings.h"
#include "compat.h"
#include "estimate/table/choose_sample.h"
#include "estimate/table/leaves.h"
#include "estimate/table/lookup.h"
#include "planner/outgrown.h"
#include "planner/planning.h"
#include "planner/relation_size.h"
#include "store/format/extent.h"

/* Pages that one plan may read, and the most and least that each of its tables is offered. */
#define PLAN_PAGES 300
#define MAX_TABLE_PAGES 128
#define MIN_TABLE_PAGES 25

/* Stock statistics describe other contents once a table has grown by this factor. */
#define UNSOUND_GROWTH 10

/* What core takes for the size of a smaller table that was never vacuumed or analyzed. */
#define ASSUMED_PAGES 10

typedef struct StatsxSizeState
{
	int pages_left;

	/* For the query level that was last seen. */
	PlannerInfo *root;
	StatsxLookups *lookups;
	int table_pages;

	/* Leaves that wait to be sized, all of one parent. */
	StatsxRelStats *parent;
	List *waiting;
	List *late; /* Table that core may have estimated while it was waiting */
} StatsxSizeState;

typedef struct Table
{
	PlannerInfo *root;
	RelOptInfo *rel;
	StatsxRelStats *rel_stats;
	BlockNumber pages; /* as it really is */
} Table;

static int
pages_per_table(const PlannerInfo *root)
{
	int tables = 0;
	ListCell *cell;

	foreach(cell, root->parse->rtable)
	{
		const RangeTblEntry *rte = lfirst(cell);

		tables += rte->rtekind == RTE_RELATION && rte->relkind != RELKIND_VIEW;
	}
	return Max(Min(PLAN_PAGES / Max(tables, 1), MAX_TABLE_PAGES), MIN_TABLE_PAGES);
}

static StatsxSizeState *
state_for(PlannerInfo *root)
{
	StatsxSizeState *state = statsx_planning->relation_size;

	if (state == NULL)
	{
		state = statsx_planning->relation_size = palloc0(sizeof(StatsxSizeState));
		state->pages_left = PLAN_PAGES;
	}
	if (state->root != root)
	{
		statsx_size_overdue_leaves();
		state->root = root;
		state->lookups = statsx_find_lookups(root);
		state->table_pages = pages_per_table(root);
	}
	return state;
}

/* file_fdw divides the rows by the pages, so both must be of the same time. */
static bool
is_measured_by_wrapper(const Table *table)
{
	const StatsxVersion *version = table->rel_stats->version;

	return table->rel->fdwroutine != NULL && version != NULL && version->header.pages > 0;
}

static void
set_size(const Table *table)
{
	StatsxRelStats *rel_stats = table->rel_stats;
	RelOptInfo *rel = table->rel;
	double rows = statsx_rel_stats_rows(rel_stats, table->pages);
	ListCell *cell;

	if (rows < 0)
		return;
	if (statsx_rel_stats_is_replica(rel_stats) || is_measured_by_wrapper(table))
		rel->pages = rel_stats->version->header.pages;
	else if (rel_stats->whole.cached != NULL)
		statsx_plan_assumes_size(table->root, rel_stats->table->relid, table->pages);
	else if (rel_stats->version != NULL && rel_stats->version->header.rows > 0)
		rel->pages = table->pages;

	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		index->tuples = index->indpred == NIL ? rows : Min(index->tuples, rows);
	}
	rel->tuples = rows;

	/* Core has already guessed the widths from the types, and would not ask again. */
	for (int attnum = 1; attnum <= rel->max_attr && rel_stats->sampled; attnum++)
		rel->attr_widths[attnum - rel->min_attr] = 0;
}

static void
size_waiting_leaves(StatsxSizeState *state)
{
	const List *leaves = state->waiting;
	List *all_rel_stats = NIL;
	ListCell *cell;

	if (leaves == NIL)
		return;
	state->waiting = NIL;
	foreach(cell, leaves)
		all_rel_stats = lappend(all_rel_stats, ((Table *) lfirst(cell))->rel_stats);
	statsx_leaves_plan_sampling(state->parent, all_rel_stats);
	foreach(cell, leaves)
		set_size(lfirst(cell));
}

void
statsx_size_overdue_leaves(void)
{
	StatsxSizeState *state = statsx_planning->relation_size;
	MemoryContext caller;

	if (state == NULL || state->waiting == NIL)
		return;
	caller = MemoryContextSwitchTo(statsx_planning->context);
	state->late = list_concat(state->late, state->waiting);
	size_waiting_leaves(state);
	MemoryContextSwitchTo(caller);
}

void
statsx_finish_relation_sizes(PlannerInfo *root)
{
	const StatsxSizeState *state = statsx_planning->relation_size;
	ListCell *cell;

	statsx_size_overdue_leaves();
	foreach(cell, state != NULL ? state->late : NIL)
	{
		const Table *table = lfirst(cell);

		/* One without rows is excluded, or yet to be estimated. */
		if (table->root == root && table->rel->rows > 0)
			set_baserel_size_estimates(root, table->rel);
	}
}

/* TRUNCATE resets the row count in pg_class, but leaves the old column statistics. */
static bool
stock_is_unsound(Relation relation, BlockNumber pages)
{
	const FormData_pg_class *class = relation->rd_rel;

	return class->reltuples < 0 || (class->reltuples == 0 && pages > 0) ||
		   pages / UNSOUND_GROWTH >= (BlockNumber) Max(class->relpages, 1);
}

/* Finds the table's real size, and says whether this plan may read its pages. */
static bool
prepare_sampling(StatsxSizeState *state, Table *table)
{
	StatsxRelStats *rel_stats = table->rel_stats;
	bool known = rel_stats->pages_left != NULL;
	bool wanted =
		(statsx_settings.enable_dynamic_sampling || statsx_settings.enable_extrapolation) &&
		!statsx_is_lookup(state->lookups, table->rel);
	Relation relation;

	if (!wanted && (rel_stats->version == NULL || table->pages != ASSUMED_PAGES))
		return false;
	relation = table_open(rel_stats->table->relid, NoLock);
	if (RELKIND_HAS_TABLE_AM(relation->rd_rel->relkind) && table->pages == ASSUMED_PAGES)
		table->pages = RelationGetNumberOfBlocks(relation);
	wanted = wanted && RELKIND_HAS_TABLE_AM(relation->rd_rel->relkind) &&
			 statsx_has_heap_pages(relation) && !RELATION_IS_OTHER_TEMP(relation) &&
			 !HistoricSnapshotActive() &&
			 statsx_rel_stats_allow_sampling(rel_stats, &state->pages_left, state->table_pages);
	if (wanted && !known)
	{
		rel_stats->pages = table->pages;
		rel_stats->unsound = stock_is_unsound(relation, table->pages);

		/* After hundreds of siblings, the table's entries would have left the processor's cache. */
		if (statsx_wants_extrapolation(rel_stats))
			statsx_rel_stats_sampled_rel(rel_stats);
	}
	table_close(relation, NoLock);
	return wanted;
}

/* Returns whether the table now waits for its siblings. */
static bool
wait_for_siblings(StatsxSizeState *state, const Table *table, bool may_sample)
{
	StatsxLeaf leaf = {.root = table->root, .varno = table->rel->relid};

	leaf.parent_varno = statsx_named_ancestor(table->root, leaf.varno);
	if (leaf.parent_varno != 0)
		leaf.parent = statsx_plan_rel_stats(table->root->simple_rte_array[leaf.parent_varno]);
	if (leaf.parent == NULL)
		return false;
	if (leaf.parent != state->parent)
		size_waiting_leaves(state);
	statsx_leaves_add(leaf.parent, may_sample ? table->rel_stats : NULL, &leaf);
	if (!may_sample || table->rel_stats->leaf->parent != leaf.parent ||
		!statsx_rel_stats_allow_sampling(leaf.parent, &state->pages_left, state->table_pages))
		return false;

	/* Core replaces these tuples by the number sampled, so they must not be set late. */
	if (table->root->simple_rte_array[leaf.varno]->tablesample != NULL)
		return false;
	state->parent = leaf.parent;
	state->waiting = lappend(state->waiting, memcpy(palloc(sizeof(Table)), table, sizeof(Table)));
	return true;
}

/*
 * Row counts alone would not reproduce a plan on an empty copy of a table: its
 * one-page indexes would seem free, and none of its pages all-visible.
 */
static void
set_imported_extents(StatsxVersion *version, RelOptInfo *rel)
{
	const StatsxExtent *extent = statsx_version_extent(version, version->header.relid);
	ListCell *cell;

	if (extent != NULL)
		rel->allvisfrac = extent->all_visible;
	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		extent = statsx_version_extent(version, index->indexoid);
		if (extent == NULL)
			continue;
		index->pages = extent->pages;
		index->tree_height = extent->height;
		if (index->indpred != NIL)
			index->tuples = Min(extent->rows, version->header.rows);
	}
}

static void
size_table(Table *table)
{
	StatsxSizeState *state = state_for(table->root);

	if (!wait_for_siblings(state, table, prepare_sampling(state, table)))
		set_size(table);

	/* Core makes room for all of a parent's children before it adds the first. */
	if ((int) table->rel->relid == table->root->simple_rel_array_size - 1)
		size_waiting_leaves(state);
}

void
statsx_set_relation_size(PlannerInfo *root, Oid relid, RelOptInfo *rel)
{
	Table table = {root, rel, statsx_plan_rel_stats_by_oid(relid, false), rel->pages};
	StatsxVersion *version;
	MemoryContext caller;

	if (table.rel_stats == NULL)
		return;
	version = table.rel_stats->version;
	if (version != NULL &&
		statsx_is_locked_import(&version->header, table.rel_stats->table->config.locked_by))
		set_imported_extents(version, rel);

	/*
	 * CREATE INDEX and CLUSTER make up a query level without a join tree.  They get
	 * here if a function that runs them is folded while a statement is planned.
	 */
	if (root->parse->jointree == NULL)
		return;
	caller = MemoryContextSwitchTo(statsx_planning->context);
	size_table(&table);
	MemoryContextSwitchTo(caller);
}

int32
statsx_average_width(Oid relid, AttrNumber attnum)
{
	StatsxRelStats *rel_stats = attnum > 0 ? statsx_plan_rel_stats_by_oid(relid, false) : NULL;

	return rel_stats ? statsx_rel_stats_width(rel_stats, attnum) : 0;
}
