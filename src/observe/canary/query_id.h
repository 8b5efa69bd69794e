/*
 * query_id.h
 *    The number by which canaries and feedback tell statements apart.
 */
#ifndef STATSX_OBSERVE_CANARY_QUERY_ID_H
#define STATSX_OBSERVE_CANARY_QUERY_ID_H

#include "nodes/parsenodes.h"

/* Gives an id to a query that is about to be planned, if the server has not and may. */
extern void statsx_identify_query(Query *query, const char *text);

#endif
