/*
 * approximate.h
 *    Leaves to the stock planner every statement that an approximate index could serve.
 */
#ifndef STATSX_APPROXIMATE_H
#define STATSX_APPROXIMATE_H

#include "nodes/parsenodes.h"

extern void statsx_approximate_init(void);

/* Does the database have an index access method that is not known to be exact? */
extern bool statsx_may_have_approximate_index(void);

/* Does it plainly sort by such an index's operator?  Less plain cases show while it is planned. */
extern bool statsx_is_nearest_neighbor_query(Query *query);

#endif
