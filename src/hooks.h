/*
 * hooks.h
 *    Installs all of statsx's hooks.
 */
#ifndef STATSX_HOOKS_H
#define STATSX_HOOKS_H

extern void statsx_install_hooks(void);

#endif
