/*
 * cache.c
 *    This backend's cache of the versions that planning needs.
 *
 * An invalidation can arrive at any lock acquisition, so in the middle of a
 * planning.  It only unlinks the entry; the memory goes with the last pin.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "lib/ilist.h"
#include "utils/inval.h"
#include "utils/memutils.h"

#include "common/citus.h"
#include "common/settings.h"
#include "common/type.h"
#include "sketch/hash.h"
#include "store/cache.h"
#include "store/catalog/catalog.h"
#include "store/catalog/collectable.h"
#include "store/shared_headers.h"
#include "store/history.h"
#include "store/store.h"

/* The newest live version may be a canary, and then the next is the stable one. */
#define VERSIONS_IN_FORCE 2

typedef struct Entry
{
	StatsxCachedTable table;
	dlist_node recency;
	uint64 last_pin; /* the outermost pin under which it was last used */
	Size size;		 /* as last measured */
	bool collectable;
} Entry;

typedef struct Slot
{
	uint64 key;
	Entry *entry;
	char status;
} Slot;

#define SH_PREFIX slots
#define SH_ELEMENT_TYPE Slot
#define SH_KEY_TYPE uint64
#define SH_KEY key
#define SH_HASH_KEY(table, key) murmurhash32((uint32) (key))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"
#include "store/pending_version.h"

static MemoryContext cache_context;
static slots_hash *by_key;
static dlist_head entries = DLIST_STATIC_INIT(entries); /* most recently used first */
static MemoryContext discarded; /* parent of what waits for the last pin to go */
static Size total_size;
static int pins;
static uint64 current_pin;

uint64 statsx_cache_discards;

void
statsx_cache_discard(MemoryContext context)
{
	MemoryContextSetParent(context, discarded);
}

static void
discard(Entry *entry)
{
	slots_delete(by_key, STATSX_STATS_KEY(entry->table.relid, entry->table.inherited));
	dlist_delete(&entry->recency);
	total_size -= entry->size;
	if (entry->table.scope.pins != NULL)
		entry->table.scope.pins->closed = true;
	statsx_cache_discards++;
	statsx_cache_discard(entry->table.context);
}

static void
free_discarded(void)
{
	if (pins == 0 && discarded != NULL)
		MemoryContextDeleteChildren(discarded);
}

static void
discard_key(Oid relid, bool inherited)
{
	const Slot *slot = slots_lookup(by_key, STATSX_STATS_KEY(relid, inherited));

	if (slot != NULL)
		discard(slot->entry);
}

static void
invalidate(Datum arg, Oid relid)
{
	bool affects_all = statsx_catalog_invalidate(relid) || statsx_type_invalidate(relid);

	if (by_key == NULL)
		return;
	if (!affects_all)
	{
		discard_key(relid, false);
		discard_key(relid, true);
	}
	else
		while (!dlist_is_empty(&entries))
			discard(dlist_head_element(Entry, recency, &entries));
	free_discarded();
}

void
statsx_cache_init(void)
{
	CacheRegisterRelcacheCallback(invalidate, (Datum) 0);
}

/* Only the entries that were used under this pin can have grown, and they are at the front. */
static inline void
measure_recent(void)
{
	dlist_iter iter;

	dlist_foreach(iter, &entries)
	{
		Entry *entry = dlist_container(Entry, recency, iter.cur);

		if (entry->last_pin != current_pin)
			break;
		total_size -= entry->size;
		entry->size = MemoryContextMemAllocated(entry->table.context, true);
		total_size += entry->size;
	}
}

void
statsx_cache_pin(void)
{
	if (pins++ == 0)
		current_pin++;
}

void
statsx_cache_unpin(void)
{
	if (--pins > 0)
		return;
	statsx_pins_release_all();
	measure_recent();
	while (total_size > (Size) statsx_settings.cache_size_kb * 1024)
		discard(dlist_tail_element(Entry, recency, &entries));
	free_discarded();
}

/* Reads in the caller's context, so that the entry holds nothing but the result. */
static void
fill(StatsxCachedTable *table)
{
	const StatsxTableHeaders *stored = statsx_shared_headers(table->relid, table->inherited);
	const StatsxHeader *pending;
	ListCell *cell;
	MemoryContext caller;

	table->config.canary_window = STATSX_DEFAULT_WINDOW;
	table->readable = stored != NULL;
	if (stored == NULL)
		return;
	table->config = stored->config;

	/* What Citus plans on its empty heap it throws away, and the shards have their own versions. */
	table->of_extension = statsx_is_distributed(table->relid);
	if (table->of_extension)
		return;
	caller = MemoryContextSwitchTo(table->context);
	foreach(cell, stored->headers)
		if (((StatsxHeader *) lfirst(cell))->status == STATSX_LIVE &&
			list_length(table->headers) < VERSIONS_IN_FORCE)
			table->headers = lappend(table->headers, statsx_header_copy(lfirst(cell)));
	pending = statsx_first_pending(stored->headers);
	table->pending = pending ? statsx_header_copy(pending) : NULL;
	MemoryContextSwitchTo(caller);
	table->of_extension = table->headers == NIL && statsx_is_extension_table(table->relid);
}

static StatsxScope
table_scope(const StatsxCachedTable *table)
{
	bool temporary = statsx_is_temporary(table->relid);
	MemoryContext caller = MemoryContextSwitchTo(table->context);
	StatsxPins *table_pins = temporary ? NULL : statsx_pins_create(table->relid, 0);

	MemoryContextSwitchTo(caller);
	return (StatsxScope){table_pins,
						 statsx_hash_combine(statsx_installation_oid(), table->inherited)};
}

/* The entry is linked in before it is filled, so that an invalidation meanwhile is not missed. */
static Entry *
create_entry(Oid relid, bool inherited)
{
	MemoryContext context =
		AllocSetContextCreate(cache_context, "statsx table", ALLOCSET_SMALL_SIZES);
	Entry *entry = MemoryContextAllocZero(context, sizeof(Entry));
	bool found;

	entry->table = (StatsxCachedTable){.relid = relid, .inherited = inherited, .context = context};
	entry->table.scope = table_scope(&entry->table);
	entry->last_pin = current_pin;
	slots_insert(by_key, STATSX_STATS_KEY(relid, inherited), &found)->entry = entry;
	dlist_push_head(&entries, &entry->recency);
	entry->collectable = statsx_is_collectable(relid);
	fill(&entry->table);
	return entry;
}

bool
statsx_cache_is_collectable(Oid relid, bool inherited)
{
	const Slot *slot = by_key ? slots_lookup(by_key, STATSX_STATS_KEY(relid, inherited)) : NULL;

	return (slot != NULL && slot->entry->collectable) || statsx_is_collectable(relid);
}

StatsxCachedTable *
statsx_cache_lookup(Oid relid, bool inherited)
{
	const Slot *slot;

	Assert(pins > 0);
	if (by_key == NULL)
	{
		cache_context =
			AllocSetContextCreate(CacheMemoryContext, "statsx cache", ALLOCSET_SMALL_SIZES);
		discarded = AllocSetContextCreate(cache_context, "statsx discarded", ALLOCSET_SMALL_SIZES);
		by_key = slots_create(cache_context, 32, NULL);
	}
	slot = slots_lookup(by_key, STATSX_STATS_KEY(relid, inherited));
	if (slot != NULL && slot->entry->table.readable &&
		statsx_pins_renew(slot->entry->table.scope.pins))
	{
		slot->entry->last_pin = current_pin;
		dlist_move_head(&entries, &slot->entry->recency);
		return &slot->entry->table;
	}
	if (slot != NULL)
		discard(slot->entry);
	return &create_entry(relid, inherited)->table;
}

const StatsxHeader *
statsx_cache_header_as_of(StatsxCachedTable *table, TimestampTz moment)
{
	const StatsxHeader *header;
	MemoryContext caller;
	const StatsxTableHeaders *stored;

	if (table->as_of == moment)
		return table->header_as_of;
	stored = statsx_shared_headers(table->relid, table->inherited);
	if (stored == NULL)
		return NULL;
	header = statsx_planned_with(stored->headers, moment);
	caller = MemoryContextSwitchTo(table->context);
	table->header_as_of = header ? statsx_header_copy(header) : NULL;
	table->as_of = moment;
	MemoryContextSwitchTo(caller);
	return table->header_as_of;
}

StatsxVersion *
statsx_cache_version(StatsxCachedTable *table, const StatsxHeader *header)
{
	StatsxVersion *version;
	MemoryContext caller;
	ListCell *cell;

	if (header == NULL)
		return NULL;
	foreach(cell, table->versions)
		if (((StatsxVersion *) lfirst(cell))->header.id == header->id)
			return lfirst(cell);
	caller = MemoryContextSwitchTo(table->context);
	version = statsx_version_open(header);
	version->nowait = true;
	if (TransactionIdIsValid(header->revision))
		version->scope =
			statsx_subscope(statsx_subscope(table->scope, header->id),
							statsx_hash_combine(header->collected_at, header->revision));
	table->versions = lappend(table->versions, version);
	MemoryContextSwitchTo(caller);
	return version;
}
