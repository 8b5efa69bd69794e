/*
 * utility.c
 *    Passes utility statements through the registered handlers.
 */
#include "postgres.h"

#include "api/commands/utility.h"

#define MAX_HANDLERS 16

static StatsxUtilityHandler handlers[MAX_HANDLERS];
static int nhandlers;
static ProcessUtility_hook_type previous_utility;

pg_attribute_hot void
statsx_utility_run(StatsxUtility *call)
{
	ProcessUtility_hook_type run = previous_utility ? previous_utility : standard_ProcessUtility;

	if (call->next_handler < nhandlers)
		handlers[call->next_handler++](call);
	else
		run(call->statement, call->query_string, call->read_only_tree, call->context, call->params,
			call->environment, call->destination, call->completion);
}

Node *
statsx_utility_editable(StatsxUtility *call)
{
	if (call->read_only_tree)
	{
		call->statement = copyObjectImpl(call->statement);
		call->read_only_tree = false;
	}
	return call->statement->utilityStmt;
}

static inline bool
controls_own_transaction(const Node *statement)
{
	return IsA(statement, TransactionStmt) &&
		   ((const TransactionStmt *) statement)->kind != TRANS_STMT_COMMIT_PREPARED;
}

static pg_attribute_hot void
process_utility(PlannedStmt *statement, const char *query_string, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
				DestReceiver *destination, QueryCompletion *completion)
{
	StatsxUtility call = {statement,   query_string, read_only_tree, context, params,
						  environment, destination,	 completion,	 0};

	if (controls_own_transaction(statement->utilityStmt))
		call.next_handler = nhandlers;
	statsx_utility_run(&call);
}

void
statsx_utility_register(StatsxUtilityHandler handler)
{
	if (nhandlers == MAX_HANDLERS)
		elog(ERROR, "too many statsx utility handlers");
	if (nhandlers == 0)
	{
		previous_utility = ProcessUtility_hook;
		ProcessUtility_hook = process_utility;
	}
	handlers[nhandlers++] = handler;
}
