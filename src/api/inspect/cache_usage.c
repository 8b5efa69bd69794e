/*
 * cache_usage.c
 *    The row of the view statsx.shared_cache.
 */
#include "postgres.h"

#include "funcapi.h"

#include "api/args.h"
#include "common/shared_cache.h"
#include "store/catalog/catalog.h"

PG_FUNCTION_INFO_V1(statsx_shared_cache_rows);

Datum
statsx_shared_cache_rows(PG_FUNCTION_ARGS)
{
	StatsxCacheUsage usage;
	StatsxRow row = {0};

	statsx_require_available();
	InitMaterializedSRF(fcinfo, 0);
	usage = statsx_shared_cache_usage();
	statsx_row_add(&row, Int64GetDatum(usage.size));
	statsx_row_add(&row, Int64GetDatum(usage.used));
	statsx_row_add(&row, Int64GetDatum(usage.items));
	statsx_row_add(&row, Int64GetDatum(usage.hits));
	statsx_row_add(&row, Int64GetDatum(usage.misses));
	statsx_row_add(&row, Int64GetDatum(usage.evictions));
	statsx_row_add(&row, Int64GetDatum(usage.overflows));
	statsx_row_emit(&row, fcinfo);
	return (Datum) 0;
}
