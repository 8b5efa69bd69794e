/*
 * policy_notice.h
 *    Tells a caller who is exempt from a table's policies that other roles get other estimates.
 */
#ifndef STATSX_API_INSPECT_POLICY_NOTICE_H
#define STATSX_API_INSPECT_POLICY_NOTICE_H

#include "nodes/parsenodes.h"

/* Raises a notice for each such table that the rewritten query reads. */
extern void statsx_notice_bypassed_policies(Query *query);

#endif
