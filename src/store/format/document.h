/*
 * document.h
 *    Writes and reads the JSON documents in which statistics travel.
 */
#ifndef STATSX_STORE_FORMAT_DOCUMENT_H
#define STATSX_STORE_FORMAT_DOCUMENT_H

#include "utils/jsonb.h"

#include "common/type.h"

/* Starts as all zeros.  Strings are not copied, and must last until the document is finished. */
typedef struct StatsxDocument
{
	JsonbParseState *state;
	Size size; /* so far; the finished document is somewhat larger */
} StatsxDocument;

/* The key is NULL for an element of an array, and for the outermost object. */
extern void statsx_doc_open_object(StatsxDocument *doc, const char *key);
extern void statsx_doc_open_array(StatsxDocument *doc, const char *key);
extern void statsx_doc_close(StatsxDocument *doc);
extern Jsonb *statsx_doc_finish(StatsxDocument *doc); /* closes the outermost object */

extern void statsx_doc_put_text(StatsxDocument *doc, const char *key, const char *string);
extern void statsx_doc_put_number(StatsxDocument *doc, const char *key, double number);
extern void statsx_doc_put_bool(StatsxDocument *doc, const char *key, bool value);
extern void statsx_doc_put_bytes(StatsxDocument *doc, const char *key, const uint8 *bytes,
								 int size);
extern void statsx_doc_put_numbers(StatsxDocument *doc, const char *key, const double *numbers,
								   int count);

/* Values are written as text (value_text.h).  isnull may be NULL. */
extern void statsx_doc_put_values(StatsxDocument *doc, const char *key, const StatsxType *type,
								  const Datum *values, const bool *isnull, int count);

/* Raises the error for a member that is not as it must be; problem continues the sentence. */
#define statsx_doc_refuse(key, problem) \
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE), \
					errmsg("invalid statistics document: \"%s\" %s", key, problem)))

/*
 * The readers trust nothing, and refuse a member that is missing, of another
 * JSON type or out of range.
 */
extern bool statsx_doc_has(JsonbContainer *object, const char *key);
extern JsonbContainer *statsx_doc_object(JsonbContainer *object, const char *key);
extern List *statsx_doc_objects(JsonbContainer *object, const char *key, int most);
extern char *statsx_doc_text(JsonbContainer *object, const char *key);
extern bool statsx_doc_bool(JsonbContainer *object, const char *key);
extern double statsx_doc_number(JsonbContainer *object, const char *key, double least, double most);
extern int64 statsx_doc_integer(JsonbContainer *object, const char *key, int64 least, int64 most);
extern uint8 *statsx_doc_bytes(JsonbContainer *object, const char *key, int *size);
extern double *statsx_doc_numbers(JsonbContainer *object, const char *key, double least,
								  double most, int *count);

/* Values go through an input function.  Without isnull, NULL is refused. */
extern Datum *statsx_doc_values(JsonbContainer *object, const char *key, const StatsxType *type,
								int32 typmod, bool **isnull, int *count);

/*
 * Overrides the settings that the text of values and names depends on, until
 * AtEOXact_GUC(true, level) or an error.  Returns the level.
 */
extern int statsx_doc_fix_settings(void);

#endif
