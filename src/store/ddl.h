/*
 * ddl.h
 *    Keeps the store in step with DDL on the tables that it describes.
 */
#ifndef STATSX_DDL_H
#define STATSX_DDL_H

extern void statsx_ddl_init(void);

#endif
