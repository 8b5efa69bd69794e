/*
 * key_fetch.c
 *    Recognises "WHERE primary_key = value" on one table.
 *
 * It is the commonest statement there is, and so cheap that even finding
 * nothing to correct in its plan would take a twentieth of its time.  So
 * lookup.c, which needs the planner's state, comes too late for it.  This looks
 * at the parsed query, and accepts only the plainest spelling.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "common/hashfn.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "common/settings.h"
#include "planner/arm.h"
#include "planner/key_fetch.h"
#include "planner/levels.h"
#include "planner/planning.h"

/* Reading this many pages costs more than an index scan, however few rows they are said to hold. */
#define LARGE_PAGES 128

#define KNOWN_FETCHES 32

/* A statement that has one table, and no condition but "column operator value". */
typedef struct Fetch
{
	Oid relid;
	Oid opno;
	AttrNumber attnum;
} Fetch;

/* A kind of fetch that needs nothing of us, while statsx_cache_discards keeps this value. */
typedef struct KnownFetch
{
	Fetch fetch;
	uint64 discards;
} KnownFetch;

static KnownFetch known[KNOWN_FETCHES];

/* The column that is compared with a constant or a parameter, or NULL. */
static inline const Var *
compared_column(const OpExpr *op)
{
	const Node *column;

	if (op == NULL || !IsA(op, OpExpr) || list_length(op->args) != 2 ||
		!(IsA(lsecond(op->args), Const) || IsA(lsecond(op->args), Param)))
		return NULL;
	column = linitial(op->args);
	if (IsA(column, RelabelType))
		column = (const Node *) ((const RelabelType *) column)->arg;
	return IsA(column, Var) ? (const Var *) column : NULL;
}

static bool
read_fetch(const Query *query, Fetch *fetch)
{
	const RangeTblEntry *rte;
	const OpExpr *op;
	const Var *column;

	if (list_length(query->rtable) != 1 || query->hasSubLinks || query->cteList != NIL)
		return false;
	rte = linitial(query->rtable);
	if (rte->rtekind != RTE_RELATION || rte->relkind != RELKIND_RELATION ||
		rte->securityQuals != NIL || rte->tablesample != NULL)
		return false;
	op = (const OpExpr *) query->jointree->quals;
	column = compared_column(op);
	if (column == NULL)
		return false;
	*fetch = (Fetch){rte->relid, op->opno, column->varattno};
	return column->varattno > 0;
}

static bool
is_whole_primary_key(Oid relid, AttrNumber attnum)
{
	Relation rel = table_open(relid, NoLock);
	int member;
	bool is_key = !rel->rd_rel->relhassubclass &&
				  bms_get_singleton_member(
					  RelationGetIndexAttrBitmap(rel, INDEX_ATTR_BITMAP_PRIMARY_KEY), &member) &&
				  member == attnum - FirstLowInvalidHeapAttributeNumber;

	table_close(rel, NoLock);
	return is_key;
}

/*
 * In a small table, stock chooses between the index and a scan of a few pages by the true size.
 * Either is cheap, but under a canary or a lock the choice must not follow a stock ANALYZE.  An
 * import stands for pages that the table need not have.
 */
static bool
stock_plans_as_well(const StatsxRelStats *rel_stats)
{
	if (rel_stats->version == NULL || rel_stats->version->header.method == STATSX_IMPORT)
		return false;
	return rel_stats->version->header.pages >= LARGE_PAGES ||
		   (!statsx_may_have_canary(rel_stats->table) &&
			!OidIsValid(rel_stats->table->config.locked_by));
}

static inline KnownFetch *
slot_of(const Fetch *fetch)
{
	return &known[murmurhash32(fetch->relid) % KNOWN_FETCHES];
}

bool
statsx_key_fetch_needs_no_statistics(const Query *query)
{
	uint64 discards = statsx_cache_discards;
	const StatsxRelStats *rel_stats;
	Fetch fetch;

	if (!read_fetch(query, &fetch) || get_oprrest(fetch.opno) != F_EQSEL ||
		!is_whole_primary_key(fetch.relid, fetch.attnum))
		return false;
	rel_stats = statsx_plan_rel_stats_by_oid(fetch.relid, false);
	if (rel_stats == NULL || !stock_plans_as_well(rel_stats) || statsx_level_watch != NULL)
		return false;
	if (!statsx_may_have_canary(rel_stats->table))
		*slot_of(&fetch) = (KnownFetch){fetch, discards};
	return true;
}

bool
statsx_key_fetch_is_known(const Query *query)
{
	Fetch fetch;
	const KnownFetch *slot;

	/* A forced arm must show in EXPLAIN and in the views. */
	if (!read_fetch(query, &fetch) || statsx_settings.canary_mode != STATSX_CANARY_AUTO)
		return false;
	slot = slot_of(&fetch);
	return slot->discards == statsx_cache_discards && slot->fetch.relid == fetch.relid &&
		   slot->fetch.opno == fetch.opno && slot->fetch.attnum == fetch.attnum;
}
