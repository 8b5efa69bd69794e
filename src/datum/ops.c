/*
 * ops.c
 *    Hashes and compares values, one at a time and in batches.
 *
 * Each kernel is an inline function for one value.  Macros stamp out the
 * loops around it, so that a batch costs one indirect call, not one a value.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/parse_oper.h"
#include "port/pg_bitutils.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/float.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "datum/alphabet.h"
#include "datum/decimal.h"
#include "datum/ops.h"
#include "sketch/hash.h"
#include "sketch/vectorized.h"

/* Trying a collation out costs about as much as this many comparisons. */
#define COMPARISONS_BEFORE_ALPHABET 8192

#define SIFT_ROWS 64

/* A radix sort has a fixed cost, and needs room for a copy. */
#define MIN_RADIX_POINTS 256
#define MAX_RADIX_POINTS 262144

#define HASH_LOOP(name, attributes) \
	attributes static void hash_all_##name(StatsxOps *ops, const Datum *restrict values, int n, \
										   uint64 *restrict hashes) \
	{ \
		for (int i = 0; i < n; i++) \
			hashes[i] = hash_##name(ops, values[i]); \
	}

#define RANGE_LOOP(name) \
	static void widen_##name(StatsxOps *ops, const Datum *values, int n, Datum *min, Datum *max) \
	{ \
		Datum low = *min; \
		Datum high = *max; \
\
		for (int i = 0; i < n; i++) \
			if (compare_##name(ops, values[i], high) > 0) \
				high = values[i]; \
			else if (compare_##name(ops, values[i], low) < 0) \
				low = values[i]; \
		*min = low; \
		*max = high; \
	}

/* Integers, and whatever is stored as one.  Their Datums are sign-extended. */

static inline uint64
hash_integer(StatsxOps *ops, Datum value)
{
	return statsx_hash_integer(value);
}

static int
compare_integer(StatsxOps *ops, Datum a, Datum b)
{
	return ((intptr_t) a > (intptr_t) b) - ((intptr_t) a < (intptr_t) b);
}

HASH_LOOP(integer, VECTORIZED)

VECTORIZED static void
widen_integer(StatsxOps *ops, const Datum *values, int n, Datum *min, Datum *max)
{
	intptr_t low = (intptr_t) *min;
	intptr_t high = (intptr_t) *max;

	for (int i = 0; i < n; i++)
	{
		low = Min(low, (intptr_t) values[i]);
		high = Max(high, (intptr_t) values[i]);
	}
	*min = (Datum) low;
	*max = (Datum) high;
}

/* An OID's Datum is zero- or sign-extended, depending on where it comes from. */
static inline uint64
hash_oid(StatsxOps *ops, Datum value)
{
	return statsx_hash_integer(DatumGetObjectId(value));
}

HASH_LOOP(oid, )

/* Floats */

#define INFINITY_BITS UINT64CONST(0x7ff0000000000000)

static inline double
float_value(const StatsxOps *ops, Datum value)
{
	return ops->type.len == sizeof(float4) ? DatumGetFloat4(value) : DatumGetFloat8(value);
}

/* Both zeros are one value, and so are all NaNs. */
static inline uint64
hash_double(double number)
{
	uint64 bits;

	number += 0.0;
	memcpy(&bits, &number, sizeof(bits));
	return statsx_hash_integer((bits & PG_INT64_MAX) > INFINITY_BITS ? PG_UINT64_MAX : bits);
}

static inline uint64
hash_float4(StatsxOps *ops, Datum value)
{
	return hash_double(DatumGetFloat4(value));
}

static inline uint64
hash_float8(StatsxOps *ops, Datum value)
{
	return hash_double(DatumGetFloat8(value));
}

static inline int
compare_float(StatsxOps *ops, Datum a, Datum b)
{
	double first = float_value(ops, a);
	double second = float_value(ops, b);

	if (float8_gt(first, second))
		return 1;
	return float8_lt(first, second) ? -1 : 0;
}

HASH_LOOP(float4, VECTORIZED)
HASH_LOOP(float8, VECTORIZED)
RANGE_LOOP(float)

/* Most batches have no new extreme, which a loop without branches can tell. */
VECTORIZED static void
widen_float8(StatsxOps *ops, const Datum *values, int n, Datum *min, Datum *max)
{
	double low = DatumGetFloat8(*min);
	double high = DatumGetFloat8(*max);
	int64 within = 0;

	for (int i = 0; i < n; i++)
		within += (DatumGetFloat8(values[i]) >= low) & (DatumGetFloat8(values[i]) <= high);
	if (within < n)
		widen_float(ops, values, n, min, max);
}

/* Texts and byte strings */

static inline int
text_length(const StatsxOps *ops, char *value)
{
	int length = VARSIZE_ANY_EXHDR(value);

	if (unlikely(ops->base_type == BPCHAROID))
		while (length > 0 && VARDATA_ANY(value)[length - 1] == ' ')
			length--;
	return length;
}

static inline uint64
hash_text(StatsxOps *ops, Datum value)
{
	char *text = DatumGetPointer(value);

	return statsx_hash_bytes(VARDATA_ANY(text), text_length(ops, text));
}

static pg_noinline int
compare_collated(StatsxOps *ops, Datum a, Datum b)
{
	if (++ops->collated == COMPARISONS_BEFORE_ALPHABET && OidIsValid(ops->type.collation))
	{
		MemoryContext caller = MemoryContextSwitchTo(ops->sort.ssup_cxt);

		ops->alphabet = statsx_alphabet_of(ops->type.collation);
		MemoryContextSwitchTo(caller);
	}
	return ops->sort.comparator(a, b, &ops->sort);
}

static pg_attribute_always_inline int
compare_text(StatsxOps *ops, Datum a, Datum b)
{
	char *first = DatumGetPointer(a);
	char *second = DatumGetPointer(b);
	int order = 0;

	if (ops->alphabet != NULL)
		order = statsx_alphabet_compare(
			ops->alphabet, (const uint8 *) VARDATA_ANY(first), text_length(ops, first),
			(const uint8 *) VARDATA_ANY(second), text_length(ops, second));
	return order != 0 ? order : compare_collated(ops, a, b);
}

HASH_LOOP(text, __attribute__((flatten)))
RANGE_LOOP(text)

/* Marks those of at most SIFT_ROWS texts that the span does not hold. */
static uint64
mark_doubtful(const StatsxOps *ops, const StatsxSpan span, const Datum *values, int n)
{
	uint64 marks = 0;

	for (int i = n - 1; i >= 0; i--)
	{
		char *text = DatumGetPointer(values[i]);

		marks = marks * 2 + !statsx_span_holds(&span, (const uint8 *) VARDATA_ANY(text),
											   text_length(ops, text));
	}
	return marks;
}

/* Compares only the texts that the alphabet cannot place between the extremes at a glance. */
static void
widen_sifted(StatsxOps *ops, const Datum *values, int n, Datum *min, Datum *max)
{
	char *low = DatumGetPointer(*min);
	char *high = DatumGetPointer(*max);
	StatsxSpan span;

	if (ops->alphabet == NULL ||
		!statsx_alphabet_span(ops->alphabet, (const uint8 *) VARDATA_ANY(low),
							  text_length(ops, low), (const uint8 *) VARDATA_ANY(high),
							  text_length(ops, high), &span))
	{
		widen_text(ops, values, n, min, max);
		return;
	}
	for (int first = 0; first < n; first += SIFT_ROWS)
		for (uint64 marks = mark_doubtful(ops, span, values + first, Min(n - first, SIFT_ROWS));
			 marks != 0; marks &= marks - 1)
			widen_text(ops, &values[first + pg_rightmost_one_pos64(marks)], 1, min, max);
}

/* Numerics */

static inline uint64
hash_decimal(StatsxOps *ops, Datum value)
{
	return statsx_decimal_hash(value);
}

static inline int
compare_decimal(StatsxOps *ops, Datum a, Datum b)
{
	return statsx_decimal_compare(a, b);
}

HASH_LOOP(decimal, )
RANGE_LOOP(decimal)

/*
 * Arrays and jsonb documents
 *
 * Core's hashes of them do not tell -1 from 1.  A tally can compare such values,
 * but a sketch or a column group has only the hash to go by.
 */

static uint64
hash_elements(StatsxOps *ops, Datum value)
{
	StatsxOps *element = ops->element;
	ArrayType *array = DatumGetArrayTypeP(value);
	ArrayMetaState layout = {.element_type = ARR_ELEMTYPE(array),
							 .typlen = element->type.len,
							 .typbyval = element->type.byval,
							 .typalign = element->type.align};
	ArrayIterator iterator = array_create_iterator(array, 0, &layout);
	uint64 hash = statsx_hash_bytes(ARR_DIMS(array), 2 * ARR_NDIM(array) * sizeof(int));
	Datum item;
	bool isnull;

	while (array_iterate(iterator, &item, &isnull))
		hash = statsx_hash_combine(
			hash, isnull ? 0 : element->hash(element, statsx_unpack(&element->type, item)));
	array_free_iterator(iterator);
	if (PointerGetDatum(array) != value)
		pfree(array);
	return hash;
}

static uint64
hash_scalar(const JsonbValue *scalar)
{
	switch (scalar->type)
	{
		case jbvString:
			return statsx_hash_bytes(scalar->val.string.val, scalar->val.string.len);
		case jbvNumeric:
			return statsx_decimal_hash(NumericGetDatum(scalar->val.numeric));
		case jbvBool:
			return 1 + scalar->val.boolean;
		default:
			return 0;
	}
}

/* An object's keys are stored in one fixed order, so equal documents give the same tokens. */
static uint64
hash_jsonb(StatsxOps *ops, Datum value)
{
	Jsonb *document = DatumGetJsonbP(value);
	JsonbIterator *iterator = JsonbIteratorInit(&document->root);
	uint64 hash = statsx_hash_integer(JB_ROOT_IS_SCALAR(document));
	JsonbIteratorToken token;
	JsonbValue item;

	while ((token = JsonbIteratorNext(&iterator, &item, false)) != WJB_DONE)
	{
		bool is_scalar = token == WJB_KEY || token == WJB_VALUE || token == WJB_ELEM;

		hash = statsx_hash_combine(hash + token, is_scalar ? hash_scalar(&item) : 0);
	}
	if (PointerGetDatum(document) != value)
		pfree(document);
	return hash;
}

HASH_LOOP(elements, )
HASH_LOOP(jsonb, )

/* Everything else */

static inline uint64
hash_image(StatsxOps *ops, Datum value)
{
	if (ops->type.byval)
		return statsx_hash_integer(value & (~(Datum) 0 >> (sizeof(Datum) - ops->type.len) * 8));
	if (ops->type.len == -1)
		return hash_text(ops, value);
	return statsx_hash_bytes(DatumGetPointer(value), datumGetSize(value, false, ops->type.len));
}

static inline uint64
hash_general(StatsxOps *ops, Datum value)
{
	return statsx_hash_integer(DatumGetUInt64(
		FunctionCall2Coll(&ops->hash_function, ops->type.collation, value, UInt64GetDatum(0))));
}

/* A hash opclass need not have the 64-bit function. */
static inline uint64
hash_narrow(StatsxOps *ops, Datum value)
{
	return statsx_hash_integer(
		DatumGetUInt32(FunctionCall1Coll(&ops->hash_function, ops->type.collation, value)));
}

static inline int
compare_general(StatsxOps *ops, Datum a, Datum b)
{
	return ops->sort.comparator(a, b, &ops->sort);
}

HASH_LOOP(image, )
HASH_LOOP(general, )
HASH_LOOP(narrow, )
RANGE_LOOP(general)

#define USE_HASH(ops, name) ((ops)->hash = hash_##name, (ops)->hash_all = hash_all_##name)
#define USE_ORDER(ops, name) ((ops)->compare = compare_##name, (ops)->widen = widen_##name)

static bool
is_integer_like(const StatsxOps *ops)
{
	switch (ops->base_type)
	{
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case MONEYOID:
			return ops->type.byval;
		default:
			return false;
	}
}

static bool
is_text_like(const StatsxOps *ops)
{
	if (ops->base_type == BYTEAOID)
		return true;
	return (ops->base_type == TEXTOID || ops->base_type == VARCHAROID ||
			ops->base_type == BPCHAROID) &&
		   get_collation_isdeterministic(ops->type.collation);
}

/* A type with no hash function is counted by its bytes. */
static void
choose_general_hash(StatsxOps *ops)
{
	const TypeCacheEntry *type = lookup_type_cache(
		ops->base_type, TYPECACHE_EQ_OPR | TYPECACHE_HASH_PROC | TYPECACHE_HASH_EXTENDED_PROC);

	if (ops->base_type == UUIDOID || !OidIsValid(ops->eq_op) || !OidIsValid(type->hash_proc))
	{
		USE_HASH(ops, image);
		return;
	}
	ops->may_collide = true;
	fmgr_info(get_opcode(ops->eq_op), &ops->eq_function);
	if (ops->base_type == JSONBOID)
		USE_HASH(ops, jsonb);
	else if (type_is_array(ops->base_type))
	{
		const StatsxType element =
			statsx_type(get_element_type(ops->base_type), ops->type.collation);

		ops->element = statsx_ops_create(&element);
		USE_HASH(ops, elements);
	}
	else if (OidIsValid(type->hash_extended_proc))
	{
		fmgr_info(type->hash_extended_proc, &ops->hash_function);
		USE_HASH(ops, general);
	}
	else
	{
		fmgr_info(type->hash_proc, &ops->hash_function);
		USE_HASH(ops, narrow);
	}
}

static void
choose_kernel(StatsxOps *ops)
{
	if (is_integer_like(ops))
	{
		USE_HASH(ops, integer);
		USE_ORDER(ops, integer);
	}
	else if (ops->base_type == FLOAT4OID)
	{
		USE_HASH(ops, float4);
		USE_ORDER(ops, float);
	}
	else if (ops->base_type == FLOAT8OID)
	{
		USE_HASH(ops, float8);
		USE_ORDER(ops, float);
		ops->widen = widen_float8;
	}
	else if (is_text_like(ops))
	{
		USE_HASH(ops, text);
		USE_ORDER(ops, text);
		ops->widen = widen_sifted;
	}
	else if (ops->base_type == NUMERICOID)
	{
		USE_HASH(ops, decimal);
		USE_ORDER(ops, decimal);
	}
	else if (ops->base_type == OIDOID || type_is_enum(ops->base_type))
		USE_HASH(ops, oid);
	else
		choose_general_hash(ops);
}

StatsxOps *
statsx_ops_create(const StatsxType *type)
{
	StatsxOps *ops = palloc0(sizeof(StatsxOps));

	ops->type = *type;
	ops->base_type = getBaseType(type->typid);
	get_sort_group_operators(type->typid, false, false, false, &ops->lt_op, &ops->eq_op, NULL,
							 NULL);
	if (OidIsValid(ops->lt_op))
	{
		ops->sort.ssup_cxt = CurrentMemoryContext;
		ops->sort.ssup_collation = type->collation;
		PrepareSortSupportFromOrderingOp(ops->lt_op, &ops->sort);
		USE_ORDER(ops, general);
	}
	choose_kernel(ops);
	return ops;
}

bool
statsx_ops_confirm(StatsxOps *ops, Datum a, Datum b)
{
	if (!ops->may_collide || datum_image_eq(a, b, ops->type.byval, ops->type.len))
		return true;
	return DatumGetBool(FunctionCall2Coll(&ops->eq_function, ops->type.collation, a, b));
}

bool
statsx_ops_prefix(const StatsxOps *ops, Datum value, int bytes, Datum *prefix)
{
	char *string = DatumGetPointer(value);

	if (!is_text_like(ops))
		return false;
	if (ops->base_type != BYTEAOID)
		bytes = pg_mbcliplen(VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string), bytes);
	*prefix = PointerGetDatum(cstring_to_text_with_len(VARDATA_ANY(string), bytes));
	return true;
}

#define ST_SORT sort_integer_points
#define ST_ELEMENT_TYPE StatsxPoint
#define ST_COMPARE(a, b) compare_integer(NULL, (a)->value, (b)->value)
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

#define ST_SORT sort_any_points
#define ST_ELEMENT_TYPE StatsxPoint
#define ST_COMPARE_ARG_TYPE StatsxOps
#define ST_COMPARE(a, b, ops) (ops)->compare(ops, (a)->value, (b)->value)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static inline uint8
digit_of(const StatsxPoint *point, Datum least, int shift)
{
	return (uint8) ((point->value - least) >> shift);
}

/* By each byte of the distance from the least value, starting with the lowest. */
static void
radix_sort_points(StatsxPoint *points, int npoints)
{
	StatsxPoint *spare = palloc(npoints * sizeof(StatsxPoint));
	Datum least = points[0].value;
	Datum most = least;

	for (int i = 0; i < npoints; i++)
	{
		least = Min((intptr_t) least, (intptr_t) points[i].value);
		most = Max((intptr_t) most, (intptr_t) points[i].value);
	}
	for (int shift = 0; shift < SIZEOF_DATUM * BITS_PER_BYTE && (most - least) >> shift != 0;
		 shift += BITS_PER_BYTE)
	{
		int next[PG_UINT8_MAX + 2] = {0};

		for (int i = 0; i < npoints; i++)
			next[digit_of(&points[i], least, shift) + 1]++;
		for (int digit = 1; digit <= PG_UINT8_MAX; digit++)
			next[digit] += next[digit - 1];
		for (int i = 0; i < npoints; i++)
			spare[next[digit_of(&points[i], least, shift)]++] = points[i];
		memcpy(points, spare, npoints * sizeof(StatsxPoint));
	}
	pfree(spare);
}

void
statsx_sort_points(StatsxOps *ops, StatsxPoint *points, int npoints)
{
	if (ops->compare == compare_integer && npoints >= MIN_RADIX_POINTS &&
		npoints <= MAX_RADIX_POINTS)
		radix_sort_points(points, npoints);
	else if (ops->compare == compare_integer)
		sort_integer_points(points, npoints);
	else
		sort_any_points(points, npoints, ops);
}
