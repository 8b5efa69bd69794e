/*
 * safety.c
 *    Which expressions may run on sampled rows.
 *
 * Immutable functions may run, and stable ones that are written in C: those
 * read settings, while others usually read tables, which would take locks.
 *
 * A sample holds whole rows, some of them deleted since, and a function can keep
 * what it is shown.  So only the table's owner may run any function on it.  For
 * other roles it must be one that the owner or a superuser has made.  Under
 * a policy it must be built in, since a row may have been hidden since.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "estimate/filter/safety.h"
#include "store/access.h"

typedef struct Inspection
{
	Index varno;
	Oid relid;
	Bitmapset *attnums;
} Inspection;

static FormData_pg_proc
describe_function(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	FormData_pg_proc form;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	memcpy(&form, GETSTRUCT(tuple), offsetof(FormData_pg_proc, proargtypes));
	ReleaseSysCache(tuple);
	return form;
}

static bool
is_compiled(const FormData_pg_proc *form)
{
	return form->prolang == INTERNALlanguageId || form->prolang == ClanguageId;
}

static bool
reads_no_table(const FormData_pg_proc *form)
{
	return form->provolatile == PROVOLATILE_IMMUTABLE ||
		   (form->provolatile == PROVOLATILE_STABLE && is_compiled(form) &&
			form->proparallel == PROPARALLEL_SAFE);
}

static bool
is_trusted(const Inspection *inspection, Oid author)
{
	return statsx_may_see_sampled_rows(inspection->relid) ||
		   (OidIsValid(inspection->relid) && statsx_owns_relation(inspection->relid, author));
}

/* A type can run its owner's code: to_json(), for one, calls its cast. */
static bool
is_unsafe_type(Oid type, const Inspection *inspection)
{
	HeapTuple tuple;
	Oid owner;

	if (type < FirstNormalObjectId)
		return false;
	tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", type);
	owner = ((Form_pg_type) GETSTRUCT(tuple))->typowner;
	ReleaseSysCache(tuple);
	return !is_trusted(inspection, owner);
}

/* pg_input_is_valid() and the like run the constraints of any domain that they are given. */
static bool
is_unsafe_function(Oid function, void *arg)
{
	const Inspection *inspection = arg;
	FormData_pg_proc form = describe_function(function);

	if (form.proretset || !reads_no_table(&form))
		return true;
	if (is_compiled(&form))
		return strncmp(NameStr(form.proname), "pg_input_", strlen("pg_input_")) == 0;
	return !is_trusted(inspection, form.proowner);
}

/* Making a value of such a type from text or JSON runs the checks of the domains in it. */
static bool
may_hold_domain(Oid type)
{
	return type_is_rowtype(type) || type_is_array(type) || get_typtype(type) == TYPTYPE_DOMAIN ||
		   type_is_range(type) || type_is_multirange(type);
}

static bool
may_call_input_function(const FuncExpr *call)
{
	ListCell *cell;

	foreach(cell, call->args)
		if (exprType(lfirst(cell)) == CSTRINGOID)
			return true;
	return type_is_rowtype(call->funcresulttype) &&
		   func_volatile(call->funcid) != PROVOLATILE_IMMUTABLE;
}

/* Whatever is not named here is refused: domain checks, for one, may call anything. */
static bool
is_unsafe(Node *node, void *arg)
{
	Inspection *inspection = arg;

	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Var:
		{
			const Var *var = (Var *) node;

			if ((Index) var->varno != inspection->varno || var->varattno <= 0 ||
				var->varlevelsup != 0)
				return true;
			inspection->attnums = bms_add_member(inspection->attnums, var->varattno);
			return false;
		}
		case T_CoerceViaIO:
			if (may_hold_domain(exprType(node)))
				return true;
			break;
		case T_FuncExpr:
			if (may_call_input_function((FuncExpr *) node))
				return true;
			break;
		case T_ArrayCoerceExpr:
		case T_ArrayExpr:
		case T_BooleanTest:
		case T_BoolExpr:
		case T_CaseExpr:
		case T_CaseTestExpr:
		case T_CoalesceExpr:
		case T_Const:
		case T_DistinctExpr:
		case T_FieldSelect:
		case T_List:
		case T_MinMaxExpr:
		case T_NullIfExpr:
		case T_NullTest:
		case T_OpExpr:
		case T_RelabelType:
		case T_RowCompareExpr:
		case T_RowExpr:
		case T_ScalarArrayOpExpr:
		case T_SubscriptingRef:
			break;
		default:
			return true;
	}
	return (!IsA(node, List) && is_unsafe_type(exprType(node), inspection)) ||
		   check_functions_in_node(node, is_unsafe_function, inspection) ||
		   expression_tree_walker(node, is_unsafe, inspection);
}

Bitmapset *
statsx_safe_columns(const PlannerInfo *root, Node *expr, Index varno)
{
	Inspection inspection = {.varno = varno, .relid = root->simple_rte_array[varno]->relid};

	return is_unsafe(expr, &inspection) ? NULL : inspection.attnums;
}

static bool
is_added_function(Oid function, void *arg)
{
	return function >= FirstUnpinnedObjectId;
}

/* A function that takes any type may call that type's casts, as to_json() does. */
static bool
has_added_type(const List *args)
{
	ListCell *cell;

	foreach(cell, args)
		if (getBaseType(exprType(lfirst(cell))) >= FirstUnpinnedObjectId)
			return true;
	return false;
}

static bool
runs_added_code(Node *node, void *arg)
{
	if (node == NULL)
		return false;
	if ((IsA(node, FuncExpr) && has_added_type(((FuncExpr *) node)->args)) ||
		(IsA(node, RowExpr) && has_added_type(((RowExpr *) node)->args)) ||
		(IsA(node, OpExpr) && ((OpExpr *) node)->opno >= FirstUnpinnedObjectId) ||
		(IsA(node, ScalarArrayOpExpr) &&
		 ((ScalarArrayOpExpr *) node)->opno >= FirstUnpinnedObjectId))
		return true;
	return check_functions_in_node(node, is_added_function, NULL) ||
		   expression_tree_walker(node, runs_added_code, NULL);
}

bool
statsx_is_built_in(Node *expr)
{
	return !runs_added_code(expr, NULL);
}

static bool
may_read_table(Oid function, void *arg)
{
	FormData_pg_proc form = describe_function(function);

	return !reads_no_table(&form);
}

/*
 * Is there something whose value only the executor will know?  Or a read whose
 * predicate locks would outlast the rollback, and might fail the transaction?
 */
static bool
prevents_folding(Node *node, void *arg)
{
	const PlannerInfo *root = arg;

	if (node == NULL)
		return false;
	if (IsA(node, Param))
		return ((Param *) node)->paramkind != PARAM_EXTERN || root->glob->boundParams == NULL;
	if (IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) || IsA(node, PlaceHolderVar))
		return true;
	return (IsolationIsSerializable() && check_functions_in_node(node, may_read_table, NULL)) ||
		   expression_tree_walker(node, prevents_folding, arg);
}

bool
statsx_safe_to_fold(PlannerInfo *root, Node *expr)
{
	return !prevents_folding(expr, root) && !contain_volatile_functions(expr);
}
