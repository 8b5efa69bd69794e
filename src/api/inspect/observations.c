/*
 * observations.c
 *    The rows of the views column_usage and misestimates, and their reset.
 */
#include "postgres.h"

#include <math.h>

#include "funcapi.h"
#include "utils/array.h"
#include "utils/timestamp.h"

#include "api/args.h"
#include "common/columns.h"
#include "observe/canary/trial_table.h"
#include "observe/feedback/observations.h"
#include "policy/misestimate.h"
#include "store/access.h"
#include "store/catalog/catalog.h"

PG_FUNCTION_INFO_V1(statsx_usage_rows);
PG_FUNCTION_INFO_V1(statsx_misestimate_rows);
PG_FUNCTION_INFO_V1(statsx_reset_observations);

static const char *const use_names[] = {
	[STATSX_USE_FILTER] = "FILTER", [STATSX_USE_JOIN] = "JOIN", [STATSX_USE_GROUP] = "GROUP"};

static List *
begin_rows(FunctionCallInfo fcinfo, StatsxObservationKind log)
{
	statsx_require_available();
	InitMaterializedSRF(fcinfo, 0);
	return statsx_observations(log, InvalidOid);
}

/* Starts a row with relid and columns.  False if one of these has been dropped. */
static bool
add_topic(StatsxRow *row, const StatsxTopic *topic)
{
	const Bitmapset *attnums = statsx_topic_attnums(topic);
	Datum names = statsx_column_names(topic->relid, attnums);
	const ArrayType *array = DatumGetArrayTypeP(names);

	if (ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) < bms_num_members(attnums))
		return false;
	statsx_row_add(row, ObjectIdGetDatum(topic->relid));
	statsx_row_add(row, names);
	return true;
}

Datum
statsx_usage_rows(PG_FUNCTION_ARGS)
{
	StatsxRow row = {0};
	ListCell *cell;

	foreach(cell, begin_rows(fcinfo, STATSX_USAGE))
	{
		const StatsxObservation *entry = lfirst(cell);

		if (entry->topic.use == STATSX_USE_TABLE || !statsx_may_see_status(entry->topic.relid) ||
			!add_topic(&row, &entry->topic))
			continue;
		statsx_row_add_text(&row, use_names[entry->topic.use]);
		statsx_row_add(&row, Int64GetDatum(entry->calls));
		statsx_row_add(&row, TimestampTzGetDatum(entry->last_seen));
		statsx_row_emit(&row, fcinfo);
	}
	PG_RETURN_VOID();
}

Datum
statsx_misestimate_rows(PG_FUNCTION_ARGS)
{
	StatsxRow row = {0};
	ListCell *cell;

	foreach(cell, begin_rows(fcinfo, STATSX_MISESTIMATES))
	{
		const StatsxObservation *entry = lfirst(cell);
		double estimated = rint(entry->misestimate.estimated);
		double actual = rint(entry->misestimate.actual);

		if (!statsx_may_see_misestimate(entry) || !add_topic(&row, &entry->topic))
			continue;
		statsx_row_add(&row, UInt64GetDatum(entry->topic.queryid));
		statsx_row_add(&row, Float8GetDatum(estimated));
		statsx_row_add(&row, Float8GetDatum(actual));
		statsx_row_add(&row, Float8GetDatum(rint(100 * statsx_q_error(estimated, actual)) / 100));
		statsx_row_add(&row, Int64GetDatum(entry->calls));
		statsx_row_add(&row, TimestampTzGetDatum(entry->last_seen));
		statsx_row_add_text(&row, use_names[entry->topic.use]);
		statsx_row_add(&row, BoolGetDatum(entry->topic.generic != 0));
		statsx_row_emit(&row, fcinfo);
	}
	PG_RETURN_VOID();
}

/* As with pg_stat_reset(), the privilege to execute it says who may. */
Datum
statsx_reset_observations(PG_FUNCTION_ARGS)
{
	statsx_require_available();
	statsx_observations_reset();
	statsx_trials_reset();
	PG_RETURN_VOID();
}
