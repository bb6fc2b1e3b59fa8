/*
 * Prefetches and advice for managed memory. Nothing here has to move, so they are only checked,
 * and remembered for the calls that ask about them.
 */
#include <string.h>

#include "simulator/api/api.h"
#include "simulator/ptx/arena.h"

typedef enum {
    READ_MOSTLY = 1,
    PREFERRED,
    ACCESSED_BY,
    PREFETCHED,
    PREFERRED_TYPE,
    PREFERRED_ID,
    PREFETCHED_TYPE,
    PREFETCHED_ID,
    ACCESSED_BY_HOST, /* our own: ACCESSED_BY is kept for the device alone */
    TOPIC_END,
} Topic;

enum { LAST_ADVICE = 6, PAGE = 4096, ATTACH_SINGLE = 4 };

/* For each page and topic, a device's id, or NO_DEVICE_ID where nothing was said. */
struct Advice {
    int8_t ids[TOPIC_END];
};

typedef struct {
    struct Advice *first, *end;
} Pages;

static Error find_pages(const void *pointer, size_t size, Pages *pages)
{
    Allocation *allocation = allocation_at((uintptr_t)pointer);
    if (allocation == NULL || allocation->region != REGION_MANAGED)
        return cudaErrorInvalidValue;
    /* A GPU works in whole pages, so it lets a range run on to the end of the last one. */
    uint64_t offset = (uintptr_t)pointer - allocation->base;
    uint64_t count = (allocation->size + PAGE - 1) / PAGE;
    if (size == 0 || size > count * PAGE - offset)
        return cudaErrorInvalidValue;
    if (allocation->advice == NULL) {
        allocation->advice = must_allocate(count, sizeof *allocation->advice);
        memset(allocation->advice, NO_DEVICE_ID, count * sizeof *allocation->advice);
    }
    pages->first = allocation->advice + offset / PAGE;
    pages->end = allocation->advice + (offset + size + PAGE - 1) / PAGE;
    return cudaSuccess;
}

static Error remember(const void *pointer, size_t size, Topic topic, int id)
{
    Pages pages;
    RETURN_IF_FAILED(find_pages(pointer, size, &pages));
    for (struct Advice *page = pages.first; page < pages.end; page++)
        page->ids[topic] = (int8_t)id;
    return cudaSuccess;
}

/* NO_DEVICE_ID unless all the pages agree. */
static int recall(Pages pages, Topic topic)
{
    for (const struct Advice *page = pages.first; page < pages.end; page++)
        if (page->ids[topic] != pages.first->ids[topic])
            return NO_DEVICE_ID;
    return pages.first->ids[topic];
}

static Location location_of(int id)
{
    return (Location){id == HOST_DEVICE_ID ? LOCATION_HOST : LOCATION_DEVICE, id};
}

static Error id_of(Location location, int *id)
{
    if (location.type <= LOCATION_NONE || location.type > LOCATION_LAST)
        return cudaErrorInvalidValue;
    *id = location.type == LOCATION_DEVICE ? location.id : HOST_DEVICE_ID;
    return location.type == LOCATION_DEVICE ? device_check(location.id) : cudaSuccess;
}

static Error prefetch(const void *pointer, size_t size, Location location, unsigned flags,
                      Handle stream_handle)
{
    Stream *stream;
    int id;
    RETURN_IF_FAILED(stream_find(stream_handle, &stream));
    RETURN_IF_FAILED(id_of(location, &id));
    return flags == 0 ? remember(pointer, size, PREFETCHED, id) : cudaErrorInvalidValue;
}

/* Each odd piece of advice sets something, and the next one unsets it. */
static Error advise(const void *pointer, size_t size, int advice, Location location)
{
    if (advice < 1 || advice > LAST_ADVICE)
        return cudaErrorInvalidValue;
    Topic topic = (Topic)((advice + 1) / 2);
    bool is_setting = advice % 2 == 1;
    int id = 0;
    if (topic == ACCESSED_BY || (topic == PREFERRED && is_setting)) {
        Error error = id_of(location, &id);
        RETURN_IF_FAILED(error != cudaSuccess && cuda_version() >= 13 ? cudaErrorInvalidValue
                                                                      : error);
    }
    if (topic == ACCESSED_BY && id == HOST_DEVICE_ID)
        topic = ACCESSED_BY_HOST;
    return remember(pointer, size, topic, is_setting ? id : NO_DEVICE_ID);
}

static int answer_about(Pages pages, Topic topic)
{
    if (topic == READ_MOSTLY)
        return recall(pages, topic) != NO_DEVICE_ID;
    if (topic <= PREFETCHED)
        return recall(pages, topic);
    int id = recall(pages, topic <= PREFERRED_ID ? PREFERRED : PREFETCHED);
    if (topic == PREFERRED_ID || topic == PREFETCHED_ID)
        return id;
    return id == NO_DEVICE_ID ? LOCATION_NONE : location_of(id).type;
}

static Error describe(int *answer, size_t answer_size, int topic, const void *pointer, size_t size)
{
    Pages pages;
    RETURN_IF_FAILED(find_pages(pointer, size, &pages));
    size_t count = answer_size / sizeof *answer;
    if (answer == NULL || count == 0 || answer_size % sizeof *answer != 0 || topic < READ_MOSTLY ||
        topic > PREFETCHED_ID || (count > 1 && topic != ACCESSED_BY))
        return cudaErrorInvalidValue;
    answer[0] = answer_about(pages, (Topic)topic);
    for (size_t i = 1; i < count; i++)
        answer[i] = NO_DEVICE_ID;
    size_t listed = answer[0] != NO_DEVICE_ID;
    if (topic == ACCESSED_BY && listed < count)
        answer[listed] = recall(pages, ACCESSED_BY_HOST);
    return cudaSuccess;
}

static Error describe_each(int *const *answers, const size_t *answer_sizes, const int *topics,
                           size_t count, const void *pointer, size_t size)
{
    if (answers == NULL || answer_sizes == NULL || topics == NULL)
        return cudaErrorInvalidValue;
    for (size_t i = 0; i < count; i++)
        RETURN_IF_FAILED(describe(answers[i], answer_sizes[i], topics[i], pointer, size));
    return cudaSuccess;
}

static Error attach(Handle stream_handle, const void *pointer, size_t size, unsigned flags)
{
    Stream *stream;
    RETURN_IF_FAILED(stream_find(stream_handle, &stream));
    const Allocation *allocation = allocation_at((uintptr_t)pointer);
    bool is_whole = allocation != NULL && allocation->region == REGION_MANAGED &&
                    allocation->bytes == pointer && (size == 0 || size == allocation->size);
    return is_whole && flags <= ATTACH_SINGLE && __builtin_popcount(flags) == 1
               ? cudaSuccess
               : cudaErrorInvalidValue;
}

/*
 * CUDA 13 gave the names of two calls to their _v2 forms. Where a Location is now passed, in one
 * register, CUDA 12 passes a device's id, and its stream comes in place of the flags.
 */
static Location as_passed(Location location)
{
    return cuda_version() < 13 ? location_of(location.type) : location;
}

STREAM_CALL(cudaMemPrefetchAsync,
            (const void *pointer, size_t size, Location location, uint64_t flags, Handle stream),
            cuda_version() < 13 ? prefetch(pointer, size, as_passed(location), 0, flags)
                                : prefetch(pointer, size, location, (unsigned)flags, stream));
STREAM_CALL(cudaMemPrefetchAsync_v2,
            (const void *pointer, size_t size, Location location, unsigned flags, Handle stream),
            prefetch(pointer, size, location, flags, stream));
CALL(cudaMemAdvise, (const void *pointer, size_t size, int advice, Location location),
     advise(pointer, size, advice, as_passed(location)));
CALL(cudaMemAdvise_v2, (const void *pointer, size_t size, int advice, Location location),
     advise(pointer, size, advice, location));
CALL(cudaMemRangeGetAttribute,
     (int *answer, size_t answer_size, int topic, const void *pointer, size_t size),
     describe(answer, answer_size, topic, pointer, size));
CALL(cudaMemRangeGetAttributes,
     (int *const *answers, const size_t *answer_sizes, const int *topics, size_t count,
      const void *pointer, size_t size),
     describe_each(answers, answer_sizes, topics, count, pointer, size));
STREAM_CALL(cudaStreamAttachMemAsync,
            (Handle stream, const void *pointer, size_t size, unsigned flags),
            attach(stream, pointer, size, flags));
