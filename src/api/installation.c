/*
 * installation.c
 *    Keeps an installation sound: preloaded, and out of logical replication.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "fmgr.h"
#include "miscadmin.h"

#include "api/statements.h"
#include "store/catalog.h"
#include "store/store.h"

PG_FUNCTION_INFO_V1(statsx_warn_unless_preloaded);

Datum
statsx_warn_unless_preloaded(PG_FUNCTION_ARGS)
{
	if (!statsx_preloaded)
		ereport(WARNING,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("statsx was not loaded at server start, and will do nothing"),
				 errhint("Add statsx to shared_preload_libraries and restart the server.")));
	PG_RETURN_VOID();
}

/* Only a superuser can publish all tables, or a schema's, and only those kinds cover ours. */
static bool
may_change_coverage(const Node *statement)
{
	if (IsA(statement, CreatePublicationStmt) || IsA(statement, AlterPublicationStmt))
		return true;
	return IsA(statement, DropStmt) &&
		   ((const DropStmt *) statement)->removeType == OBJECT_PUBLICATION;
}

void
statsx_handle_publication(StatsxUtility *call)
{
	bool matters = may_change_coverage(call->statement->utilityStmt);

	statsx_utility_run(call);
	if (!matters || !superuser() || !statsx_available() || !statsx_store_intact())
		return;
	SPI_connect();
	if (SPI_execute("SELECT statsx.follow_publications()", false, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not run statsx.follow_publications()");
	SPI_finish();
}
