/*
 * structured.c
 *    Hashes of arrays and jsonb documents, made from the kernels for their contents.
 *
 * Core's give -1 and 1 the same hash.  A tally can tell such values apart by
 * comparing them, but a sketch or a column group has only the hash to go by.
 */
#include "postgres.h"

#include "utils/array.h"
#include "utils/jsonb.h"

#include "datum/decimal.h"
#include "datum/structured.h"
#include "sketch/hash.h"

uint64
statsx_array_hash(StatsxOps *element, Datum value)
{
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
uint64
statsx_jsonb_hash(Datum value)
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
