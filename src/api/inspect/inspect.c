/*
 * inspect.c
 *    show_stats(), and the functions behind the views of one table's statistics.
 *
 * The views call these for every table and take no lock, so a table that is
 * gone or may not be seen yields no rows instead of an error.
 */
#include "postgres.h"

#include <math.h>

#include "access/table.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "api/args.h"
#include "common/columns.h"
#include "common/family.h"
#include "compat.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "store/format/parts.h"
#include "store/state.h"
#include "store/store.h"

PG_FUNCTION_INFO_V1(statsx_version_rows);
PG_FUNCTION_INFO_V1(statsx_column_rows);
PG_FUNCTION_INFO_V1(statsx_histogram_meta_rows);
PG_FUNCTION_INFO_V1(statsx_histogram_rows);
PG_FUNCTION_INFO_V1(statsx_group_rows);
PG_FUNCTION_INFO_V1(statsx_show_stats);

static bool
begin_rows(FunctionCallInfo fcinfo)
{
	statsx_require_available();
	InitMaterializedSRF(fcinfo, 0);
	return statsx_is_collectable(PG_GETARG_OID(0)) && statsx_may_see_status(PG_GETARG_OID(0));
}

static StatsxVersion *
newest_version(Oid relid)
{
	const StatsxHeader *header = statsx_store_newest(relid, statsx_is_parent(relid));

	return header ? statsx_version_open(header) : NULL;
}

/* The newest version's parts of that kind. */
static List *
newest_parts(FunctionCallInfo fcinfo, const StatsxPartKind *kind, StatsxVersion **version)
{
	*version = begin_rows(fcinfo) ? newest_version(PG_GETARG_OID(0)) : NULL;
	return *version ? statsx_version_get_all(*version, kind) : NIL;
}

static void
add_column_name(StatsxRow *row, Oid relid, AttrNumber attnum)
{
	const char *name = get_attname(relid, attnum, true);

	statsx_row_add_if(row, name != NULL,
					  name ? DirectFunctionCall1(namein, CStringGetDatum(name)) : 0);
}

static void
add_range(StatsxRow *row, const StatsxDetail *detail)
{
	bool known = detail != NULL && detail->has_range;

	statsx_row_add_text(row, known ? statsx_value_text(&detail->type, detail->min) : NULL);
	statsx_row_add_text(row, known ? statsx_value_text(&detail->type, detail->max) : NULL);
}

Datum
statsx_version_rows(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	List *headers = begin_rows(fcinfo) ? statsx_store_headers(relid, statsx_is_parent(relid)) : NIL;
	StatsxInForce in_force;
	StatsxRow row = {0};

	if (headers == NIL)
		PG_RETURN_VOID();
	in_force = statsx_in_force(headers, GetCurrentTimestamp());
	for (int i = list_length(headers) - 1; i >= 0; i--)
	{
		const StatsxHeader *header = list_nth(headers, i);

		statsx_row_add(&row, Int64GetDatum(header->id));
		statsx_row_add_text(&row, statsx_state_name(header, &in_force));
		statsx_row_add_text(&row, statsx_method_name(header->method));
		statsx_row_add(&row, TimestampTzGetDatum(header->collected_at));
		statsx_row_add_if(&row, header == in_force.canary, TimestampTzGetDatum(in_force.trial_end));
		statsx_row_add_count(&row, header->rows);
		statsx_row_add(&row, Int64GetDatum(header->size_bytes));
		statsx_row_add_text(&row, header->reason);
		statsx_row_emit(&row, fcinfo);
	}
	PG_RETURN_VOID();
}

Datum
statsx_column_rows(PG_FUNCTION_ARGS)
{
	StatsxVersion *version;
	StatsxRow row = {0};
	ListCell *cell;

	foreach(cell, newest_parts(fcinfo, &statsx_column_part, &version))
	{
		const StatsxColumn *column = lfirst(cell);

		if (!statsx_may_see_column(version->header.relid, column->attnum))
			continue;
		add_column_name(&row, version->header.relid, column->attnum);
		statsx_row_add_count(&row, column->rows);
		statsx_row_add_count(&row, column->data_size);
		statsx_row_add_count(&row, column->ndv);
		statsx_row_add_count(&row, column->nulls);
		add_range(&row, statsx_version_detail(version, column->attnum));
		statsx_row_add(&row, TimestampTzGetDatum(column->collected_at));
		statsx_row_emit(&row, fcinfo);
	}
	PG_RETURN_VOID();
}

Datum
statsx_histogram_meta_rows(PG_FUNCTION_ARGS)
{
	StatsxVersion *version;
	StatsxRow row = {0};
	ListCell *cell;

	foreach(cell, newest_parts(fcinfo, &statsx_histogram_part, &version))
	{
		const StatsxColumn *column = lfirst(cell);
		const StatsxDeclaration *declaration =
			statsx_find_declaration(statsx_declarations(version->header.relid), STATSX_HISTOGRAM,
									bms_make_singleton(column->attnum));

		add_column_name(&row, version->header.relid, column->attnum);
		statsx_row_add_text(&row, statsx_method_name(STATSX_HISTOGRAM));
		statsx_row_add(&row, TimestampTzGetDatum(column->collected_at));
		statsx_row_add_json(&row, declaration ? declaration->properties : NULL);
		statsx_row_emit(&row, fcinfo);
	}
	PG_RETURN_VOID();
}

static void
append_value(StringInfo json, const StatsxType *type, Datum value, bool isnull)
{
	if (isnull)
		appendStringInfoString(json, "null");
	else
		escape_json(json, statsx_value_text(type, value));
}

static char *
buckets_json(const StatsxColumn *column)
{
	double count = statsx_column_tail_rows(column) / Max(column->nbounds - 1, 1);
	StringInfo json = makeStringInfo();

	for (int i = 1; i < column->nbounds; i++)
	{
		appendStringInfo(json, "%s{\"lower\": ", i > 1 ? ", " : "");
		append_value(json, &column->type, column->bounds[i - 1], false);
		appendStringInfoString(json, ", \"upper\": ");
		append_value(json, &column->type, column->bounds[i], false);
		appendStringInfo(json, ", \"count\": %.0f}", rint(count * i) - rint(count * (i - 1)));
	}
	return psprintf("[%s]", json->data);
}

static char *
mcv_json(const StatsxColumn *column)
{
	StringInfo json = makeStringInfo();

	for (int i = 0; i < column->nmcv; i++)
	{
		appendStringInfo(json, "%s{\"value\": ", i > 0 ? ", " : "");
		append_value(json, &column->type, column->mcv[i], false);
		appendStringInfo(json, ", \"count\": %.0f}", column->counts[i]);
	}
	return psprintf("[%s]", json->data);
}

Datum
statsx_histogram_rows(PG_FUNCTION_ARGS)
{
	StatsxVersion *version;
	StatsxRow row = {0};
	ListCell *cell;

	foreach(cell, newest_parts(fcinfo, &statsx_histogram_part, &version))
	{
		const StatsxColumn *column = lfirst(cell);

		if (!statsx_may_see_column(version->header.relid, column->attnum))
			continue;
		add_column_name(&row, version->header.relid, column->attnum);
		statsx_row_add_json(&row, buckets_json(column));
		statsx_row_add_json(&row, mcv_json(column));
		statsx_row_add(&row, TimestampTzGetDatum(column->collected_at));
		statsx_row_emit(&row, fcinfo);
	}
	PG_RETURN_VOID();
}

static char *
combinations_json(Oid relid, const StatsxGroup *group)
{
	int count = statsx_visible_combinations(relid, group);
	StringInfo json = makeStringInfo();

	for (int i = 0; i < count; i++)
	{
		appendStringInfo(json, "%s{\"values\": [", i > 0 ? ", " : "");
		for (int member = 0; member < group->ncolumns; member++)
		{
			appendStringInfoString(json, member > 0 ? ", " : "");
			append_value(json, &group->types[member], group->mcv[member][i],
						 group->isnull[member][i]);
		}
		appendStringInfo(json, "], \"count\": %.0f}", group->counts[i]);
	}
	return psprintf("[%s]", json->data);
}

Datum
statsx_group_rows(PG_FUNCTION_ARGS)
{
	StatsxVersion *version;
	StatsxRow row = {0};
	ListCell *cell;

	foreach(cell, newest_parts(fcinfo, &statsx_group_part, &version))
	{
		const StatsxGroup *group = lfirst(cell);
		const Bitmapset *attnums = statsx_group_attnums(group);

		if (!statsx_may_see_columns(version->header.relid, attnums))
			continue;
		statsx_row_add(&row, statsx_column_names(version->header.relid, attnums));
		statsx_row_add_count(&row, group->ndv);
		statsx_row_add_json(&row, combinations_json(version->header.relid, group));
		statsx_row_add(&row, TimestampTzGetDatum(group->collected_at));
		statsx_row_add(&row, BoolGetDatum(group->declared));
		statsx_row_emit(&row, fcinfo);
	}
	PG_RETURN_VOID();
}

/* The table's own row has only the row count; a column's has everything else. */
static void
emit_shown(FunctionCallInfo fcinfo, const char *name, const StatsxColumn *column,
		   const StatsxDetail *detail, double rows)
{
	StatsxRow row = {0};

	statsx_row_add_text(&row, name);
	statsx_row_add_count(&row, column ? column->data_size : -1);
	statsx_row_add_count(&row, column ? column->ndv : -1);
	statsx_row_add_count(&row, column ? column->nulls : -1);
	statsx_row_add_count(&row, rows);
	add_range(&row, detail);
	statsx_row_emit(&row, fcinfo);
}

Datum
statsx_show_stats(PG_FUNCTION_ARGS)
{
	Oid relid = statsx_arg_table(fcinfo);
	Relation rel = table_open(relid, NoLock);
	StatsxVersion *version;

	if (!statsx_may_see_status(relid))
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, RelationGetRelationName(rel));
	InitMaterializedSRF(fcinfo, 0);
	version = newest_version(relid);
	for (AttrNumber attnum = 1; attnum <= RelationGetNumberOfAttributes(rel); attnum++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(rel), attnum - 1);

		if (!attribute->attisdropped && statsx_may_see_column(relid, attnum))
			emit_shown(fcinfo, NameStr(attribute->attname),
					   version ? statsx_version_get(version, &statsx_column_part, attnum) : NULL,
					   version ? statsx_version_detail(version, attnum) : NULL, -1);
	}
	emit_shown(fcinfo, NULL, NULL, NULL, version ? version->header.rows : -1);
	table_close(rel, NoLock);
	PG_RETURN_VOID();
}
