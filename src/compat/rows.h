/*
 * rows.h
 *    The differences between server versions that matter to row count overrides.
 */
#ifndef STATSX_COMPAT_ROWS_H
#define STATSX_COMPAT_ROWS_H

#include "optimizer/paths.h"

/*
 * 16 counts a clause's base relations apart from its outer joins, shares one
 * derived equality between both orders of a join, and lists the clauses that
 * GROUP BY and DISTINCT really need.
 */
#if PG_VERSION_NUM >= 160000
#define statsx_forget_clause_relations(rinfo) \
	((rinfo)->clause_relids = NULL, (rinfo)->num_base_rels = 0)
#define statsx_mirrored_equalities(root, joinrel, outer, inner) NIL
#define statsx_group_clause(root) ((root)->processed_groupClause)
#define statsx_distinct_clause(root) ((root)->processed_distinctClause)
#else
#define statsx_forget_clause_relations(rinfo) ((rinfo)->clause_relids = NULL)
#define statsx_mirrored_equalities(root, joinrel, outer, inner) \
	generate_join_implied_equalities(root, (joinrel)->relids, (inner)->relids, outer)
#define statsx_group_clause(root) ((root)->parse->groupClause)
#define statsx_distinct_clause(root) ((root)->parse->distinctClause)
#endif

/* 18 lets the caller name an operator family. */
#if PG_VERSION_NUM >= 180000
#define statsx_known_equal(root, a, b) exprs_known_equal(root, a, b, InvalidOid)
#else
#define statsx_known_equal(root, a, b) exprs_known_equal(root, a, b)
#endif

#endif
