/*
 * A range of addresses and its allocations, in order. One thread at a time may change it, while any
 * number search it without a lock.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "simulator/memory/allocation.h"

/* These are recycled and never freed, so a pointer to one is always safe to follow. */
typedef struct Record {
    Allocation allocation;
    uint64_t reach;       /* how far outside it an address still counts as near */
    uint64_t free_number; /* the space's count of frees when it was freed */
    void *storage;        /* what `bytes` is part of */
    size_t mapped_size;   /* of the storage; 0 if that came from malloc() */
    struct Record *next_unused;
} Record;

typedef struct {
    _Atomic uint64_t base;
    Record *_Atomic record;
} SpaceEntry;

typedef struct {
    uint64_t first, end;     /* where new addresses are chosen; the rest starts as zeros */
    uint64_t cursor, placed; /* where the last one ended, and how many there have been */
    uint64_t live, frees;

    atomic_uint version; /* odd during a change */
    SpaceEntry *_Atomic entries;
    atomic_size_t count;
    size_t capacity;
    SpaceEntry *outgrown[64]; /* by the logarithm of the capacity that replaced each */
    Record *unused;
} Space;

/* Chooses an address that has `margin` unused bytes on each side. 0 if there is none. */
uint64_t space_choose(Space *space, uint64_t size, uint64_t alignment, uint64_t margin);
/* Forgets any freed allocation in the way. NULL if a live one is in the way. */
Record *space_add(Space *space, uint64_t base, uint64_t size, uint64_t reach);
/* The record stays until many more have been freed. */
void space_mark_freed(Space *space, Record *record);
void space_forget(Space *space, Record *record);

/* The allocation that holds the address, or else the nearest that has it within reach. */
Record *space_near(Space *space, uint64_t address);
