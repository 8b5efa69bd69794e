/*
 * range.c
 *    Finds a range of strings, byte strings or UUIDs in a column's histogram.
 *
 * Core reads a string as a number with one base for all its characters.  Keys
 * such as 'ORD-001234' then fill a tiny part of their bucket, and most narrow
 * ranges look empty.  A UUID is always put in the middle of its bucket.  Here
 * each position has the alphabet that the neighbouring bounds show for it.
 */
#include "postgres.h"

#include <limits.h>

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "datum/ops.h"
#include "estimate/filter/range.h"

/* Positions that are read after a bucket's common prefix. */
#define POSITIONS 8

/* Bounds on each side of a bucket that its alphabets come from. */
#define NEIGHBOURS 32

typedef struct Bytes
{
	const uint8 *bytes;
	int length;
} Bytes;

typedef struct Alphabet
{
	bool has[UCHAR_MAX + 1];
} Alphabet;

static bool
is_binary(const StatsxType *type)
{
	return type->typid == UUIDOID || type->typid == BYTEAOID;
}

bool
statsx_is_string_like(const StatsxColumn *column)
{
	char category = TYPCATEGORY_INVALID;
	bool preferred;

	if (column->type.len == -1)
		get_type_category_preferred(column->type.typid, &category, &preferred);
	return category == TYPCATEGORY_STRING || is_binary(&column->type);
}

static Bytes
bytes_of(const StatsxType *type, Datum value)
{
	const struct varlena *string;

	if (type->len > 0)
		return (Bytes){(const uint8 *) DatumGetPointer(value), type->len};
	string = PG_DETOAST_DATUM_PACKED(value);
	return (Bytes){(const uint8 *) VARDATA_ANY(string), (int) VARSIZE_ANY_EXHDR(string)};
}

static int
common_prefix(Bytes a, Bytes b)
{
	int length = 0;

	while (length < a.length && length < b.length && a.bytes[length] == b.bytes[length])
		length++;
	return length;
}

/* Adds the characters of a class that lie between two that were seen. */
static void
fill_between(Alphabet *alphabet, int first, int last)
{
	while (first < last && !alphabet->has[first])
		first++;
	while (last > first && !alphabet->has[last])
		last--;
	while (++first < last)
		alphabet->has[first] = true;
}

static void
learn_alphabets(const StatsxColumn *column, int bucket, int prefix, Alphabet *alphabets)
{
	int last = Min(bucket + 1 + NEIGHBOURS, column->nbounds - 1);

	memset(alphabets, is_binary(&column->type), POSITIONS * sizeof(Alphabet));
	if (is_binary(&column->type))
		return;
	for (int i = Max(bucket - NEIGHBOURS, 0); i <= last; i++)
	{
		Bytes bound = bytes_of(&column->type, column->bounds[i]);

		for (int p = 0; p < POSITIONS && prefix + p < bound.length; p++)
			alphabets[p].has[bound.bytes[prefix + p]] = true;
	}
	for (int p = 0; p < POSITIONS; p++)
	{
		/* Bounds of serial numbers may all be round, so one digit stands for all ten. */
		if (memchr(&alphabets[p].has['0'], true, 10) != NULL)
			memset(&alphabets[p].has['0'], true, 10);
		fill_between(&alphabets[p], 'A', 'Z');
		fill_between(&alphabets[p], 'a', 'z');
	}
}

/* What follows the prefix, as a fraction whose digits come from the alphabets. */
static double
as_number(Bytes value, int prefix, const Alphabet *alphabets)
{
	double number = 0;
	double unit = 1;

	for (int p = 0; p < POSITIONS && prefix + p < value.length; p++)
	{
		int byte = value.bytes[prefix + p];
		int rank = 0;
		int base = 0;

		for (int other = 0; other <= UCHAR_MAX; other++)
		{
			rank += alphabets[p].has[other] & (other < byte);
			base += alphabets[p].has[other];
		}
		unit /= Max(base, 1);
		number += rank * unit;
		if (!alphabets[p].has[byte])
			break;
	}
	return number;
}

/* From 0 to 1; negative if the collation does not order these values as their bytes do. */
static double
place_in_bucket(const StatsxColumn *column, int bucket, Datum datum)
{
	Bytes low = bytes_of(&column->type, column->bounds[bucket]);
	Bytes high = bytes_of(&column->type, column->bounds[bucket + 1]);
	Bytes value = bytes_of(&column->type, datum);
	int prefix = common_prefix(low, high);
	Alphabet alphabets[POSITIONS];
	double start;
	double width;
	double offset;

	if (common_prefix(low, value) < prefix)
		return -1;
	learn_alphabets(column, bucket, prefix, alphabets);
	start = as_number(low, prefix, alphabets);
	width = as_number(high, prefix, alphabets) - start;
	offset = as_number(value, prefix, alphabets) - start;
	return width > 0 && offset >= 0 && offset <= width ? offset / width : -1;
}

/* The share of the histogram that lies below the value; negative if it is unknown. */
static double
share_below(const StatsxColumn *column, StatsxOps *ops, Datum value)
{
	int low = 0;
	int high = column->nbounds;
	double place;

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (ops->compare(ops, column->bounds[middle], value) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0 || low == column->nbounds)
		return low > 0;
	place = place_in_bucket(column, low - 1, value);
	return place < 0 ? -1 : (low - 1 + place) / (column->nbounds - 1);
}

static bool
is_within(const StatsxRangeBound *limits, int nlimits, StatsxOps *ops, Datum value)
{
	for (int i = 0; i < nlimits; i++)
	{
		int order = ops->compare(ops, value, limits[i].value);

		if (order == 0 ? !limits[i].inclusive : (order < 0) != limits[i].upper)
			return false;
	}
	return true;
}

Selectivity
statsx_range_selectivity(const StatsxColumn *column, const List *clauses)
{
	StatsxRangeBound limits[2];
	int nlimits = list_length(clauses);
	double tail = statsx_column_tail_rows(column);
	double ends[2] = {0, 1};
	StatsxOps *ops;
	double rows;

	if (nlimits > (int) lengthof(limits) || column->nbounds < 2 || tail < column->rows / 2)
		return -1;
	ops = statsx_ops_create(&column->type);
	for (int i = 0; i < nlimits; i++)
	{
		const StatsxPredicate *predicate = ((StatsxClause *) list_nth(clauses, i))->predicate;

		if (predicate == NULL || !statsx_predicate_bound(predicate, &limits[i]) ||
			(i > 0 && limits[i].upper == limits[0].upper))
			return -1;
		ends[limits[i].upper] = share_below(column, ops, limits[i].value);
	}

	/* Beyond the histogram, core allows for newer rows and may have asked an index. */
	if (ends[0] < 0 || ends[1] <= ends[0])
		return -1;
	rows = Max((ends[1] - ends[0]) * tail, tail / Max(column->ndv - column->nmcv, 1));
	for (int i = 0; i < column->nmcv; i++)
		if (is_within(limits, nlimits, ops, column->mcv[i]))
			rows += column->counts[i];
	return rows / Max(column->rows, 1);
}
