/* Memory that is allocated and freed in stream order. A pool only keeps count of it. */
#include <stdlib.h>
#include <string.h>

#include "simulator/api/queue.h"
#include "simulator/ptx/arena.h"

typedef enum {
    FIRST_SWITCH = 1, /* three ints that say when memory may be used again */
    RELEASE_THRESHOLD = 4,
    RESERVED_NOW,
    RESERVED_MOST,
    USED_NOW,
    USED_MOST,
    ATTRIBUTE_END,
} PoolAttribute;

enum { PINNED_TYPE = 1, READ_AND_WRITE = 3 };

typedef struct {
    uint64_t values[ATTRIBUTE_END];
    uint64_t limit; /* or 0 */
} Pool;

typedef struct {
    int type, handle_types;
    Location location;
    void *security;
    size_t limit;
} PoolProperties;

typedef struct {
    Work work;
    Allocation *allocation;
} Freeing;

static Handle default_pool, chosen_pool;

static Handle new_pool(uint64_t limit)
{
    Pool *pool = must_allocate(1, sizeof *pool);
    for (int i = FIRST_SWITCH; i < RELEASE_THRESHOLD; i++)
        pool->values[i] = 1;
    pool->limit = limit;
    return handle_new(HANDLE_POOL, pool);
}

static Handle the_default_pool(void)
{
    if (handle_object(HANDLE_POOL, default_pool) == NULL)
        default_pool = new_pool(0);
    return default_pool;
}

static Handle current_pool(void)
{
    return handle_object(HANDLE_POOL, chosen_pool) != NULL ? chosen_pool : the_default_pool();
}

static Error find(Handle handle, Pool **pool)
{
    *pool = handle_object(HANDLE_POOL, handle);
    return *pool != NULL ? cudaSuccess : cudaErrorInvalidValue;
}

static void count_use(Handle handle, uint64_t change)
{
    Pool *pool = handle_object(HANDLE_POOL, handle);
    if (pool == NULL)
        return;
    uint64_t *values = pool->values;
    values[RESERVED_NOW] = values[USED_NOW] += change;
    if (values[USED_NOW] > values[USED_MOST])
        values[USED_MOST] = values[USED_NOW];
    if (values[RESERVED_NOW] > values[RESERVED_MOST])
        values[RESERVED_MOST] = values[RESERVED_NOW];
}

void pools_note_free(const Allocation *allocation)
{
    if (!allocation->is_being_freed)
        count_use(allocation->pool, -allocation->size);
}

void pools_reset(void)
{
    handles_close_all(HANDLE_POOL, free);
}

static Error allocate_from(Handle handle, void **pointer, size_t size, Handle stream_handle)
{
    Pool *pool;
    Stream *stream;
    RETURN_IF_FAILED(find(handle, &pool));
    RETURN_IF_FAILED(stream_find(stream_handle, &stream));
    if (pool->limit != 0 && size > pool->limit - pool->values[USED_NOW])
        return cudaErrorMemoryAllocation;
    RETURN_IF_FAILED(allocate(REGION_DEVICE, pointer, size));
    if (size > 0)
        allocation_starting_at(*pointer)->pool = handle;
    count_use(handle, size);
    return cudaSuccess;
}

static Error run_free(Work *work)
{
    release(((Freeing *)work)->allocation);
    return cudaSuccess;
}

static Error free_in_order(const void *pointer, Handle stream_handle)
{
    Stream *stream;
    RETURN_IF_FAILED(stream_find(stream_handle, &stream));
    if (pointer == NULL)
        return cudaSuccess;
    Allocation *allocation = allocation_starting_at(pointer);
    if (allocation == NULL || allocation->region != REGION_DEVICE)
        return cudaErrorInvalidValue;
    pools_note_free(allocation);
    allocation->is_being_freed = true;
    Freeing *freeing = must_allocate(1, sizeof *freeing);
    *freeing = (Freeing){{.kind = WORK_MARKER, .run = run_free}, allocation};
    return queue_submit(stream, &freeing->work);
}

static Error check_location(const Location *location)
{
    if (location == NULL || location->type == LOCATION_NONE)
        return cudaErrorInvalidValue;
    return location->type == LOCATION_DEVICE ? device_check(location->id)
                                             : refuse("pools of host memory");
}

static Error create(Handle *handle, const PoolProperties *properties)
{
    RETURN_IF_FAILED(check_location(properties != NULL ? &properties->location : NULL));
    if (properties->type != PINNED_TYPE)
        return properties->type == 0 ? cudaErrorInvalidValue : refuse("pools of managed memory");
    return ANSWER(handle, new_pool(properties->limit));
}

static Error destroy(Handle handle)
{
    Pool *pool;
    RETURN_IF_FAILED(find(handle != default_pool ? handle : 0, &pool));
    handle_close(handle);
    free(pool);
    return cudaSuccess;
}

static Error access_attribute(Handle handle, int attribute, void *value, bool is_setting)
{
    Pool *pool;
    RETURN_IF_FAILED(find(handle, &pool));
    if (value == NULL || attribute < FIRST_SWITCH || attribute >= ATTRIBUTE_END ||
        (is_setting && (attribute == RESERVED_NOW || attribute == USED_NOW)))
        return cudaErrorInvalidValue;
    uint64_t *own = &pool->values[attribute];
    memcpy(is_setting ? own : value, is_setting ? value : own,
           attribute < RELEASE_THRESHOLD ? sizeof(int) : sizeof *own);
    return cudaSuccess;
}

static Error check_pool(Handle handle)
{
    Pool *pool;
    return find(handle, &pool);
}

static Error choose_pool(int device, Handle handle)
{
    RETURN_IF_FAILED(device_check(device));
    RETURN_IF_FAILED(check_pool(handle));
    chosen_pool = handle;
    return cudaSuccess;
}

static Error get_pool(Handle *answer, int device, Handle handle)
{
    RETURN_IF_FAILED(device_check(device));
    return ANSWER(answer, handle);
}

static Error get_access(int *flags, Handle handle, const Location *location)
{
    RETURN_IF_FAILED(check_pool(handle));
    RETURN_IF_FAILED(check_location(location));
    return ANSWER(flags, READ_AND_WRITE);
}

STREAM_CALL(cudaMallocAsync, (void **pointer, size_t size, Handle stream),
            allocate_from(current_pool(), pointer, size, stream));
STREAM_CALL(cudaMallocFromPoolAsync, (void **pointer, size_t size, Handle pool, Handle stream),
            allocate_from(pool, pointer, size, stream));
STREAM_CALL(cudaFreeAsync, (void *pointer, Handle stream), free_in_order(pointer, stream));

CALL(cudaMemPoolCreate, (Handle * pool, const PoolProperties *properties),
     create(pool, properties));
CALL(cudaMemPoolDestroy, (Handle pool), destroy(pool));
CALL(cudaMemPoolGetAttribute, (Handle pool, int attribute, void *value),
     access_attribute(pool, attribute, value, false));
CALL(cudaMemPoolSetAttribute, (Handle pool, int attribute, void *value),
     access_attribute(pool, attribute, value, true));
CALL(cudaMemPoolGetAccess, (int *flags, Handle pool, const Location *location),
     get_access(flags, pool, location));
/* A pool holds no spare memory. */
CALL(cudaMemPoolTrimTo, (Handle pool), check_pool(pool));
CALL(cudaDeviceGetDefaultMemPool, (Handle * pool, int device),
     get_pool(pool, device, the_default_pool()));
CALL(cudaDeviceGetMemPool, (Handle * pool, int device), get_pool(pool, device, current_pool()));
CALL(cudaDeviceSetMemPool, (int device, Handle pool), choose_pool(device, pool));
