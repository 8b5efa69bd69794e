/*
 * plan_functions.c
 *    Listens to the functions that the executor announces as it starts a plan.
 *
 * That spares a walk over every kind of plan node, and covers what parallel
 * workers will call.  Only the start of a sampled execution is listened to.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "utils/syscache.h"

#include "observe/feedback/plan_functions.h"

static bool listening;
static bool found;

/* The server's own that read files, sequences or large objects are restricted or parallel unsafe. */
static bool
may_read_data(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	const FormData_pg_proc *form;
	bool reads;

	if (tuple == NULL)
		return true;
	form = (Form_pg_proc) GETSTRUCT(tuple);
	reads = form->provolatile != PROVOLATILE_IMMUTABLE &&
			(function >= FirstUnpinnedObjectId || form->proparallel == PROPARALLEL_UNSAFE ||
			 !heap_attisnull(tuple, Anum_pg_proc_proacl, NULL));
	ReleaseSysCache(tuple);
	return reads;
}

void
statsx_note_function(Oid function)
{
	if (listening && !found)
		found = may_read_data(function);
}

bool
statsx_start_noting_functions(ExecutorStart_hook_type start, QueryDesc *query, int flags)
{
	/* Partition pruning may run a query while another starts, and is using such a function then. */
	if (listening)
	{
		start(query, flags);
		found = true;
		return true;
	}
	found = false;
	listening = true;
	PG_TRY();
	{
		start(query, flags);
	}
	PG_FINALLY();
	{
		listening = false;
	}
	PG_END_TRY();
	return found;
}
