/*
 * expression_key.c
 *    The key under which an index expression's statistics are stored.
 *
 * It is a hash of what the expression computes.  The index's OID would change
 * at REINDEX CONCURRENTLY, and those of functions and operators at pg_upgrade.
 */
#include "postgres.h"

#include "access/relation.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "sketch/hash.h"
#include "store/format/expression_key.h"

static uint64
hash_name(const char *name)
{
	return name ? statsx_hash_bytes(name, strlen(name)) : 0;
}

static uint64
hash_constant(const Const *constant)
{
	struct varlena *text;

	if (constant->constisnull || constant->constbyval)
		return constant->constisnull ? 0 : constant->constvalue;
	if (constant->constlen != -1)
		return statsx_hash_bytes(DatumGetPointer(constant->constvalue), Max(constant->constlen, 0));
	text = PG_DETOAST_DATUM_PACKED(constant->constvalue);
	return statsx_hash_bytes(VARDATA_ANY(text), VARSIZE_ANY_EXHDR(text));
}

static uint64
hash_node(const Node *node)
{
	switch (nodeTag(node))
	{
		case T_Var:
			return ((const Var *) node)->varattno;
		case T_Const:
			return hash_constant((const Const *) node);
		case T_FuncExpr:
			return hash_name(get_func_name(((const FuncExpr *) node)->funcid));
		case T_OpExpr:
			return hash_name(get_opname(((const OpExpr *) node)->opno));
		case T_FieldSelect:
			return ((const FieldSelect *) node)->fieldnum;
		case T_BoolExpr:
			return ((const BoolExpr *) node)->boolop;
		case T_NullTest:
			return ((const NullTest *) node)->nulltesttype;
		case T_MinMaxExpr:
			return ((const MinMaxExpr *) node)->op;
		default:
			return 0;
	}
}

static bool
add_node(Node *node, void *hash)
{
	if (node == NULL)
		return false;
	*(uint64 *) hash = statsx_hash_combine(*(uint64 *) hash, hash_node(node));
	return expression_tree_walker(node, add_node, hash);
}

uint64
statsx_hash_expression_tree(Node *expression)
{
	uint64 hash = 0;

	add_node(expression, &hash);
	return hash;
}

Node *
statsx_index_expression(Relation index, AttrNumber index_column)
{
	const int16 *columns = index->rd_index->indkey.values;
	int position = 0;

	if (index_column < 1 || index_column > index->rd_index->indnkeyatts ||
		columns[index_column - 1] != 0)
		return NULL;
	for (int i = 0; i < index_column - 1; i++)
		position += columns[i] == 0;
	return list_nth(RelationGetIndexExpressions(index), position);
}

/* With the type and collation in the key, a part can never reach operators of another type. */
int64
statsx_expression_key(Oid index, AttrNumber index_column)
{
	Relation rel = try_relation_open(index, AccessShareLock);
	Node *expression = rel ? statsx_index_expression(rel, index_column) : NULL;
	uint64 hash = 0;

	if (expression != NULL)
	{
		hash = statsx_hash_combine(
			exprType(expression),
			hash_name(get_collation_name(rel->rd_indcollation[index_column - 1])));
		add_node(expression, &hash);
	}
	if (rel != NULL)
		relation_close(rel, AccessShareLock);
	return (int64) (hash >> 1);
}
