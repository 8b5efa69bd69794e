/*
 * feedback.c
 *    Compares estimated with actual rows for a share of executions.
 */
#include "postgres.h"

#include "observe/feedback.h"

void
statsx_feedback_init(void)
{
}
