/*
 * sampled_column.c
 *    Makes one column's statistics from a block sample, once for all backends.
 */
#include "postgres.h"

#include "catalog/pg_attribute.h"
#include "commands/vacuum.h"
#include "utils/attoptcache.h"
#include "utils/syscache.h"

#include "common/guard.h"
#include "compat.h"
#include "estimate/dynamic/sampled_column.h"
#include "sketch/hash.h"
#include "store/format/shared_part.h"

bool
statsx_may_sample_column(Oid relid, AttrNumber attnum, bool *nullable)
{
	HeapTuple tuple = SearchSysCacheAttNum(relid, attnum);
	Form_pg_attribute attribute;
	bool isnull;
	bool allowed;
	Datum target;

	if (tuple == NULL)
		return false;
	attribute = (Form_pg_attribute) GETSTRUCT(tuple);
	target = SysCacheGetAttr(ATTNUM, tuple, Anum_pg_attribute_attstattarget, &isnull);
	allowed = (isnull || DatumGetInt16(target) != 0) && !statsx_attribute_is_virtual(attribute);
	*nullable = !attribute->attnotnull;
	ReleaseSysCache(tuple);
	return allowed;
}

typedef struct ColumnRequest
{
	const StatsxSampleSource *source;
	StatsxColumn *collected;
	AttrNumber attnum;
	StatsxType type;
	bool nullable;
	double n_distinct; /* the column's option, or 0 */
	StatsxSampledColumn *result;
} ColumnRequest;

/* A hash of all that the result depends on, besides the sample and its version. */
static uint64
column_key(const ColumnRequest *request)
{
	const uint64 inputs[] = {request->attnum,
							 request->type.layout,
							 request->type.collation,
							 request->nullable,
							 statsx_hash_bytes(&request->n_distinct, sizeof(double)),
							 default_statistics_target};

	return statsx_hash_bytes(inputs, sizeof(inputs));
}

static double
distinct_option(const StatsxSampleSource *source, AttrNumber attnum)
{
	const AttributeOpts *options = get_attribute_options(source->relid, attnum);

	if (options == NULL)
		return 0;
	return source->inherited ? options->n_distinct_inherited : options->n_distinct;
}

/* It works on copies of the subsamples, so that all it allocates can go once that is shared. */
static void
extrapolate_column(void *arg)
{
	ColumnRequest *request = arg;
	StatsxBlockSample block_sample = *request->source->block_sample;
	StatsxSampledColumn *result = palloc(sizeof(StatsxSampledColumn));
	StatsxExtrapolated extrapolated;

	block_sample.old_sample = statsx_subsample_uncoded(block_sample.old_sample);
	block_sample.new_sample = statsx_subsample_uncoded(block_sample.new_sample);
	extrapolated = statsx_extrapolate(request->source->version, &block_sample, request->attnum,
									  statsx_ops_create(&request->type), request->nullable);
	if (extrapolated.column == request->collected)
		extrapolated.column = NULL;
	else if (request->n_distinct != 0)
		extrapolated.column->stadistinct = request->n_distinct;
	*result =
		(StatsxSampledColumn){extrapolated, statsx_subsample_only_column(block_sample.old_sample),
							  statsx_subsample_only_column(block_sample.new_sample)};
	request->result = result;
}

static void *
make_column(void *arg)
{
	ColumnRequest *request = arg;

	statsx_guarded(extrapolate_column, request, NULL, "sample a column", request->source->relid);
	return request->result;
}

StatsxSampledColumn *
statsx_sample_column(const StatsxSampleSource *source, AttrNumber attnum, StatsxColumn *collected)
{
	ColumnRequest request = {.source = source, .collected = collected};
	StatsxSharedPart part = {source->scope, &statsx_sampled_column_kind, 0, &request};

	/* A sample of the changes alone cannot describe a column that the version lacks. */
	if (!statsx_may_sample_column(source->relid, attnum, &request.nullable) ||
		(source->version != NULL && collected == NULL))
		return NULL;
	request.attnum = attnum;
	request.type = statsx_column_type(source->relid, attnum);
	request.n_distinct = distinct_option(source, attnum);
	part.key = column_key(&request);
	return statsx_shared_get_or_make(&part, make_column);
}
