/*
 * shared_cache.c
 *    Allocates, finds, pins and evicts the items of the shared cache.
 *
 * Memory comes from a FreePageManager in runs of pages, each named by its first.
 * A run holds one item, or a single page several small ones, which are mostly of
 * one table.  A clock evicts whole runs in the order of their addresses, so that
 * what it frees joins up.  One LWLock covers the allocator and the hash chains.
 * It is not held while an item is filled, nor taken to use one again.
 *
 * Pins are hazard pointers (Michael, 2004): bits in an array that only its own
 * backend writes, so that planning dirties no cache line of another.  A backend
 * sets a run's bit and then checks its serial number, and eviction clears the
 * number and then checks everyone's bits.  One of the two must notice the other.
 * Nothing else records who uses an item, so clearing a backend's bits undoes all
 * that it did, an item that it had half filled included.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "utils/freepage.h"
#include "utils/memdebug.h"

#include "common/settings.h"
#include "common/shared_cache.h"
#include "common/shmem.h"
#include "compat.h"
#include "sketch/hash.h"

/* Runs whose numbers differ by a multiple of this share a pin. */
#define PIN_BITS 16384
#define PIN_WORDS (PIN_BITS / 32)

/* The clock gives up after this many runs, which bounds the time that the lock is held. */
#define MAX_SWEEP 1024

/* One item may not push out more than this share of the others. */
#define MAX_ITEM_SHARE 4

/* The first page holds the FreePageManager. */
#define NO_PAGE 0

/* Items are aligned to this many bytes, and a link is an item's offset in such units. */
#define ITEM_UNIT 64
#define NO_ITEM 0
#define CHAINS_PER_PAGE 4

typedef struct ItemKey
{
	Oid database;
	Oid relid;
	uint64 scope;
	uint64 key;
} ItemKey;

typedef struct CacheItem
{
	ItemKey key;
	uint32 next; /* in its hash chain */
	uint32 size; /* with this header, and aligned */
	bool published;
	uint64 data[FLEXIBLE_ARRAY_MEMBER];
} CacheItem;

/* There is one for each page, and that of a run's first page describes the run. */
typedef struct Slot
{
	pg_atomic_uint64 serial; /* never used twice; 0 unless an item of the run is published */
	uint32 npages;			 /* 0 if no run starts here */
	uint32 filled;			 /* bytes */
	uint32 group;
	bool used;						/* since the clock passed; written without the lock */
	uint32 chains[CHAINS_PER_PAGE]; /* a part of the hash table, and nothing to do with the run */
} Slot;

typedef struct RunRef
{
	uint64 serial;
	uint32 page;
} RunRef;

typedef struct Control
{
	pg_atomic_uint64 changes; /* rises when a serial number or a mark of use is cleared */
	uint32 hand;
	uint32 open_page; /* where small items go, if it has room */
	uint32 end;		  /* no page from here on has ever been used */
	uint64 last_serial;
	int nbackends; /* none from this number on has ever pinned an item */
	StatsxCacheUsage usage;
	pg_atomic_uint64 hits;
	pg_atomic_uint64 misses;
	Slot slots[FLEXIBLE_ARRAY_MEMBER];
} Control;

typedef struct PinBits
{
	volatile uint32 words[PIN_WORDS];
} PinBits;

static uint32 npages;
static Control *control;
static char *pages;
static PinBits *all_pins;
static LWLock *lock;

static PinBits *my_pins;
static int first_pinned_word = PIN_WORDS;
static int last_pinned_word = -1;
static uint64 epoch;	/* counts releases */
static bool found_full; /* since the last one, so another sweep would be in vain too */

static inline CacheItem *
item_at(uint32 page, uint32 offset)
{
	return (CacheItem *) (pages + (Size) page * FPM_PAGE_SIZE + offset);
}

static inline CacheItem *
linked_item(uint32 link)
{
	return (CacheItem *) (pages + (Size) link * ITEM_UNIT);
}

static inline uint32
run_of(const CacheItem *item)
{
	return (uint32) (((const char *) item - pages) / FPM_PAGE_SIZE);
}

static inline FreePageManager *
free_pages(void)
{
	return (FreePageManager *) pages;
}

static inline void
pin(uint32 page)
{
	int word = (int) (page / 32 % PIN_WORDS);

	my_pins->words[word] |= 1U << page % 32;
	first_pinned_word = Min(first_pinned_word, word);
	last_pinned_word = Max(last_pinned_word, word);
}

static bool
is_pinned(uint32 page)
{
	for (int backend = 0; backend < control->nbackends; backend++)
		if (all_pins[backend].words[page / 32 % PIN_WORDS] & 1U << page % 32)
			return true;
	return false;
}

void
statsx_pins_release_all(void)
{
	epoch++;
	found_full = false;
	if (last_pinned_word < 0)
		return;
	pg_memory_barrier();
	memset(unvolatize(uint32 *, &my_pins->words[first_pinned_word]), 0,
		   (last_pinned_word - first_pinned_word + 1) * sizeof(uint32));
	first_pinned_word = PIN_WORDS;
	last_pinned_word = -1;
}

static void
release_at_exit(int code, Datum arg)
{
	statsx_pins_release_all();
}

static bool
attach(void)
{
	if (my_pins != NULL)
		return true;
	if (npages == 0 || MyProc == NULL || statsx_proc_number() >= MaxBackends)
		return false;
	on_shmem_exit(release_at_exit, (Datum) 0);
	LWLockAcquire(lock, LW_EXCLUSIVE);
	control->nbackends = Max(control->nbackends, statsx_proc_number() + 1);
	LWLockRelease(lock);
	my_pins = &all_pins[statsx_proc_number()];
	return true;
}

StatsxPins *
statsx_pins_create(Oid relid, uint32 group)
{
	StatsxPins *pins;

	if (!attach())
		return NULL;
	pins = palloc(sizeof(StatsxPins));
	*pins = (StatsxPins){.relid = relid, .group = group, .epoch = epoch, .capacity = 4};
	pins->checked = pg_atomic_read_u64(&control->changes);
	pins->refs = palloc(pins->capacity * sizeof(RunRef));
	return pins;
}

static bool
check_and_mark(const StatsxPins *pins)
{
	for (int i = 0; i < pins->count; i++)
	{
		Slot *slot = &control->slots[pins->refs[i].page];

		if (pg_atomic_read_u64(&slot->serial) != pins->refs[i].serial)
			return false;
		if (!slot->used)
			slot->used = true;
	}
	return true;
}

bool
statsx_pins_renew(StatsxPins *pins)
{
	uint64 changes;

	if (pins == NULL || pins->epoch == epoch)
		return true;
	for (int i = 0; i < pins->count; i++)
		pin(pins->refs[i].page);
	pg_memory_barrier();
	changes = pg_atomic_read_u64(&control->changes);
	pg_read_barrier();
	if (changes != pins->checked && !check_and_mark(pins))
		return false;
	pins->checked = changes;
	pins->epoch = epoch;
	return true;
}

/* Call before taking the lock. */
static void
make_room_for_ref(StatsxPins *pins)
{
	if (pins->count < pins->capacity)
		return;
	pins->refs = repalloc(pins->refs, 2 * sizeof(RunRef) * pins->capacity);
	pins->capacity *= 2;
}

static void *
use_item(StatsxPins *pins, CacheItem *item)
{
	uint32 page = run_of(item);
	Slot *slot = &control->slots[page];

	pin(page);
	slot->used = true;
	if (pins->count == 0 || pins->refs[pins->count - 1].page != page)
		pins->refs[pins->count++] = (RunRef){pg_atomic_read_u64(&slot->serial), page};
	return item->data;
}

StatsxScope
statsx_subscope(StatsxScope scope, uint64 key)
{
	return (StatsxScope){scope.pins, statsx_hash_combine(scope.id, key)};
}

static ItemKey
item_key(StatsxScope scope, uint64 key)
{
	return (ItemKey){MyDatabaseId, scope.pins->relid, scope.id, key};
}

/* The link that leads to the item of that key, or else the last of its chain. */
static uint32 *
find_link(const ItemKey *key)
{
	uint64 hash = statsx_hash_bytes(key, sizeof(ItemKey));
	uint32 *link = &control->slots[hash / CHAINS_PER_PAGE % npages].chains[hash % CHAINS_PER_PAGE];

	while (*link != NO_ITEM && memcmp(&linked_item(*link)->key, key, sizeof(ItemKey)) != 0)
		link = &linked_item(*link)->next;
	return link;
}

void *
statsx_shared_find(StatsxScope scope, uint64 key)
{
	void *data = NULL;
	ItemKey wanted;
	uint32 link;

	if (scope.pins == NULL)
		return NULL;
	wanted = item_key(scope, key);
	make_room_for_ref(scope.pins);
	LWLockAcquire(lock, LW_SHARED);
	link = *find_link(&wanted);
	if (link != NO_ITEM)
		data = use_item(scope.pins, linked_item(link));
	LWLockRelease(lock);
	pg_atomic_fetch_add_u64(data != NULL ? &control->hits : &control->misses, 1);
	return data;
}

static void
free_run(uint32 page)
{
	uint32 count = control->slots[page].npages;

	control->slots[page].npages = 0;
	control->usage.used -= (int64) count * FPM_PAGE_SIZE;
#ifdef CLOBBER_FREED_MEMORY
	wipe_mem(item_at(page, 0), (Size) count * FPM_PAGE_SIZE);
#endif
	FreePageManagerPut(free_pages(), page, count);
}

static inline bool
is_published(uint32 page)
{
	return pg_atomic_read_u64(&control->slots[page].serial) != 0;
}

/* This is a full barrier too. */
static inline void
note_change(void)
{
	pg_atomic_fetch_add_u64(&control->changes, 1);
}

/* A run that is pinned can only be hidden, and a later sweep frees it.  Returns its items. */
static int
remove_run(uint32 page)
{
	Slot *slot = &control->slots[page];
	int count = 0;

	for (uint32 offset = 0; offset < slot->filled; offset += item_at(page, offset)->size)
	{
		CacheItem *item = item_at(page, offset);

		if (!item->published)
			continue;
		*find_link(&item->key) = item->next;
		item->published = false;
		count++;
	}
	control->usage.items -= count;
	if (control->open_page == page)
		control->open_page = NO_PAGE;
	pg_atomic_write_u64(&slot->serial, 0);
	note_change();
	if (!is_pinned(page))
		free_run(page);
	return count;
}

/* There must be a run. */
static void
advance_clock(void)
{
	uint32 page = control->hand;

	while (control->slots[page].npages == 0)
		page = (page + 1) % npages;
	control->hand = (page + control->slots[page].npages) % npages;
	if (is_published(page) && control->slots[page].used)
	{
		control->slots[page].used = false;
		note_change();
	}
	else if (!is_pinned(page))
		control->usage.evictions += remove_run(page);
}

static uint32
allocate_run(uint32 count, uint32 group)
{
	int steps = found_full ? 0 : (int) Min(2 * npages, MAX_SWEEP);
	Size first;

	while (!FreePageManagerGet(free_pages(), count, &first))
	{
		if (steps-- == 0 || control->usage.used == 0)
		{
			found_full = true;
			return NO_PAGE;
		}
		advance_clock();
	}
	control->slots[first].npages = count;
	control->slots[first].filled = 0;
	control->slots[first].group = group;
	control->end = Max(control->end, (uint32) first + count);
	control->usage.used += (int64) count * FPM_PAGE_SIZE;
	return (uint32) first;
}

static uint32
room_in_open_page(void)
{
	return control->open_page != NO_PAGE ?
			   FPM_PAGE_SIZE - control->slots[control->open_page].filled :
			   0;
}

/* An item of a group has a run to itself, so that it can go with the group. */
static CacheItem *
allocate_item(uint32 size, uint32 group)
{
	uint32 page = control->open_page;
	CacheItem *item;

	if (group != 0 || size > room_in_open_page())
	{
		page = allocate_run(fpm_size_to_pages(size), group);
		if (page == NO_PAGE)
			return NULL;
		if (group == 0 && size + room_in_open_page() < FPM_PAGE_SIZE)
			control->open_page = page;
	}
	pin(page);
	item = item_at(page, control->slots[page].filled);
	*item = (CacheItem){.size = size};
	control->slots[page].filled += size;
	return item;
}

void *
statsx_shared_reserve(StatsxScope scope, Size size)
{
	CacheItem *item = NULL;

	if (scope.pins == NULL || scope.pins->closed)
		return NULL;
	size = TYPEALIGN(ITEM_UNIT, offsetof(CacheItem, data) + size);
	LWLockAcquire(lock, LW_EXCLUSIVE);
	if (fpm_size_to_pages(size) <= npages / MAX_ITEM_SHARE)
		item = allocate_item((uint32) size, scope.pins->group);
	control->usage.overflows += item == NULL;
	LWLockRelease(lock);
	return item != NULL ? item->data : NULL;
}

/* This also frees what was pinned when it was removed, as the last group probably was. */
static void
retire_group(uint32 group)
{
	for (uint32 page = 0; page < control->end;)
	{
		const Slot *slot = &control->slots[page];
		uint32 next = page + Max(slot->npages, 1);

		if (slot->npages > 0 && (slot->group == group || !is_published(page)))
			remove_run(page);
		page = next;
	}
}

static void
link_item(uint32 *link, CacheItem *item)
{
	*link = (uint32) (((char *) item - pages) / ITEM_UNIT);
	item->published = true;
	control->usage.items++;
	if (!is_published(run_of(item)))
		pg_atomic_write_u64(&control->slots[run_of(item)].serial, ++control->last_serial);
}

void *
statsx_shared_publish(StatsxScope scope, uint64 key, void *data)
{
	CacheItem *item = (CacheItem *) ((char *) data - offsetof(CacheItem, data));
	uint32 *link;
	uint32 group;

	item->key = item_key(scope, key);
	make_room_for_ref(scope.pins);
	LWLockAcquire(lock, LW_EXCLUSIVE);
	link = find_link(&item->key);
	group = *link != NO_ITEM ? control->slots[run_of(linked_item(*link))].group : 0;
	if (group != 0 && group != scope.pins->group)
	{
		retire_group(group);
		link = find_link(&item->key);
	}
	if (*link == NO_ITEM)
		link_item(link, item);
	else if (item->size > FPM_PAGE_SIZE)
		free_run(run_of(item));
	data = use_item(scope.pins, linked_item(*link));
	LWLockRelease(lock);
	return data;
}

StatsxCacheUsage
statsx_shared_cache_usage(void)
{
	StatsxCacheUsage usage;

	LWLockAcquire(lock, LW_SHARED);
	usage = control->usage;
	LWLockRelease(lock);
	usage.hits = (int64) pg_atomic_read_u64(&control->hits);
	usage.misses = (int64) pg_atomic_read_u64(&control->misses);
	return usage;
}

static void
init_control(void)
{
	control->usage.size = (int64) npages * FPM_PAGE_SIZE;
	pg_atomic_init_u64(&control->changes, 0);
	pg_atomic_init_u64(&control->hits, 0);
	pg_atomic_init_u64(&control->misses, 0);
	for (uint32 page = 0; page < npages; page++)
		pg_atomic_init_u64(&control->slots[page].serial, 0);
}

static void
init_pages(void)
{
	StaticAssertStmt(sizeof(FreePageManager) <= FPM_PAGE_SIZE, "the manager must fit its page");
	FreePageManagerInitialize(free_pages(), pages);
	FreePageManagerPut(free_pages(), 1, npages - 1);
}

void
statsx_shared_cache_init(void)
{
	npages = (uint32) statsx_settings.shared_cache_size_mb * (1024 * 1024 / FPM_PAGE_SIZE);
	statsx_shmem_register(
		(StatsxShmemArea){.name = "statsx cache",
						  .size = offsetof(Control, slots) + npages * sizeof(Slot),
						  .address = (void **) &control,
						  .nlocks = 1,
						  .lock = &lock,
						  .init = init_control});
	if (npages == 0)
		return;
	statsx_shmem_register((StatsxShmemArea){.name = "statsx cache pins",
											.size_per_backend = sizeof(PinBits),
											.address = (void **) &all_pins});
	statsx_shmem_register((StatsxShmemArea){.name = "statsx cache pages",
											.size = (Size) npages * FPM_PAGE_SIZE,
											.address = (void **) &pages,
											.unzeroed = true,
											.init = init_pages});
}
