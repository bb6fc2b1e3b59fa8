#include "simulator/memory/space.h"

#include <string.h>

#include "simulator/ptx/arena.h"

enum { KEPT_FREED = 4096, FIRST_CAPACITY = 64 };

#define LOAD(object) atomic_load_explicit(&(object), memory_order_acquire)
#define STORE(object, value) atomic_store_explicit(&(object), (value), memory_order_release)

/* How many entries start at or before the address. */
static size_t count_up_to(SpaceEntry *entries, size_t count, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (LOAD(entries[middle].base) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static uint64_t end_of(const Record *record)
{
    return record->allocation.base + record->allocation.size;
}

/* UINT64_MAX if the address is out of reach. */
static uint64_t distance_to(const Record *record, uint64_t address)
{
    if (record == NULL)
        return UINT64_MAX;
    uint64_t distance = address < record->allocation.base ? record->allocation.base - address
                        : address < end_of(record)        ? 0
                                                          : address - end_of(record) + 1;
    return distance <= record->reach ? distance : UINT64_MAX;
}

static Record *search(Space *space, uint64_t address)
{
    /* The count is read first, since an array is published before the count outgrows the last. */
    size_t count = LOAD(space->count);
    SpaceEntry *entries = LOAD(space->entries);
    size_t index = count_up_to(entries, count, address);
    Record *below = index > 0 ? LOAD(entries[index - 1].record) : NULL;
    Record *above = index < count ? LOAD(entries[index].record) : NULL;
    uint64_t down = distance_to(below, address);
    uint64_t up = distance_to(above, address);
    return up < down ? above : down != UINT64_MAX ? below : NULL;
}

Record *space_near(Space *space, uint64_t address)
{
    for (;;) {
        unsigned version = LOAD(space->version);
        Record *record = search(space, address);
        atomic_thread_fence(memory_order_acquire);
        if (version % 2 == 0 && version == LOAD(space->version))
            return record;
    }
}

/* Call before and after a change. A search that overlaps it is then made again. */
static void mark_change(Space *space)
{
    STORE(space->version, LOAD(space->version) + 1);
    atomic_thread_fence(memory_order_release);
}

static void set_entry(SpaceEntry *entry, Record *record)
{
    STORE(entry->base, record->allocation.base);
    STORE(entry->record, record);
}

/* Forgets what was freed, but for the latest `kept`. */
static void forget_freed(Space *space, uint64_t kept)
{
    mark_change(space);
    size_t count = 0;
    for (size_t i = 0; i < space->count; i++) {
        Record *record = space->entries[i].record;
        if (record->allocation.is_freed && space->frees - record->free_number >= kept) {
            record->next_unused = space->unused;
            space->unused = record;
        } else {
            set_entry(&space->entries[count++], record);
        }
    }
    STORE(space->count, count);
    mark_change(space);
}

/* The last allocation that overlaps the range, or NULL. */
static Record *last_within(Space *space, uint64_t start, uint64_t end)
{
    size_t index = count_up_to(space->entries, space->count, end - 1);
    Record *record = index > 0 ? space->entries[index - 1].record : NULL;
    return record != NULL && end_of(record) > start ? record : NULL;
}

static uint64_t choose_from(Space *space, uint64_t start, uint64_t size, uint64_t alignment,
                            uint64_t margin)
{
    for (;;) {
        uint64_t base = (start + margin + alignment - 1) / alignment * alignment;
        uint64_t end = base + size + margin;
        if (end > space->end)
            return 0;
        const Record *obstacle = last_within(space, start, end);
        if (obstacle == NULL) {
            space->cursor = end;
            return base;
        }
        start = end_of(obstacle) + margin;
    }
}

uint64_t space_choose(Space *space, uint64_t size, uint64_t alignment, uint64_t margin)
{
    space->placed++;
    uint64_t start = space->cursor != 0 ? space->cursor : space->first;
    uint64_t base = choose_from(space, start, size, alignment, margin);
    if (base != 0)
        return base;
    forget_freed(space, 0);
    return choose_from(space, space->first, size, alignment, margin);
}

/* The old array is kept, since a search may still be reading it. */
static void grow(Space *space)
{
    space->capacity = space->capacity > 0 ? 2 * space->capacity : FIRST_CAPACITY;
    SpaceEntry *entries = must_allocate(space->capacity, sizeof *entries);
    for (size_t i = 0; i < space->count; i++)
        set_entry(&entries[i], space->entries[i].record);
    space->outgrown[__builtin_ctzll(space->capacity)] = space->entries;
    STORE(space->entries, entries);
}

static Record *new_record(Space *space)
{
    Record *record = space->unused;
    if (record == NULL)
        return must_allocate(1, sizeof *record);
    space->unused = record->next_unused;
    memset(record, 0, sizeof *record);
    return record;
}

Record *space_add(Space *space, uint64_t base, uint64_t size, uint64_t reach)
{
    for (Record *obstacle; (obstacle = last_within(space, base, base + size)) != NULL;) {
        if (!obstacle->allocation.is_freed)
            return NULL;
        space_forget(space, obstacle);
    }
    if (space->count == space->capacity)
        grow(space);
    Record *record = new_record(space);
    record->allocation.base = base;
    record->allocation.size = size;
    record->reach = reach;

    mark_change(space);
    size_t index = space->count;
    for (; index > 0 && space->entries[index - 1].base > base; index--)
        set_entry(&space->entries[index], space->entries[index - 1].record);
    set_entry(&space->entries[index], record);
    STORE(space->count, space->count + 1);
    mark_change(space);
    space->live++;
    return record;
}

void space_mark_freed(Space *space, Record *record)
{
    record->allocation.is_freed = true;
    record->free_number = ++space->frees;
    space->live--;
    if (space->count - space->live > 2 * (uint64_t)KEPT_FREED + space->live)
        forget_freed(space, KEPT_FREED);
}

void space_forget(Space *space, Record *record)
{
    mark_change(space);
    size_t index = count_up_to(space->entries, space->count, record->allocation.base);
    for (; index < space->count; index++)
        set_entry(&space->entries[index - 1], space->entries[index].record);
    STORE(space->count, space->count - 1);
    mark_change(space);
    record->next_unused = space->unused;
    space->unused = record;
}
