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

static const char *
own_text(const char *source, int location, int *length)
{
	if (source == NULL || location + *length > (int) strlen(source))
	{
		*length = 0;
		return "";
	}
	return CleanQuerytext(source, &location, length);
}

const char *
statsx_statement_text(const QueryDesc *query, int *length)
{
	*length = query->plannedstmt->stmt_len;
	return own_text(query->sourceText, query->plannedstmt->stmt_location, length);
}

static uint64
hash_of_text(const char *source, int location, int length)
{
	const char *text = own_text(source, location, &length);

	return hash_bytes_extended((const unsigned char *) text, length, 0);
}

uint64
statsx_query_id(const Query *query, const char *text)
{
	return query->queryId != 0 ? (uint64) query->queryId :
								 hash_of_text(text, query->stmt_location, query->stmt_len);
}

uint64
statsx_statement_id(const QueryDesc *query)
{
	const PlannedStmt *plan = query->plannedstmt;

	return plan->queryId != 0 ?
			   (uint64) plan->queryId :
			   hash_of_text(query->sourceText, plan->stmt_location, plan->stmt_len);
}
