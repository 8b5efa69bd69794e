/*
 * key_fetch.c
 *    Recognises "WHERE primary_key = value" on one large table.
 *
 * It is the commonest statement there is, and so cheap that even finding
 * nothing to correct in its plan would take a twentieth of its time.  Unlike
 * lookup.c, this looks at the query before the planner has touched it, and
 * accepts only the plainest spelling.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "planner/key_fetch.h"

/* Reading this many pages costs more than an index scan, however few rows they are said to hold. */
#define LARGE_PAGES 128

/* The column in "column = constant" or "column = parameter"; else InvalidAttrNumber. */
static AttrNumber
equated_column(const Node *condition)
{
	const OpExpr *op = (const OpExpr *) condition;
	const Node *column;

	if (condition == NULL || !IsA(condition, OpExpr) || list_length(op->args) != 2 ||
		!(IsA(lsecond(op->args), Const) || IsA(lsecond(op->args), Param)))
		return InvalidAttrNumber;
	column = linitial(op->args);
	if (IsA(column, RelabelType))
		column = (const Node *) ((const RelabelType *) column)->arg;
	return IsA(column, Var) && get_oprrest(op->opno) == F_EQSEL ? ((const Var *) column)->varattno :
																  InvalidAttrNumber;
}

static bool
is_whole_primary_key(Oid relid, AttrNumber attnum)
{
	Relation rel = table_open(relid, NoLock);
	int member;
	bool is_key = !rel->rd_rel->relhassubclass &&
				  bms_get_singleton_member(
					  RelationGetIndexAttrBitmap(rel, INDEX_ATTR_BITMAP_PRIMARY_KEY), &member) &&
				  member == attnum - FirstLowInvalidHeapAttributeNumber;

	table_close(rel, NoLock);
	return is_key;
}

pg_attribute_hot Oid
statsx_key_fetch_table(const Query *query)
{
	const RangeTblEntry *rte;
	AttrNumber attnum;

	if (list_length(query->rtable) != 1 || query->hasSubLinks || query->cteList != NIL)
		return InvalidOid;
	rte = linitial(query->rtable);
	if (rte->rtekind != RTE_RELATION || rte->relkind != RELKIND_RELATION ||
		rte->securityQuals != NIL || rte->tablesample != NULL)
		return InvalidOid;
	attnum = equated_column(query->jointree->quals);
	return attnum > 0 && is_whole_primary_key(rte->relid, attnum) ? rte->relid : InvalidOid;
}

/* An import stands for pages that the table need not have. */
pg_attribute_hot bool
statsx_key_fetch_is_certain(const StatsxSource *source)
{
	return source->version != NULL && source->version->header.pages >= LARGE_PAGES &&
		   source->version->header.method != STATSX_IMPORT;
}
