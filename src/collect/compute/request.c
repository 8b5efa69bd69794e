/*
 * request.c
 *    Checks that a request's columns are fit for it.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "collect/collect.h"
#include "collect/compute/spec.h"
#include "datum/ops.h"

/* A declaration on a column that is never read, or cannot be compared, would do nothing. */
static void
check_declared_column(Oid relid, AttrNumber attnum, StatsxMethod method)
{
	const char *name = get_attname(relid, attnum, false);
	const StatsxType type = statsx_column_type(relid, attnum);
	const StatsxOps *ops = statsx_ops_create(&type);

	if (!statsx_column_is_collected(relid, attnum))
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("column \"%s\" is excluded from statistics", name),
						errdetail("Its statistics target is 0, or it is a virtual column.")));
	if (method == STATSX_HISTOGRAM && !OidIsValid(ops->lt_op))
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_FUNCTION),
				 errmsg("cannot build a histogram for column \"%s\"", name),
				 errdetail("Type %s has no default sort order.", format_type_be(type.typid))));
	if (!OidIsValid(ops->eq_op))
		ereport(
			ERROR,
			(errcode(ERRCODE_UNDEFINED_FUNCTION), errmsg("cannot group by column \"%s\"", name),
			 errdetail("Type %s has no default equality operator.", format_type_be(type.typid))));
}

void
statsx_check_columns(const StatsxRequest *request)
{
	int attnum = -1;

	while ((attnum = bms_next_member(request->attnums, attnum)) >= 0)
	{
		if (!OidIsValid(get_atttype(request->relid, attnum)))
			ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
							errmsg("column number %d of table \"%s\" has been dropped", attnum,
								   get_rel_name(request->relid))));
		if (request->method == STATSX_HISTOGRAM || request->method == STATSX_GROUP)
			check_declared_column(request->relid, attnum, request->method);
	}
}
