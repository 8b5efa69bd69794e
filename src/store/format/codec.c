/*
 * codec.c
 *    The bytes of a stored part: a frame, and the fields within it.
 *
 * Core hands statistics to a column's operators unchecked, so a part is used
 * only if its checksum holds and its columns still have the types that it was
 * made for, laid out as they were.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "access/tupmacs.h"
#include "catalog/namespace.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "sketch/hash.h"
#include "store/format/codec.h"

#define MAGIC 0x7873 /* "sx" */

typedef struct Frame
{
	int32 vl_len_;
	uint16 magic;
	uint16 format;
	uint64 checksum; /* of everything after it */
	uint64 fingerprint;
} Frame;

#define CHECKED_FROM offsetof(Frame, fingerprint)

static void
write_padding(StringInfo out, int aligned_length)
{
	while (out->len < aligned_length)
		appendStringInfoChar(out, '\0');
}

/* The next size bytes; NULL if there are not that many. */
static char *
take(StatsxReader *in, Size size)
{
	char *bytes;

	if (in->failed || in->position > in->length || size > in->length - in->position)
	{
		in->failed = true;
		return NULL;
	}
	bytes = in->data + in->position;
	in->position += size;
	return bytes;
}

static void
read_fixed(StatsxReader *in, void *into, Size size)
{
	const char *bytes = take(in, size);

	if (bytes != NULL)
		memcpy(into, bytes, size);
}

void
statsx_write_int(StringInfo out, int64 value)
{
	appendBinaryStringInfo(out, (const char *) &value, sizeof(value));
}

int64
statsx_read_int(StatsxReader *in, int64 least, int64 most)
{
	int64 value = 0;

	read_fixed(in, &value, sizeof(value));
	in->failed |= value < least || value > most;
	return in->failed ? 0 : value;
}

void
statsx_write_double(StringInfo out, double value)
{
	appendBinaryStringInfo(out, (const char *) &value, sizeof(value));
}

double
statsx_read_double(StatsxReader *in, double least, double most)
{
	double value = 0;

	read_fixed(in, &value, sizeof(value));
	in->failed |= !(value >= least && value <= most);
	return in->failed ? 0 : value;
}

/* A count of things that take a byte or more each. */
static int
read_count(StatsxReader *in)
{
	return (int) statsx_read_int(in, 0, (int64) Min(in->length, MaxAllocSize / sizeof(Datum)));
}

void
statsx_write_array(StringInfo out, const void *items, int count, Size item_size)
{
	statsx_write_int(out, count);
	write_padding(out, MAXALIGN(out->len));
	if (count > 0)
		appendBinaryStringInfo(out, items, count * item_size);
}

void *
statsx_read_array(StatsxReader *in, int *count, Size item_size)
{
	int n = read_count(in);
	void *items;

	in->position = MAXALIGN(in->position);
	items = take(in, n * item_size);
	*count = in->failed ? 0 : n;
	return items;
}

void *
statsx_read_parallel_array(StatsxReader *in, int count, Size item_size)
{
	int found;
	void *items = statsx_read_array(in, &found, item_size);

	in->failed |= found != count;
	return items;
}

void *
statsx_read_struct(StatsxReader *in, Size size)
{
	const void *bytes = statsx_read_parallel_array(in, 1, size);

	return in->failed ? palloc0(size) : memcpy(palloc(size), bytes, size);
}

void *
statsx_read_expansion(StatsxReader *in, Size size)
{
	Size start = in->expansion_used;

	in->expansion_used += MAXALIGN(size);
	in->failed |= in->expansion != NULL && in->expansion_used > in->expansion_size;
	return in->expansion == NULL || in->failed ? palloc0(size) : in->expansion + start;
}

/* pg_upgrade keeps the OIDs of types, but of collations only the built-in ones. */
static bool
has_stable_oid(Oid collation)
{
	return collation < FirstGenbkiObjectId;
}

static void
write_name(StringInfo out, const char *name)
{
	statsx_write_array(out, name, strlen(name) + 1, 1);
}

static char *
read_name(StatsxReader *in)
{
	int size;
	char *name = statsx_read_array(in, &size, 1);

	in->failed |= size == 0 || size > NAMEDATALEN || name[size - 1] != '\0';
	return name;
}

static void
write_collation_name(StringInfo out, Oid collation)
{
	Oid schema =
		GetSysCacheOid1(COLLOID, Anum_pg_collation_collnamespace, ObjectIdGetDatum(collation));

	write_name(out, get_namespace_name(schema));
	write_name(out, get_collation_name(collation));
}

static Oid
read_collation_name(StatsxReader *in)
{
	const char *schema_name = read_name(in);
	const char *name = read_name(in);
	const int32 encodings[] = {GetDatabaseEncoding(), -1};
	Oid collation = InvalidOid;

	for (Size i = 0; i < lengthof(encodings) && !in->failed && !OidIsValid(collation); i++)
		collation = GetSysCacheOid3(COLLNAMEENCNSP, Anum_pg_collation_oid, CStringGetDatum(name),
									Int32GetDatum(encodings[i]),
									ObjectIdGetDatum(get_namespace_oid(schema_name, true)));
	in->failed |= !OidIsValid(collation);
	return collation;
}

void
statsx_write_type(StringInfo out, const StatsxType *type)
{
	statsx_write_int(out, type->typid);
	statsx_write_int(out, type->collation);
	if (!has_stable_oid(type->collation))
		write_collation_name(out, type->collation);
	statsx_write_int(out, (int64) type->layout);
}

static bool
has_same_layout(StatsxReader *in, const StatsxType *type)
{
	if (in->format == 1)
		return !type->has_rows || in->pinned_types;
	return (uint64) statsx_read_int(in, PG_INT64_MIN, PG_INT64_MAX) == type->layout;
}

StatsxType
statsx_read_type(StatsxReader *in)
{
	Oid typid = statsx_read_int(in, 1, PG_UINT32_MAX);
	Oid collation = statsx_read_int(in, 0, PG_UINT32_MAX);
	StatsxType type;

	if (!has_stable_oid(collation))
		collation = read_collation_name(in);
	in->failed |= !SearchSysCacheExists1(TYPEOID, ObjectIdGetDatum(typid));
	if (in->failed)
		return (StatsxType){0};
	type = statsx_type(typid, collation);
	in->outdated = !has_same_layout(in, &type);
	in->failed |= in->outdated;
	return type;
}

/* Values are laid out as in a heap tuple, except that those passed by value are not aligned. */
static void
write_value(StringInfo out, const StatsxType *type, Datum value)
{
	const char *pointer = DatumGetPointer(value);
	Datum stored;

	if (type->byval)
	{
		store_att_byval(&stored, value, type->len);
		appendBinaryStringInfo(out, (const char *) &stored, type->len);
	}
	else if (type->len == -1 && VARATT_IS_SHORT(pointer))
		appendBinaryStringInfo(out, pointer, VARSIZE_SHORT(pointer));
	else if (type->packable && VARATT_CAN_MAKE_SHORT(pointer))
	{
		char header;

		SET_VARSIZE_SHORT(&header, VARATT_CONVERTED_SHORT_SIZE(pointer));
		appendStringInfoChar(out, header);
		appendBinaryStringInfo(out, VARDATA_ANY(pointer), VARSIZE_ANY_EXHDR(pointer));
	}
	else
	{
		write_padding(out, att_align_nominal(out->len, type->align));
		appendBinaryStringInfo(out, pointer, datumGetSize(value, false, type->len));
	}
}

void
statsx_write_values(StringInfo out, const StatsxType *type, const Datum *values, int count)
{
	statsx_write_int(out, count);
	for (int i = 0; i < count; i++)
		write_value(out, type, values[i]);
}

/* The first byte tells a one-byte header from the zeros that pad a four-byte one. */
static const char *
read_varlena(StatsxReader *in, const StatsxType *type)
{
	const char *header = take(in, 1);

	if (header == NULL)
		return NULL;
	in->position--;
	if (VARATT_IS_1B(header))
	{
		in->failed |= VARATT_IS_1B_E(header);
		return take(in, VARSIZE_1B(header));
	}
	in->position = att_align_nominal(in->position, type->align);
	header = take(in, VARHDRSZ);
	if (header == NULL || !VARATT_IS_4B_U(header) || VARSIZE(header) < VARHDRSZ)
	{
		in->failed = true;
		return NULL;
	}
	return take(in, VARSIZE(header) - VARHDRSZ) ? header : NULL;
}

static Datum
read_value(StatsxReader *in, const StatsxType *type)
{
	Datum stored = 0;

	if (type->byval)
	{
		read_fixed(in, &stored, type->len);
		return fetch_att(&stored, true, type->len);
	}
	if (type->len == -1)
		return PointerGetDatum(read_varlena(in, type));
	in->failed |= type->len <= 0;
	in->position = att_align_nominal(in->position, type->align);
	return PointerGetDatum(take(in, type->len));
}

Datum *
statsx_read_values(StatsxReader *in, const StatsxType *type, int *count)
{
	int n = read_count(in);
	Size *end = statsx_read_expansion(in, sizeof(Size));
	Datum *values = statsx_read_expansion(in, n * sizeof(Datum));

	if (!in->expanded)
	{
		for (int i = 0; i < n && !in->failed; i++)
			values[i] = read_value(in, type);
		*end = in->position;
	}
	in->position = *end;
	*count = in->failed ? 0 : n;
	return values;
}

uint64
statsx_column_fingerprint(Oid relid, AttrNumber attnum)
{
	HeapTuple tuple = SearchSysCacheAttNum(relid, attnum);
	Form_pg_attribute attribute;
	uint64 hash;

	if (!HeapTupleIsValid(tuple))
		return 0;
	attribute = (Form_pg_attribute) GETSTRUCT(tuple);
	hash = statsx_hash_combine(attribute->atttypid, (uint32) attribute->atttypmod);
	if (has_stable_oid(attribute->attcollation))
		hash = statsx_hash_combine(hash, attribute->attcollation);
	else
	{
		char *name = get_collation_name(attribute->attcollation);

		hash = statsx_hash_combine(hash, statsx_hash_bytes(name, strlen(name)));
		pfree(name);
	}
	ReleaseSysCache(tuple);
	return hash;
}

uint64
statsx_part_fingerprint(Oid relid, const StatsxPartKind *kind, const Bitmapset *attnums)
{
	uint64 hash = (uint8) kind->code;
	int attnum = -1;

	while ((attnum = bms_next_member(attnums, attnum)) >= 0)
		hash = statsx_hash_combine(hash + attnum, statsx_column_fingerprint(relid, attnum));
	return hash;
}

static uint64
checksum(const Frame *frame)
{
	return statsx_hash_bytes((const char *) frame + CHECKED_FROM, VARSIZE(frame) - CHECKED_FROM);
}

bytea *
statsx_part_encode(Oid relid, const StatsxPart *part)
{
	StringInfoData out;
	Frame *frame;

	initStringInfo(&out);
	write_padding(&out, sizeof(Frame));
	part->kind->write(&out, part->object);

	frame = (Frame *) out.data;
	SET_VARSIZE(frame, out.len);
	frame->magic = MAGIC;
	frame->format = STATSX_PART_FORMAT;
	frame->fingerprint = statsx_part_fingerprint(relid, part->kind, part->attnums);
	frame->checksum = checksum(frame);
	return (bytea *) frame;
}

static const char *
check_frame(const Frame *frame, uint64 expected_fingerprint)
{
	if (VARSIZE(frame) < sizeof(Frame) || frame->magic != MAGIC)
		return "It is not in statsx's format.";
	if (frame->format == 0 || frame->format > STATSX_PART_FORMAT)
		return "It was written by a later release of statsx.";
	if (frame->checksum != checksum(frame))
		return "Its checksum is wrong.";
	if (frame->fingerprint != expected_fingerprint)
		return "Its columns have changed type.";
	return NULL;
}

void *
statsx_part_decode(Oid relid, const StatsxPartKind *kind, const Bitmapset *attnums, bytea *bytes,
				   const char **problem)
{
	const Frame *frame = (const Frame *) bytes;
	StatsxReader in = {.data = (char *) bytes, .length = VARSIZE(bytes), .relid = relid};
	void *object;

	*problem = check_frame(frame, statsx_part_fingerprint(relid, kind, attnums));
	if (*problem != NULL)
		return NULL;
	in.position = sizeof(Frame);
	in.format = frame->format;
	in.pinned_types = in.format == 1 && get_rel_relkind(relid) != RELKIND_FOREIGN_TABLE;
	object = kind->read(&in);
	if (!in.failed && in.position == in.length)
		return object;
	*problem = in.outdated ? "A type in it has been altered." : "Its contents are malformed.";
	return NULL;
}

void *
statsx_part_copy(const StatsxPartKind *kind, const void *object)
{
	StringInfoData out;
	StatsxReader in = {.format = STATSX_PART_FORMAT};
	void *copy;

	initStringInfo(&out);
	kind->write(&out, object);
	in.data = memcpy(palloc(out.len), out.data, out.len);
	in.length = out.len;
	pfree(out.data);
	copy = kind->read(&in);
	if (in.failed)
		elog(ERROR, "statistics of kind '%c' are out of range", kind->code);
	return copy;
}
