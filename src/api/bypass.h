/*
 * bypass.h
 *    Leads the calls that concern none of our hooks around them.
 */
#ifndef STATSX_API_BYPASS_H
#define STATSX_API_BYPASS_H

/* To be called before the first of our hooks is installed, and after the last. */
extern void statsx_bypass_begin(void);
extern void statsx_bypass_end(void);

#endif
