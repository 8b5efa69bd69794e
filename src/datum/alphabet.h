/*
 * alphabet.h
 *    Orders most pairs of texts without calling their collation.
 */
#ifndef STATSX_DATUM_ALPHABET_H
#define STATSX_DATUM_ALPHABET_H

#include "port/pg_bswap.h"

typedef struct StatsxAlphabet
{
	uint8 rank[256]; /* 0 for a byte that decides nothing by itself */
} StatsxAlphabet;

/* Tries the collation out, which takes about a millisecond.  NULL if it is irregular. */
extern const StatsxAlphabet *statsx_alphabet_of(Oid collation);

static inline int
statsx_common_prefix(const uint8 *a, const uint8 *b, int length)
{
	int at = 0;

	for (; at + (int) sizeof(uint64) <= length; at += sizeof(uint64))
	{
		uint64 from_a;
		uint64 from_b;

		memcpy(&from_a, a + at, sizeof(uint64));
		memcpy(&from_b, b + at, sizeof(uint64));
		if (from_a != from_b)
			return at + __builtin_clzll(pg_ntoh64(from_a ^ from_b)) / BITS_PER_BYTE;
	}
	while (at < length && a[at] == b[at])
		at++;
	return at;
}

/*
 * The order of two texts, if the first bytes in which they differ settle it;
 * else 0.  A non-ASCII neighbour may combine with such a byte into a letter.
 */
static inline int
statsx_alphabet_compare(const StatsxAlphabet *alphabet, const uint8 *a, int a_length,
						const uint8 *b, int b_length)
{
	int at = statsx_common_prefix(a, b, Min(a_length, b_length));
	uint8 neighbours;

	if (at == a_length || at == b_length)
		return 0;
	neighbours = a[at - (at > 0)] | a[at + (at + 1 < a_length)] | b[at + (at + 1 < b_length)];
	if (IS_HIGHBIT_SET(neighbours) || alphabet->rank[a[at]] == 0 || alphabet->rank[b[at]] == 0)
		return 0;
	return alphabet->rank[a[at]] - alphabet->rank[b[at]];
}

/* Texts that share a prefix and go on with a character strictly between two ranks. */
typedef struct StatsxSpan
{
	const StatsxAlphabet *alphabet;
	const uint8 *prefix;
	int length;
	int readable; /* bytes at prefix */
	int above;
	int below;
} StatsxSpan;

/* The span of the texts that plainly lie between low and high; false if there is none. */
extern bool statsx_alphabet_span(const StatsxAlphabet *alphabet, const uint8 *low, int low_length,
								 const uint8 *high, int high_length, StatsxSpan *span);

static inline bool
statsx_span_holds(const StatsxSpan *span, const uint8 *text, int length)
{
	int at = span->length;
	int rank;

	/* Comparing whole words past the prefix is quicker than bytes up to its end. */
	if (length < at + 2 ||
		statsx_common_prefix(text, span->prefix, Min(length, span->readable)) < at)
		return false;
	rank = span->alphabet->rank[text[at]];
	return (rank > span->above) & (rank < span->below) & (text[at + 1] < HIGHBIT);
}

#endif
