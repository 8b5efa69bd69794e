/*
 * fan_out.c
 *    How many rows of a large table a value selects by way of a small one.
 *
 * Applications name a tenant or a category by a unique name.  Every name selects
 * one row, and the skew is in the foreign key of the table that is joined.  The
 * small table's row sample tells which name has which key.  If it lacks most
 * rows, the planner could not tell one name from another either.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/plancat.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "common/settings.h"
#include "planner/cached/fan_out.h"
#include "planner/cached/value_rows.h"
#include "planner/paths/rows.h"

#define MIN_SAMPLED_SHARE 0.5

typedef struct ValueCount
{
	Datum value;
	double rows;
} ValueCount;

static const Var *
as_column(const Node *node)
{
	if (IsA(node, RelabelType))
		node = (const Node *) ((const RelabelType *) node)->arg;
	return IsA(node, Var) && ((const Var *) node)->varattno > 0 ? (const Var *) node : NULL;
}

static List *
add_reference(List *references, const StatsxTableScan *scan, const Node *left, const Node *right)
{
	const Var *key = as_column(left);
	const Var *column = as_column(right);
	StatsxReference *reference;
	StatsxTableScan *other;

	if (key == NULL || column == NULL || key->varno != (int) scan->rel->relid ||
		column->varno == key->varno || !has_unique_index(scan->rel, key->varattno))
		return references;
	other = statsx_query_rows(scan->root)->scans[column->varno];
	if (other == NULL || other->rel->reloptkind != RELOPT_BASEREL)
		return references;
	reference = palloc(sizeof(StatsxReference));
	*reference = (StatsxReference){key, other, column};
	return lappend(references, reference);
}

static List *
add_members(List *references, const StatsxTableScan *scan, const EquivalenceClass *class)
{
	ListCell *left;
	ListCell *right;

	foreach(left, class->ec_members)
	{
		const EquivalenceMember *member = lfirst(left);

		if (bms_equal(member->em_relids, scan->rel->relids))
			foreach(right, class->ec_members)
				references = add_reference(references, scan, (Node *) member->em_expr,
										   (Node *) ((EquivalenceMember *) lfirst(right))->em_expr);
	}
	return references;
}

/* Where the key is itself compared with a value, core has given the other table that filter. */
List *
statsx_references(const StatsxTableScan *scan)
{
	List *references = NIL;
	ListCell *cell;

	foreach(cell, scan->root->eq_classes)
		if (!((EquivalenceClass *) lfirst(cell))->ec_has_const)
			references = add_members(references, scan, lfirst(cell));
	foreach(cell, scan->rel->joininfo)
	{
		const RestrictInfo *rinfo = lfirst(cell);
		const Expr *clause = rinfo->clause;

		if (rinfo->mergeopfamilies == NIL || !is_opclause(clause))
			continue;
		references = add_reference(references, scan, get_leftop(clause), get_rightop(clause));
		references = add_reference(references, scan, get_rightop(clause), get_leftop(clause));
	}
	return references;
}

static bool
may_read(const StatsxTableScan *scan, Bitmapset *attnums)
{
	return scan->may_read(scan->root, scan->rel->relid, attnums);
}

/* The rows of the referencing table for each key; NULL unless they differ. */
static StatsxValueRows *
rows_by_key(const StatsxReference *reference)
{
	StatsxTableScan *scan = reference->scan;
	const Var *var = reference->column;
	const TypeCacheEntry *key = lookup_type_cache(reference->key->vartype, TYPECACHE_HASH_PROC);
	const TypeCacheEntry *type =
		lookup_type_cache(var->vartype, TYPECACHE_HASH_PROC | TYPECACHE_EQ_OPR);
	StatsxEquality equality = {type->hash_proc, key->hash_proc, var->varcollid, false};
	const StatsxColumn *column;
	StatsxValueRows *rows;

	if (!OidIsValid(type->hash_proc) || !OidIsValid(key->hash_proc) ||
		type->hash_opf != key->hash_opf || !get_func_leakproof(get_opcode(type->eq_opr)))
		return NULL;
	column = statsx_rel_stats_column(scan->rel_stats, var->varattno);
	if (column == NULL)
		return NULL;
	rows = statsx_value_rows_create(column, scan->tuples, &equality, CurrentMemoryContext);
	return rows->most > rows->rest ? rows : NULL;
}

static int
most_rows_first(const void *a, const void *b)
{
	double first = ((const ValueCount *) a)->rows;
	double second = ((const ValueCount *) b)->rows;

	return (first < second) - (first > second);
}

/* Returns how many values have more than a few rows.  They come first, in order. */
static int
count_values(ValueCount *counts, const StatsxSampleColumn *values, const StatsxSampleColumn *keys,
			 StatsxValueRows *key_rows)
{
	int nfrequent = 0;

	for (int row = 0; row < Min(values->nrows, keys->nrows); row++)
		if (values->codes[row] < values->nvalues && keys->codes[row] < keys->nvalues)
			counts[values->codes[row]].rows += statsx_value_rows(
				key_rows, statsx_value_hash(key_rows, keys->values[keys->codes[row]]));
	for (int code = 0; code < values->nvalues; code++)
		if (counts[code].rows > STATSX_FEW_ROWS)
			counts[nfrequent++] = (ValueCount){values->values[code], counts[code].rows};
	qsort(counts, nfrequent, sizeof(ValueCount), most_rows_first);
	return nfrequent;
}

static StatsxColumn *
make_column(const StatsxSampleColumn *values, const StatsxSampleColumn *keys,
			StatsxValueRows *key_rows, double tuples)
{
	ValueCount *counts = palloc0(values->nvalues * sizeof(ValueCount));
	StatsxColumn *column = palloc(sizeof(StatsxColumn));
	int nmcv = count_values(counts, values, keys, key_rows);

	*column = (StatsxColumn){.type = values->type,
							 .rows = tuples,
							 .ndv = values->nvalues,
							 .nmcv = nmcv,
							 .mcv = palloc(nmcv * sizeof(Datum)),
							 .counts = palloc(nmcv * sizeof(double))};
	for (int i = 0; i < nmcv; i++)
	{
		column->mcv[i] = counts[i].value;
		column->counts[i] = counts[i].rows;
	}
	return column;
}

const StatsxColumn *
statsx_fan_out(const StatsxTableScan *scan, AttrNumber attnum, const StatsxReference *reference)
{
	StatsxVersion *version = scan->rel_stats->version;
	AttrNumber key = reference->key->varattno;
	StatsxValueRows *key_rows;
	const StatsxSampleColumn *values;
	const StatsxSampleColumn *keys;

	if (version == NULL || key <= 0 || !statsx_settings.enable_row_estimates ||
		scan->tuples * MIN_SAMPLED_SHARE > statsx_settings.stored_sample_rows ||
		!may_read(scan, bms_add_member(bms_make_singleton(attnum), key)))
		return NULL;
	key_rows = rows_by_key(reference);
	values = key_rows ? statsx_version_sample(version, attnum) : NULL;
	keys = values ? statsx_version_sample(version, key) : NULL;
	return keys ? make_column(values, keys, key_rows, reference->scan->tuples) : NULL;
}
