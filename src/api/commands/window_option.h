/*
 * window_option.h
 *    A table's canary window, spelt as a storage parameter.
 */
#ifndef STATSX_API_COMMANDS_WINDOW_OPTION_H
#define STATSX_API_COMMANDS_WINDOW_OPTION_H

extern void statsx_window_option_init(void);

#endif
