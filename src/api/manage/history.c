/*
 * history.c
 *    SQL functions that restore and lock statistics.
 */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "api/args.h"
#include "api/manage/history.h"
#include "api/manage/shards.h"
#include "queue/remerge.h"
#include "store/catalog/config.h"
#include "store/history.h"
#include "store/trial.h"

PG_FUNCTION_INFO_V1(statsx_restore_stats);
PG_FUNCTION_INFO_V1(statsx_lock_stats);
PG_FUNCTION_INFO_V1(statsx_unlock_stats);

void
statsx_require_no_outer_lock(Oid relid)
{
	if (statsx_config_read(relid).locked_by != relid)
		statsx_require_unlocked(relid);
}

void
statsx_lock_and_tell(Oid relid)
{
	statsx_lock_table_stats(relid);
	ereport(NOTICE, (errmsg("statistics of table \"%s\" are now locked", get_rel_name(relid)),
					 errhint("Nothing collects the table until statsx.unlock_stats() is called.")));
}

static const StatsxHeader *
version_to_restore(FunctionCallInfo fcinfo, Oid relid)
{
	const StatsxHeader *header;

	if (!PG_ARGISNULL(1) && !PG_ARGISNULL(2))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("cannot give both version and as_of")));
	if (!PG_ARGISNULL(1))
		return statsx_version_by_id(relid, PG_GETARG_INT64(1));

	header = PG_ARGISNULL(2) ? statsx_previous_stable(relid) :
							   statsx_stable_as_of(relid, PG_GETARG_TIMESTAMPTZ(2));
	if (header == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 PG_ARGISNULL(2) ?
					 errmsg("table \"%s\" has no earlier statistics version", get_rel_name(relid)) :
					 errmsg("table \"%s\" has no statistics version from that time",
							get_rel_name(relid)),
				 errhint("statsx.drop_stats() returns to PostgreSQL's own statistics.")));
	return header;
}

Datum
statsx_restore_stats(PG_FUNCTION_ARGS)
{
	Oid relid = statsx_arg_own_table(fcinfo, "restore_stats");
	bool lock = DatumGetBool(statsx_arg(fcinfo, 3, "lock"));
	const StatsxHeader *header = version_to_restore(fcinfo, relid);

	if (header->status == STATSX_REJECTED)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("cannot restore statistics version %lld, which was rejected",
							   (long long) header->id),
						errhint("Collect the table again, and promote the new canary.")));
	statsx_require_no_outer_lock(relid);
	statsx_restore(header);
	if (lock)
		statsx_lock_and_tell(relid);
	statsx_merge_parents_later(relid);
	statsx_restore_on_shards(relid);
	PG_RETURN_INT64(header->id);
}

Datum
statsx_lock_stats(PG_FUNCTION_ARGS)
{
	Oid relid = statsx_arg_own_table(fcinfo, "lock_stats");

	if (statsx_lock_table_stats(relid) > 0)
		ereport(NOTICE,
				(errmsg("the waiting canary of table \"%s\" was retired", get_rel_name(relid))));
	statsx_repeat_on_shards(relid, "SELECT statsx.lock_stats(rel)");
	PG_RETURN_VOID();
}

Datum
statsx_unlock_stats(PG_FUNCTION_ARGS)
{
	Oid relid = statsx_arg_own_table(fcinfo, "unlock_stats");
	Oid holder;

	statsx_config_set_lock(relid, false);
	holder = statsx_config_read(relid).locked_by;
	if (OidIsValid(holder))
		ereport(WARNING, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						  errmsg("statistics of table \"%s\" stay locked by the lock on \"%s\"",
								 get_rel_name(relid), get_rel_name(holder))));
	statsx_repeat_on_shards(relid, "SELECT statsx.unlock_stats(rel)");
	PG_RETURN_VOID();
}
