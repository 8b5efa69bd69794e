/*
 * window_option.h
 *    A table's canary window, and its spelling as a storage parameter.
 */
#ifndef STATSX_API_COMMANDS_WINDOW_OPTION_H
#define STATSX_API_COMMANDS_WINDOW_OPTION_H

#include "datatype/timestamp.h"

extern void statsx_window_option_init(void);

/* The window in microseconds; raises an error if it is negative or absurdly long. */
extern int64 statsx_window_from_interval(const Interval *interval);

#endif
