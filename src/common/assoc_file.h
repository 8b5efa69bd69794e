/*
 * assoc_file.h
 *    Carries set-associative tables over a restart, in a file.
 */
#ifndef STATSX_COMMON_ASSOC_FILE_H
#define STATSX_COMMON_ASSOC_FILE_H

#include "common/assoc_table.h"

typedef struct StatsxAssocFile
{
	const char *path;
	uint32 format; /* change it with the layout of the entries */
	int ntables;
	const StatsxAssocTable *tables; /* their entries are of one size */
} StatsxAssocFile;

/* Trouble with the file is only logged.  One process may save at a time. */
extern void statsx_assoc_save(const StatsxAssocFile *file);

/* For the postmaster: reads the file, and has it written at a clean shutdown. */
extern void statsx_assoc_load(const StatsxAssocFile *file);

#endif
