/*
 * column_stats.c
 *    Serves column and index-expression statistics to core's estimators, as
 *    rows of pg_statistic that were never in it.
 *
 * Core estimates all filters of a query level before it builds the first path,
 * and joins after.  Filters get the whole MCV list, and whatever comes later a
 * truncated one, because the join estimator is quadratic in its length.
 *
 * The hooks only write to vardata: BRIN passes one that is not initialized.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/index.h"
#include "catalog/pg_type.h"
#include "parser/parse_oper.h"
#include "utils/array.h"
#include "utils/memutils.h"
#include "utils/selfuncs.h"

#include "compat.h"
#include "estimate/filter/eval_cost.h"
#include "estimate/table/leaves.h"
#include "planner/column_stats.h"
#include "planner/equality.h"
#include "planner/planning.h"
#include "planner/relation_size.h"
#include "store/format/expression_key.h"
#include "store/format/shared_part.h"

/* Less than one row of any table. */
#define MIN_SHARE 1e-12

/* What a row of pg_statistic is for. */
typedef enum Purpose
{
	FOR_FILTERS,
	FOR_JOINS,
	FOR_SMALL_JOINS /* no histogram, whose ends core would look up in an index to cost a merge */
} Purpose;

/* A pg_statistic row under construction. */
typedef struct StatisticRow
{
	Datum values[Natts_pg_statistic];
	bool nulls[Natts_pg_statistic];
	int nslots;
} StatisticRow;

static Datum
number_array(const float4 *numbers, int n)
{
	Datum *elements = palloc(n * sizeof(Datum));

	for (int i = 0; i < n; i++)
		elements[i] = Float4GetDatum(numbers[i]);
	return PointerGetDatum(
		construct_array(elements, n, FLOAT4OID, sizeof(float4), true, TYPALIGN_INT));
}

/* construct_array() replaces the elements that it unpacks, so it gets a copy. */
static Datum
value_array(const StatsxType *type, const Datum *values, int n)
{
	Datum *elements = palloc(n * sizeof(Datum));

	for (int i = 0; i < n; i++)
		elements[i] = values[i];
	return PointerGetDatum(
		construct_array(elements, n, type->typid, type->len, type->byval, type->align));
}

/* Core reads the values of two kinds of slot even if there are none. */
static void
add_slot(StatisticRow *row, const StatsxSlot *slot)
{
	int i = row->nslots;

	if (i == STATISTIC_NUM_SLOTS)
		return;
	row->nslots++;
	row->values[Anum_pg_statistic_stakind1 - 1 + i] = Int16GetDatum(slot->kind);
	row->values[Anum_pg_statistic_staop1 - 1 + i] = ObjectIdGetDatum(slot->op);
	row->values[Anum_pg_statistic_stacoll1 - 1 + i] = ObjectIdGetDatum(slot->type.collation);
	if (slot->nnumbers > 0)
	{
		row->nulls[Anum_pg_statistic_stanumbers1 - 1 + i] = false;
		row->values[Anum_pg_statistic_stanumbers1 - 1 + i] =
			number_array(slot->numbers, slot->nnumbers);
	}
	if (slot->nvalues > 0 || slot->kind == STATISTIC_KIND_MCELEM ||
		slot->kind == STATISTIC_KIND_RANGE_LENGTH_HISTOGRAM)
	{
		row->nulls[Anum_pg_statistic_stavalues1 - 1 + i] = false;
		row->values[Anum_pg_statistic_stavalues1 - 1 + i] =
			value_array(&slot->type, slot->values, slot->nvalues);
	}
}

static void
add_mcvs(StatisticRow *row, const StatsxColumn *column, int n, Oid equals)
{
	float4 *shares = palloc(n * sizeof(float4));

	for (int i = 0; i < n; i++)
		shares[i] = (float4) Min(column->counts[i] / Max(column->rows, 1), 1);
	add_slot(row,
			 &(StatsxSlot){STATISTIC_KIND_MCV, equals, n, shares, column->type, n, column->mcv});
}

static void
add_standard_slots(StatisticRow *row, const StatsxColumn *column, Purpose purpose)
{
	bool join_mcv = purpose != FOR_FILTERS && column->njoin_mcv < column->nmcv;
	int nmcv = join_mcv ? column->njoin_mcv : column->nmcv;
	int nbounds = join_mcv ? column->njoin_bounds : column->nbounds;
	float4 correlation = (float4) column->correlation;
	Oid less;
	Oid equals;

	get_sort_group_operators(column->type.typid, false, false, false, &less, &equals, NULL, NULL);
	if (nmcv > 0 && OidIsValid(equals))
		add_mcvs(row, column, nmcv, equals);
	if (nbounds > 1 && OidIsValid(less) && purpose != FOR_SMALL_JOINS)
		add_slot(row, &(StatsxSlot){STATISTIC_KIND_HISTOGRAM, less, 0, NULL, column->type, nbounds,
									join_mcv ? column->join_bounds : column->bounds});
	if (column->has_correlation && OidIsValid(less))
		add_slot(row, &(StatsxSlot){STATISTIC_KIND_CORRELATION, less, 1, &correlation, column->type,
									0, NULL});
}

static void
fill_row(StatisticRow *row, const StatsxColumn *column, Purpose purpose)
{
	for (int i = 0; i < STATISTIC_NUM_SLOTS; i++)
		row->nulls[Anum_pg_statistic_stanumbers1 - 1 + i] =
			row->nulls[Anum_pg_statistic_stavalues1 - 1 + i] = true;
	if (column == NULL)
		return;
	row->values[Anum_pg_statistic_staattnum - 1] = Int16GetDatum(column->attnum);
	row->values[Anum_pg_statistic_stanullfrac - 1] =
		Float4GetDatum((float4) (column->nulls / Max(column->rows, 1)));
	row->values[Anum_pg_statistic_stawidth - 1] = Int32GetDatum(column->width);
	row->values[Anum_pg_statistic_stadistinct - 1] = Float4GetDatum((float4) column->stadistinct);
	for (int i = 0; i < column->nslots; i++)
		add_slot(row, &column->slots[i]);
	add_standard_slots(row, column, purpose);
}

typedef struct RowRequest
{
	const StatsxColumn *column;
	Purpose purpose;
} RowRequest;

static void *
make_tuple(void *arg)
{
	const RowRequest *request = arg;
	MemoryContext scratch =
		AllocSetContextCreate(CurTransactionContext, "statsx row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Relation pg_statistic = table_open(StatisticRelationId, AccessShareLock);
	StatisticRow row = {0};
	HeapTuple tuple;

	fill_row(&row, request->column, request->purpose);
	MemoryContextSwitchTo(caller);
	tuple = heap_form_tuple(RelationGetDescr(pg_statistic), row.values, row.nulls);
	table_close(pg_statistic, AccessShareLock);
	MemoryContextDelete(scratch);
	return tuple;
}

static void
write_tuple(StringInfo out, const void *object)
{
	const HeapTupleData *tuple = object;

	statsx_write_array(out, tuple->t_data, (int) tuple->t_len, 1);
}

static void *
read_tuple(StatsxReader *in)
{
	HeapTuple tuple = palloc0(sizeof(HeapTupleData));
	int length;

	tuple->t_data = statsx_read_array(in, &length, 1);
	tuple->t_len = length;
	return tuple;
}

static const StatsxPartKind tuple_kind = {'=', write_tuple, read_tuple};

/* Core asks for a column dozens of times a plan, so the row is kept with the column. */
static HeapTuple
statistic_tuple(StatsxColumn *column, Purpose purpose)
{
	if (column->served.rows[purpose] == NULL)
	{
		RowRequest request = {column, purpose};
		StatsxSharedPart part = {column->served.scope, &tuple_kind, purpose, &request};
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(column));

		column->served.rows[purpose] = statsx_shared_get_or_make(&part, make_tuple);
		MemoryContextSwitchTo(caller);
	}
	return column->served.rows[purpose];
}

static HeapTuple
empty_tuple(void)
{
	static HeapTuple empty;

	if (empty == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(CacheMemoryContext);

		empty = make_tuple(&(RowRequest){NULL, FOR_FILTERS});
		MemoryContextSwitchTo(caller);
	}
	return empty;
}

void
statsx_serve_distinct_count(VariableStatData *vardata, double distinct, double null_share)
{
	Form_pg_statistic row;

	vardata->statsTuple = heap_copytuple(empty_tuple());
	vardata->freefunc = heap_freetuple;
	row = (Form_pg_statistic) GETSTRUCT(vardata->statsTuple);
	row->stadistinct = (float4) distinct;
	row->stanullfrac = (float4) null_share;
}

/* Without MCVs, core divides the rows that are not NULL by a whole number of values. */
static void
serve_share(VariableStatData *vardata, Selectivity share)
{
	double distinct = floor(1 / Max(share, MIN_SHARE));

	statsx_serve_distinct_count(vardata, distinct, Max(1 - share * distinct, 0));
}

static void
keep_tuple(HeapTuple tuple)
{
}

/*
 * As with stock ANALYZE, a column of a table that was empty has no statistics.
 * Joins get the short list of MCVs, and so does a filter too costly to run on the long one,
 * or on those of many partitions.
 */
static void
serve(PlannerInfo *root, const RelOptInfo *rel, const StatsxRelStats *rel_stats, AttrNumber attnum,
	  StatsxColumn *column, VariableStatData *vardata)
{
	bool join_mcv = column->njoin_mcv < column->nmcv &&
					(statsx_leaf_is_one_of_many(rel_stats) ||
					 list_member_ptr(statsx_planning->sized_roots, root) ||
					 (rel != NULL && !statsx_filter_affords(rel, attnum, column->nmcv)));
	Purpose purpose = statsx_planning->in_small_join ? FOR_SMALL_JOINS :
					  join_mcv						 ? FOR_JOINS :
													   FOR_FILTERS;

	vardata->statsTuple = column->rows > 0 ? statistic_tuple(column, purpose) : NULL;
	vardata->freefunc = keep_tuple;
}

/* The search starts where the last one ended, for core goes through partitions in order. */
static Index
find_varno(const PlannerInfo *root, const RangeTblEntry *rte)
{
	static Index last_found;
	Index size = root->simple_rel_array_size;

	for (Index step = 0; step < size; step++)
		if (root->simple_rte_array[(last_found + step) % size] == rte)
			return last_found = (last_found + step) % size;
	return 0;
}

/* Core goes by the table that the query names, whose answer so serves all its partitions. */
static bool
may_read_column(PlannerInfo *root, Index varno, AttrNumber attnum)
{
	Index named = statsx_named_ancestor(root, varno);
	RangeTblEntry *rte = root->simple_rte_array[named != 0 ? named : varno];
	Bitmapset *attnums;
	bool allowed;

	while (named != 0 && varno != named)
		if (!statsx_column_of_parent(root, &varno, &attnum))
			return false;
	if (rte == statsx_planning->readable || all_rows_selectable(root, varno, NULL))
	{
		statsx_planning->readable = rte;
		return true;
	}
	attnums = bms_make_singleton(attnum);
	allowed = statsx_may_read_columns(root, varno, attnums);
	bms_free(attnums);
	return allowed;
}

bool
statsx_serve_column_stats(PlannerInfo *root, RangeTblEntry *rte, AttrNumber attnum,
						  VariableStatData *vardata)
{
	StatsxRelStats *rel_stats = attnum > 0 ? statsx_plan_rel_stats(rte) : NULL;
	StatsxColumn *column = NULL;
	const RelOptInfo *rel;
	Selectivity share;
	Index varno;

	if (rel_stats != NULL)
	{
		statsx_size_overdue_leaves();
		column = statsx_rel_stats_column(rel_stats, attnum);
	}
	if (column == NULL)
		return false;
	varno = find_varno(root, rte);
	rel = varno > 0 ? root->simple_rel_array[varno] : NULL;
	if (rel != NULL && !rte->inh && column->nmcv > column->njoin_mcv &&
		(share = statsx_pending_equality_share(rel, attnum, column)) >= 0)
	{
		serve_share(vardata, share);
		return true;
	}
	serve(root, rel, rel_stats, attnum, column, vardata);
	vardata->acl_ok = varno > 0 && may_read_column(root, varno, attnum) &&
					  statsx_leaf_may_show(rel_stats, root, varno);
	return true;
}

/* Not all of the hook's callers set vardata->rel. */
static const RelOptInfo *
first_use_of(const PlannerInfo *root, Oid relid)
{
	for (int varno = 1; varno < root->simple_rel_array_size; varno++)
		if (root->simple_rel_array[varno] != NULL && root->simple_rte_array[varno]->relid == relid)
			return root->simple_rel_array[varno];
	return NULL;
}

/* The hook is not told which use of the table is meant, so each of them must allow it. */
static bool
may_read_table(PlannerInfo *root, Oid relid)
{
	bool allowed = false;

	for (int varno = 1; varno < root->simple_rel_array_size; varno++)
		if (root->simple_rel_array[varno] != NULL &&
			root->simple_rte_array[varno]->relid == relid &&
			!(allowed = all_rows_selectable(root, varno, NULL)))
			break;
	return allowed;
}

bool
statsx_serve_index_stats(PlannerInfo *root, Oid index, AttrNumber attnum, VariableStatData *vardata)
{
	StatsxRelStats *rel_stats = statsx_plan_rel_stats_by_oid(IndexGetRelation(index, true), false);
	StatsxColumn *column = NULL;

	if (rel_stats != NULL && rel_stats->version != NULL)
		column = statsx_version_get(rel_stats->version, &statsx_expression_part,
									statsx_expression_key(index, attnum));
	if (column == NULL)
		return false;
	serve(root, first_use_of(root, rel_stats->table->relid), rel_stats, InvalidAttrNumber, column,
		  vardata);
	vardata->acl_ok = may_read_table(root, rel_stats->table->relid);
	return true;
}

void
statsx_end_filter_estimates(PlannerInfo *root)
{
	MemoryContext caller = MemoryContextSwitchTo(statsx_planning->context);

	statsx_planning->sized_roots = list_append_unique_ptr(statsx_planning->sized_roots, root);
	MemoryContextSwitchTo(caller);
}
