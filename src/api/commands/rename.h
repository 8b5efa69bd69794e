/*
 * rename.h
 *    Notes the name that a table with settings gives up.
 */
#ifndef STATSX_API_COMMANDS_RENAME_H
#define STATSX_API_COMMANDS_RENAME_H

#include "nodes/parsenodes.h"

/* What a statement is about to rename or move, and its name so far. */
typedef struct StatsxRenaming
{
	Oid object;
	const char *schema; /* NULL if the object is neither a table nor a schema */
	const char *name;	/* NULL if the object is the schema */
} StatsxRenaming;

extern StatsxRenaming statsx_before_rename(const Node *statement);
extern void statsx_note_former_names(const StatsxRenaming *renaming);

#endif
