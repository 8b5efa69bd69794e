/*
 * codec.h
 *    The bytes of a stored part.
 *
 * Numbers are in the server's byte order and values in their on-disk form:
 * both last as long as the cluster does.  A reader never raises an error and
 * never reads past its end; it yields zeros and sets "failed".
 */
#ifndef STATSX_STORE_FORMAT_CODEC_H
#define STATSX_STORE_FORMAT_CODEC_H

#include "access/attnum.h"
#include "lib/stringinfo.h"
#include "nodes/bitmapset.h"

#include "common/shared_cache.h"
#include "common/type.h"

#define STATSX_PART_FORMAT 2 /* 1 has no layouts */

typedef struct StatsxReader
{
	char *data; /* MAXALIGNed */
	Size length;
	Size position;
	bool failed;
	bool outdated;	   /* it failed on a type whose layout has changed */
	bool pinned_types; /* its types cannot be altered, since a table's columns have them */
	Oid relid;		   /* the table that the part describes */
	uint16 format;	   /* of the release that wrote it */

	/* The rest is for bytes in the shared cache; see shared_part.c. */
	StatsxScope scope; /* for what is made from the object */
	const void *arg;
	char *expansion;
	Size expansion_size;
	Size expansion_used;
	bool expanded; /* an earlier reading has filled the expansion, and checked the bytes */
} StatsxReader;

/* One kind of part; define it once, in static storage. */
typedef struct StatsxPartKind
{
	char code; /* stored; a capital letter marks a kind that holds sampled rows */
	void (*write)(StringInfo out, const void *object);
	void *(*read)(StatsxReader *in); /* may point into the reader's bytes */
} StatsxPartKind;

typedef struct StatsxPart
{
	const StatsxPartKind *kind;
	int64 key;
	Bitmapset *attnums; /* dropping or retyping one of these columns voids the part */
	void *object;		/* NULL: looked for and absent */
} StatsxPart;

extern void statsx_write_int(StringInfo out, int64 value);
extern void statsx_write_double(StringInfo out, double value);
extern void statsx_write_array(StringInfo out, const void *items, int count, Size item_size);
extern void statsx_write_type(StringInfo out, const StatsxType *type);
extern void statsx_write_values(StringInfo out, const StatsxType *type, const Datum *values,
								int count);

/* These fail on a number outside least..most, or one that is not finite. */
extern int64 statsx_read_int(StatsxReader *in, int64 least, int64 most);
extern double statsx_read_double(StatsxReader *in, double least, double most);
extern void *statsx_read_array(StatsxReader *in, int *count, Size item_size);
extern StatsxType statsx_read_type(StatsxReader *in);
extern Datum *statsx_read_values(StatsxReader *in, const StatsxType *type, int *count);

/* A copy of a struct that was written as an array of one.  Its pointers must all be set anew. */
extern void *statsx_read_struct(StatsxReader *in, Size size);

/* An array that must have one item for each of count things. */
extern void *statsx_read_parallel_array(StatsxReader *in, int count, Size item_size);

/* Room for a large array that is worked out from the bytes.  Fill it unless in->expanded. */
extern void *statsx_read_expansion(StatsxReader *in, Size size);

/* A hash of the column's type, modifier and collation. */
extern uint64 statsx_column_fingerprint(Oid relid, AttrNumber attnum);

/* The same of all the columns of a part. */
extern uint64 statsx_part_fingerprint(Oid relid, const StatsxPartKind *kind,
									  const Bitmapset *attnums);

/* A part under a header with its format version, type fingerprint and checksum. */
extern bytea *statsx_part_encode(Oid relid, const StatsxPart *part);

/* A compact copy of an object, which owns all of its values. */
extern void *statsx_part_copy(const StatsxPartKind *kind, const void *object);

/* The object in bytes, which it points into; else NULL, and *problem says why. */
extern void *statsx_part_decode(Oid relid, const StatsxPartKind *kind, const Bitmapset *attnums,
								bytea *bytes, const char **problem);

#endif
