/*
 * args.h
 *    Reads the arguments of SQL-callable functions, and builds their rows.
 *
 * The functions are not strict: a NULL where a value is needed is an error
 * that names the argument, not a silent NULL result.
 */
#ifndef STATSX_API_ARGS_H
#define STATSX_API_ARGS_H

#include "datatype/timestamp.h"
#include "fmgr.h"
#include "nodes/bitmapset.h"

#include "common/family.h"
#include "common/type.h"

/* Argument n, which must not be NULL. */
extern Datum statsx_arg(FunctionCallInfo fcinfo, int n, const char *name);

/* The first argument as a locked table to look at.  Calls statsx_require_available(). */
extern Oid statsx_arg_table(FunctionCallInfo fcinfo);

/* The same for a table whose statistics the function changes; action names the function. */
extern Oid statsx_arg_own_table(FunctionCallInfo fcinfo, const char *action);

/* A column by its exact name, or else as SQL would fold or unquote it. */
extern AttrNumber statsx_resolve_column(Oid relid, const char *name);

/* A text[] of column names as attribute numbers; NULL if the argument is NULL. */
extern Bitmapset *statsx_arg_columns(FunctionCallInfo fcinfo, int n, Oid relid);

/* A text argument as pg_size_bytes() reads it, but any error names the argument. */
extern int64 statsx_arg_size(FunctionCallInfo fcinfo, int n, const char *name);

/* Returns the value; raises an error unless it is above 0 and at most whole. */
extern double statsx_check_share(const char *name, double value, double whole);

/* A canary window in microseconds; raises an error if it is negative or absurdly long. */
extern int64 statsx_window_from_interval(const Interval *interval);

/* A value through its type's output function. */
extern char *statsx_value_text(const StatsxType *type, Datum value);

/* A result row under construction, for a function that called InitMaterializedSRF(). */
#define STATSX_MAX_ROW_WIDTH 20

typedef struct StatsxRow
{
	int width;
	Datum values[STATSX_MAX_ROW_WIDTH];
	bool nulls[STATSX_MAX_ROW_WIDTH];
} StatsxRow;

extern void statsx_row_add(StatsxRow *row, Datum value);
extern void statsx_row_add_if(StatsxRow *row, bool present, Datum value);

/* These two add NULL for NULL. */
extern void statsx_row_add_text(StatsxRow *row, const char *string);
extern void statsx_row_add_json(StatsxRow *row, const char *json);

/* A rounded bigint; NULL for a negative count. */
extern void statsx_row_add_count(StatsxRow *row, double count);

/* Returns the row to the caller, and empties it for the next. */
extern void statsx_row_emit(StatsxRow *row, FunctionCallInfo fcinfo);

#endif
