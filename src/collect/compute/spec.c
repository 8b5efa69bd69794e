/*
 * spec.c
 *    Decides from the catalogs what a collection of one table is to make.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/attoptcache.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "collect/compute/indexes.h"
#include "collect/compute/spec.h"
#include "common/columns.h"
#include "common/family.h"
#include "common/settings.h"
#include "compat.h"
#include "sketch/hash.h"
#include "store/catalog/config.h"
#include "store/format/codec.h"

StatsxGroupHint statsx_group_hint;

int
statsx_column_target(Oid relid, AttrNumber attnum)
{
	HeapTuple tuple = SearchSysCacheAttNum(relid, attnum);
	Datum target;
	bool isnull;
	bool is_virtual;

	if (!HeapTupleIsValid(tuple))
		return 0;
	is_virtual = statsx_attribute_is_virtual((Form_pg_attribute) GETSTRUCT(tuple));
	/* The column is an int4 up to 15 and an int2 since; its values fit either. */
	target = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attstattarget, &isnull);
	ReleaseSysCache(tuple);
	if (is_virtual)
		return 0;
	return isnull || DatumGetInt16(target) < 0 ? default_statistics_target : DatumGetInt16(target);
}

/* A new partition does not inherit its parent's targets, but an exclusion is meant for it too. */
static bool
is_excluded_above(Oid relid, AttrNumber attnum, const List *ancestors)
{
	ListCell *cell;

	foreach(cell, ancestors)
	{
		AttrNumber theirs = statsx_map_column(relid, attnum, lfirst_oid(cell));

		if (theirs != InvalidAttrNumber && statsx_column_target(lfirst_oid(cell), theirs) == 0)
			return true;
	}
	return false;
}

static double
distinct_option(Oid relid, AttrNumber attnum, bool inherited)
{
	const AttributeOpts *options = get_attribute_options(relid, attnum);

	if (options == NULL)
		return 0;
	return inherited ? options->n_distinct_inherited : options->n_distinct;
}

Bitmapset *
statsx_spec_group_attnums(const StatsxGroupSpec *group)
{
	Bitmapset *attnums = NULL;

	for (int i = 0; i < group->ncolumns; i++)
		attnums = bms_add_member(attnums, group->attnums[i]);
	return attnums;
}

static int
count_groups(const StatsxSpec *spec, bool declared)
{
	int n = 0;

	for (int i = 0; i < spec->ngroups; i++)
		n += spec->groups[i].declared == declared;
	return n;
}

/* A group is refreshed if all of its columns are. */
static void
add_group(StatsxSpec *spec, const Bitmapset *attnums, bool declared)
{
	StatsxGroupSpec group = {.declared = declared};
	int attnum = -1;

	if (count_groups(spec, declared) ==
		(declared ? STATSX_MAX_DECLARED_GROUPS : STATSX_MAX_LEARNT_GROUPS))
		return;
	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
	{
		if (attnum > spec->ncolumns || !spec->columns[attnum].summarized ||
			group.ncolumns == STATSX_MAX_GROUP_COLUMNS)
			return;
		group.attnums[group.ncolumns++] = attnum;
	}
	for (int i = 0; i < spec->ngroups; i++)
		if (memcmp(spec->groups[i].attnums, group.attnums, sizeof(group.attnums)) == 0)
			return;
	if (group.ncolumns > 1)
		spec->groups[spec->ngroups++] = group;
}

static void
add_declared(StatsxSpec *spec, Oid relid)
{
	ListCell *cell;

	foreach(cell, statsx_declarations(relid))
	{
		const StatsxDeclaration *declaration = lfirst(cell);
		int attnum = bms_next_member(declaration->attnums, -1);

		if (declaration->kind == STATSX_GROUP)
			add_group(spec, declaration->attnums, true);
		else if (attnum <= spec->ncolumns)
		{
			spec->columns[attnum].buckets = declaration->buckets;
			spec->columns[attnum].mcv_size = declaration->mcv_size;
		}
	}
}

static void
add_learnt(StatsxSpec *spec, Relation rel)
{
	List *hinted = statsx_group_hint ? statsx_group_hint(RelationGetRelid(rel)) : NIL;
	const List *dropped = statsx_dropped_groups(RelationGetRelid(rel));
	ListCell *cell;

	foreach(cell, list_concat(hinted, statsx_key_groups(rel)))
		if (!statsx_has_column_set(dropped, lfirst(cell)))
			add_group(spec, lfirst(cell), false);
}

/*
 * A local table's sample has every column, even if only some are asked for: the
 * rows are at hand, and their columns must line up.  A foreign table's would
 * have to be fetched.
 */
StatsxSpec *
statsx_spec_create(Relation rel, const Bitmapset *attnums, bool inherited)
{
	Oid relid = RelationGetRelid(rel);
	int ncolumns = RelationGetNumberOfAttributes(rel);
	StatsxSpec *spec = palloc0(STATSX_SPEC_SIZE(ncolumns));
	const List *ancestors = statsx_ancestors(relid);
	bool is_foreign = rel->rd_rel->relkind == RELKIND_FOREIGN_TABLE;

	spec->whole = true;
	spec->has_parents = ancestors != NIL;
	spec->ncolumns = ncolumns;
	for (int attnum = 1; attnum <= ncolumns; attnum++)
	{
		StatsxColumnSpec *column = &spec->columns[attnum];

		if (!is_excluded_above(relid, attnum, ancestors))
			column->target = statsx_column_target(relid, attnum);
		if (column->target == 0)
			continue;
		column->summarized = attnums == NULL || bms_is_member(attnum, attnums);
		column->sampled = column->summarized || !is_foreign;
		column->n_distinct = distinct_option(relid, attnum, inherited);
		spec->whole &= column->summarized;
	}
	add_declared(spec, relid);
	add_learnt(spec, rel);
	return spec;
}

/* ALTER TYPE voids the parts that hold rows of that type, so they must be collected again. */
static uint64
row_layout(Oid relid, AttrNumber attnum)
{
	Oid typid = get_atttype(relid, attnum);
	const StatsxType type = OidIsValid(typid) ? statsx_type(typid, InvalidOid) : (StatsxType){0};

	return type.has_rows ? type.layout : 0;
}

uint64
statsx_spec_hash(Relation rel, const StatsxSpec *spec)
{
	uint64 hash = statsx_settings.stored_sample_rows;
	ListCell *cell;

	for (int attnum = 1; attnum <= spec->ncolumns; attnum++)
	{
		const StatsxColumnSpec *column = &spec->columns[attnum];
		const double detail[] = {attnum, column->target, column->buckets, column->mcv_size,
								 column->n_distinct};

		if (column->summarized)
			hash = statsx_hash_combine(
				hash + statsx_column_fingerprint(RelationGetRelid(rel), attnum) +
					row_layout(RelationGetRelid(rel), attnum),
				statsx_hash_bytes(detail, sizeof(detail)));
	}
	for (int i = 0; i < spec->ngroups; i++)
		hash = statsx_hash_combine(hash + spec->groups[i].declared,
								   statsx_group_key(statsx_spec_group_attnums(&spec->groups[i])));
	foreach(cell, statsx_expression_indexes(rel))
		for (int attnum = 1; get_atttype(lfirst_oid(cell), attnum) != InvalidOid; attnum++)
			hash =
				statsx_hash_combine(hash + lfirst_oid(cell) + row_layout(lfirst_oid(cell), attnum),
									statsx_column_target(lfirst_oid(cell), attnum));
	return hash;
}
