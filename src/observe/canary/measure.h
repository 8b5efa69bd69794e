/*
 * measure.h
 *    Times the executions of plans that were made while a canary ran.
 */
#ifndef STATSX_OBSERVE_CANARY_MEASURE_H
#define STATSX_OBSERVE_CANARY_MEASURE_H

#include "executor/execdesc.h"

extern void statsx_measure_init(void);

/* The query id or, as under compute_query_id = off, a hash of the statement's text. */
extern uint64 statsx_statement_id(const QueryDesc *query);

#endif
