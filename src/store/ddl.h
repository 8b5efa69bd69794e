/*
 * ddl.h
 *    Keeps the store in step with DDL on the tables that it describes.
 */
#ifndef STATSX_STORE_DDL_H
#define STATSX_STORE_DDL_H

#include "catalog/objectaccess.h"
#include "nodes/pg_list.h"

/*
 * While this is set, the tables that TRUNCATE is about to empty are added to it.
 * Core announces them before it locks them, when they may still get new versions,
 * so the statement's handler acts on them afterwards.
 */
typedef struct StatsxTruncations
{
	MemoryContext context;
	List *tables;
} StatsxTruncations;

extern StatsxTruncations *statsx_truncations;

extern void statsx_store_follow_ddl(ObjectAccessType access, Oid class, Oid object, int column);

#endif
