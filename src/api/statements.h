/*
 * statements.h
 *    The handlers for ANALYZE, for retyped columns and for publications.
 */
#ifndef STATSX_STATEMENTS_H
#define STATSX_STATEMENTS_H

#include "api/utility.h"

extern void statsx_handle_analyze(StatsxUtility *call);
extern void statsx_handle_retype(StatsxUtility *call);
extern void statsx_handle_publication(StatsxUtility *call);

#endif
