/*
 * expression_key.h
 *    The key under which an index expression's statistics are stored.
 */
#ifndef STATSX_STORE_FORMAT_EXPRESSION_KEY_H
#define STATSX_STORE_FORMAT_EXPRESSION_KEY_H

#include "access/attnum.h"
#include "nodes/nodes.h"
#include "utils/relcache.h"

/* Equal for equal expressions, also in different indexes. */
extern int64 statsx_expression_key(Oid index, AttrNumber index_column);

/* Of what an expression computes; it holds no OID. */
extern uint64 statsx_hash_expression_tree(Node *expression);

/* NULL for an index column that is no expression. */
extern Node *statsx_index_expression(Relation index, AttrNumber index_column);

#endif
