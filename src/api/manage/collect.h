/*
 * collect.h
 *    What the collecting functions and statements share.
 */
#ifndef STATSX_API_MANAGE_COLLECT_H
#define STATSX_API_MANAGE_COLLECT_H

/* Returns the value; raises an error unless it is above 0 and at most whole. */
extern double statsx_check_share(const char *name, double value, double whole);

#endif
