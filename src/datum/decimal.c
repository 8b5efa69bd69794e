/*
 * decimal.c
 *    Hashes and compares values of type numeric in place.
 *
 * Core's hash function leaves out the sign, which would halve the distinct
 * count of a column of balances, and both it and the comparison copy each value
 * to align it.  The layout read here is the on-disk one of numeric.c, which
 * pg_upgrade obliges to stay as it is.
 */
#include "postgres.h"

#include "compat.h"
#include "datum/decimal.h"
#include "sketch/hash.h"

#define FORM_MASK 0xC000
#define FORM_NEGATIVE 0x4000
#define FORM_SHORT 0x8000
#define FORM_SPECIAL 0xC000
#define SPECIAL_MASK 0xF000
#define SPECIAL_INFINITY 0xD000
#define SPECIAL_MINUS_INFINITY 0xF000
#define SHORT_NEGATIVE 0x2000
#define SHORT_WEIGHT_NEGATIVE 0x0040
#define SHORT_WEIGHT_MASK 0x003F

/* In sort order. */
typedef enum Class
{
	MINUS_INFINITY,
	NEGATIVE,
	ZERO,
	POSITIVE,
	PLUS_INFINITY,
	NOT_A_NUMBER
} Class;

/* The display scale is left out, so 1.0 and 1.00 read the same. */
typedef struct Decimal
{
	Class class;
	int weight;
	int ndigits;
	const char *digits; /* base 10000, unaligned; stored with no leading or trailing zeros */
} Decimal;

static inline uint16
word_at(const char *words, int index)
{
	uint16 word;

	memcpy(&word, words + index * sizeof(word), sizeof(word));
	return word;
}

static inline Class
special_class(uint16 header)
{
	if ((header & SPECIAL_MASK) == SPECIAL_INFINITY)
		return PLUS_INFINITY;
	return (header & SPECIAL_MASK) == SPECIAL_MINUS_INFINITY ? MINUS_INFINITY : NOT_A_NUMBER;
}

static inline Decimal
decode(Datum value)
{
	const char *words = VARDATA_ANY(DatumGetPointer(value));
	int nwords = VARSIZE_ANY_EXHDR(DatumGetPointer(value)) / sizeof(uint16);
	uint16 header = word_at(words, 0);
	bool is_short = (header & FORM_MASK) == FORM_SHORT;
	int header_words = is_short ? 1 : 2;
	bool negative = is_short ? header & SHORT_NEGATIVE : header & FORM_NEGATIVE;
	int weight;

	if ((header & FORM_MASK) == FORM_SPECIAL)
		return (Decimal){special_class(header), 0, 0, words};
	if (nwords <= header_words)
		return (Decimal){ZERO, 0, 0, words};
	weight = is_short ? (header & SHORT_WEIGHT_MASK) - (header & SHORT_WEIGHT_NEGATIVE) :
						(int16) word_at(words, 1);
	return (Decimal){negative ? NEGATIVE : POSITIVE, weight, nwords - header_words,
					 words + header_words * sizeof(uint16)};
}

uint64
statsx_decimal_hash(Datum value)
{
	Decimal decimal = decode(value);
	uint64 digits = statsx_hash_bytes(decimal.digits, decimal.ndigits * sizeof(uint16));

	return statsx_hash_integer(digits ^ (uint32) (decimal.weight * 8 + decimal.class));
}

static inline int
compare_magnitudes(const Decimal *a, const Decimal *b)
{
	if (a->weight != b->weight)
		return a->weight - b->weight;
	for (int i = 0; i < Min(a->ndigits, b->ndigits); i++)
		if (word_at(a->digits, i) != word_at(b->digits, i))
			return word_at(a->digits, i) - word_at(b->digits, i);
	return a->ndigits - b->ndigits;
}

int
statsx_decimal_compare(Datum a, Datum b)
{
	Decimal first = decode(a);
	Decimal second = decode(b);

	if (first.class != second.class)
		return (int) first.class - (int) second.class;
	return compare_magnitudes(&first, &second) * (first.class == NEGATIVE ? -1 : 1);
}
