/*
 * value_text.h
 *    The text in which a column's values travel between databases.
 */
#ifndef STATSX_COMMON_VALUE_TEXT_H
#define STATSX_COMMON_VALUE_TEXT_H

#include "common/type.h"

typedef struct StatsxTextForm StatsxTextForm;

extern StatsxTextForm *statsx_text_form(const StatsxType *type, int32 typmod);
extern char *statsx_value_to_text(StatsxTextForm *form, Datum value);

/* Through an input function.  The result is flat and uncompressed. */
extern Datum statsx_value_from_text(StatsxTextForm *form, char *text);

/* Might the text of a sound value be refused, as that of an object which this database lacks? */
extern bool statsx_text_may_be_refused(Oid typid);

#endif
