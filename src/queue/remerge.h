/*
 * remerge.h
 *    Asks for a parent to be merged again, after a change below it.
 */
#ifndef STATSX_QUEUE_REMERGE_H
#define STATSX_QUEUE_REMERGE_H

#include "queue/task.h"

/* Has the tree above a parent, and that parent, merged after commit. */
extern void statsx_merge_later(Oid parent, StatsxCause cause);

/* Has the table's parents merged again after this transaction commits. */
extern void statsx_merge_parents_later(Oid relid);

#endif
