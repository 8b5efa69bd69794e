/*
 * utility.h
 *    One ProcessUtility hook, shared by every statement that statsx watches.
 */
#ifndef STATSX_API_COMMANDS_UTILITY_H
#define STATSX_API_COMMANDS_UTILITY_H

#include "tcop/utility.h"

typedef struct StatsxUtility
{
	PlannedStmt *statement;
	const char *query_string;
	bool read_only_tree;
	ProcessUtilityContext context;
	ParamListInfo params;
	QueryEnvironment *environment;
	DestReceiver *destination;
	QueryCompletion *completion;
	int next_handler; /* private */
} StatsxUtility;

/*
 * A handler sees every utility statement, also where statsx_available() is false,
 * and calls statsx_utility_run() to have it executed.  Of transaction control it
 * sees only COMMIT PREPARED.
 */
typedef void (*StatsxUtilityHandler)(StatsxUtility *call);

extern void statsx_utility_register(StatsxUtilityHandler handler);
extern void statsx_utility_run(StatsxUtility *call);

/* The statement's parse tree, copied first if it must not be changed. */
extern Node *statsx_utility_editable(StatsxUtility *call);

#endif
