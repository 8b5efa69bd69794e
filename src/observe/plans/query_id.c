/*
 * query_id.c
 *    Computes query ids for the statements that need one.
 *
 * EnableQueryId() would have the server compute one for every statement of every
 * database, at 2% of a lookup by key.  Where another module or compute_query_id
 * has asked for that, the server's ids are used as they are.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "compat.h"
#include "observe/plans/query_id.h"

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

const char *
statsx_statement_text(const QueryDesc *query, int *length)
{
	int location = query->plannedstmt->stmt_location;

	*length = query->plannedstmt->stmt_len;
	if (query->sourceText == NULL || location + *length > (int) strlen(query->sourceText))
	{
		*length = 0;
		return "";
	}
	return CleanQuerytext(query->sourceText, &location, length);
}

uint64
statsx_statement_id(const QueryDesc *query)
{
	const char *text;
	int length;

	if (query->plannedstmt->queryId != 0)
		return query->plannedstmt->queryId;
	text = statsx_statement_text(query, &length);
	return hash_bytes_extended((const unsigned char *) text, length, 0);
}
