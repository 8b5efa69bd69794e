/*
 * stats_meta.c
 *    The rows of the view stats_meta.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

#include "api/args.h"
#include "common/columns.h"
#include "common/family.h"
#include "store/access.h"
#include "store/catalog/catalog.h"
#include "store/catalog/config.h"
#include "store/format/parts.h"
#include "store/health.h"
#include "store/store.h"

PG_FUNCTION_INFO_V1(statsx_sql_meta_of);

static void
add_version(StatsxRow *row, const StatsxHeader *header)
{
	StatsxVersion *version = statsx_version_open(header);
	Bitmapset *attnums = NULL;
	ListCell *cell;

	foreach(cell, statsx_version_get_all(version, &statsx_column_part))
		attnums = bms_add_member(attnums, ((StatsxColumn *) lfirst(cell))->attnum);
	statsx_version_close(version);
	statsx_row_add(row, statsx_column_names(header->relid, attnums));
	statsx_row_add_text(row, statsx_method_name(header->method));
	statsx_row_add(row, TimestampTzGetDatum(header->collected_at));
	statsx_row_add_json(row, header->properties ? header->properties : "{}");
}

/* A table without statistics has a row too, with health 0: it is the one to look for. */
Datum
statsx_sql_meta_of(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	StatsxRow row = {0};
	const StatsxHeader *header;
	StatsxHealth health;
	StatsxTableConfig config;
	Interval window = {0};

	statsx_require_available();
	InitMaterializedSRF(fcinfo, 0);
	if (!statsx_is_collectable(relid) || !statsx_may_see_status(relid))
		return (Datum) 0;
	header = statsx_store_newest(relid, statsx_is_parent(relid));
	health = statsx_table_health(relid);
	config = statsx_config_read(relid);
	window.time = statsx_config_window(&config);

	if (header != NULL)
		add_version(&row, header);
	while (row.width < 4)
		statsx_row_add_text(&row, NULL);
	statsx_row_add_if(&row, health.known, Float8GetDatum(health.health));
	statsx_row_add_count(&row, header ? header->rows : -1);
	statsx_row_add_count(&row, header && health.known ? health.modified_rows : -1);
	statsx_row_add(&row, BoolGetDatum(OidIsValid(config.locked_by)));
	statsx_row_add(&row, DirectFunctionCall1(interval_justify_hours, IntervalPGetDatum(&window)));
	statsx_row_emit(&row, fcinfo);
	return (Datum) 0;
}
