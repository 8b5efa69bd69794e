/*
 * statements.h
 *    The handlers for ANALYZE, for statements that erase values, and for publications.
 */
#ifndef STATSX_STATEMENTS_H
#define STATSX_STATEMENTS_H

#include "api/utility.h"

extern void statsx_handle_analyze(StatsxUtility *call);
extern void statsx_handle_erasure(StatsxUtility *call);
extern void statsx_handle_publication(StatsxUtility *call);

#endif
