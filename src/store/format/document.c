/*
 * document.c
 *    Typed, checked access to jsonb.
 */
#include "postgres.h"

#include <math.h>

#include "common/shortest_dec.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "common/value_text.h"
#include "compat.h"
#include "store/format/document.h"

/* No list in a version is longer: ten array elements per unit of the highest statistics target. */
#define MAX_ELEMENTS (10 * 10000 + 3)

/* But a grid of PostGIS has up to about 100,000 cells for each of four dimensions. */
#define MAX_NUMBERS 1000000

static JsonbValue
string_value(const char *string)
{
	return (JsonbValue){.type = jbvString,
						.val.string = {(int) strlen(string), unconstify(char *, string)}};
}

static void
push(StatsxDocument *doc, const char *key, JsonbIteratorToken token, JsonbValue *value)
{
	if (key != NULL)
	{
		JsonbValue name = string_value(key);

		pushJsonbValue(&doc->state, WJB_KEY, &name);
	}
	pushJsonbValue(&doc->state, token, value);
}

static void
put(StatsxDocument *doc, const char *key, JsonbValue value)
{
	doc->size += sizeof(JEntry) + (value.type == jbvString ? value.val.string.len : 0);
	push(doc, key, key ? WJB_VALUE : WJB_ELEM, &value);
}

void
statsx_doc_open_object(StatsxDocument *doc, const char *key)
{
	push(doc, key, WJB_BEGIN_OBJECT, NULL);
}

void
statsx_doc_open_array(StatsxDocument *doc, const char *key)
{
	push(doc, key, WJB_BEGIN_ARRAY, NULL);
}

void
statsx_doc_close(StatsxDocument *doc)
{
	push(doc, NULL, doc->state->contVal.type == jbvArray ? WJB_END_ARRAY : WJB_END_OBJECT, NULL);
}

Jsonb *
statsx_doc_finish(StatsxDocument *doc)
{
	return JsonbValueToJsonb(pushJsonbValue(&doc->state, WJB_END_OBJECT, NULL));
}

void
statsx_doc_put_text(StatsxDocument *doc, const char *key, const char *string)
{
	put(doc, key, string_value(string));
}

/* The cast from float8 to numeric keeps only 15 digits, so go by way of text. */
void
statsx_doc_put_number(StatsxDocument *doc, const char *key, double number)
{
	char digits[DOUBLE_SHORTEST_DECIMAL_LEN];
	Datum numeric;

	double_to_shortest_decimal_buf(number, digits);
	numeric = DirectFunctionCall3(numeric_in, CStringGetDatum(digits), ObjectIdGetDatum(InvalidOid),
								  Int32GetDatum(-1));
	put(doc, key, (JsonbValue){.type = jbvNumeric, .val.numeric = DatumGetNumeric(numeric)});
}

void
statsx_doc_put_bool(StatsxDocument *doc, const char *key, bool value)
{
	put(doc, key, (JsonbValue){.type = jbvBool, .val.boolean = value});
}

void
statsx_doc_put_bytes(StatsxDocument *doc, const char *key, const uint8 *bytes, int size)
{
	Datum raw = PointerGetDatum(cstring_to_text_with_len((const char *) bytes, size));
	Datum encoded = DirectFunctionCall2(binary_encode, raw, CStringGetTextDatum("base64"));

	statsx_doc_put_text(doc, key, TextDatumGetCString(encoded));
}

void
statsx_doc_put_numbers(StatsxDocument *doc, const char *key, const double *numbers, int count)
{
	statsx_doc_open_array(doc, key);
	for (int i = 0; i < count; i++)
		statsx_doc_put_number(doc, NULL, numbers[i]);
	statsx_doc_close(doc);
}

void
statsx_doc_put_values(StatsxDocument *doc, const char *key, const StatsxType *type,
					  const Datum *values, const bool *isnull, int count)
{
	StatsxTextForm *form = count > 0 ? statsx_text_form(type, -1) : NULL;

	statsx_doc_open_array(doc, key);
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (isnull != NULL && isnull[i])
			put(doc, NULL, (JsonbValue){.type = jbvNull});
		else
			statsx_doc_put_text(doc, NULL, statsx_value_to_text(form, values[i]));
	}
	statsx_doc_close(doc);
}

static JsonbValue *
find_member(JsonbContainer *object, const char *key)
{
	return getKeyJsonValueFromContainer(object, key, (int) strlen(key), NULL);
}

bool
statsx_doc_has(JsonbContainer *object, const char *key)
{
	return find_member(object, key) != NULL;
}

/* expected is a name that jsonb_typeof() returns. */
static JsonbValue *
require_type(JsonbValue *value, const char *key, const char *expected)
{
	if (value == NULL)
		statsx_doc_refuse(key, "is missing");
	if (strcmp(JsonbTypeName(value), expected) != 0)
		statsx_doc_refuse(key, psprintf("holds a JSON %s where a JSON %s belongs",
										JsonbTypeName(value), expected));
	return value;
}

static JsonbValue *
member(JsonbContainer *object, const char *key, const char *expected)
{
	return require_type(find_member(object, key), key, expected);
}

static JsonbContainer *
member_array(JsonbContainer *object, const char *key, int most, int *count)
{
	JsonbContainer *array = member(object, key, "array")->val.binary.data;

	*count = (int) JsonContainerSize(array);
	if (*count > most)
		statsx_doc_refuse(key, psprintf("has more than %d elements", most));
	return array;
}

static JsonbValue *
element(JsonbContainer *array, int position, const char *key, const char *expected)
{
	return require_type(getIthJsonbValueFromContainer(array, position), key, expected);
}

static char *
as_text(const JsonbValue *value)
{
	return pnstrdup(value->val.string.val, value->val.string.len);
}

static double
as_number(const JsonbValue *value, const char *key, double least, double most)
{
	double number = DatumGetFloat8(
		DirectFunctionCall1(numeric_float8_no_overflow, NumericGetDatum(value->val.numeric)));

	if (!(number >= least && number <= most))
		statsx_doc_refuse(
			key, psprintf("is out of range: %g is not between %g and %g", number, least, most));
	return number;
}

JsonbContainer *
statsx_doc_object(JsonbContainer *object, const char *key)
{
	return member(object, key, "object")->val.binary.data;
}

List *
statsx_doc_objects(JsonbContainer *object, const char *key, int most)
{
	int count;
	JsonbContainer *array = member_array(object, key, most, &count);
	List *objects = NIL;

	for (int i = 0; i < count; i++)
		objects = lappend(objects, element(array, i, key, "object")->val.binary.data);
	return objects;
}

char *
statsx_doc_text(JsonbContainer *object, const char *key)
{
	return as_text(member(object, key, "string"));
}

bool
statsx_doc_bool(JsonbContainer *object, const char *key)
{
	return member(object, key, "boolean")->val.boolean;
}

double
statsx_doc_number(JsonbContainer *object, const char *key, double least, double most)
{
	return as_number(member(object, key, "number"), key, least, most);
}

int64
statsx_doc_integer(JsonbContainer *object, const char *key, int64 least, int64 most)
{
	double number = statsx_doc_number(object, key, (double) least, (double) most);

	if (number != rint(number))
		statsx_doc_refuse(key, "is not a whole number");
	return (int64) number;
}

uint8 *
statsx_doc_bytes(JsonbContainer *object, const char *key, int *size)
{
	bytea *bytes = DatumGetByteaP(
		DirectFunctionCall2(binary_decode, CStringGetTextDatum(statsx_doc_text(object, key)),
							CStringGetTextDatum("base64")));

	*size = (int) VARSIZE_ANY_EXHDR(bytes);
	return memcpy(palloc(*size), VARDATA(bytes), *size);
}

double *
statsx_doc_numbers(JsonbContainer *object, const char *key, double least, double most, int *count)
{
	JsonbContainer *array = member_array(object, key, MAX_NUMBERS, count);
	double *numbers = palloc(*count * sizeof(double));

	for (int i = 0; i < *count; i++)
		numbers[i] = as_number(element(array, i, key, "number"), key, least, most);
	return numbers;
}

Datum *
statsx_doc_values(JsonbContainer *object, const char *key, const StatsxType *type, int32 typmod,
				  bool **isnull, int *count)
{
	JsonbContainer *array = member_array(object, key, MAX_ELEMENTS, count);
	Datum *values = palloc0(*count * sizeof(Datum));
	StatsxTextForm *form = statsx_text_form(type, typmod);

	if (isnull != NULL)
		*isnull = palloc0(*count * sizeof(bool));
	for (int i = 0; i < *count; i++)
	{
		JsonbValue *value = getIthJsonbValueFromContainer(array, i);

		CHECK_FOR_INTERRUPTS();
		if (isnull != NULL && value->type == jbvNull)
			(*isnull)[i] = true;
		else
			values[i] = statsx_value_from_text(form, as_text(require_type(value, key, "string")));
	}
	return values;
}

/* With the year first, a date such as 01/02/2024 is refused rather than guessed at. */
int
statsx_doc_fix_settings(void)
{
	static const char *const settings[][2] = {
		{"array_nulls", "on"},		   {"bytea_output", "hex"},
		{"datestyle", "ISO, YMD"},	   {"extra_float_digits", "3"},
		{"intervalstyle", "postgres"}, {"lc_monetary", "C"},
		{"timezone", "UTC"},		   {"quote_all_identifiers", "off"},
		{"xmloption", "content"},	   {"standard_conforming_strings", "on"},
	};
	int level = NewGUCNestLevel();

	statsx_restrict_search_path();
	for (size_t i = 0; i < lengthof(settings); i++)
		set_config_option(settings[i][0], settings[i][1], PGC_USERSET, PGC_S_SESSION,
						  GUC_ACTION_SAVE, true, 0, false);
	return level;
}
