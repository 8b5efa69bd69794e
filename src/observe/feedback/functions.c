/*
 * functions.c
 *    Listens to the functions that the executor announces as it starts a plan.
 *
 * That spares a walk over every kind of plan node, and covers what parallel
 * workers will call.  The hook is in place only for the start of a sampled
 * execution, so others do not pay for it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_proc.h"
#include "utils/syscache.h"

#include "observe/feedback/functions.h"

static object_access_hook_type previous_access;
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

static void
note_function(ObjectAccessType access, Oid class_id, Oid object, int sub_id, void *arg)
{
	if (previous_access)
		previous_access(access, class_id, object, sub_id, arg);
	if (access == OAT_FUNCTION_EXECUTE && !found)
		found = may_read_data(object);
}

bool
statsx_start_noting_functions(ExecutorStart_hook_type start, QueryDesc *query, int flags)
{
	/* Partition pruning may run a query while another starts, and is using such a function then. */
	if (object_access_hook == note_function)
	{
		start(query, flags);
		found = true;
		return true;
	}
	found = false;
	previous_access = object_access_hook;
	object_access_hook = note_function;
	PG_TRY();
	{
		start(query, flags);
	}
	PG_FINALLY();
	{
		object_access_hook = previous_access;
	}
	PG_END_TRY();
	return found;
}
