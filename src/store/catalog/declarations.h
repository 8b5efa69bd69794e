/*
 * declarations.h
 *    The histogram sizes and column groups that users have declared.
 *
 * They are dumped by pg_dump, so columns are kept by name.
 */
#ifndef STATSX_STORE_CATALOG_DECLARATIONS_H
#define STATSX_STORE_CATALOG_DECLARATIONS_H

#include "nodes/bitmapset.h"

#include "store/catalog/catalog.h"
#include "store/catalog/header.h"

typedef struct StatsxDeclaration
{
	StatsxMethod kind;	/* STATSX_HISTOGRAM or STATSX_GROUP */
	Bitmapset *attnums; /* in the table that was asked about */
	int buckets;		/* for a histogram */
	int mcv_size;
	char *properties; /* a JSON object, or NULL */
} StatsxDeclaration;

/* StatsxDeclaration of the table and its ancestors; the nearest of each. */
extern List *statsx_declarations(Oid relid);
extern const StatsxDeclaration *statsx_find_declaration(const List *declarations, StatsxMethod kind,
														const Bitmapset *attnums);
extern void statsx_declare(Oid relid, const StatsxDeclaration *declaration);
extern bool statsx_undeclare(Oid relid, StatsxMethod kind, const Bitmapset *attnums);

/* Those made on the table itself. */
extern List *statsx_own_declarations(Oid relid);

/* The column sets, as Bitmapset, that are not to be learnt as groups again.  Declaring lifts it. */
extern List *statsx_dropped_groups(Oid relid);
extern void statsx_declare_dropped_group(Oid relid, const Bitmapset *attnums);

/* Follows DDL.  A NULL new_name drops what involves the column. */
extern void statsx_declarations_rename(Oid relid, const char *old_name, const char *new_name);

/* For config.c, which removes all of a table's settings together. */
extern StatsxCatalog statsx_declaration_table;

#endif
