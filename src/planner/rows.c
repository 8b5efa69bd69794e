/*
 * rows.c
 *    Replaces the planner's row counts for scans, joins and groupings.
 */
#include "postgres.h"

#include "planner/rows.h"

void
statsx_rows_init(void)
{
}
