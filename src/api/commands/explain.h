/*
 * explain.h
 *    Adds a plan's arm and its tables' canary windows to the output of EXPLAIN.
 */
#ifndef STATSX_API_COMMANDS_EXPLAIN_H
#define STATSX_API_COMMANDS_EXPLAIN_H

extern void statsx_explain_init(void);

#endif
