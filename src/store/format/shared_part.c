/*
 * shared_part.c
 *    Keeps objects in the shared cache, in their encoded form.
 *
 * Readers leave most arrays where they lie in the bytes.  The rest, such as
 * those of Datums, are worked out once and kept behind the bytes (see
 * statsx_read_expansion()).  So reading a shared object takes a time that does
 * not depend on its size, and checks its types as reading a stored one does.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "sketch/hash.h"
#include "store/format/shared_part.h"

typedef struct Encoded
{
	Size length;
	Size expansion_size;
	uint64 bytes[FLEXIBLE_ARRAY_MEMBER]; /* and then the expansion */
} Encoded;

static uint64
item_key(const StatsxSharedPart *part)
{
	return statsx_hash_combine((uint8) part->kind->code, part->key);
}

static StatsxReader
reader(const StatsxSharedPart *part, char *data, Size length)
{
	return (StatsxReader){.data = data,
						  .length = length,
						  .relid = part->scope.pins->relid,
						  .format = STATSX_PART_FORMAT,
						  .arg = part->arg};
}

static void *
read_encoded(const StatsxSharedPart *part, Encoded *encoded, bool expanded)
{
	StatsxReader in = reader(part, (char *) encoded->bytes, encoded->length);
	void *object;

	in.scope = statsx_subscope(part->scope, item_key(part));
	in.expansion = in.data + MAXALIGN(encoded->length);
	in.expansion_size = encoded->expansion_size;
	in.expanded = expanded;
	object = part->kind->read(&in);
	return in.failed ? NULL : object;
}

void *
statsx_shared_get(const StatsxSharedPart *part)
{
	Encoded *encoded = statsx_shared_find(part->scope, item_key(part));

	return encoded != NULL ? read_encoded(part, encoded, true) : NULL;
}

/* A first reading measures the expansion, and a second fills it in. */
static Encoded *
encode(const StatsxSharedPart *part, const void *object)
{
	StringInfoData out;
	StatsxReader in;
	Encoded *encoded;

	initStringInfo(&out);
	part->kind->write(&out, object);
	in = reader(part, out.data, out.len);
	part->kind->read(&in);
	if (in.failed)
		return NULL;
	encoded = statsx_shared_reserve(part->scope, offsetof(Encoded, bytes) + MAXALIGN(in.length) +
													 in.expansion_used);
	if (encoded == NULL)
		return NULL;
	encoded->length = in.length;
	encoded->expansion_size = in.expansion_used;
	memcpy(encoded->bytes, in.data, in.length);
	return read_encoded(part, encoded, false) != NULL ? encoded : NULL;
}

void *
statsx_shared_put(const StatsxSharedPart *part, const void *object)
{
	MemoryContext scratch;
	MemoryContext caller;
	Encoded *encoded;

	if (part->scope.pins == NULL || part->scope.pins->closed || object == NULL)
		return NULL;
	scratch = AllocSetContextCreate(CurTransactionContext, "statsx encoding", ALLOCSET_SMALL_SIZES);
	caller = MemoryContextSwitchTo(scratch);
	encoded = encode(part, object);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	if (encoded == NULL || part->scope.pins->closed)
		return NULL;
	return read_encoded(part, statsx_shared_publish(part->scope, item_key(part), encoded), true);
}

void *
statsx_shared_get_or_make(const StatsxSharedPart *part, void *(*make)(void *arg))
{
	void *shared = statsx_shared_get(part);
	MemoryContext context;
	MemoryContext caller;
	void *object;

	if (shared != NULL)
		return shared;
	if (part->scope.pins == NULL)
		return make(part->arg);

	context = AllocSetContextCreate(CurTransactionContext, "statsx part", ALLOCSET_SMALL_SIZES);
	caller = MemoryContextSwitchTo(context);
	object = make(part->arg);
	MemoryContextSwitchTo(caller);
	shared = statsx_shared_put(part, object);
	if (shared == NULL && object != NULL)
	{
		MemoryContextSetParent(context, caller);
		return object;
	}
	MemoryContextDelete(context);
	return shared;
}
