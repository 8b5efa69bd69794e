/*
 * residence.c
 *    The stored form of a table's residence, and how to read it.
 */
#include "postgres.h"

#include "store/format/codec.h"
#include "store/format/residence.h"

static void
write_residence(StringInfo out, const void *object)
{
	const StatsxResidence *residence = object;

	statsx_write_double(out, residence->table);
	statsx_write_array(out, residence->indexes, residence->nindexes, sizeof(Oid));
	statsx_write_array(out, residence->index_shares, residence->nindexes, sizeof(float4));
}

static void *
read_residence(StatsxReader *in)
{
	StatsxResidence *residence = palloc(sizeof(StatsxResidence));
	int nshares;

	residence->table = statsx_read_double(in, 0, 1);
	residence->indexes = statsx_read_array(in, &residence->nindexes, sizeof(Oid));
	residence->index_shares = statsx_read_array(in, &nshares, sizeof(float4));
	in->failed |= nshares != residence->nindexes;
	for (int i = 0; i < nshares && !in->failed; i++)
		in->failed = !(residence->index_shares[i] >= 0 && residence->index_shares[i] <= 1);
	return residence;
}

const StatsxPartKind statsx_residence_part = {'r', write_residence, read_residence};

StatsxResidence *
statsx_new_residence(double table, int max_indexes)
{
	StatsxResidence *residence = palloc(sizeof(StatsxResidence));

	*residence = (StatsxResidence){.table = table,
								   .indexes = palloc(max_indexes * sizeof(Oid)),
								   .index_shares = palloc(max_indexes * sizeof(float4))};
	return residence;
}

void
statsx_add_index_residence(StatsxResidence *residence, Oid index, double share)
{
	residence->indexes[residence->nindexes] = index;
	residence->index_shares[residence->nindexes++] = (float4) share;
}

double
statsx_index_residence(const StatsxResidence *residence, Oid index)
{
	for (int i = 0; i < residence->nindexes; i++)
		if (residence->indexes[i] == index)
			return residence->index_shares[i];
	return statsx_table_residence(residence);
}

/*
 * An earlier collection, or ANALYZE, may just have read the table into memory.
 * Neither reads an index, so the table counts for no more than its best one.
 */
double
statsx_table_residence(const StatsxResidence *residence)
{
	double best = residence->nindexes > 0 ? 0 : 1;

	for (int i = 0; i < residence->nindexes; i++)
		best = Max(best, residence->index_shares[i]);
	return Min(residence->table, best);
}
