/*
 * window_option.h
 *    A table's canary window, spelt as a storage parameter.
 */
#ifndef STATSX_API_COMMANDS_WINDOW_OPTION_H
#define STATSX_API_COMMANDS_WINDOW_OPTION_H

#include "api/commands/utility.h"

typedef struct StatsxWindowOption StatsxWindowOption;

/* Takes the parameter out of the statement; NULL if it is not there. */
extern StatsxWindowOption *statsx_take_window_option(StatsxUtility *call);

/* Called with that result once the rest of the statement has run. */
extern void statsx_store_window_option(const StatsxWindowOption *option);

#endif
