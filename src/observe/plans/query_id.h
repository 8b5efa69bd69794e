/*
 * query_id.h
 *    The number by which statements are told apart.
 */
#ifndef STATSX_OBSERVE_PLANS_QUERY_ID_H
#define STATSX_OBSERVE_PLANS_QUERY_ID_H

#include "executor/execdesc.h"
#include "nodes/parsenodes.h"

extern void statsx_query_id_init(void);

/* Gives an id to a query that is about to be planned, if the server has not and may. */
extern void statsx_identify_query(Query *query, const char *text);

/* A hash of the statement's text without its literals; 0 if no id needs to be computed. */
extern uint64 statsx_fingerprint(const Query *query, const char *text,
								 const ParamListInfoData *params);

/* The id that the next statement with that fingerprint may be taken to have, or 0. */
extern uint64 statsx_trusted_id(uint64 fingerprint);

/* Notes the id that a statement has got, and whether the next one may go without its own. */
extern void statsx_trust_id(uint64 fingerprint, uint64 queryid, bool trusted);

/*
 * A hash of the tables in its FROM clauses.  Since PostgreSQL 18 an id holds only their aliases, and
 * may be that of statements which have nothing to do with each other.
 */
extern uint32 statsx_query_signature(const Query *query);

/* The query id or, as under compute_query_id = off, a hash of the statement's text. */
extern uint64 statsx_query_id(const Query *query, const char *text);
extern uint64 statsx_statement_id(const QueryDesc *query);

/* The statement's own part of the query string, which is not terminated. */
extern const char *statsx_statement_text(const QueryDesc *query, int *length);

#endif
