/*
 * window_option.h
 *    The sql_stats_canary_window storage parameter.
 */
#ifndef STATSX_WINDOW_OPTION_H
#define STATSX_WINDOW_OPTION_H

extern void statsx_window_option_init(void);

#endif
