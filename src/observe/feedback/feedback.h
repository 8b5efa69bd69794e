/*
 * feedback.h
 *    Compares estimated with actual rows for a share of executions.
 */
#ifndef STATSX_OBSERVE_FEEDBACK_FEEDBACK_H
#define STATSX_OBSERVE_FEEDBACK_FEEDBACK_H

extern void statsx_feedback_init(void);

#endif
