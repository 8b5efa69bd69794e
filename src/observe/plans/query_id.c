/*
 * query_id.c
 *    Computes query ids for the statements that need one.
 *
 * EnableQueryId() would have the server compute one for every statement of every
 * database, at 2% of a lookup by key.  Where another module or compute_query_id
 * has asked for that, the server's ids are used as they are.
 *
 * Between the executions that are timed, a quick statement is spared even ours.  It is
 * known by a fingerprint of its text, unless two ids have been seen to share that.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/memutils.h"

#include "compat.h"
#include "observe/plans/query_id.h"

#define KNOWN_IDS 512

/* A number of so many digits may be of another type. */
#define LONG_NUMBER 10

typedef struct KnownId
{
	uint64 fingerprint;
	uint64 queryid;
	bool trusted;
	bool ambiguous;
} KnownId;

static KnownId *known_ids;

void
statsx_query_id_init(void)
{
	known_ids = MemoryContextAllocZero(TopMemoryContext, KNOWN_IDS * sizeof(KnownId));
}

static bool
needs_id(const Query *query)
{
	return query->queryId == 0 && !IsQueryIdEnabled() && compute_query_id != COMPUTE_QUERY_ID_OFF;
}

static inline uint64
mix(uint64 hash, uint32 value)
{
	return (hash + value) * UINT64CONST(0x100000001B3);
}

static inline bool
is_digit(unsigned char c)
{
	return c >= '0' && c <= '9';
}

/* Is a digit that follows it part of a name, or the number of a parameter? */
static inline bool
is_in_name(unsigned char c)
{
	return c >= 'A' || c == '$' || is_digit(c);
}

static uint64
hash_without_literals(const unsigned char *text, const unsigned char *end)
{
	uint64 hash = 0;

	for (const unsigned char *next = text; next < end;)
	{
		const unsigned char *start = next;
		unsigned char c = *next++;

		if (unlikely(c == '\''))
			while (next < end && *next++ != '\'')
				continue;
		else if (unlikely(is_digit(c)) && start > text && !is_in_name(start[-1]))
		{
			while (next < end && is_digit(*next))
				next++;
			c = next - start >= LONG_NUMBER;
		}
		hash = mix(hash, c);
	}
	return hash;
}

/* The numbers of ORDER BY and GROUP BY show in the target list. */
uint64
statsx_fingerprint(const Query *query, const char *text, const ParamListInfoData *params)
{
	const unsigned char *start = (const unsigned char *) text + Max(query->stmt_location, 0);
	uint64 hash;
	ListCell *cell;

	if (!needs_id(query) || !query->canSetTag || (params != NULL && params->paramFetch != NULL))
		return 0;
	hash =
		hash_without_literals(start, start + (query->stmt_len > 0 ? (Size) query->stmt_len :
																	strlen((const char *) start)));
	foreach(cell, query->rtable)
		hash = mix(hash, lfirst_node(RangeTblEntry, cell)->relid);
	foreach(cell, query->targetList)
		hash = mix(hash, lfirst_node(TargetEntry, cell)->ressortgroupref);
	for (int i = 0; params != NULL && i < params->numParams; i++)
		hash = mix(hash, params->params[i].ptype);
	return hash | 1;
}

static KnownId *
slot_of(uint64 fingerprint)
{
	return &known_ids[(fingerprint >> 32) % KNOWN_IDS];
}

uint64
statsx_trusted_id(uint64 fingerprint)
{
	const KnownId *known = slot_of(fingerprint);

	return known->fingerprint == fingerprint && known->trusted ? known->queryid : 0;
}

void
statsx_trust_id(uint64 fingerprint, uint64 queryid, bool trusted)
{
	KnownId *known = slot_of(fingerprint);
	bool ambiguous =
		known->fingerprint == fingerprint && (known->ambiguous || known->queryid != queryid);

	*known = (KnownId){fingerprint, queryid, trusted && !ambiguous, ambiguous};
}

void
statsx_identify_query(Query *query, const char *text)
{
	if (!needs_id(query))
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

uint32
statsx_query_signature(const Query *query)
{
	uint32 hash = 0;
	ListCell *cell;

	foreach(cell, query->rtable)
	{
		const RangeTblEntry *rte = lfirst(cell);

		hash = hash * 31 + (rte->subquery ? statsx_query_signature(rte->subquery) : rte->relid);
	}
	foreach(cell, query->cteList)
		hash += statsx_query_signature((Query *) lfirst_node(CommonTableExpr, cell)->ctequery);
	return hash;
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
