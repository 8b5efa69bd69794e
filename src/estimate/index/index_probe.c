/*
 * index_probe.c
 *    Reads a few of a table's rows while a query is planned, for the sake of an estimate.
 *
 * Core does the same for a column's extremes, in get_actual_variable_range().
 * Like core we scan with a snapshot that is no MVCC one: that takes no predicate
 * locks, and marks dead entries so that the next probe skips them.  Unlike core
 * we then test each row against the statement's own snapshot, and read only what
 * the caller could select.  So an estimate reveals nothing that a query cannot.
 *
 * The planner holds the locks on the table and its indexes already.  All work is
 * done under guard.c, which stops a wait, and refuses to run in parallel mode.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/detoast.h"
#include "access/visibilitymap.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "executor/instrument.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/selfuncs.h"
#include "utils/snapmgr.h"

#include "collect/scan/pages.h"
#include "common/guard.h"
#include "compat.h"
#include "estimate/filter/clause.h"
#include "estimate/filter/eval_cost.h"
#include "estimate/filter/safety.h"
#include "estimate/budget/index_bounds.h"
#include "estimate/index/index_probe.h"
#include "store/access.h"

/* For what no count foresees, such as a long run of index pages that hold only dead entries. */
#define STARTUP_US 15000
#define US_PER_PAGE 50

/* Of all output values together. */
#define MAX_OUTPUT_BYTES (256 * 1024)

typedef struct Output
{
	ExprState *state;
	int16 length;
	bool by_value;
} Output;

typedef struct Probing
{
	StatsxIndexProbe *probe;
	MemoryContext results;
	bool done; /* the results are valid */

	Relation table;
	Snapshot snapshot;
	int64 pages_before;

	List *key_clauses; /* they stand for each of the keys in turn */
	List *filter;	   /* the clauses that the index does not answer */
	List *outputs;
	ExprState *filter_state;
	Output *output_states;
	ExprContext *context;
	double row_cost;
	double spent;
	Size output_bytes;
} Probing;

bool
statsx_may_probe(PlannerInfo *root, const RelOptInfo *rel, const Bitmapset *attnums)
{
	const RangeTblEntry *rte = root->simple_rte_array[rel->relid];
	Bitmapset *offset = NULL;

	if (rte->rtekind != RTE_RELATION || rte->inh || rte->tablesample != NULL ||
		(rte->relkind != RELKIND_RELATION && rte->relkind != RELKIND_MATVIEW) || attnums == NULL)
		return false;
	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
		offset = bms_add_member(offset, attnum - FirstLowInvalidHeapAttributeNumber);

	/* Core's test goes by the owner of a view, and ours by the caller. */
	return all_rows_selectable(root, rel->relid, offset) &&
		   statsx_may_see_columns(rte->relid, attnums);
}

static int64
pages_touched(void)
{
	return pgBufferUsage.shared_blks_hit + pgBufferUsage.shared_blks_read +
		   pgBufferUsage.local_blks_hit + pgBufferUsage.local_blks_read;
}

static bool
has_pages_left(const Probing *probing)
{
	probing->probe->pages = (int) (pages_touched() - probing->pages_before);
	return probing->probe->pages < probing->probe->max_pages;
}

/* Returns false if the values have grown too large. */
static bool
keep_outputs(Probing *probing)
{
	StatsxIndexProbe *probe = probing->probe;
	int position = probe->nrows * list_length(probing->outputs);

	for (int i = 0; i < list_length(probing->outputs); i++, position++)
	{
		const Output *output = &probing->output_states[i];
		Datum value =
			ExecEvalExprSwitchContext(output->state, probing->context, &probe->isnull[position]);
		MemoryContext caller;

		if (probe->isnull[position])
			continue;
		if (output->length == -1 &&
			(probing->output_bytes += toast_raw_datum_size(value)) > MAX_OUTPUT_BYTES)
			return false;
		caller = MemoryContextSwitchTo(probing->results);
		probe->values[position] = output->length == -1 ?
									  PointerGetDatum(PG_DETOAST_DATUM_COPY(value)) :
									  datumCopy(value, output->by_value, output->length);
		MemoryContextSwitchTo(caller);
	}
	return true;
}

/* Takes in a visible row.  Returns false if the probe must end without it. */
static bool
visit_row(Probing *probing, TupleTableSlot *slot)
{
	StatsxIndexProbe *probe = probing->probe;

	probing->spent += probing->row_cost;
	if (probing->spent > STATSX_EXPRESSION_BUDGET)
		return false;
	ResetExprContext(probing->context);
	probing->context->ecxt_scantuple = slot;
	if (!ExecQual(probing->filter_state, probing->context))
		return true;
	if (probe->nrows == probe->max_rows || !keep_outputs(probing))
		return false;
	probe->nrows++;
	return true;
}

/* In an index's order, the first rows are all that is wanted. */
static bool
wants_more(const Probing *probing)
{
	const StatsxIndexProbe *probe = probing->probe;

	return has_pages_left(probing) && (probe->index == NULL || probe->nrows < probe->max_rows);
}

/* Puts in the slot the version of the current entry's row that the statement sees, if any. */
static bool
fetch_visible(const Probing *probing, IndexScanDesc scan, TupleTableSlot *slot)
{
	while (index_fetch_heap(scan, slot))
	{
		if (table_tuple_satisfies_snapshot(probing->table, slot, probing->snapshot))
		{
			scan->xs_heap_continue = false;
			return true;
		}
		if (!scan->xs_heap_continue)
			break;
	}
	return false;
}

/* Returns whether the scan came to its end. */
static bool
read_entries(Probing *probing, IndexScanDesc scan, TupleTableSlot *slot, Buffer *map)
{
	ScanDirection direction =
		probing->probe->backward ? BackwardScanDirection : ForwardScanDirection;
	bool only_counts = probing->filter == NIL && probing->outputs == NIL;

	while (wants_more(probing))
	{
		ItemPointer tid = index_getnext_tid(scan, direction);

		CHECK_FOR_INTERRUPTS();
		if (tid == NULL)
			return true;
		if (((only_counts && VM_ALL_VISIBLE(probing->table, ItemPointerGetBlockNumber(tid), map)) ||
			 fetch_visible(probing, scan, slot)) &&
			!visit_row(probing, slot))
			break;
	}
	return false;
}

/* Sets varying[c] to the one that takes the values of the keys' column c. */
static ScanKey
make_scan_keys(const Probing *probing, const IndexOptInfo *index, const List *bounds,
			   ScanKey *varying)
{
	ScanKey keys = palloc((list_length(bounds) + 1) * sizeof(ScanKeyData));
	ListCell *cell;

	foreach(cell, bounds)
	{
		const StatsxIndexBound *bound = lfirst(cell);
		const Const *operand = castNode(Const, bound->operand);
		ScanKey key = &keys[foreach_current_index(cell)];
		int strategy;
		Oid left;
		Oid right;

		get_op_opfamily_properties(bound->opno, index->opfamily[bound->column], false, &strategy,
								   &left, &right);
		ScanKeyEntryInitialize(
			key, (bound->is_list ? SK_SEARCHARRAY : 0) | (operand->constisnull ? SK_ISNULL : 0),
			(AttrNumber) (bound->column + 1), (StrategyNumber) strategy, right, bound->collation,
			get_opcode(bound->opno), operand->constvalue);
		for (int c = 0; c < list_length(probing->key_clauses); c++)
			if (bound->clause == list_nth(probing->key_clauses, c))
				varying[c] = key;
	}
	return keys;
}

static void
read_index(Probing *probing, const IndexOptInfo *index, const List *bounds)
{
	StatsxIndexProbe *probe = probing->probe;
	Relation relation = index_open(index->indexoid, NoLock);
	TupleTableSlot *slot = table_slot_create(probing->table, NULL);
	int width = list_length(probing->key_clauses);
	ScanKey *varying = palloc0(width * sizeof(ScanKey));
	ScanKey keys = make_scan_keys(probing, index, bounds, varying);
	Buffer map = InvalidBuffer;
	SnapshotData unvacuumable;
	IndexScanDesc scan;

	InitNonVacuumableSnapshot(unvacuumable, GlobalVisTestFor(probing->table));
	scan = statsx_index_beginscan(probing->table, relation, &unvacuumable, list_length(bounds));
	probing->pages_before = pages_touched();
	probe->complete = true;
	for (int k = 0; probe->complete && k < (probe->keys != NULL ? probe->keys->count : 1); k++)
	{
		int before = probe->nrows;

		for (int c = 0; c < width; c++)
			varying[c]->sk_argument = probe->keys->values[k * width + c];
		index_rescan(scan, keys, list_length(bounds), NULL, 0);
		probe->complete = read_entries(probing, scan, slot, &map);
		if (probe->keys != NULL && probe->complete)
			probe->key_rows[probe->keys_done++] = probe->nrows - before;
	}
	if (BufferIsValid(map))
		ReleaseBuffer(map);
	ExecDropSingleTupleTableSlot(slot);
	index_endscan(scan);
	index_close(relation, NoLock);
}

static void
read_table(Probing *probing)
{
	StatsxIndexProbe *probe = probing->probe;
	BlockNumber pages = RelationGetNumberOfBlocks(probing->table);
	TupleTableSlot *slot =
		MakeSingleTupleTableSlot(RelationGetDescr(probing->table), &TTSOpsHeapTuple);
	StatsxPage *page = palloc0(sizeof(StatsxPage));

	page->rel = probing->table;
	page->snapshot = probing->snapshot;
	probing->pages_before = pages_touched();
	probe->complete = true;
	for (BlockNumber block = 0; probe->complete && block < pages; block++)
	{
		statsx_page_read(page, block);
		for (int i = 0; probe->complete && i < page->nrows; i++)
			probe->complete = visit_row(probing, ExecStoreHeapTuple(&page->rows[i], slot, false)) &&
							  has_pages_left(probing);
	}
	ExecDropSingleTupleTableSlot(slot);
	statsx_page_release(page);
}

/* The index's bounds, if all are known and it holds every row that passes the clauses. */
static bool
find_bounds(const Probing *probing, IndexOptInfo *index, List *clauses, List **bounds)
{
	List *keys_missing = list_copy(probing->key_clauses);
	ListCell *cell;

	if (index->relam != BTREE_AM_OID || index->hypothetical ||
		!predicate_implied_by(index->indpred, probing->filter, false))
		return false;
	*bounds = statsx_index_bounds(index, clauses);
	foreach(cell, *bounds)
	{
		const StatsxIndexBound *bound = lfirst(cell);

		if (!IsA(bound->operand, Const))
			return false;

		/* An index may list a column twice, but a key's value goes into one scan key. */
		if (list_member_ptr(probing->key_clauses, bound->clause) &&
			!list_member_ptr(keys_missing, bound->clause))
			return false;
		keys_missing = list_delete_ptr(keys_missing, bound->clause);
	}
	return keys_missing == NIL;
}

/* Core's estimates must not be asked about the stand-ins for the keys, which have no value. */
static double
expected_rows(const Probing *probing, const IndexOptInfo *index, const List *bounds)
{
	if (probing->key_clauses != NIL)
		return 1.0 / (list_length(bounds) + index->unique);
	return statsx_rows_within(probing->probe->root, index, bounds);
}

static IndexOptInfo *
choose_index(const Probing *probing, List **best_bounds)
{
	const StatsxIndexProbe *probe = probing->probe;
	List *clauses = list_concat_copy(probing->filter, probing->key_clauses);
	IndexOptInfo *best = NULL;
	ListCell *cell;

	if (probe->index != NULL)
		return find_bounds(probing, probe->index, clauses, best_bounds) ? probe->index : NULL;
	foreach(cell, probe->rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);
		List *bounds;

		if (find_bounds(probing, index, clauses, &bounds) &&
			(bounds != NIL || index->indpred != NIL) &&
			(best == NULL ||
			 expected_rows(probing, index, bounds) < expected_rows(probing, best, *best_bounds)))
		{
			best = index;
			*best_bounds = bounds;
		}
	}
	return best;
}

static List *
make_key_clauses(const StatsxProbeKeys *keys)
{
	List *clauses = NIL;
	ListCell *cell;

	foreach(cell, keys->columns)
	{
		Var *column = lfirst(cell);
		Oid equality = list_nth_oid(keys->equalities, foreach_current_index(cell));
		Oid left;
		Oid right;

		op_input_types(equality, &left, &right);
		clauses = lappend(clauses, make_opclause(equality, BOOLOID, false, (Expr *) column,
												 (Expr *) makeConst(right, -1, InvalidOid,
																	sizeof(Datum), 0, false, true),
												 InvalidOid, column->varcollid));
	}
	return clauses;
}

/* Evaluates the stable functions and the parameters.  False if what is left may not run. */
static bool
fold_expressions(Probing *probing)
{
	const StatsxIndexProbe *probe = probing->probe;
	Node *all;

	probing->filter = (List *) estimate_expression_value(probe->root, (Node *) probe->clauses);
	probing->outputs = (List *) estimate_expression_value(probe->root, (Node *) probe->outputs);
	if (probe->keys != NULL)
		probing->key_clauses = make_key_clauses(probe->keys);
	all = (Node *) list_make3(probing->filter, probing->outputs, probing->key_clauses);
	return statsx_safe_columns(probe->root, all, probe->rel->relid) != NULL;
}

static void
prepare_expressions(Probing *probing, const List *bounds)
{
	ListCell *cell;

	foreach(cell, bounds)
		probing->filter =
			list_delete_ptr(probing->filter, ((StatsxIndexBound *) lfirst(cell))->clause);
	probing->row_cost =
		statsx_evaluation_cost((Node *) list_make2(probing->filter, probing->outputs));
	probing->filter_state = ExecInitQual(probing->filter, NULL);
	probing->output_states = palloc(list_length(probing->outputs) * sizeof(Output));
	foreach(cell, probing->outputs)
	{
		Output *output = &probing->output_states[foreach_current_index(cell)];

		output->state = ExecInitExpr(lfirst(cell), NULL);
		get_typlenbyval(exprType(lfirst(cell)), &output->length, &output->by_value);
	}
	probing->context = CreateStandaloneExprContext();
}

static void
run_probe(void *arg)
{
	Probing *probing = arg;
	const StatsxIndexProbe *probe = probing->probe;
	const IndexOptInfo *index;
	List *bounds = NIL;

	if (!fold_expressions(probing))
		return;
	index = choose_index(probing, &bounds);
	if (index == NULL && (probe->keys != NULL || probe->index != NULL ||
						  probe->rel->pages >= (BlockNumber) probe->max_pages))
		return;

	probing->table = table_open(probe->root->simple_rte_array[probe->rel->relid]->relid, NoLock);
	if (statsx_has_heap_pages(probing->table))
	{
		prepare_expressions(probing, bounds);
		if (index != NULL)
			read_index(probing, index, bounds);
		else
			read_table(probing);
		FreeExprContext(probing->context, true);
		probing->done = true;
	}
	table_close(probing->table, NoLock);
}

static bool
is_allowed(const StatsxIndexProbe *probe)
{
	Node *all = (Node *) list_make3(probe->clauses, probe->outputs,
									probe->keys != NULL ? probe->keys->columns : NIL);

	return probe->max_pages > 0 && ActiveSnapshotSet() &&
		   GetActiveSnapshot()->snapshot_type == SNAPSHOT_MVCC &&
		   statsx_safe_to_fold(probe->root, all) &&
		   statsx_may_probe(probe->root, probe->rel, statsx_columns_in(all, probe->rel->relid));
}

bool
statsx_index_probe(StatsxIndexProbe *probe)
{
	Probing probing = {.probe = probe, .results = CurrentMemoryContext};
	StatsxTimeLimit time = {.cpu_us = STARTUP_US + probe->max_pages * US_PER_PAGE};
	Size nvalues = (Size) probe->max_rows * list_length(probe->outputs);
	MemoryContext scratch;
	bool succeeded;

	if (!is_allowed(probe))
		return false;
	probe->values = palloc0(nvalues * sizeof(Datum));
	probe->isnull = palloc0(nvalues * sizeof(bool));
	if (probe->keys != NULL)
		probe->key_rows = palloc0(probe->keys->count * sizeof(int));
	probing.snapshot = GetActiveSnapshot();

	scratch = AllocSetContextCreate(probing.results, "statsx index probe", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(scratch);
	succeeded = statsx_guarded(run_probe, &probing, &time, "probe an index",
							   probe->root->simple_rte_array[probe->rel->relid]->relid);
	MemoryContextSwitchTo(probing.results);
	MemoryContextDelete(scratch);
	return succeeded && probing.done;
}
