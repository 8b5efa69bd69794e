/*
 * type.h
 *    What is needed to store and copy the values of one column.
 */
#ifndef STATSX_COMMON_TYPE_H
#define STATSX_COMMON_TYPE_H

typedef struct StatsxType
{
	Oid typid;
	Oid collation;
	int16 len;
	bool byval;
	char align;
	bool packable; /* a varlena that may have a one-byte header */
	bool has_rows; /* is or contains a composite type, which ALTER TYPE can change */
	uint64 layout; /* a hash of how values are laid out, down to the innermost type */
} StatsxType;

extern StatsxType statsx_type(Oid typid, Oid collation);
extern StatsxType statsx_column_type(Oid relid, int attnum);

/* Takes a relcache invalidation.  Returns true if a layout that was given out may have changed. */
extern bool statsx_type_invalidate(Oid relid);

/* A flat, uncompressed copy in the current memory context. */
extern Datum statsx_value_copy(const StatsxType *type, Datum value);

/* The bytes that a value takes once it is detoasted, without any header. */
extern Size statsx_value_size(const StatsxType *type, Datum value);

#endif
