/*
 * automatic.c
 *    Starts tasks, the launcher and the triggers of automatic collection.
 */
#include "postgres.h"

#include "api/automatic.h"

void
statsx_automatic_init(void)
{
}
