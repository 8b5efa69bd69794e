/*
 * alphabet.c
 *    Finds out whether a collation orders ASCII in one of two common ways.
 *
 * An exact minimum and maximum take two comparisons a row, and strcoll() costs
 * more than all the rest of a collection.  But most collations either order
 * ASCII by code, or order letters and digits by alphabet with case as a mere
 * tie-breaker.  Either way the first differing character decides.
 *
 * The test is that all two-character texts sort as the alphabet predicts.  That
 * exposes digraphs (Czech "ch", Danish "aa"), moved letters (Estonian "z"),
 * Turkish "I" and numeric ordering.
 */
#include "postgres.h"

#include "utils/varlena.h"

#include "datum/alphabet.h"

static const char caseless_order[] = "0123456789abcdefghijklmnopqrstuvwxyz";

static bool
precedes(const char *a, const char *b, Oid collation)
{
	return varstr_cmp(a, strlen(a), b, strlen(b), collation) < 0;
}

static bool
precedes_in_any_case(const char *a, const char *b, Oid collation)
{
	const char upper_a[] = {(char) pg_ascii_toupper(a[0]), (char) pg_ascii_toupper(a[1]), '\0'};
	const char upper_b[] = {(char) pg_ascii_toupper(b[0]), (char) pg_ascii_toupper(b[1]), '\0'};

	return precedes(a, upper_b, collation) && precedes(upper_a, b, collation);
}

static bool
pairs_ascend(const char *order, bool (*ascends)(const char *, const char *, Oid), Oid collation)
{
	char previous[3] = "";

	for (const char *first = order; *first; first++)
		for (const char *second = order; *second; second++)
		{
			const char pair[] = {*first, *second, '\0'};

			if (previous[0] != '\0' && !ascends(previous, pair, collation))
				return false;
			memcpy(previous, pair, sizeof(pair));
		}
	return precedes("10", "9", collation);
}

const StatsxAlphabet *
statsx_alphabet_of(Oid collation)
{
	StatsxAlphabet *alphabet = palloc0(sizeof(StatsxAlphabet));
	char printable['~' - ' ' + 2] = "";

	for (int c = ' '; c <= '~'; c++)
		printable[c - ' '] = (char) c;
	if (pairs_ascend(printable, precedes, collation))
	{
		for (int c = ' '; c <= '~'; c++)
			alphabet->rank[c] = c;
		return alphabet;
	}
	if (!pairs_ascend(caseless_order, precedes_in_any_case, collation))
		return NULL;
	for (const char *c = caseless_order; *c; c++)
		alphabet->rank[(uint8) *c] = alphabet->rank[pg_ascii_toupper(*c)] = *c;
	return alphabet;
}

bool
statsx_alphabet_span(const StatsxAlphabet *alphabet, const uint8 *low, int low_length,
					 const uint8 *high, int high_length, StatsxSpan *span)
{
	int at = statsx_common_prefix(low, high, Min(low_length, high_length));

	if (statsx_alphabet_compare(alphabet, low, low_length, high, high_length) >= 0)
		return false;
	*span = (StatsxSpan){alphabet,
						 low,
						 at,
						 Min(low_length, TYPEALIGN(sizeof(uint64), at)),
						 alphabet->rank[low[at]],
						 alphabet->rank[high[at]]};
	return true;
}
