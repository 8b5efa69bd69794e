/*
 * relation_size.h
 *    Gives the planner a table's row count and column widths.
 */
#ifndef STATSX_RELATION_SIZE_H
#define STATSX_RELATION_SIZE_H

extern void statsx_relation_size_init(void);

#endif
