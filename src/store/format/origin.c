/*
 * origin.c
 *    Through whose user mappings a version's values were read.
 *
 * A foreign table is collected as its owner, and its server may show another
 * role fewer rows, or none.  Local privileges say nothing of that.  So a version
 * records who read each foreign table in it, and its values are only for roles
 * that would connect in the same way.  The record outlasts a change of owner,
 * mapping or options, and a partition's removal.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "utils/syscache.h"

#include "common/family.h"
#include "compat.h"
#include "sketch/hash.h"
#include "store/format/codec.h"
#include "store/format/origin.h"

/* A part cannot be a bare list: NIL would stand for its absence. */
typedef struct Origins
{
	List *list;
} Origins;

static void
write_origins(StringInfo out, const void *object)
{
	const List *origins = ((const Origins *) object)->list;
	ListCell *cell;

	statsx_write_int(out, list_length(origins));
	foreach(cell, origins)
	{
		const StatsxOrigin *origin = lfirst(cell);

		statsx_write_int(out, origin->relid);
		statsx_write_int(out, origin->reader);
		statsx_write_int(out, (int64) origin->public_route);
	}
}

static void *
read_origins(StatsxReader *in)
{
	Origins *origins = palloc0(sizeof(Origins));

	for (int64 left = statsx_read_int(in, 0, PG_INT32_MAX); left > 0 && !in->failed; left--)
	{
		StatsxOrigin *origin = palloc(sizeof(StatsxOrigin));

		origin->relid = (Oid) statsx_read_int(in, 0, OID_MAX);
		origin->reader = (Oid) statsx_read_int(in, 0, OID_MAX);
		origin->public_route = (uint64) statsx_read_int(in, PG_INT64_MIN, PG_INT64_MAX);
		origins->list = lappend(origins->list, origin);
	}
	return origins;
}

const StatsxPartKind statsx_origin_part = {'o', write_origins, read_origins};

/* The options in a catalog row, which it releases.  It may be gone, for nothing is locked. */
static List *
take_options(int cache, HeapTuple tuple, AttrNumber column)
{
	List *options = NIL;
	bool isnull;
	Datum array;

	if (!HeapTupleIsValid(tuple))
		return NIL;
	array = SysCacheGetAttr(cache, tuple, column, &isnull);
	if (!isnull)
		options = untransformRelOptions(array);
	ReleaseSysCache(tuple);
	return options;
}

/* A mapping without a password serves only superusers, or passes on each session's credentials. */
static bool
serves_everyone(const List *mapping)
{
	ListCell *cell;

	foreach(cell, mapping)
	{
		DefElem *option = lfirst(cell);

		if (strcmp(option->defname, "password") == 0 ||
			(strcmp(option->defname, "password_required") == 0 && !defGetBoolean(option)))
			return true;
	}
	return false;
}

/* In any order, since a dump sorts them.  It is never 0, and tells nothing of a password. */
static uint64
hash_options(const List *options)
{
	uint64 sum = 0;
	ListCell *cell;

	foreach(cell, options)
	{
		DefElem *option = lfirst(cell);
		const char *value = defGetString(option);

		if (strstr(option->defname, "password") == NULL)
			sum += statsx_hash_combine(statsx_hash_bytes(option->defname, strlen(option->defname)),
									   statsx_hash_bytes(value, strlen(value)));
	}
	return sum | 1;
}

/* 0 unless the role connects through the mapping for PUBLIC, or through none, as with file_fdw. */
static uint64
public_route(Oid role, Oid relid)
{
	HeapTuple tuple = SearchSysCache1(FOREIGNTABLEREL, ObjectIdGetDatum(relid));
	List *options;
	Oid server;

	if (!HeapTupleIsValid(tuple))
		return 0;
	server = ((Form_pg_foreign_table) GETSTRUCT(tuple))->ftserver;
	options = take_options(FOREIGNTABLEREL, tuple, Anum_pg_foreign_table_ftoptions);
	if (SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(role),
							  ObjectIdGetDatum(server)))
		return 0;
	tuple = SearchSysCache2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(ACL_ID_PUBLIC),
							ObjectIdGetDatum(server));
	if (HeapTupleIsValid(tuple))
	{
		List *mapping = take_options(USERMAPPINGUSERSERVER, tuple, Anum_pg_user_mapping_umoptions);

		if (!serves_everyone(mapping))
			return 0;
		options = list_concat(options, mapping);
	}
	tuple = SearchSysCache1(FOREIGNSERVEROID, ObjectIdGetDatum(server));
	return hash_options(list_concat(
		options, take_options(FOREIGNSERVEROID, tuple, Anum_pg_foreign_server_srvoptions)));
}

static Oid
foreign_table_owner(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Form_pg_class form;
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		return InvalidOid;
	form = (Form_pg_class) GETSTRUCT(tuple);
	owner = form->relkind == RELKIND_FOREIGN_TABLE ? form->relowner : InvalidOid;
	ReleaseSysCache(tuple);
	return owner;
}

List *
statsx_current_origins(Oid relid, bool inherited)
{
	List *origins = NIL;
	ListCell *cell;

	foreach(cell, inherited ? statsx_tree_of(relid) : list_make1_oid(relid))
	{
		Oid owner = foreign_table_owner(lfirst_oid(cell));
		StatsxOrigin *origin;

		if (!OidIsValid(owner))
			continue;
		origin = palloc(sizeof(StatsxOrigin));
		*origin = (StatsxOrigin){lfirst_oid(cell), owner, public_route(owner, lfirst_oid(cell))};
		origins = lappend(origins, origin);
	}
	return origins;
}

static bool
is_of_local_table(const StatsxHeader *header)
{
	return !header->inherited && OidIsValid(header->baseline.filenode);
}

void
statsx_version_put_origins(StatsxVersion *version, const List *origins)
{
	MemoryContext caller;
	Origins *copy;
	ListCell *cell;

	if (is_of_local_table(&version->header))
		return;
	caller = MemoryContextSwitchTo(version->context);
	copy = palloc0(sizeof(Origins));
	foreach(cell, origins)
		copy->list = lappend(
			copy->list, memcpy(palloc(sizeof(StatsxOrigin)), lfirst(cell), sizeof(StatsxOrigin)));
	statsx_version_put(version, &statsx_origin_part, 0, NULL, copy);
	MemoryContextSwitchTo(caller);
}

/* Imports have no record, nor have the versions of statsx 1.0. */
List *
statsx_version_origins(StatsxVersion *version)
{
	const Origins *recorded;
	List *current;

	if (is_of_local_table(&version->header))
		return NIL;
	recorded = statsx_version_get(version, &statsx_origin_part, 0);
	if (recorded != NULL)
		return recorded->list;
	current = statsx_current_origins(version->header.relid, version->header.inherited);

	/* Spare the next plan that walk, unless the store was only locked. */
	if (statsx_version_find(version, statsx_origin_part.code, 0) != NULL)
		statsx_version_put_origins(version, current);
	return current;
}

bool
statsx_origins_equal(const List *a, const List *b)
{
	const ListCell *a_cell;
	const ListCell *b_cell;

	forboth(a_cell, a, b_cell, b)
	{
		const StatsxOrigin *first = lfirst(a_cell);
		const StatsxOrigin *second = lfirst(b_cell);

		if (first->relid != second->relid || first->reader != second->reader ||
			first->public_route != second->public_route)
			return false;
	}
	return list_length(a) == list_length(b);
}

/* A role with the reader's privileges could run ANALYZE, and read the result in pg_stats. */
bool
statsx_origins_admit(const List *origins, Oid role)
{
	ListCell *cell;

	foreach(cell, origins)
	{
		const StatsxOrigin *origin = lfirst(cell);

		if (!has_privs_of_role(role, origin->reader) &&
			(origin->public_route == 0 ||
			 origin->public_route != public_route(role, origin->relid)))
			return false;
	}
	return true;
}
