/*
 * automatic.h
 *    Starts tasks, the launcher and the triggers of automatic collection.
 */
#ifndef STATSX_API_AUTO_AUTOMATIC_H
#define STATSX_API_AUTO_AUTOMATIC_H

extern void statsx_automatic_init(void);

#endif
