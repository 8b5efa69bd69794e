/*
 * window_option.c
 *    The sql_stats_canary_window storage parameter.
 */
#include "postgres.h"

#include "api/window_option.h"

void
statsx_window_option_init(void)
{
}
