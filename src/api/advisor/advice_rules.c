/*
 * advice_rules.c
 *    The advisor's rules.
 *
 * Each rule must stop firing once its command has been run, and must not
 * name a command that would be refused, or that the statement behind the advice
 * could only lose by.  No reason quotes a value, and none describes the
 * contents of a column that pg_stats would hide.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "api/advisor/advice.h"
#include "collect/compute/indexes.h"
#include "collect/compute/request.h"
#include "collect/compute/spec.h"
#include "common/columns.h"
#include "common/family.h"
#include "common/settings.h"
#include "datum/distribution.h"
#include "datum/ops.h"
#include "observe/feedback/observations.h"
#include "policy/misestimate.h"
#include "store/access.h"
#include "store/store.h"
#include "worker/schedule/job_scope.h"
#include "worker/schedule/workload.h"

/* Each declared group slows every collection, so only the worst few are named at a time. */
#define MAX_GROUPS_ADVISED 4

/* An advised histogram has this many times the buckets that the column has now. */
#define FINER 10

/* How much commoner than its rarest a column's commonest value must be to split plans. */
#define HEAVY_SKEW 20

#define NEARLY_UNIQUE 0.9

/* The share of a table that must have changed to be blamed for a join's or grouping's error. */
#define TELLING_CHANGE 0.01

/* Sampled executions that make a table busy, and that make the absence of a use telling. */
#define BUSY_USES 1000
#define TELLING_USES 100

/* This many versions in a week show that a table's plans are often at stake. */
#define FREQUENT_VERSIONS 3

void
statsx_add_advice(StatsxAdviceInput *input, StatsxAdviceKind kind, Bitmapset *attnums, char *reason,
				  char *command)
{
	StatsxAdvice *advice = palloc(sizeof(StatsxAdvice));

	*advice = (StatsxAdvice){kind, attnums, reason, command};
	input->advice = lappend(input->advice, advice);
}

static int
count_advice(const StatsxAdviceInput *input, StatsxAdviceKind kind, const Bitmapset *attnums)
{
	int n = 0;
	ListCell *cell;

	foreach(cell, input->advice)
	{
		const StatsxAdvice *advice = lfirst(cell);

		n += advice->kind == kind && (attnums == NULL || bms_equal(advice->attnums, attnums));
	}
	return n;
}

char *
statsx_table_literal(Oid relid)
{
	return quote_literal_cstr(quote_qualified_identifier(
		get_namespace_name(get_rel_namespace(relid)), get_rel_name(relid)));
}

char *
statsx_columns_literal(Oid relid, const Bitmapset *attnums)
{
	StringInfo names = makeStringInfo();
	int attnum = -1;

	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
		appendStringInfo(names, "%s%s", names->len > 0 ? ", " : "",
						 quote_literal_cstr(get_attname(relid, attnum, false)));
	return psprintf("ARRAY[%s]", names->data);
}

/* A call of one of our functions on the table, with the columns unless NULL, and more arguments. */
static char *
call(const StatsxAdviceInput *input, const char *function, const Bitmapset *attnums,
	 const char *more)
{
	return psprintf("SELECT statsx.%s(%s%s%s%s);", function, input->literal, attnums ? ", " : "",
					attnums ? statsx_columns_literal(input->relid, attnums) : "", more);
}

/*
 * Told of more rows, a statement that wants only the first may go looking for
 * them along an index, and find them at its far end.
 */
static bool
may_lose_by_truth(const StatsxObservation *entry)
{
	return entry->misestimate.limited && entry->misestimate.actual > entry->misestimate.estimated;
}

static bool
needs_trial(const StatsxAdviceInput *input)
{
	ListCell *cell;

	foreach(cell, input->misestimates)
		if (may_lose_by_truth(lfirst(cell)))
			return true;
	return false;
}

/*
 * Advice that makes a version.  Where that may harm, it is given only as a
 * canary, and not where the window was set to zero or a canary has just failed.
 */
static void
advise_statistics(StatsxAdviceInput *input, StatsxAdviceKind kind, Bitmapset *attnums, char *reason,
				  char *command)
{
	if (input->rejected)
		return;
	if (needs_trial(input) && statsx_config_window(&input->config) == 0)
	{
		if (input->config.canary_window == 0)
			return;
		reason = psprintf("%s A statement that wants only its first rows may lose by better "
						  "estimates, so they are tried first.",
						  reason);
		command = psprintf("%s %s", call(input, "set_canary_window", NULL, ", '1 hour'"), command);
	}
	statsx_add_advice(input, kind, attnums, reason, command);
}

static char *
evidence(const StatsxObservation *entry)
{
	static const char *const nodes[] = {
		[STATSX_USE_FILTER] = "scan", [STATSX_USE_JOIN] = "join", [STATSX_USE_GROUP] = "grouping"};

	return psprintf("A %s in statement " INT64_FORMAT " was misestimated in " INT64_FORMAT
					" sampled executions, last at %.0f rows for %.0f",
					nodes[entry->topic.use], (int64) entry->topic.queryid, entry->calls,
					entry->misestimate.estimated, entry->misestimate.actual);
}

/* Without those that were dropped or are excluded from statistics. */
static Bitmapset *
readable_columns(const StatsxAdviceInput *input, const Bitmapset *attnums)
{
	Bitmapset *readable = NULL;
	int attnum = -1;

	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
		if (attnum <= RelationGetNumberOfAttributes(input->rel) &&
			statsx_column_target(RelationGetRelid(input->rel), attnum) > 0)
			readable = bms_add_member(readable, attnum);
	return readable;
}

static Bitmapset *
columns_without_statistics(const StatsxAdviceInput *input, const Bitmapset *attnums)
{
	Bitmapset *missing = NULL;
	int attnum = -1;

	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
		if (input->version == NULL || statsx_version_column(input->version, attnum) == NULL)
			missing = bms_add_member(missing, attnum);
	return missing;
}

static bool
is_foreign(const StatsxAdviceInput *input)
{
	return input->rel->rd_rel->relkind == RELKIND_FOREIGN_TABLE;
}

static bool
is_large(double pages)
{
	return pages * BLCKSZ > statsx_settings.small_table_size_kb * 1024.0;
}

char *
statsx_collect_command(const StatsxAdviceInput *input)
{
	bool sample = is_foreign(input);
	double pages = 0;
	ListCell *cell;

	foreach(cell, sample ? NIL : statsx_tree_of(input->relid))
		if (RELKIND_HAS_STORAGE(get_rel_relkind(lfirst_oid(cell))))
			pages += statsx_counters_try_read(lfirst_oid(cell)).pages;
	return call(input, sample || is_large(pages) ? "analyze_sample" : "analyze_full", NULL, "");
}

static char *
why_it_matters(const StatsxAdviceInput *input)
{
	if (input->misestimates != NIL)
		return evidence(linitial(input->misestimates));
	if (input->uses > 0)
		return psprintf("It was read in " INT64_FORMAT " sampled executions", input->uses);
	return pstrdup("The columns are indexed");
}

/*
 * Could the changes since the last collection account for a misestimate?  A
 * busy table has always changed a little, and no collection cures some errors,
 * such as those of a plan that was made without its values.
 */
static bool
changes_may_mislead(const StatsxAdviceInput *input)
{
	const StatsxHealth *health = &input->health;
	ListCell *cell;

	foreach(cell, input->misestimates)
	{
		const StatsxObservation *entry = lfirst(cell);
		double needed = entry->topic.use == STATSX_USE_FILTER ?
							fabs(entry->misestimate.estimated - entry->misestimate.actual) / 2 :
							TELLING_CHANGE * health->rows;

		if (!entry->topic.generic && (input->version == NULL || health->modified_rows >= needed))
			return true;
	}
	return false;
}

static void
advise_collection(StatsxAdviceInput *input)
{
	const StatsxHealth *health = &input->health;
	Bitmapset *wanted = readable_columns(
		input, bms_join(statsx_used_columns(input->usage), statsx_indexed_columns(input->rel)));
	Bitmapset *missing = columns_without_statistics(input, wanted);
	bool misleads = changes_may_mislead(input);

	if ((wanted == NULL && !misleads) || (health->rows == 0 && !is_foreign(input)))
		return;
	if (input->version == NULL || missing != NULL)
		advise_statistics(input, STATSX_ADVISE_MISSING, missing,
						  psprintf("%s. %s.",
								   input->version ? "These columns have no statistics" :
													"The table has not been collected",
								   why_it_matters(input)),
						  statsx_collect_command(input));
	else if (health->known && health->changed &&
			 (health->health < statsx_settings.auto_collect_ratio || misleads))
		advise_statistics(
			input, STATSX_ADVISE_STALE, wanted,
			psprintf("Health is %.2f: %.0f of %.0f rows have changed since these columns were "
					 "collected. %s.",
					 health->health, health->modified_rows, health->rows, why_it_matters(input)),
			statsx_collect_command(input));
}

bool
statsx_can_be_grouped(const StatsxAdviceInput *input, const Bitmapset *attnums)
{
	int attnum = -1;

	if (bms_num_members(attnums) < 2 || !bms_equal(attnums, readable_columns(input, attnums)))
		return false;
	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
	{
		const StatsxType type = statsx_column_type(input->relid, attnum);

		if (!OidIsValid(statsx_ops_create(&type)->eq_op))
			return false;
	}
	return true;
}

static bool
has_room_for_group(const StatsxAdviceInput *input)
{
	int groups = count_advice(input, STATSX_ADVISE_GROUP, NULL);
	ListCell *cell;

	if (groups == MAX_GROUPS_ADVISED)
		return false;
	foreach(cell, input->declarations)
		groups += ((StatsxDeclaration *) lfirst(cell))->kind == STATSX_GROUP;
	return groups < STATSX_MAX_DECLARED_GROUPS;
}

static bool
has_group(const StatsxAdviceInput *input, const Bitmapset *attnums)
{
	return statsx_find_declaration(input->declarations, STATSX_GROUP, attnums) ||
		   count_advice(input, STATSX_ADVISE_GROUP, attnums) > 0 ||
		   (input->version && statsx_version_group(input->version, attnums));
}

/* The statistics of a column, if there are any and the user may know them. */
static const StatsxColumn *
visible_column(const StatsxAdviceInput *input, int attnum)
{
	if (input->version == NULL || !statsx_may_see_column(input->relid, attnum))
		return NULL;
	return statsx_version_column(input->version, attnum);
}

/* If fresh statistics miss a plain comparison, the values within a bucket are far from even. */
static void
advise_histogram(StatsxAdviceInput *input, const StatsxObservation *entry, Bitmapset *attnums)
{
	const StatsxColumn *column;
	int attnum;

	if (entry->topic.use != STATSX_USE_FILTER || entry->topic.generic ||
		!bms_get_singleton_member(readable_columns(input, attnums), &attnum) ||
		bms_num_members(attnums) > 1 || count_advice(input, STATSX_ADVISE_STALE, NULL) > 0 ||
		count_advice(input, STATSX_ADVISE_HISTOGRAM, attnums) > 0 ||
		statsx_find_declaration(input->declarations, STATSX_HISTOGRAM, attnums))
		return;
	column = visible_column(input, attnum);
	if (column == NULL || column->nbounds < 2 || column->nslots > 0)
		return;
	advise_statistics(
		input, STATSX_ADVISE_HISTOGRAM, attnums,
		psprintf("%s. The column is too skewed for its %d buckets and %d frequent values.",
				 evidence(entry), column->nbounds - 1, column->nmcv),
		call(input, "analyze_histogram", attnums,
			 psprintf(", buckets => %d, mcv_size => %d, sample_ratio => 1",
					  Min(FINER * Max(column->nbounds - 1, 100), STATSX_MAX_BUCKETS),
					  STATSX_MAX_MCV_SIZE)));
}

/* The rows of the commonest value over those of the rarest that is known. */
static double
skew_of(const StatsxColumn *column)
{
	double unlisted;

	if (column == NULL || column->nmcv == 0)
		return 1;
	unlisted = column->ndv - column->nmcv;
	return column->counts[0] / Max(unlisted >= 1 ? statsx_column_tail_rows(column) / unlisted :
												   column->counts[column->nmcv - 1],
								   1);
}

/* The same for the most skewed of the columns that were compared with a parameter. */
static double
parameter_skew(const StatsxAdviceInput *input, const StatsxObservation *entry)
{
	double skew = 1;

	for (int i = 0; i < STATSX_MAX_GROUP_COLUMNS; i++)
		if (entry->misestimate.parameterized & 1 << i)
			skew = Max(skew, skew_of(visible_column(input, entry->topic.attnums[i])));
	return skew;
}

/* Under row-level security the planner may not use it, and it cannot tell a parameter's value. */
static bool
group_could_help(const StatsxAdviceInput *input, const StatsxObservation *entry)
{
	return !entry->misestimate.secured && parameter_skew(input, entry) < HEAVY_SKEW;
}

static void
advise_group(StatsxAdviceInput *input, const StatsxObservation *entry, Bitmapset *attnums)
{
	if (group_could_help(input, entry) && statsx_can_be_grouped(input, attnums) &&
		!statsx_has_column_set(input->dropped_groups, attnums) && !has_group(input, attnums) &&
		has_room_for_group(input))
		advise_statistics(input, STATSX_ADVISE_GROUP, attnums,
						  psprintf("%s. These columns have no joint statistics.", evidence(entry)),
						  call(input, "analyze_group", attnums, ""));
}

static void
advise_on_misestimates(StatsxAdviceInput *input,
					   void (*rule)(StatsxAdviceInput *, const StatsxObservation *, Bitmapset *))
{
	ListCell *cell;

	foreach(cell, input->misestimates)
	{
		const StatsxObservation *entry = lfirst(cell);

		if (!entry->misestimate.computed && entry->misestimate.enabled)
			rule(input, entry, statsx_topic_attnums(&entry->topic));
	}
}

/* A window that was set to zero is a decision. */
static void
advise_canary(StatsxAdviceInput *input)
{
	TimestampTz week_ago = GetCurrentTimestamp() - 7 * USECS_PER_DAY;
	int versions = 0;
	ListCell *cell;

	if (input->uses < BUSY_USES || input->config.canary_window != STATSX_DEFAULT_WINDOW ||
		statsx_config_window(&input->config) > 0)
		return;
	foreach(cell, statsx_store_headers(input->relid, statsx_is_parent(input->relid)))
		versions += ((StatsxHeader *) lfirst(cell))->collected_at > week_ago;
	if (versions >= FREQUENT_VERSIONS)
		statsx_add_advice(input, STATSX_ADVISE_CANARY, NULL,
						  psprintf("The table was read in " INT64_FORMAT
								   " sampled executions, and %d versions "
								   "of its statistics took effect untried within a week.",
								   input->uses, versions),
						  call(input, "set_canary_window", NULL, ", '1 hour'"));
}

/* A sample shows as well as a full scan that a column has no frequent values, but mends nothing. */
static void
advise_sampling(StatsxAdviceInput *input)
{
	StatsxCoverage coverage = statsx_job_coverage(input->jobs, input->relid);
	Bitmapset *unique = NULL;
	double unique_bytes = 0;
	double bytes = 0;
	ListCell *cell;

	if (input->version == NULL || !is_large(input->version->header.pages) ||
		input->misestimates != NIL || coverage.jobs != NIL || coverage.excluded)
		return;
	foreach(cell, statsx_version_get_all(input->version, &statsx_column_part))
	{
		const StatsxColumn *column = lfirst(cell);

		bytes += column->data_size;
		if (column->method != STATSX_FULL || column->ndv < NEARLY_UNIQUE * column->rows ||
			!statsx_may_see_column(input->relid, column->attnum))
			continue;
		unique = bms_add_member(unique, column->attnum);
		unique_bytes += column->data_size;
	}
	if (unique_bytes > bytes / 2)
		statsx_add_advice(
			input, STATSX_ADVISE_SAMPLE, unique,
			psprintf("The table was scanned in full, but %.0f%% of its data is in nearly unique "
					 "columns, which a sample describes as well.",
					 100 * unique_bytes / bytes),
			call(input, "create_analyze_job", NULL, ", method => 'sample'"));
}

/* A group serves any use of two of its columns. */
static bool
is_used(const StatsxDeclaration *declaration, Oid relid)
{
	int needed = declaration->kind == STATSX_GROUP ? 2 : 1;
	ListCell *table;
	ListCell *cell;

	foreach(table, statsx_tree_of(relid))
	{
		const Bitmapset *declared =
			statsx_map_columns(relid, declaration->attnums, lfirst_oid(table));

		foreach(cell, statsx_observations(STATSX_USAGE, lfirst_oid(table)))
			if (bms_num_members(bms_intersect(
					declared,
					statsx_topic_attnums(&((StatsxObservation *) lfirst(cell))->topic))) >= needed)
				return true;
	}
	return false;
}

/* A child's declarations may be its parent's, and so not its own to drop. */
static void
advise_dropping(StatsxAdviceInput *input)
{
	ListCell *cell;

	if (input->uses < TELLING_USES || has_superclass(input->relid))
		return;
	foreach(cell, input->declarations)
	{
		const StatsxDeclaration *declaration = lfirst(cell);
		bool group = declaration->kind == STATSX_GROUP;

		if (!is_used(declaration, input->relid))
			statsx_add_advice(
				input, STATSX_ADVISE_UNUSED, declaration->attnums,
				psprintf("None of " INT64_FORMAT " sampled executions had a use for this %s.",
						 input->uses, group ? "group" : "histogram"),
				call(input, group ? "drop_group" : "drop_histogram", declaration->attnums, ""));
	}
}

void
statsx_apply_advice_rules(StatsxAdviceInput *input)
{
	/* Whoever locked the statistics wants them as they are. */
	if (OidIsValid(input->config.locked_by))
		return;
	statsx_advise_moves(input);

	/* The rest depends on the settings that are to be moved, and a lock would refuse it. */
	if (input->advice != NIL)
		return;
	advise_collection(input);
	advise_on_misestimates(input, advise_group);
	advise_on_misestimates(input, advise_histogram);
	advise_canary(input);
	advise_sampling(input);
	advise_dropping(input);
}
