/*
 * utility.h
 *    A call of ProcessUtility(), for the modules that change or wrap it.
 */
#ifndef STATSX_API_COMMANDS_UTILITY_H
#define STATSX_API_COMMANDS_UTILITY_H

#include "tcop/utility.h"

typedef struct StatsxUtility
{
	ProcessUtility_hook_type run;
	PlannedStmt *statement;
	const char *query_string;
	bool read_only_tree;
	ProcessUtilityContext context;
	ParamListInfo params;
	QueryEnvironment *environment;
	DestReceiver *destination;
	QueryCompletion *completion;
} StatsxUtility;

static inline void
statsx_utility_run(const StatsxUtility *call)
{
	call->run(call->statement, call->query_string, call->read_only_tree, call->context,
			  call->params, call->environment, call->destination, call->completion);
}

/* The statement's parse tree, copied first if it must not be changed. */
static inline Node *
statsx_utility_editable(StatsxUtility *call)
{
	if (call->read_only_tree)
	{
		call->statement = copyObjectImpl(call->statement);
		call->read_only_tree = false;
	}
	return call->statement->utilityStmt;
}

#endif
