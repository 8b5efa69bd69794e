/*
 * query_id.c
 *    Computes query ids for the statements that need one.
 *
 * EnableQueryId() would have the server compute one for every statement of every
 * database, at 2% of a lookup by key.  Where another module or compute_query_id
 * has asked for that, the server's ids are used as they are.
 */
#include "postgres.h"

#include "compat.h"
#include "observe/canary/query_id.h"

void
statsx_identify_query(Query *query, const char *text)
{
	if (query->queryId != 0 || IsQueryIdEnabled() || compute_query_id == COMPUTE_QUERY_ID_OFF)
		return;

	/* JumbleQuery() asserts this. */
	query_id_enabled = true;
	PG_TRY();
	{
		statsx_jumble_query(query, text);
	}
	PG_FINALLY();
	{
		query_id_enabled = false;
	}
	PG_END_TRY();
}
