/*
 * refresh.c
 *    Renews the versions of the tables that a plain ANALYZE has read.
 *
 * A version hides stock statistics from the planner, so a habitual ANALYZE after
 * a load must renew it too.  But the statement must not fail, wait or take much
 * longer for that.  So a few small tables are collected at once, if the next query
 * would notice, and the rest by a worker.  Until then an unhealthy version gives
 * way to stock's statistics, unless its table is so small that a block sample sees much of it.
 *
 * Which tables ANALYZE took depends on its options, on locks, privileges and
 * wrappers, and on the server's version.  The cumulative statistics tell.
 */
#include "postgres.h"

#include <math.h>

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "pgstat.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/pgstat_internal.h"
#include "utils/snapmgr.h"

#include "api/commands/refresh.h"
#include "collect/scan/pages.h"
#include "collect/table.h"
#include "common/citus.h"
#include "common/family.h"
#include "common/settings.h"
#include "common/subxact.h"
#include "compat.h"
#include "queue/task_xact.h"
#include "store/access.h"
#include "store/catalog/config.h"
#include "store/health.h"
#include "store/history.h"
#include "store/store.h"
#include "worker/run/session_task.h"
#include "worker/schedule/needs_analyze.h"

/* What one transaction collects at once: some tens of milliseconds of work. */
#define PAGES_AT_ONCE (4.0 * 1024 * 1024 / BLCKSZ)

/* Storing a version costs about as much as reading this many pages. */
#define PAGES_PER_VERSION (PAGES_AT_ONCE / 16)

/* And merging one into its parent's, this many. */
#define PAGES_PER_MERGE (PAGES_AT_ONCE / 64)

/* A table this small takes about a millisecond, which is less than a worker costs. */
#define TINY_PAGES 4

/* A table whose own rows are to be collected again. */
typedef struct Leaf
{
	Oid relid;
	BlockNumber pages;
	bool remote;	   /* foreign, or distributed by Citus */
	bool unfit;		   /* its version is not to be planned with meanwhile */
	double known_rows; /* by its last version */
} Leaf;

typedef struct Refresh
{
	const VacuumStmt *statement;
	TimestampTz began;
	bool commits; /* with the statement, so that a worker can follow soon */
	List *leaves;
	List *parents; /* OIDs */
	double pages;  /* of the leaves */
	double cost;   /* of doing it all at once, in pages */
	bool urgent;   /* some leaf is better not left to a worker */
} Refresh;

/* The entry is read in shared memory, for the reason given in common/changes.c. */
static bool
was_analyzed_since(Oid relid, TimestampTz since)
{
	PgStat_EntryRef *entry;
	TimestampTz last;

	if (!pgstat_track_counts)
		return get_rel_relkind(relid) != RELKIND_FOREIGN_TABLE;
	entry = pgstat_get_entry_ref(PGSTAT_KIND_RELATION, MyDatabaseId, relid, false, NULL);
	if (entry == NULL)
		return false;
	pgstat_lock_entry_shared(entry, false);
	last = STATSX_LAST_ANALYZE(&((PgStatShared_Relation *) entry->shared_stats)->stats);
	pgstat_unlock_entry(entry);
	return last >= since;
}

/* Before 18, ANALYZE reads the children of an inheritance parent without reporting on them. */
static List *
analyzed_in_tree(Oid root, bool with_children, TimestampTz since)
{
	bool read_children =
		get_rel_relkind(root) == RELKIND_RELATION && was_analyzed_since(root, since);
	List *tables = with_children ? statsx_tree_of(root) : list_make1_oid(root);
	ListCell *cell;

	foreach(cell, tables)
		if (!(read_children && get_rel_relkind(lfirst_oid(cell)) == RELKIND_RELATION) &&
			!was_analyzed_since(lfirst_oid(cell), since))
			tables = foreach_delete_current(tables, cell);
	return tables;
}

/* A statement for the whole database matters only to the trees that have versions. */
static List *
analyzed_tables(const VacuumStmt *statement, TimestampTz since)
{
	List *tables = NIL;
	Oid previous = InvalidOid;
	ListCell *cell;

	foreach(cell, statement->rels)
	{
		const RangeVar *name = lfirst_node(VacuumRelation, cell)->relation;

		tables = list_concat(
			tables, analyzed_in_tree(RangeVarGetRelid(name, NoLock, true), name->inh, since));
	}
	foreach(cell, statement->rels == NIL ? statsx_store_all_headers() : NIL)
	{
		Oid relid = ((const StatsxHeader *) lfirst(cell))->relid;

		if (relid != previous)
			tables = list_concat(tables, analyzed_in_tree(relid, true, since));
		previous = relid;
	}
	list_sort(tables, list_oid_cmp);
	list_deduplicate_oid(tables);
	return tables;
}

/* One that TRUNCATE has retired counts: the table is being analyzed after its reload. */
static const StatsxHeader *
last_version(Oid relid, bool inherited)
{
	ListCell *cell;

	foreach(cell, statsx_store_headers(relid, inherited))
	{
		const StatsxHeader *header = lfirst(cell);

		if (header->status == STATSX_LIVE ||
			(header->status == STATSX_RETIRED && foreach_current_index(cell) == 0))
			return header;
	}
	return NULL;
}

static bool
has_version_above(Oid relid)
{
	ListCell *cell;

	foreach(cell, statsx_ancestors(relid))
		if (last_version(lfirst_oid(cell), true) != NULL)
			return true;
	return false;
}

/* Does extrapolation make up for the changes, for the moment until a worker comes? */
static bool
can_wait(const Refresh *refresh, Relation rel, const StatsxHeader *newest,
		 const StatsxCounters *now)
{
	return refresh->commits && statsx_settings.enable_extrapolation &&
		   now->pages <= PAGES_AT_ONCE && statsx_has_heap_pages(rel) &&
		   !RelationUsesLocalBuffers(rel) && !rel->rd_rel->relispartition && newest != NULL &&
		   newest->method != STATSX_IMPORT && newest->baseline.filenode == now->filenode;
}

static void
add_leaf(Refresh *refresh, Relation rel, const StatsxHeader *last)
{
	const StatsxHeader *newest = statsx_store_newest(RelationGetRelid(rel), false);
	const StatsxCounters now = statsx_counters_read(rel);
	bool foreign = rel->rd_rel->relkind == RELKIND_FOREIGN_TABLE;
	bool remote = statsx_rows_are_remote(RelationGetRelid(rel));
	bool unhealthy;
	Leaf *leaf;

	if (!remote && !statsx_is_outdated(rel, newest))
		return;
	unhealthy =
		foreign || statsx_health_from(newest, &now).health < statsx_settings.auto_collect_ratio;
	leaf = palloc(sizeof(Leaf));
	*leaf = (Leaf){.relid = RelationGetRelid(rel),
				   .pages = now.pages,
				   .remote = remote,
				   .unfit = unhealthy && (remote || !can_wait(refresh, rel, newest, &now)),
				   .known_rows = Max(last ? last->rows : 0, rel->rd_rel->reltuples)};
	refresh->leaves = lappend(refresh->leaves, leaf);
	refresh->pages += leaf->pages;

	/* A table that is outdated without a changed row has other columns, targets or groups. */
	refresh->urgent |= leaf->unfit || leaf->pages <= TINY_PAGES || RelationUsesLocalBuffers(rel) ||
					   newest == NULL || !statsx_may_have_changed(rel, &newest->baseline);
	refresh->cost += remote ? INFINITY : Max(leaf->pages, PAGES_PER_VERSION);
}

static void
examine_table(Refresh *refresh, Oid relid)
{
	const StatsxHeader *own = last_version(relid, false);
	bool is_parent = statsx_is_parent(relid);
	Relation rel;

	if (own == NULL && !(is_parent && last_version(relid, true)) && !has_version_above(relid))
		return;
	if (OidIsValid(statsx_config_read(relid).locked_by))
	{
		statsx_report_locked(relid);
		return;
	}
	if (is_parent)
	{
		refresh->parents = lappend_oid(refresh->parents, relid);
		refresh->cost += PAGES_PER_MERGE * list_length(statsx_tree_of(relid));
	}
	if (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE ||
		!ConditionalLockRelationOid(relid, AccessShareLock))
		return;
	rel = try_table_open(relid, NoLock);
	if (rel != NULL)
	{
		add_leaf(refresh, rel, own);
		table_close(rel, NoLock);
	}
	UnlockRelationOid(relid, AccessShareLock);
}

static void
examine_tables(void *arg)
{
	Refresh *refresh = arg;
	ListCell *cell;

	if (!statsx_store_intact())
		return;
	foreach(cell, analyzed_tables(refresh->statement, refresh->began))
	{
		CHECK_FOR_INTERRUPTS();
		if (statsx_is_collectable(lfirst_oid(cell)) && statsx_may_analyze(lfirst_oid(cell)))
			examine_table(refresh, lfirst_oid(cell));
	}
}

/* A procedure that commits as it goes still has only one budget. */
static bool
take_page_budget(double cost)
{
	static TimestampTz transaction;
	static TimestampTz statement;
	static double spent;

	if (transaction != GetCurrentTransactionStartTimestamp() &&
		statement != GetCurrentStatementStartTimestamp())
		spent = 0;
	transaction = GetCurrentTransactionStartTimestamp();
	statement = GetCurrentStatementStartTimestamp();
	if (spent + cost > PAGES_AT_ONCE)
		return false;
	spent += cost;
	return true;
}

static void
run_request(void *request)
{
	statsx_run_now(request);
}

/* A failure shows in statsx.analyze_status. */
static bool
try_collect_now(Oid relid, StatsxMethod method)
{
	StatsxRequest request = {
		.relid = relid, .method = method, .params = {.sample_large = true, .only = true}};

	return statsx_subxact_try_nowait(run_request, &request) == NULL;
}

static void
queue_leaf(const Refresh *refresh, const Leaf *leaf)
{
	StatsxTask task = statsx_task_make(STATSX_FOLLOW_UP, STATSX_BY_HAND, leaf->relid);

	if (leaf->remote ? leaf->known_rows > statsx_settings.foreign_small_table_rows :
					   refresh->pages * BLCKSZ > statsx_settings.small_table_size_kb * 1024.0)
		task.method = STATSX_SAMPLE;
	task.params.sample_large = task.params.only = true;
	task.bytes = leaf->remote ? INFINITY : (double) leaf->pages * BLCKSZ;
	task.lengthy = statsx_is_lengthy(&task, 0);
	task.ready_at = STATSX_REPORT_DELAY_MS * INT64CONST(1000);
	statsx_task_register(&task);
	pgstat_force_next_flush();
}

/* With a canary window, new statistics are not to apply at once. */
static void
retire_versions(void *arg)
{
	Oid relid = *(const Oid *) arg;
	const StatsxTableConfig config = statsx_config_read(relid);

	if (statsx_config_window(&config) == 0)
		statsx_store_retire(relid, STATSX_RETIRED_BY_ANALYZE);
}

static void
retire_if_tree_is_unhealthy(void *arg)
{
	if (statsx_table_health(*(const Oid *) arg).health < statsx_settings.auto_collect_ratio)
		retire_versions(arg);
}

/* No worker can reach a temporary table, so its version gives way however little has changed. */
static void
refresh_leaf(const Refresh *refresh, Leaf *leaf, bool at_once)
{
	bool temporary = statsx_is_temporary(leaf->relid);

	if (at_once && try_collect_now(leaf->relid, STATSX_FULL))
		return;
	if (leaf->unfit || temporary)
		statsx_subxact_try_nowait(retire_versions, &leaf->relid);
	if (!temporary)
		queue_leaf(refresh, leaf);
}

/* A leaf that a worker collects has its parents merged after it. */
static void
refresh_tables(const Refresh *refresh)
{
	bool at_once = refresh->urgent && take_page_budget(refresh->cost);
	ListCell *cell;

	foreach(cell, refresh->leaves)
		refresh_leaf(refresh, lfirst(cell), at_once);
	foreach(cell, refresh->parents)
	{
		if (at_once)
			try_collect_now(lfirst_oid(cell), STATSX_MERGE);
		statsx_subxact_try_nowait(retire_if_tree_is_unhealthy, &lfirst_oid(cell));
	}
}

/* "vacuumdb --analyze-in-stages" lowers the target at first; a version must not get poorer. */
static void
undo_lowered_target(void)
{
	if (pg_strtoint32(GetConfigOptionResetString("default_statistics_target")) >
		default_statistics_target)
		set_config_option("default_statistics_target", NULL, PGC_USERSET, PGC_S_SESSION,
						  GUC_ACTION_SAVE, true, 0, false);
}

void
statsx_refresh_analyzed(const VacuumStmt *statement, TimestampTz began, bool commits)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "statsx refresh", ALLOCSET_DEFAULT_SIZES));
	Refresh refresh = {.statement = statement, .began = began, .commits = commits};
	int level = NewGUCNestLevel();
	const ErrorData *error;

	undo_lowered_target();
	PushActiveSnapshot(GetTransactionSnapshot());
	error = statsx_subxact_try_nowait(examine_tables, &refresh);
	if (error == NULL)
		refresh_tables(&refresh);
	else
		ereport(LOG_SERVER_ONLY,
				(errmsg("statsx could not renew its versions after ANALYZE: %s", error->message)));
	PopActiveSnapshot();
	AtEOXact_GUC(false, level);
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}
