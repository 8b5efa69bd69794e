/*
 * groups.c
 *    Counts the combinations of values in a group of columns.
 *
 * A group costs little beside its columns: it reuses their hashes, and looks at
 * a row's values only when the tally wants to keep the combination.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "collect/compute/batch.h"
#include "collect/compute/groups.h"
#include "datum/distribution.h"
#include "store/format/codec.h"

/* Statistics targets: a declared group lists up to 10,000 combinations, a learnt one 1,000. */
#define DECLARED_TARGET 100
#define LEARNT_TARGET 10

StatsxGroupTally *
statsx_group_tally_create(Oid relid, const StatsxGroupSpec *spec, Size memory, bool of_sample)
{
	StatsxGroupTally *group = palloc0(sizeof(StatsxGroupTally));
	const StatsxType packed = statsx_type(BYTEAOID, InvalidOid);

	group->spec = *spec;
	for (int member = 0; member < spec->ncolumns; member++)
	{
		const StatsxType type = statsx_column_type(relid, spec->attnums[member]);
		const char *name = get_attname(relid, spec->attnums[member], false);

		group->members[member] = statsx_ops_create(&type);
		group->salts[member] = statsx_hash_bytes(name, strlen(name));
	}
	statsx_tally_init(&group->tally, statsx_ops_create(&packed), memory, of_sample);
	return group;
}

static bool
is_too_wide(const StatsxGroupTally *group, const Datum *values, const bool *isnull)
{
	Size bytes = 0;

	for (int member = 0; member < group->spec.ncolumns; member++)
		if (!isnull[member])
			bytes += statsx_value_size(&group->members[member]->type, values[member]);
	return bytes > STATSX_MAX_KEPT_BYTES;
}

/* Each member as a list of no value or one, behind room for the bytea's header. */
static void
keep_combination(StatsxGroupTally *group, const Datum *values, const bool *isnull)
{
	StringInfoData out;

	if (is_too_wide(group, values, isnull))
		return;
	initStringInfo(&out);
	statsx_write_int(&out, 0);
	for (int member = 0; member < group->spec.ncolumns; member++)
	{
		const StatsxType *type = &group->members[member]->type;
		Datum value = isnull[member] ? 0 : statsx_unpack(type, values[member]);

		statsx_write_values(&out, type, &value, !isnull[member]);
	}
	SET_VARSIZE(out.data, out.len);
	statsx_counter_keep(
		group->tally.counter,
		statsx_keep(&group->tally.ops->type, PointerGetDatum(out.data), group->tally.context));
	pfree(out.data);
}

/* The combination may have come with a one-byte header, so it is copied to align it. */
static void
unpack_combination(const StatsxGroupTally *group, Datum packed, StatsxGroup *into, int position)
{
	bytea *bytes = DatumGetByteaPCopy(packed);
	StatsxReader in = {.data = (char *) bytes, .length = VARSIZE(bytes), .position = sizeof(int64)};

	for (int member = 0; member < group->spec.ncolumns; member++)
	{
		int nvalues;
		const Datum *value = statsx_read_values(&in, &group->members[member]->type, &nvalues);

		into->isnull[member][position] = nvalues == 0;
		into->mcv[member][position] = nvalues == 0 ? 0 : *value;
	}
}

void
statsx_group_count(StatsxGroupTally *group, TupleDesc desc, HeapTupleData *tuples, uint64 *sums,
				   int n)
{
	uint16 wanted[STATSX_BATCH_ROWS];
	int nwanted;

	for (int i = 0; i < n; i++)
		sums[i] = statsx_hash_integer(sums[i]);
	nwanted = statsx_counter_count(group->tally.counter, sums, n, wanted);
	for (int i = 0; i < nwanted; i++)
	{
		Datum values[STATSX_MAX_GROUP_COLUMNS];
		bool isnull[STATSX_MAX_GROUP_COLUMNS];

		if (!statsx_counter_admit(group->tally.counter, sums[wanted[i]], 1))
			continue;
		for (int member = 0; member < group->spec.ncolumns; member++)
			values[member] = heap_getattr(&tuples[wanted[i]], group->spec.attnums[member], desc,
										  &isnull[member]);
		keep_combination(group, values, isnull);
	}
}

void
statsx_group_add(StatsxGroupTally *group, const Datum *values, const bool *isnull, int64 count)
{
	uint64 sum = 0;

	for (int member = 0; member < group->spec.ncolumns; member++)
	{
		StatsxOps *ops = group->members[member];

		if (!isnull[member])
			sum += statsx_group_term(group, member, ops->hash(ops, values[member]));
	}
	if (statsx_counter_admit(group->tally.counter, statsx_hash_integer(sum), count))
		keep_combination(group, values, isnull);
}

StatsxGroup *
statsx_group_finish(const StatsxGroupTally *group, double rows, double ndv, double scale,
					bool exhaustive)
{
	StatsxGroup *result = palloc0(sizeof(StatsxGroup));
	StatsxShape shape =
		statsx_shape_for_target(group->spec.declared ? DECLARED_TARGET : LEARNT_TARGET);
	StatsxValueCounts value_counts = {
		.noise = scale > 1 ? scale * statsx_tally_cluster_rows(&group->tally, rows / scale) : 0};

	value_counts.candidates = statsx_tally_points(&group->tally, scale, &value_counts.ncandidates);
	value_counts.exhaustive =
		exhaustive && value_counts.ncandidates == statsx_counter_size(group->tally.counter);
	result->ncolumns = group->spec.ncolumns;
	result->declared = group->spec.declared;
	result->rows = rows;
	result->ndv = ndv;
	result->nmcv = statsx_choose_mcvs(&group->tally.ops->type, &shape, &value_counts, rows, ndv,
									  &result->counts);
	for (int member = 0; member < result->ncolumns; member++)
	{
		result->attnums[member] = group->spec.attnums[member];
		result->types[member] = group->members[member]->type;
		result->mcv[member] = palloc(result->nmcv * sizeof(Datum));
		result->isnull[member] = palloc(result->nmcv * sizeof(bool));
	}
	for (int i = 0; i < result->nmcv; i++)
		unpack_combination(group, value_counts.candidates[i].value, result, i);
	return result;
}

StatsxGroup *
statsx_group_from_tally(const StatsxGroupTally *group, double counted, double rows, double scale)
{
	const StatsxTally *tally = &group->tally;
	bool exhaustive =
		statsx_counter_is_exact(tally->counter) && (scale == 1 || statsx_tally_is_saturated(tally));
	StatsxGroup *result = statsx_group_finish(
		group, rows, rint(statsx_tally_distinct(tally, counted, rows)), scale, exhaustive);

	result->sketch = statsx_tally_sketch(tally);
	return result;
}
