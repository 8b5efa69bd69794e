/*
 * shard.c
 *    Has a postgres_fdw partition collected by its own server.
 *
 * The shard runs the same request on its table, and sends the resulting version
 * in the export format, whose sketches merge like any leaf's.  The document is
 * checked as any import is.  If the shard lacks statsx, refuses, or sends what
 * does not fit the foreign table, its rows are read through the wrapper.
 */
#include "postgres.h"

#include <math.h>

#include "access/xact.h"
#include "utils/builtins.h"
#include "utils/resowner.h"

#include "collect/remote.h"
#include "collect/sample.h"
#include "collect/shard.h"
#include "collect/transfer.h"
#include "compat.h"

static bool
has_statsx(Relation rel)
{
	return statsx_remote_query(
			   rel, "SELECT '{}'::jsonb FROM pg_extension WHERE extname = 'statsx'") != NULL;
}

static char *
column_list(Oid relid, const StatsxRecipe *recipe)
{
	StringInfo names = makeStringInfo();

	for (AttrNumber attnum = 1; attnum <= recipe->ncolumns; attnum++)
		if (recipe->columns[attnum].summarized)
			appendStringInfo(names, "%s%s", names->len > 0 ? ", " : "",
							 quote_literal_cstr(statsx_remote_column(relid, attnum)));
	return psprintf("ARRAY[%s]::text[]", names->data);
}

static char *
remote_call(const StatsxRequest *request, const StatsxQuota *quota, const char *columns)
{
	if (request->method == STATSX_GROUP)
		return psprintf("analyze_group(rel, %s)", columns);
	if (request->method == STATSX_HISTOGRAM)
		return psprintf("analyze_histogram(rel, %s, %d, %d, %g, %.0f, %.0f)", columns,
						request->buckets, request->mcv_size, request->sample_ratio,
						ceil(quota->rows), ceil(quota->max_rows));
	if (quota->rows > 0)
		return psprintf("analyze_sample(rel, %s, rows => %.0f)", columns, ceil(quota->rows));
	if (quota->page_share > 0)
		return psprintf("analyze_sample(rel, %s, percent => %g)", columns, request->percent);
	return psprintf("analyze_full(rel, %s, force => %s)", columns,
					request->force ? "true" : "false");
}

/* The new version may be a canary there, so it is asked for by number. */
static char *
remote_statement(const StatsxReading *reading, const StatsxRecipe *recipe, const StatsxQuota *quota)
{
	return psprintf(
		"SELECT statsx.export_stats(rel, (SELECT max(version) FROM statsx.version_rows(rel)))"
		" - 'children' - 'own_rows' "
		"FROM (SELECT rel, statsx.%s FROM CAST(%s AS regclass) AS rel OFFSET 0) AS collected",
		remote_call(reading->collection->request, quota, column_list(reading->relid, recipe)),
		quote_literal_cstr(statsx_remote_table(reading->rel)));
}

static AttrNumber
find_local_column(Oid relid, const char *remote_name)
{
	Relation rel = RelationIdGetRelation(relid);
	AttrNumber found = InvalidAttrNumber;

	for (AttrNumber attnum = 1; attnum <= RelationGetNumberOfAttributes(rel); attnum++)
		if (statsx_column_target(rel, attnum) > 0 &&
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
				AttrNumber attnum, const StatsxColumnRecipe *recipe)
{
	StatsxColumn *column = require_part(fetched, kind, attnum);

	column->collected_at = version->header.collected_at;
	if (recipe->n_distinct != 0)
		column->stadistinct = recipe->n_distinct;
	if (kind == &statsx_column_part)
		version->header.complete &= column->method == STATSX_FULL;
	statsx_version_put_column(version, kind, attnum, column);
}

static void
take_columns(StatsxVersion *version, StatsxVersion *fetched, const StatsxRecipe *recipe)
{
	List *samples = NIL;

	for (AttrNumber attnum = 1; attnum <= recipe->ncolumns; attnum++)
	{
		const StatsxColumnRecipe *column = &recipe->columns[attnum];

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
take_groups(StatsxVersion *version, StatsxVersion *fetched, const StatsxRecipe *recipe)
{
	List *groups = statsx_version_get_all(fetched, &statsx_group_part);
	ListCell *cell;

	foreach(cell, groups)
	{
		StatsxGroup *group = lfirst(cell);

		group->declared = false;
		if (recipe->whole)
			statsx_version_put_group(version, group);
	}
	for (int i = 0; i < recipe->ngroups; i++)
		if (recipe->groups[i].declared)
		{
			StatsxGroup *group =
				require_part(fetched, &statsx_group_part,
							 statsx_group_key(statsx_recipe_group_attnums(&recipe->groups[i])));

			group->declared = true;
			statsx_version_put_group(version, group);
		}
}

static StatsxVersion *
fetch(const StatsxReading *reading, const StatsxRecipe *recipe, const StatsxQuota *quota)
{
	Jsonb *document = statsx_remote_query(reading->rel, remote_statement(reading, recipe, quota));
	StatsxVersion *version = statsx_version_open(&reading->header);
	StatsxVersion *fetched;

	if (document == NULL || !JB_ROOT_IS_OBJECT(document))
		return NULL;
	fetched = statsx_import_version(&document->root, reading->relid, false, find_local_column);
	version->header.rows = fetched->header.rows;
	version->header.pages = fetched->header.pages;
	version->header.complete = true;
	take_columns(version, fetched, recipe);
	take_groups(version, fetched, recipe);
	return version;
}

/* A cancellation is no reason to fall back. */
static void
report_refusal(const StatsxReading *reading, ErrorData *error)
{
	if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION)
		ReThrowError(error);
	ereport(NOTICE,
			(errmsg("reading \"%s\" through the wrapper, because its server could not collect it",
					RelationGetRelationName(reading->rel)),
			 errdetail("The reason was: %s.", error->message)));
}

StatsxVersion *
statsx_collect_on_shard(const StatsxReading *reading, const StatsxRecipe *recipe,
						const StatsxQuota *quota)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	StatsxVersion *volatile version = NULL;
	ErrorData *volatile error = NULL;

	if (!reading->rel->rd_rel->relispartition || !statsx_is_postgres_fdw(reading->rel) ||
		!has_statsx(reading->rel))
		return NULL;
	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		version = fetch(reading, recipe, quota);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
		version = NULL;
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	if (error != NULL)
		report_refusal(reading, error);
	return version;
}
