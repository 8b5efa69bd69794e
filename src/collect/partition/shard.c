/*
 * shard.c
 *    Has a postgres_fdw partition collected by its own server.
 *
 * The shard runs the same request on its table, and sends the resulting version
 * in the export format, whose sketches merge like any leaf's.  The document is
 * checked as any import is.  If the shard lacks statsx, refuses, or sends what
 * does not fit the foreign table, its rows are read through the wrapper.
 *
 * The shards of a tree first collect all at once, as a batch, and are then
 * only asked for the result.  If that fails, each is tried again by itself.
 */
#include "postgres.h"

#include <math.h>

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "collect/partition/shard.h"
#include "collect/scan/remote.h"
#include "collect/transfer/transfer.h"
#include "common/subxact.h"
#include "compat.h"
#include "datum/sample.h"

/* Each takes a lock, and a branch of one query. */
#define MAX_AT_ONCE 128

typedef struct Fetch
{
	const StatsxRelationState *relstate;
	StatsxVersion *version;
} Fetch;

static bool
is_shard_with_statsx(Relation rel)
{
	return rel->rd_rel->relispartition && statsx_is_postgres_fdw(rel) &&
		   statsx_remote_query(
			   rel, "SELECT '{}'::jsonb FROM pg_extension WHERE extname = 'statsx'") != NULL;
}

/* A shard puts what it collects in force for its own plans, which a pending version must not. */
static bool
may_collect_there(const StatsxRelationState *relstate)
{
	return !relstate->request->params.pending && is_shard_with_statsx(relstate->rel);
}

char *
statsx_shard_columns(Oid relid, const Bitmapset *attnums)
{
	StringInfo names = makeStringInfo();
	int attnum = -1;

	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
		appendStringInfo(names, "%s%s", names->len > 0 ? ", " : "",
						 quote_literal_cstr(statsx_remote_column(relid, (AttrNumber) attnum)));
	return psprintf("ARRAY[%s]::pg_catalog.text[]", names->data);
}

static Bitmapset *
summarized_columns(const StatsxSpec *spec)
{
	Bitmapset *attnums = NULL;

	for (AttrNumber attnum = 1; attnum <= spec->ncolumns; attnum++)
		if (spec->columns[attnum].summarized)
			attnums = bms_add_member(attnums, attnum);
	return attnums;
}

char *
statsx_shard_request(const StatsxRelationState *relstate)
{
	const StatsxRequest *request = relstate->request;
	const StatsxQuota *quota = &relstate->quota;
	const char *columns = statsx_shard_columns(relstate->relid, summarized_columns(relstate->spec));

	if (request->method == STATSX_GROUP)
		return psprintf("analyze_group(rel, %s)", columns);
	if (request->method == STATSX_HISTOGRAM)
		return psprintf("analyze_histogram(rel, %s, %d, %d, %g, %.0f, %.0f)", columns,
						request->params.buckets, request->params.mcv_size,
						request->params.sample_ratio, ceil(quota->rows), ceil(quota->max_rows));
	if (quota->rows > 0)
		return psprintf("analyze_sample(rel, %s, rows => %.0f)", columns, ceil(quota->rows));
	if (quota->page_share > 0)
		return psprintf("analyze_sample(rel, %s, percent => %g)", columns, request->params.percent);
	return psprintf("analyze_full(rel, %s, force => %s)", columns,
					request->params.force ? "true" : "false");
}

static char *
collect_statement(const StatsxRelationState *relstate)
{
	return psprintf("SELECT to_jsonb(statsx.%s) FROM CAST(%s AS regclass) AS rel",
					statsx_shard_request(relstate),
					quote_literal_cstr(statsx_remote_table(relstate->rel)));
}

/* The new version may be a canary there, so it is asked for by number. */
static char *
export_statement(Relation rel)
{
	return psprintf(
		"SELECT statsx.export_stats(rel, (SELECT max(version) FROM statsx.version_rows(rel)))"
		" - 'children' - 'own_rows' FROM CAST(%s AS regclass) AS rel",
		quote_literal_cstr(statsx_remote_table(rel)));
}

static AttrNumber
find_local_column(Oid relid, const char *remote_name)
{
	Relation rel = RelationIdGetRelation(relid);
	AttrNumber found = InvalidAttrNumber;

	for (AttrNumber attnum = 1; attnum <= RelationGetNumberOfAttributes(rel); attnum++)
		if (statsx_column_target(relid, attnum) > 0 &&
			strcmp(statsx_remote_column(relid, attnum), remote_name) == 0)
			found = attnum;
	RelationClose(rel);
	return found;
}

static void *
require_part(StatsxVersion *fetched, const StatsxPartKind *kind, int64 key)
{
	void *object = statsx_version_get(fetched, kind, key);

	if (object == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_FDW_INCONSISTENT_DESCRIPTOR_INFORMATION),
				 errmsg("its statistics lack a column, histogram or group that is wanted here")));
	return object;
}

static void
take_statistics(StatsxVersion *version, StatsxVersion *fetched, const StatsxPartKind *kind,
				AttrNumber attnum, const StatsxColumnSpec *spec)
{
	StatsxColumn *column = require_part(fetched, kind, attnum);

	column->collected_at = version->header.collected_at;
	if (spec->n_distinct != 0)
		column->stadistinct = spec->n_distinct;
	if (kind == &statsx_column_part)
		version->header.complete &= column->method == STATSX_FULL;
	statsx_version_put_column(version, kind, attnum, column);
}

static void
take_columns(StatsxVersion *version, StatsxVersion *fetched, const StatsxSpec *spec)
{
	List *samples = NIL;

	for (AttrNumber attnum = 1; attnum <= spec->ncolumns; attnum++)
	{
		const StatsxColumnSpec *column = &spec->columns[attnum];

		if (statsx_version_sample(fetched, attnum) != NULL)
			samples = lappend(samples, statsx_version_sample(fetched, attnum));
		if (!column->summarized)
			continue;
		take_statistics(version, fetched, &statsx_column_part, attnum, column);
		statsx_version_put_column(version, &statsx_detail_part, attnum,
								  require_part(fetched, &statsx_detail_part, attnum));
		if (column->buckets > 0)
			take_statistics(version, fetched, &statsx_histogram_part, attnum, column);
		else
			statsx_version_put_column(version, &statsx_histogram_part, attnum, NULL);
	}
	statsx_sample_put(version, samples, true);
}

/* The shard's other groups are kept as learnt ones: its indexes are unknown here. */
static void
take_groups(StatsxVersion *version, StatsxVersion *fetched, const StatsxSpec *spec)
{
	List *groups = statsx_version_get_all(fetched, &statsx_group_part);
	ListCell *cell;

	foreach(cell, groups)
	{
		StatsxGroup *group = lfirst(cell);

		group->declared = false;
		if (spec->whole)
			statsx_version_put_group(version, group);
	}
	for (int i = 0; i < spec->ngroups; i++)
		if (spec->groups[i].declared)
		{
			StatsxGroup *group =
				require_part(fetched, &statsx_group_part,
							 statsx_group_key(statsx_spec_group_attnums(&spec->groups[i])));

			group->declared = true;
			statsx_version_put_group(version, group);
		}
}

static bool
has_collected(const StatsxRelationState *relstate)
{
	return list_member_oid(relstate->collection->collected_shards, relstate->relid);
}

static void
fetch(void *arg)
{
	Fetch *task = arg;
	const StatsxRelationState *relstate = task->relstate;
	Jsonb *document;
	StatsxVersion *fetched;

	if (!has_collected(relstate) &&
		!statsx_remote_query(relstate->rel, collect_statement(relstate)))
		return;
	document = statsx_remote_query(relstate->rel, export_statement(relstate->rel));
	if (document == NULL || !JB_ROOT_IS_OBJECT(document))
		return;
	fetched = statsx_import_version(&document->root, relstate->relid, false, find_local_column);
	task->version = statsx_version_open(&relstate->header);
	task->version->header.rows = fetched->header.rows;
	task->version->header.pages = fetched->header.pages;
	task->version->header.complete = true;
	take_columns(task->version, fetched, relstate->spec);
	take_groups(task->version, fetched, relstate->spec);
}

StatsxVersion *
statsx_collect_on_shard(const StatsxRelationState *relstate)
{
	Fetch task = {relstate, NULL};
	const ErrorData *error;

	if (!has_collected(relstate) && !may_collect_there(relstate))
		return NULL;
	error = statsx_subxact_try(fetch, &task);
	if (error == NULL)
		return task.version;
	ereport(NOTICE,
			(errmsg("reading \"%s\" through the wrapper, because its server could not collect it",
					RelationGetRelationName(relstate->rel)),
			 errdetail("The reason was: %s.", error->message)));
	return NULL;
}

typedef struct Removal
{
	const StatsxRelationState *relstate;
	StatsxMethod kind;
	const Bitmapset *attnums;
} Removal;

static void
undeclare(void *arg)
{
	const Removal *removal = arg;
	Relation rel = removal->relstate->rel;

	if (is_shard_with_statsx(rel))
		statsx_remote_query(
			rel, psprintf("SELECT NULL::jsonb FROM statsx.%s(CAST(%s AS regclass), %s)",
						  removal->kind == STATSX_GROUP ? "drop_group" : "drop_histogram",
						  quote_literal_cstr(statsx_remote_table(rel)),
						  statsx_shard_columns(RelationGetRelid(rel), removal->attnums)));
}

void
statsx_undeclare_on_shard(Oid relid, StatsxMethod kind, const List *column_sets)
{
	StatsxCollection collection = {.request = &(StatsxRequest){.relid = relid}};
	StatsxRelationState relstate;
	ListCell *cell;

	/* Opening the table switches to its owner, and takes a snapshot. */
	if (get_rel_relkind(relid) != RELKIND_FOREIGN_TABLE ||
		!statsx_relation_state_begin(&relstate, &collection, relid, false))
		return;
	foreach(cell, column_sets)
	{
		const ErrorData *error =
			statsx_subxact_try(undeclare, &(Removal){&relstate, kind, lfirst(cell)});

		/* A shard that was attached later, or read through the wrapper, never had it. */
		if (error != NULL && error->sqlerrcode != ERRCODE_UNDEFINED_OBJECT)
			ereport(WARNING, (errmsg("could not drop the %s on the server of \"%s\"",
									 kind == STATSX_GROUP ? "group" : "histogram",
									 RelationGetRelationName(relstate.rel)),
							  errdetail("The reason was: %s.", error->message),
							  errhint("Drop it on that server.")));
	}
	statsx_relation_state_end(&relstate);
}

void
statsx_shard_batch_add(StatsxShardBatch *batch, const StatsxRelationState *relstate)
{
	Oid owner = relstate->rel->rd_rel->relowner;
	StatsxRemoteCall *call;

	/* One query runs as one role. */
	if ((batch->calls != NIL && owner != batch->owner) ||
		list_length(batch->calls) == MAX_AT_ONCE || !may_collect_there(relstate))
		return;
	call = palloc(sizeof(StatsxRemoteCall));
	*call = (StatsxRemoteCall){relstate->relid, collect_statement(relstate)};
	batch->calls = lappend(batch->calls, call);
	batch->owner = owner;
}

static void
run_at_once(void *arg)
{
	StatsxShardBatch *batch = arg;

	if (!statsx_remote_run_at_once(batch->calls))
		batch->calls = NIL;
}

List *
statsx_shard_batch_run(StatsxShardBatch *batch, StatsxCollection *collection)
{
	List *collected = NIL;
	StatsxRelationState first;
	ListCell *cell;

	/* Opening the table switches to its owner, and takes a snapshot. */
	if (list_length(batch->calls) < 2 ||
		!statsx_relation_state_begin(
			&first, collection, ((const StatsxRemoteCall *) linitial(batch->calls))->relid, false))
		return NIL;
	if (statsx_subxact_try(run_at_once, batch) == NULL)
		foreach(cell, batch->calls)
			collected = lappend_oid(collected, ((const StatsxRemoteCall *) lfirst(cell))->relid);
	statsx_relation_state_end(&first);
	return collected;
}
