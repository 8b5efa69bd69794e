/*
 * scan.c
 *    One table as a query scans it: its statistics and its filter's clauses.
 */
#include "postgres.h"

#include <math.h>

#include "access/transam.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "common/settings.h"
#include "estimate/filter/scan.h"

/* pg_statistic.h reserves the kinds of slot below this for core. */
#define FIRST_EXTENSION_KIND 100

bool
statsx_scan_is_current(const StatsxTableScan *scan)
{
	const StatsxVersion *version = scan->rel_stats->version;

	return version != NULL && fabs(version->header.rows - scan->tuples) < 1 &&
		   statsx_rel_stats_origin(scan->rel_stats) == STATSX_FROM_VERSION;
}

bool
statsx_scan_has_statistics(const StatsxTableScan *scan, const Bitmapset *attnums)
{
	StatsxStratum strata[STATSX_MAX_STRATA];

	return scan->rel_stats->version != NULL || scan->leaves != NIL ||
		   (statsx_settings.enable_row_estimates && attnums != NULL &&
			statsx_rel_stats_strata(scan->rel_stats, attnums, strata) > 0);
}

double
statsx_scan_counted_rows(const StatsxTableScan *scan)
{
	const StatsxVersion *version = scan->rel_stats->version;

	if (version != NULL && statsx_scan_is_parent(scan))
		return Max(Max(version->header.rows, scan->tuples), 1);
	return Max(scan->tuples, 1);
}

void
statsx_scan_parse(StatsxTableScan *scan)
{
	ListCell *cell;

	if (scan->clauses != NIL)
		return;
	foreach(cell, scan->rel->baserestrictinfo)
	{
		StatsxClause *clause = statsx_clause_parse(lfirst(cell), scan->rel->relid);

		if (scan->known_filter != NIL)
			statsx_clause_restate(clause, list_nth(scan->known_filter, foreach_current_index(cell)),
								  scan->rel->relid);
		scan->clauses = lappend(scan->clauses, clause);
	}
}

Bitmapset *
statsx_scan_filter_columns(const StatsxTableScan *scan)
{
	Bitmapset *attnums = NULL;
	ListCell *cell;

	foreach(cell, scan->clauses)
		attnums = bms_add_members(attnums, ((StatsxClause *) lfirst(cell))->attnums);
	return attnums;
}

static bool
may_sample(const StatsxTableScan *scan, const Bitmapset *attnums)
{
	return scan->policy != NULL ?
			   scan->may_read_visible(scan->root, scan->rel->relid, attnums, NULL) :
			   scan->may_read(scan->root, scan->rel->relid, attnums);
}

static void
bind_policy(StatsxTableScan *scan)
{
	List *quals;

	if (statsx_settings.enable_row_estimates &&
		scan->may_read_visible(scan->root, scan->rel->relid, NULL, &quals))
		scan->policy = statsx_policy_bind(scan->root, scan->rel, quals,
										  statsx_scan_counted_rows(scan), scan->budget);
}

/* Does it compare a column with slots of an extension, by an operator with an extension's estimator? */
static bool
has_own_estimator(const StatsxTableScan *scan, const StatsxClause *clause)
{
	const Expr *expr = clause->expr;
	const StatsxColumn *column;
	const Var *var;

	if (clause->predicate != NULL || !is_opclause(expr) ||
		get_oprrest(((const OpExpr *) expr)->opno) < FirstNormalObjectId)
		return false;
	var = statsx_column_of(get_leftop(expr), scan->rel->relid);
	if (var == NULL)
		var = statsx_column_of(get_rightop(expr), scan->rel->relid);
	if (var == NULL || bms_membership(clause->attnums) != BMS_SINGLETON)
		return false;
	column = statsx_rel_stats_column(scan->rel_stats, var->varattno);
	for (int i = 0; column != NULL && i < column->nslots; i++)
		if (column->slots[i].kind >= FIRST_EXTENSION_KIND)
			return true;
	return false;
}

/* To an estimator such as PostGIS's, the sample adds only how its clause correlates with others. */
void
statsx_scan_bind_clause(const StatsxTableScan *scan, StatsxClause *clause)
{
	if (list_length(scan->clauses) == 1 && scan->policy == NULL && has_own_estimator(scan, clause))
		return;
	if (scan->policy != NULL)
	{
		clause->policy_qual = statsx_policy_qual_of(scan->policy, clause->rinfo);
		clause->visible = clause->attnums != NULL && clause->policy_qual == NULL &&
						  may_sample(scan, clause->attnums);
	}
	else if (!clause->readable)
		clause->readable = clause->attnums != NULL && may_sample(scan, clause->attnums);
	statsx_clause_bind(clause, scan->root, scan->rel, scan->budget);
}

void
statsx_scan_bind(StatsxTableScan *scan)
{
	Bitmapset *attnums;
	bool all_readable;
	ListCell *cell;

	if (scan->bound)
		return;
	scan->bound = true;
	statsx_scan_parse(scan);
	attnums = statsx_scan_filter_columns(scan);
	all_readable = attnums != NULL && may_sample(scan, attnums);
	if (!all_readable)
		bind_policy(scan);
	foreach(cell, scan->clauses)
	{
		StatsxClause *clause = lfirst(cell);

		clause->readable = all_readable && clause->attnums != NULL;
		statsx_scan_bind_clause(scan, clause);
	}
}

bool
statsx_scan_may_sample(StatsxTableScan *scan, const Bitmapset *attnums)
{
	statsx_scan_bind(scan);
	return may_sample(scan, attnums);
}
