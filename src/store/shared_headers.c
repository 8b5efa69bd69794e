/*
 * shared_headers.c
 *    Spares a new backend the opening of statsx's tables, which would take it
 *    longer than its first statement does.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/syscache.h"

#include "sketch/hash.h"
#include "store/catalog/catalog.h"
#include "store/catalog/commit_count.h"
#include "store/format/shared_part.h"
#include "store/shared_headers.h"
#include "store/store.h"

typedef struct Request
{
	Oid relid;
	bool inherited;
} Request;

static void *
read_from_store(void *arg)
{
	const Request *request = arg;
	StatsxTableHeaders *table = palloc0(sizeof(StatsxTableHeaders));

	return statsx_store_try_headers(request->relid, request->inherited, &table->headers) &&
				   statsx_config_try_read(request->relid, &table->config) ?
			   table :
			   NULL;
}

static void
write_text(StringInfo out, const char *string)
{
	statsx_write_array(out, string, string != NULL ? (int) strlen(string) + 1 : 0, 1);
}

static char *
read_text(StatsxReader *in)
{
	int size;
	char *string = statsx_read_array(in, &size, 1);

	return size > 0 ? string : NULL;
}

static void
write_headers(StringInfo out, const void *object)
{
	const StatsxTableHeaders *table = object;
	ListCell *cell;

	statsx_write_array(out, table, 1, sizeof(StatsxTableHeaders));
	statsx_write_int(out, list_length(table->headers));
	foreach(cell, table->headers)
	{
		const StatsxHeader *header = lfirst(cell);

		statsx_write_array(out, header, 1, sizeof(StatsxHeader));
		write_text(out, header->properties);
		write_text(out, header->reason);
	}
}

static void *
read_headers(StatsxReader *in)
{
	StatsxTableHeaders *table = statsx_read_struct(in, sizeof(StatsxTableHeaders));

	table->headers = NIL;
	for (int64 n = statsx_read_int(in, 0, PG_INT32_MAX); n > 0; n--)
	{
		StatsxHeader *header = statsx_read_struct(in, sizeof(StatsxHeader));

		header->properties = read_text(in);
		header->reason = read_text(in);
		table->headers = lappend(table->headers, header);
	}
	return table;
}

static const StatsxPartKind headers_kind = {'^', write_headers, read_headers};

/* Changes when the store is installed anew, rebuilt, or made writable to be mended by hand. */
static uint64
store_identity(void)
{
	Oid anchor = statsx_installation_oid();
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(anchor));
	TransactionId xmin;

	if (!HeapTupleIsValid(tuple))
		return 0;
	xmin = HeapTupleHeaderGetRawXmin(tuple->t_data);
	ReleaseSysCache(tuple);
	return statsx_hash_combine(anchor, xmin);
}

/* Settings are inherited, so they change with the table's ancestors too. */
const StatsxTableHeaders *
statsx_shared_headers(Oid relid, bool inherited)
{
	Request request = {relid, inherited};
	StatsxSharedPart part = {{NULL, store_identity()}, &headers_kind, inherited, &request};
	List *tables;
	ListCell *cell;

	if (statsx_is_temporary(relid))
		return read_from_store(&request);
	tables = lcons_oid(relid, statsx_ancestors(relid));
	foreach(cell, tables)
	{
		uint64 commits;

		if (!statsx_commit_count(lfirst_oid(cell), &commits))
			return read_from_store(&request);
		part.key = statsx_hash_combine(statsx_hash_combine(part.key, lfirst_oid(cell)), commits);
	}
	part.scope.pins = statsx_pins_create(relid, 0);
	return statsx_shared_get_or_make(&part, read_from_store);
}
