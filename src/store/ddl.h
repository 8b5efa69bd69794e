/*
 * ddl.h
 *    Keeps the store in step with DDL on the tables that it describes.
 */
#ifndef STATSX_DDL_H
#define STATSX_DDL_H

#include "nodes/pg_list.h"

/*
 * While this is set, the tables that TRUNCATE is about to empty are added to it.
 * Core announces them before it locks them, when writing to the store could
 * deadlock, so the statement's handler acts on them afterwards.
 */
typedef struct StatsxTruncations
{
	MemoryContext context;
	List *tables;
} StatsxTruncations;

extern StatsxTruncations *statsx_truncations;

extern void statsx_ddl_init(void);

/* Erases the table's sampled rows, and retires its versions unless they are locked. */
extern void statsx_table_emptied(Oid relid, const char *reason);

/* Erases the samples of the table's parents, without waiting. */
extern void statsx_purge_samples_above(Oid relid);

#endif
