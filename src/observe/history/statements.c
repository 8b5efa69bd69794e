/*
 * statements.c
 *    The plan history: a set-associative table of statements.
 *
 * It is saved at shutdown, and by a worker once in a while, so that a crash
 * loses only the latest of it.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "port/pg_bitutils.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "common/assoc_file.h"
#include "common/plan_note.h"
#include "common/settings.h"
#include "common/shmem.h"
#include "observe/history/describe.h"
#include "observe/history/statements.h"
#include "queue/work_item.h"
#include "store/catalog/catalog.h"

#define WAYS 16

/* Each doubling of its calls and milliseconds lets an entry outlast newer ones by this long. */
#define LIFE_PER_DOUBLING (6 * USECS_PER_HOUR)

/* Beyond a burst, a backend describes one plan per interval at its first execution. */
#define DESCRIPTION_INTERVAL (USECS_PER_SEC / 50)
#define DESCRIPTION_BURST 200

#define PROVEN_CALLS 3

typedef struct Shared
{
	bool unsaved; /* a plan was added since the file was written */
} Shared;

static Shared *shared;
static LWLock *file_lock;

static StatsxAssocTag
tag_of(const void *arg)
{
	const StatsxStatementKey *key = arg;

	return (StatsxAssocTag){key->database, (uint32) key->queryid};
}

static int64
worth(const void *arg, TimestampTz now)
{
	const StatsxStatement *entry = arg;

	return entry->last_seen +
		   LIFE_PER_DOUBLING *
			   pg_leftmost_one_pos64((entry->total.count + (uint64) entry->total.ms) | 1);
}

static StatsxAssocTable statements = {.name = "statsx plan history",
									  .ways = WAYS,
									  .key_size = sizeof(StatsxStatementKey),
									  .entry_size = sizeof(StatsxStatement),
									  .tag_of = tag_of,
									  .worth = worth};

static const StatsxAssocFile file = {PGSTAT_STAT_PERMANENT_DIRECTORY "/statsx_plans.stat",
									 0x73790005, 1, &statements};

static void
load(void)
{
	statsx_assoc_load(&file);
}

static void
save(Oid relid, int64 argument)
{
	LWLockAcquire(file_lock, LW_EXCLUSIVE);
	if (shared->unsaved)
	{
		shared->unsaved = false;
		statsx_assoc_save(&file);
	}
	LWLockRelease(file_lock);
}

static const StatsxWorkItem save_item = {
	.name = "save plan history", .run = save, .at_every_check = true};

void
statsx_statements_init(void)
{
	statements.nsets = (statsx_settings.max_statements + WAYS - 1) / WAYS;
	statsx_assoc_register(&statements, load);
	statsx_shmem_register((StatsxShmemArea){.name = "statsx plan history file",
											.size = sizeof(Shared),
											.address = (void **) &shared,
											.nlocks = 1,
											.lock = &file_lock});
	statsx_work_item_register(&save_item);
}

void
statsx_statements_save(void)
{
	shared->unsaved = true;
	save(InvalidOid, 0);
}

StatsxStatementKey
statsx_statement_key(uint64 queryid, uint32 signature, Oid role)
{
	return (StatsxStatementKey){queryid, MyDatabaseId, role, signature, statsx_installation_oid()};
}

StatsxStatement *
statsx_statement_lock(const StatsxStatementKey *key, LWLockMode mode)
{
	return statsx_assoc_find(&statements, key, mode);
}

void
statsx_statement_unlock(const StatsxStatement *entry)
{
	statsx_assoc_unlock(&statements, entry);
}

/* A flood of statements that run once, as on temporary tables, must not pay for a text each. */
static bool
may_describe_at_once(void)
{
	static TimestampTz spent_until;
	TimestampTz now = GetCurrentTimestamp();

	if (spent_until > now)
		return false;
	spent_until =
		Max(spent_until, now - DESCRIPTION_BURST * DESCRIPTION_INTERVAL) + DESCRIPTION_INTERVAL;
	return true;
}

/* Have new statistics brought its plan?  use may be NULL. */
static bool
replaces_plan(const StatsxUses *uses, const StatsxPlanUse *use, const StatsxPlanTag *tag)
{
	const StatsxPlanUse first = {
		.key = tag->use, .stats_since = tag->stats_since, .first_seen = DT_NOEND};
	const StatsxPlanUse *past = statsx_predecessor(uses, use ? use : &first);

	return past != NULL && past->stats_since < tag->stats_since;
}

StatsxHistoryNeeds
statsx_statement_needs(const StatsxTimedExecution *execution)
{
	const StatsxStatementKey key =
		statsx_statement_key(execution->tag.queryid, execution->tag.signature, execution->role);
	const StatsxStatement *entry = statsx_assoc_find(&statements, &key, LW_SHARED);
	StatsxHistoryNeeds needs = {
		.is_new = true, .plan_text = true, .statement_text = true, .watching = execution->judged};

	if (entry != NULL)
	{
		int index = statsx_use_find(&entry->uses, &execution->tag.use);
		const StatsxPlanUse *use = index >= 0 ? &entry->uses.uses[index] : NULL;

		needs.is_new = use == NULL;
		needs.plan_text = (use == NULL || !entry->notes[index].described) &&
						  !statsx_texts_contain(&entry->texts, execution->tag.use.planid);
		needs.statement_text = entry->texts.used == 0;
		needs.row_counts = execution->judged && entry->overruns && entry->gain.unrepeatable &&
						   use != NULL && !use->rows_counted;
		needs.watching &=
			execution->tag.round != 0 || use == NULL || use->timed.count < PROVEN_CALLS;
		needs.is_suspect = needs.watching && (execution->tag.round != 0 ||
											  replaces_plan(&entry->uses, use, &execution->tag));
		statsx_assoc_unlock(&statements, entry);
	}
	if (needs.is_new && needs.plan_text)
		needs.plan_text = may_describe_at_once();
	return needs;
}

static List *
named_tables(const PlannedStmt *plan)
{
	List *tables = NIL;
	bool met_parent = false;
	ListCell *cell;

	foreach(cell, plan->rtable)
	{
		const RangeTblEntry *rte = lfirst(cell);

		if (statsx_is_user_table(rte) && list_length(tables) <= STATSX_STATEMENT_TABLES &&
			!(met_parent && get_rel_relispartition(rte->relid)))
			tables = list_append_unique_oid(tables, rte->relid);
		met_parent |= rte->relkind == RELKIND_PARTITIONED_TABLE;
	}
	return tables;
}

static int
add_use(StatsxStatement *entry, const StatsxPlanTag *tag, const PlannedStmt *plan, TimestampTz now)
{
	int use = statsx_use_add(&entry->uses, &tag->use, tag->stats_since, now);
	StatsxUseNotes *notes = &entry->notes[use];
	int position = 0;

	*notes = (StatsxUseNotes){0};
	while (notes->nversions < STATSX_PLAN_VERSIONS &&
		   statsx_note_next(plan, STATSX_NOTE_VERSION, &position,
							&notes->versions[notes->nversions], sizeof(int64)))
		notes->nversions++;
	entry->last_seen = now;
	shared->unsaved = true;
	return use;
}

static int64
text_worth(uint64 planid, const void *uses)
{
	return statsx_plan_last_seen(uses, planid);
}

void
statsx_statement_begin(const StatsxTimedExecution *execution, QueryDesc *query,
					   const StatsxHistoryNeeds *needs)
{
	const StatsxStatementKey key =
		statsx_statement_key(execution->tag.queryid, execution->tag.signature, execution->role);
	const StatsxPlanTag *tag = &execution->tag;
	const List *tables = needs->statement_text ? named_tables(query->plannedstmt) : NIL;
	const List *texts =
		needs->plan_text ? statsx_describe(query, tag->use.planid, needs->statement_text) : NIL;
	TimestampTz now = GetCurrentTimestamp();
	StatsxStatement *entry = statsx_assoc_enter(&statements, &key, now);
	int use = statsx_use_find(&entry->uses, &tag->use);

	if (use < 0)
		use = add_use(entry, tag, query->plannedstmt, now);
	entry->notes[use].described |= needs->plan_text;
	if (tables != NIL)
		entry->ntables = list_length(tables);
	for (int i = 0; i < Min(list_length(tables), STATSX_STATEMENT_TABLES); i++)
		entry->tables[i] = list_nth_oid(tables, i);
	for (int i = 0; i < list_length(texts); i++)
		while (!statsx_texts_add(&entry->texts, list_nth(texts, i)) &&
			   statsx_texts_drop_plan(&entry->texts, text_worth, &entry->uses))
			continue;
	statsx_assoc_unlock(&statements, entry);
}

StatsxPlanUse *
statsx_statement_record(StatsxStatement *entry, const StatsxTimedExecution *execution,
						TimestampTz now)
{
	const StatsxTiming *timing = &execution->timing;
	bool on_stock = execution->tag.use.recipe == STATSX_STOCK;
	double ms = timing->calls * (timing->ms + timing->plan_ms);
	int index = statsx_use_find(&entry->uses, &execution->tag.use);

	entry->last_seen = now;
	statsx_time_sum_add(&entry->total, timing->calls, ms);
	entry->gain.calls += on_stock ? 0 : timing->calls;
	if (timing->ending != STATSX_FAILED)
		statsx_time_sum_add(on_stock ? &entry->gain.apart.stock : &entry->gain.apart.statsx,
							timing->calls, ms);
	if (index < 0)
		return NULL;
	statsx_use_record(&entry->uses.uses[index], timing, now);
	return &entry->uses.uses[index];
}

void
statsx_statement_end_trial(const StatsxStatementKey *key)
{
	StatsxStatement *entry = statsx_statement_lock(key, LW_EXCLUSIVE);

	if (entry == NULL)
		return;
	entry->trial.phase = STATSX_WATCHING;
	statsx_statement_unlock(entry);
}

List *
statsx_statement_tables(const StatsxStatement *entry)
{
	List *tables = NIL;

	for (int i = 0; i < entry->ntables && entry->ntables <= STATSX_STATEMENT_TABLES; i++)
		tables = lappend_oid(tables, entry->tables[i]);
	return tables;
}

List *
statsx_statements(uint64 queryid)
{
	List *entries = statsx_assoc_copy(&statements, (uint32) queryid);
	ListCell *cell;

	foreach(cell, entries)
	{
		const StatsxStatementKey *key = lfirst(cell);

		if (key->installation != statsx_installation_oid() ||
			(queryid != 0 && key->queryid != queryid))
			entries = foreach_delete_current(entries, cell);
	}
	return entries;
}

bool
statsx_may_see_statement(Oid role)
{
	return role == GetUserId() || has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
}

/* The file is written at once, since the texts may be why they are to go. */
void
statsx_statements_reset(void)
{
	statsx_assoc_reset(&statements);
	statsx_statements_save();
}
